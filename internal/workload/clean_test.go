package workload

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/miekg/dns"
)

func synthesize(t testing.TB, s Synth, form Form) []byte {
	var b bytes.Buffer
	must(s.Write(t.Context(), &b, form))
	return b.Bytes()
}

func TestListFromCapture(t *testing.T) {
	ask := func(name string, kind, class uint16) []byte {
		return host(2).udp(4000, 53, message(name, func(m *dns.Msg) { m.Question[0].Qtype, m.Question[0].Qclass = kind, class }))
	}
	path := save(t, rawFile(999, ask("WwW.a.test.", 1, 1), ask(`#a\;b\..test.`, 16, 1), ask(`a\255.test.`, 1, 1), ask(".", 2, 1), ask("192.0.2.1.", 1, 1),
		ask("a.test.", 65, 1), ask("a.test.", 252, 1), ask("version.bind.", 16, 3)))
	const common = "www.a.test A\n\\#a\\;b\\..test TXT\n. NS\n192.0.2.1. A\n"
	for form, want := range map[Form]string{List: common + "a.test HTTPS\na.test TYPE252\n", FlameList: common} {
		var got bytes.Buffer
		report := must(Options{}.Clean(t.Context(), &got, path, form))
		lines := strings.Count(want, "\n")
		if got.String() != want || report.Queries != lines || report.Skipped != 8-lines {
			t.Errorf("%s: got %q, %+v", form, &got, report)
		}
		if unknown := report.FlameUnknown(); form == List && !slices.Equal(unknown, []string{"AXFR", "HTTPS"}) {
			t.Errorf("unknown to Flamethrower: %q", unknown)
		}
	}
}

func TestCleanedCaptureHidesItsClients(t *testing.T) {
	var cleaned bytes.Buffer
	wire := message("a.test.")
	path := save(t, rawFile(999, host(8).udp(4000, 53, wire), host(1).tcp(4000, 0, true, framed(wire))))
	must(Options{}.Clean(t.Context(), &cleaned, path, Capture))
	file := must(pcapgo.NewReader(&cleaned))
	for _, want := range []string{"fd00::1", "fd00::2"} {
		packet := must(gopacket.NewPacketSource(file, file.LinkType()).NextPacket())
		if src := packet.NetworkLayer().NetworkFlow().Src().String(); src != want || packet.Layer(layers.LayerTypeDNS) == nil {
			t.Errorf("want a query from %s, got %v", want, packet)
		}
	}
}

func TestSynthHasTheShapeAsked(t *testing.T) {
	t.Parallel()
	s := DefaultSynth()
	s.Rate, s.Duration, s.Clients, s.Zipf, s.Missing, s.Burst = 100, 500*time.Second, 200, 0.8, 0.1, 4
	file := synthesize(t, s, Capture)
	queries, report, err := readAll(t, Options{}, file)
	if err != nil || len(queries) != 50_000 || report.Clients != 200 {
		t.Fatalf("got %+v, %v", report, err)
	}
	asked, last := map[string]float64{}, map[uint32]time.Duration{}
	var missing, following float64
	for _, q := range queries {
		if asked[q.Name]++; strings.HasPrefix(q.Name, "missing-") {
			missing++
		}
		if at, ok := last[q.Client]; ok && q.At-at < 10*burstGap {
			following++
		}
		last[q.Client] = q.At
	}
	for what, pair := range map[string][2]float64{
		"seconds":              {report.Duration.Seconds(), 500},
		"missing names":        {missing, 5000},
		"AAAA queries":         {float64(report.Types[dns.TypeAAAA]), 15_000},
		"queries in a burst":   {following, 37_500},
		"rank 1 against 10":    {asked["test-record-1.dnslab.test."] / asked["test-record-10.dnslab.test."], math.Pow(10, 0.8)},
		"names that do appear": {float64(len(asked)) - missing, 1000},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.1 {
			t.Errorf("%s: got %g, want about %g", what, pair[0], pair[1])
		}
	}
	if !bytes.Equal(file, synthesize(t, s, Capture)) {
		t.Error("one seed gave two files")
	}
	if s.Seed++; bytes.Equal(file, synthesize(t, s, Capture)) {
		t.Error("two seeds gave one file")
	}
}

func TestMissingNameFitsUnderAnyName(t *testing.T) {
	s := DefaultSynth()
	s.Duration, s.Missing, s.Names = time.Second, 1, []string{".", strings.Repeat("a.", 127)}
	if _, report, err := readAll(t, Options{}, synthesize(t, s, List)); err != nil || report.Queries != 1000 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestSampleKeepsWholeClients(t *testing.T) {
	t.Parallel()
	s := DefaultSynth()
	s.Duration, s.Clients, s.Missing = 5*time.Second, 60, 1 // Every name is unique.
	file := synthesize(t, s, Capture)
	whole, _, _ := readAll(t, Options{}, file)
	owner := map[string]uint32{}
	for _, q := range whole {
		owner[q.Name] = q.Client
	}
	sample := func(share float64, seed uint64) (clients []uint32) {
		var b bytes.Buffer
		sampled := must(Options{}.Sample(t.Context(), &b, save(t, file), Capture, share, seed))
		got, report, _ := readAll(t, Options{}, b.Bytes())
		for _, q := range got {
			if int(q.Client) == len(clients) {
				clients = append(clients, owner[q.Name])
			}
		}
		want := slices.DeleteFunc(slices.Clone(whole), func(q Query) bool { return !slices.Contains(clients, q.Client) })
		start := want[0].At
		for i := range want {
			want[i].At -= start
		}
		if !slices.EqualFunc(got, want, sameQuery) || sampled.Queries != len(got) || sampled.Clients != report.Clients || sampled.OfClients != 60 {
			t.Errorf("got %d queries, want %d; %+v", len(got), len(want), sampled)
		}
		return clients
	}
	small, large := sample(1.0/15, 1), sample(0.5, 1)
	if len(small) != 4 || len(large) != 30 || slices.ContainsFunc(small, func(c uint32) bool { return !slices.Contains(large, c) }) {
		t.Errorf("want 4 clients among 30, got %v and %v", small, large)
	}
	if slices.Equal(large, sample(0.5, 2)) {
		t.Error("two seeds picked the same clients")
	}
}

func TestFailedWriteLeavesTheOldFile(t *testing.T) {
	path, failure := save(t, []byte("old")), errors.New("halfway")
	err := WriteFile(path, "", func(w io.Writer) error {
		must(io.WriteString(w, "new"))
		return failure
	})
	if !errors.Is(err, failure) || string(must(os.ReadFile(path))) != "old" || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Errorf("got %v, with %q", err, must(os.ReadFile(path)))
	}
}
