//go:build e2e

package tests

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"

	"dnslab/internal/catalog"
	"dnslab/internal/lab"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/internet/hierarchy"
	"dnslab/internal/server/internet/hierarchytest"
	"dnslab/internal/workload/zone"
)

var allResolvers = []string{"bind-resolver", "unbound", "knot-resolver"}

// miniature is a running Internet, which a test asks without a study.
type miniature struct {
	link    *lab.Link
	zone    zone.Zone
	running server.Running
}

func linkToLab(t *testing.T) *lab.Link {
	t.Helper()
	l, _ := theLab(t)
	link, err := l.Link(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	return link
}

// startInternet gives it one core, which is all that it gets on a small host.
func startInternet(t *testing.T, link *lab.Link, settings string) miniature {
	t.Helper()
	decoded, err := catalog.Servers["internet"].Decode([]byte(settings))
	must(t, err)
	m := miniature{link: link}
	m.zone, err = decoded.(server.Authority).Load()
	must(t, err)
	m.running = m.start(t, "internet", settings)
	return m
}

func (m miniature) start(t *testing.T, name, settings string) server.Running {
	t.Helper()
	in, err := m.link.Servers.Locate(t.Context(), server.ID{Kind: name})
	must(t, err)
	config, err := in.Kind.Render([]byte(settings), in.Env(m.running.Instance, m.zone, 1))
	must(t, err)
	running, err := m.link.Servers.Start(t.Context(), in.ID, server.Launch{Config: config, CPUs: in.Machine.Cores[0][:1]}, true)
	must(t, err)
	return running
}

// dig asks a new resolver, and returns each response's code, with "+AD" if it has that bit.
func (m miniature) dig(t *testing.T, resolver string, validate bool, questions ...string) (got []string) {
	t.Helper()
	m.start(t, resolver, fmt.Sprintf(`{"upstream": "internet", "validate": %v}`, validate))
	argv := []string{"dig", "@" + m.link.State.Addresses[resolver], "+tcp", "+timeout=20", "+noall", "+comments"}
	for _, question := range questions {
		argv = append(argv, strings.Fields(question)...)
	}
	for text := range strings.Lines(sh(t, inBIND(argv...)...)) {
		if _, status, found := strings.Cut(text, "status: "); found {
			got = append(got, status[:strings.Index(status, ",")])
		} else if flags, found := strings.CutPrefix(text, ";; flags:"); found && strings.Contains(flags, " ad") {
			got[len(got)-1] += "+AD"
		}
	}
	return got
}

// checkZones has two independent tools examine every signed zone file of the newest Internet.
func checkZones(t *testing.T) {
	t.Helper()
	output := sh(t, "docker", "exec", lab.Service("internet"), "sh", "-c", `
		cd "$(dirname "$(ls -t `+hierarchy.Store+`/*/*/complete | head -1)")"
		for file in $(grep -l DNSKEY .zone *.zone); do
			kzonecheck --dnssec on -o "${file%zone}" "$file" >/dev/null 2>&1; knot=$?
			dnssec-verify -q -o "${file%zone}" "$file" >/dev/null 2>&1; echo "${file%zone} $knot $?"
		done`)
	verdicts := strings.Split(output, "\n")
	for _, verdict := range verdicts {
		broken := strings.HasPrefix(verdict, hierarchy.BrokenZone)
		if broken && strings.Contains(verdict, " 0") || !broken && !strings.HasSuffix(verdict, " 0 0") {
			t.Errorf("the zone, and the exit status of kzonecheck and dnssec-verify: %s", verdict)
		}
	}
	if len(verdicts) < 12 {
		t.Errorf("too few zones were checked: %q", verdicts)
	}
}

func TestResolversValidateEveryAlgorithm(t *testing.T) {
	link := linkToLab(t)
	questions := []string{
		"www." + hierarchy.SignedZone, "www." + hierarchy.UnsignedZone, "www." + hierarchy.BrokenZone, "any." + hierarchy.FreshZone,
		// Denial: by NSEC, by stored NSEC3, and by NSEC3 made for the occasion.
		"missing." + hierarchy.SignedZone, "missing." + hierarchy.NSEC3Zone, "missing." + hierarchy.OnlineZone,
	}
	want := map[bool][]string{
		true:  {"NOERROR+AD", "NOERROR", "SERVFAIL", "NOERROR+AD", "NXDOMAIN+AD", "NXDOMAIN+AD", "NXDOMAIN+AD"},
		false: {"NOERROR", "NOERROR", "NOERROR", "NOERROR", "NXDOMAIN", "NXDOMAIN", "NXDOMAIN"},
	}
	for algorithm, number := range map[string]int{"rsa1024": 8, "rsa2048": 8, "p256": 13, "p384": 14, "ed25519": 15, "ed448": 16} {
		t.Run(algorithm, func(t *testing.T) {
			m := startInternet(t, link, fmt.Sprintf(`{"zones": 4, "signed": 0.5, "algorithm": %q}`, algorithm))
			checkZones(t)
			root := link.State.Addresses["internet"]
			if ds := strings.Fields(sh(t, inBIND("dig", "@"+root, "+short", hierarchy.Origin, "DS")...)); len(ds) < 2 || ds[1] != fmt.Sprint(number) {
				t.Errorf("the TLD's DS record is %q", ds)
			}
			for _, resolver := range allResolvers {
				for _, validate := range []bool{true, false} {
					// Without validation the algorithm plays no part.
					if !validate && algorithm != "p256" {
						continue
					}
					if diff := cmp.Diff(want[validate], m.dig(t, resolver, validate, questions...)); diff != "" {
						t.Errorf("%s, validate %v: %s", resolver, validate, diff)
					}
				}
			}
		})
	}
}

func TestEachCapturedQuestionKeepsItsResponseCode(t *testing.T) {
	capture := hierarchytest.Capture(t, hierarchytest.Varied)
	m := startInternet(t, linkToLab(t), fmt.Sprintf(`{"capture": %q, "signed": 1, "denial": "nsec3", "full_answers": true}`, capture))
	checkZones(t)
	var questions, want []string
	for _, e := range hierarchytest.Varied {
		questions, want = append(questions, e.Question), append(want, dns.RcodeToString[e.Rcode]+"+AD")
		if e.Rcode == dns.RcodeServerFailure {
			want[len(want)-1] = "SERVFAIL"
		}
	}
	for _, resolver := range allResolvers {
		if diff := cmp.Diff(want, m.dig(t, resolver, true, questions...)); diff != "" {
			t.Errorf("%s: %s", resolver, diff)
		}
	}
}

func TestTheInternetEndsWithAnyOfItsServers(t *testing.T) {
	m := startInternet(t, linkToLab(t), `{"zones": 1}`)
	sh(t, "docker", "exec", lab.Service("internet"), "sh", "-c", "kill -9 $(cat "+hierarchy.Store+"/run/tld/knot.pid)")
	eventually(t, "the Internet to end", func(ctx context.Context) error {
		status, err := m.running.Agents[0].Status(ctx)
		if err == nil && (status.Exit == "" || !strings.Contains(strings.Join(status.Log, "\n"), "the server of the tld tier ended")) {
			err = fmt.Errorf("its status is %+v", status)
		}
		return err
	})
}

func TestDelayLossAndLargeAnswersReachTheResolver(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	  - id: far
	    servers: {target: {upstream: internet}, internet: {zones: 20, large: 100%, delay: 40ms, loss: 10%}}
	    load: {target: bind-resolver, list: fresh, random_label: true, rate: 100, timeout: 10s}
	    expect: {servfail: 20%}
	  - id: large
	    cold_start: true
	    servers: {target: {upstream: internet}, internet: {zones: 20, large: 100%}}
	    load: {target: unbound, engine: native, rate: 500}
	    expect: {rcodes: [NOERROR, NXDOMAIN], cached: true}`))
	far := o.trial(t, "far").Servers["internet"].Counters
	if lost := 1 - far[counter.Responses]/far[counter.Queries]; lost < 0.01 || lost > 0.25 || far[counter.Signatures] < far[counter.Responses]*0.9 {
		t.Errorf("with a tenth lost, the link counted %v", far)
	}
	if p50 := o.scenario(t, "far").LatencyMS.P50; p50 == nil || *p50 < 40 {
		t.Errorf("misses took less than the round trip: %+v", o.scenario(t, "far").LatencyMS)
	}
	if large := o.trial(t, "large").Servers["internet"].Counters; large[counter.QueriesTCP] < 20 || large[counter.Responses] != large[counter.Queries] {
		t.Errorf("with 20 large answers and no loss, the link counted %v", large)
	}
}

func TestValidationStudyRunsBothSidesAlike(t *testing.T) {
	o := bench(t, 0, "dnssec-validation", "--profile", "smoke")
	for _, load := range []string{"light", "heavy"} {
		on, off := o.scenario(t, load+"-on"), o.scenario(t, load+"-off")
		if !on.Valid || !off.Valid || on.Sent == 0 || on.Sent != off.Sent || on.Received["internet"] == 0 {
			t.Errorf("at %s load: %+v against %+v", load, on, off)
		}
	}
	if ratio := float64(o.scenario(t, "heavy-on").Sent) / float64(o.scenario(t, "light-on").Sent); ratio < 9 || ratio > 25 {
		t.Errorf("the heavy load is %.1f times the light one, want about 15", ratio)
	}
	if len(o.Claims) != 7 {
		t.Errorf("%d claims, want 7", len(o.Claims))
	}
}

func TestValidationStudyReplaysACaptureAndKeepsItPrivate(t *testing.T) {
	exchanges := slices.Repeat(hierarchytest.Varied, int(2500*time.Millisecond/hierarchytest.Gap)/len(hierarchytest.Varied))
	want := map[string]int64{}
	for _, e := range exchanges {
		want[dns.RcodeToString[e.Rcode]]++
	}
	o := bench(t, 0, "dnssec-validation", "--profile", "smoke", "--only", "heavy-on",
		"--set", "capture="+hierarchytest.Capture(t, exchanges), "--set", "resolver=unbound", "--set", "loss=0%", "--set", "delay=1ms")
	if diff := cmp.Diff(want, o.trial(t, "heavy-on").Outcome.Measured.Rcodes); diff != "" {
		t.Error(diff)
	}
	if log := o.trial(t, "heavy-on").Servers["unbound"].Log; log != nil {
		t.Errorf("the resolver's log, which may name what was asked, is stored: %q", log)
	}
	err := filepath.WalkDir(o.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, private := range []string{hierarchytest.ClientNetwork, "shop.com", "PrivateExponent"} {
			if strings.Contains(string(content), private) {
				t.Errorf("%s holds %q", path, private)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
