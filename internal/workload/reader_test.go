package workload

import (
	"archive/zip"
	"bytes"
	stdcmp "cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/miekg/dns"
	"pgregory.net/rapid"

	"dnslab/internal/workload/capture"
)

// drawTraffic returns packets in any order, and the queries in them with hosts in place of client numbers.
func drawTraffic(t *rapid.T) (packets []timed, want []Query) {
	now := time.Duration(0)
	ask := func(h host) []byte {
		now += time.Duration(rapid.IntRange(1, 50_000).Draw(t, "gap")) * time.Microsecond
		name := fmt.Sprintf("Q%d.%s.test.", len(want), rapid.StringMatching(`[a-z]{1,30}`).Draw(t, "label"))
		want = append(want, Query{At: now, Sender: capture.Sender{Client: uint32(h)}, Name: strings.ToLower(name), Type: dns.TypeA, Wire: message(name)})
		return want[len(want)-1].Wire
	}
	send := func(ips ...[]byte) {
		for _, ip := range ips {
			packets = append(packets, timed{now, ip})
		}
	}
	for i := range rapid.IntRange(1, 8).Draw(t, "exchanges") {
		h := host(rapid.IntRange(0, 5).Draw(t, "host"))
		switch rapid.SampledFrom([]string{"udp", "fragments", "tcp"}).Draw(t, "way") {
		case "udp":
			query := h.udp(rapid.SampledFrom([]layers.UDPPort{4000, 53}).Draw(t, "port"), 53, ask(h))
			send(query, h.udp(53, 4000, message("r.test.", asResponse)), h.udp(5353, 5353, message("m.local.")),
				h.ip(layers.IPProtocolICMPv4, append([]byte{3, 3, 0, 0, 0, 0, 0, 0}, query...)))
		case "fragments":
			send(h.fragments(uint16(i), 8*rapid.IntRange(1, 4).Draw(t, "size"), ask(h))...)
		case "tcp":
			port, seq := layers.TCPPort(5000+i), rapid.SampledFrom([]uint32{7, 1<<32 - 40}).Draw(t, "sequence")
			if rapid.Bool().Draw(t, "handshake") {
				send(h.tcp(port, seq-1, true, nil))
			}
			for range rapid.IntRange(1, 3).Draw(t, "writes") {
				var data []byte
				count := rapid.IntRange(1, 3).Draw(t, "pipelined")
				for range count {
					data = append(data, framed(ask(h))...)
				}
				for j := range count {
					want[len(want)-1-j].At = now
				}
				for len(data) > 0 {
					size := rapid.IntRange(1, len(data)).Draw(t, "segment")
					send(h.tcp(port, seq, false, data[:size]))
					if rapid.Bool().Draw(t, "retransmit") {
						send(h.tcp(port, seq, false, data[:rapid.IntRange(1, len(data)).Draw(t, "again")]))
					}
					seq, data = seq+uint32(size), data[size:]
				}
			}
		}
	}
	if rapid.Bool().Draw(t, "shuffle") {
		packets = rapid.Permutation(packets).Draw(t, "order")
	}
	return packets, want
}

func TestAnyCaptureGivesItsQueries(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		packets, want := drawTraffic(rt)
		start, numbers := want[0].At, map[uint32]uint32{}
		for i, q := range want {
			if _, ok := numbers[q.Client]; !ok {
				numbers[q.Client] = uint32(len(numbers))
			}
			want[i].At, want[i].Client = q.At-start, numbers[q.Client]
		}
		var file []byte
		if on := rapid.SliceOfN(rapid.SampledFrom(links), 2, 4).Draw(rt, "links"); rapid.Bool().Draw(rt, "pcapng") {
			half := len(packets) / 2
			file = append(ngSection(on, packets[:half]), ngSection(on[1:], packets[half:])...)
		} else {
			order := rapid.SampledFrom([]binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian}).Draw(rt, "byte order")
			file = pcapFile(order, rapid.SampledFrom([]time.Duration{time.Microsecond, time.Nanosecond}).Draw(rt, "tick"), on[0], 65535, packets)
		}
		file = compress(rapid.SampledFrom(compressions).Draw(rt, "compression"), file)

		var cleaned bytes.Buffer
		must(Options{}.Clean(t.Context(), &cleaned, save(t, file), Capture))
		for _, data := range [][]byte{file, cleaned.Bytes()} {
			got, report, err := readAll(t, Options{}, data)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(capture.Sender{}, "Neighbour", "Transport"), cmpopts.IgnoreFields(Query{}, "Address")); diff != "" || err != nil {
				rt.Fatalf("%v\n%s", err, diff)
			}
			if report.Queries != len(want) || report.Clients != len(numbers) || len(report.Warnings()) > 0 {
				rt.Fatalf("report is %+v", report)
			}
		}
	})
}

func TestWhatCapturesLack(t *testing.T) {
	const h = host(2)
	a, b, c := message("a.test."), message("b.test."), message("c.test.")
	long := message(strings.Repeat("long.", 10))
	size := uint32(len(framed(a)))
	query := h.udp(4000, 53, a)
	syn := h.tcp(4000, 99, true, nil)
	pieces := h.fragments(1, 16, long)
	pieces[1] = serialize(&layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, Id: 1, FragOffset: 2,
		SrcIP: pieces[0][12:16], DstIP: pieces[0][16:20]}, gopacket.Payload(udp(4000, 53, long)[16:]))
	for _, test := range []struct {
		name    string
		file    []byte
		want    string
		skipped int
		warning string
	}{
		{"other opcodes", rawFile(999, query, h.udp(4000, 53, message("n.test.", func(m *dns.Msg) { m.Opcode = dns.OpcodeNotify }))), "a", 1, "NOTIFY"},
		{"garbage", rawFile(999, query, h.udp(4000, 53, []byte("hello")), h.udp(4000, 53, b[:15]), h.udp(4000, 53, nil)), "a", 3, "not a message"},
		{"snap length in the name", rawFile(len(query), query, h.udp(4000, 53, long)), "a", 1, "snap length"},
		{"snap length after the question", rawFile(len(query)-3, query), "a", 0, "1 kept without EDNS"},
		{"snap length in a stream", rawFile(40+int(size), syn, h.tcp(4000, 100, false, framed(long)), h.tcp(4000, 102+uint32(len(long)), false, framed(b))), "b", 1, "snap length"},
		{"lost fragment", rawFile(999, query, h.fragments(1, 16, b)[0], host(3).fragments(1, 16, b)[0]), "a", 2, "fragment"},
		{"snap length in a last fragment", rawFile(len(query), query, pieces[0], pieces[1]), "a", 1, "fragment"},
		{"stream joined inside a message", rawFile(999, h.tcp(4000, 100, false, slices.Concat(a[9:], framed(b), framed(c)))), "b c", 1, "TCP"},
		{"stream joined at a keep-alive", rawFile(999, h.tcp(4000, 99, false, []byte{0}), h.tcp(4000, 100, false, framed(b))), "b", 0, ""},
		{"lost segment", rawFile(999, syn, h.tcp(4000, 100, false, slices.Concat(framed(a), framed(b)[:9])), h.tcp(4000, 100+size+20, false, slices.Concat(framed(b)[20:], framed(c)))), "a c", 1, "TCP"},
		{"unfinished message", rawFile(999, syn, h.tcp(4000, 100, false, slices.Concat(framed(a), framed(b)[:9]))), "a", 1, "TCP"},
		{"port used again", rawFile(999, syn, h.tcp(4000, 100, false, framed(a)), h.tcp(4000, 49, true, nil), h.tcp(4000, 50, false, framed(b))), "a b", 0, ""},
		{"TCP Fast Open", rawFile(999, h.tcp(4000, 99, true, framed(a)), h.tcp(4000, 100, false, framed(a))), "a", 0, ""},
		{"unknown link", ngSection([]link{links[0], {kind: layers.LinkTypeIEEE802_11}}, spaced(query, query)), "a", 1, "link type 105"},
		{"huge packet", append(rawFile(999, query), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x70, 0, 0, 0, 0x70), "a", 0, "limit on packet size"},
		{"huge block", append(ngSection(links[:1], spaced(query)), 6, 0, 0, 0, 0, 0, 0, 0x70, 0, 0, 0, 0), "a", 0, "limits on block size"},
	} {
		t.Run(test.name, func(t *testing.T) {
			queries, report, err := readAll(t, Options{}, test.file)
			var got []string
			for _, q := range queries {
				got = append(got, strings.TrimSuffix(q.Name, ".test."))
				succeed(new(dns.Msg).Unpack(q.Wire))
			}
			warnings := strings.Join(report.Warnings(), "\n")
			if err != nil || strings.Join(got, " ") != test.want || report.Skipped != test.skipped ||
				!strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
				t.Errorf("got %q, %d skipped, %q, %v", got, report.Skipped, warnings, err)
			}
		})
	}
}

func TestLongStreamGoesOnAfterAGap(t *testing.T) {
	data := framed(message("a.test."))
	var packets [][]byte
	for i := range 5000 {
		if i != 2000 {
			packets = append(packets, host(2).tcp(4000, uint32(i*len(data)), false, data))
		}
	}
	_, report, err := readAll(t, Options{}, rawFile(999, packets...))
	if err != nil || report.Queries != 4999 || report.Skipped != 1 || report.Duration != 4998*time.Millisecond {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestCutAtAnyByte(t *testing.T) {
	t.Parallel()
	query := host(2).udp(4000, 53, message("a.test."))
	for _, build := range []func(...[]byte) []byte{
		func(p ...[]byte) []byte { return rawFile(999, p...) },
		func(p ...[]byte) []byte { return ngSection(links[:1], spaced(p...)) },
	} {
		whole := build(query, query)
		for size := len(build(query)) + 1; size < len(whole); size++ {
			_, report, err := readAll(t, Options{}, whole[:size])
			if err != nil || report.Queries != 1 || report.Damage != "the file is cut off" {
				t.Errorf("at %d of %d bytes: %+v, %v", size, len(whole), report, err)
			}
		}
	}
}

func TestCutOffCompressedFileGivesItsStart(t *testing.T) {
	t.Parallel()
	s := DefaultSynth()
	s.Duration = 12 * time.Second
	for _, form := range []Form{List, Capture} {
		file := synthesize(t, s, form)
		want, _, _ := readAll(t, Options{}, file)
		for _, how := range compressions[1:] {
			packed := compress(how, file)
			got, report, err := readAll(t, Options{}, packed[:len(packed)*3/4])
			if err != nil || len(got) < len(want)/3 || report.Damage != "the file is cut off" || report.Compression != how {
				t.Fatalf("%s, %s: %d of %d queries, %q, %v", form, how, len(got), len(want), report.Warnings(), err)
			}
			if !slices.EqualFunc(got, want[:len(got)], sameQuery) {
				t.Errorf("%s, %s: the queries are not the file's first", form, how)
			}
		}
	}
}

func sameQuery(a, b Query) bool { return a.At == b.At && bytes.Equal(a.Wire, b.Wire) }

func zipped(files ...string) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i, text := range files {
		must(io.WriteString(must(w.Create(fmt.Sprint(i))), text))
	}
	succeed(w.Close())
	return b.Bytes()
}

func TestZippedTopList(t *testing.T) {
	if _, report, err := readAll(t, Options{}, zipped("1,a.test\n2,b.test\n")); err != nil || report.Queries != 2 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestUnusableFiles(t *testing.T) {
	t.Parallel()
	wrongSum := compress("gzip", []byte("a.test\n"))
	wrongSum[len(wrongSum)-6]++
	bomb := bytes.Repeat(compress("zstd", bytes.Repeat([]byte("#"+strings.Repeat(" ", 1022)+"\n"), 1024)), 1000)
	for want, file := range map[string][]byte{
		"no queries":                 nil,
		`line 2 skipped: "AAA"`:      []byte("# only\na.test AAA\n"),
		"no DNS queries to port 53":  rawFile(999, host(2).udp(4000, 5300, message("a.test."))),
		"header is cut off":          rawFile(999)[:10],
		"this is not text":           []byte("\x89PNG\x00\x00"),
		"gzip data is damaged":       wrongSum,
		"save it as CSV":             zipped("a", "b"),
		"limit on decompressed size": bomb,
	} {
		_, _, err := readAll(t, Options{}, file)
		if !errors.As(err, new(*InputError)) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "file.dat") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPortAndResponses(t *testing.T) {
	var responses int
	options := Options{Port: 5300, OnResponse: func([]byte) { responses++ }}
	queries, report, err := readAll(t, options, rawFile(999,
		host(2).udp(4000, 5300, message("a.test.")), host(2).udp(4000, 53, message("b.test.")), host(4).udp(5300, 4000, message("a.test.", asResponse))))
	if err != nil || len(queries) != 1 || queries[0].Name != "a.test." || responses != 1 || report.Responses["NXDOMAIN"] != 1 {
		t.Errorf("got %v, %d responses, %+v, %v", queries, responses, report, err)
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Options{}.Clean(ctx, io.Discard, save(t, []byte("a.test\n")), List)
	if !errors.Is(err, context.Canceled) || errors.As(err, new(*InputError)) {
		t.Errorf("got %v", err)
	}
}

func TestSorterIsStableAcrossRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := sorter{runBytes: rapid.IntRange(1, 200).Draw(t, "run")}
		defer s.close()
		var want, got []record
		for i, at := range rapid.SliceOf(rapid.Int64Range(0, 9)).Draw(t, "times") {
			want = append(want, record{at, uint32(i), int8(i % 5), []byte(fmt.Sprint("message ", i))})
			succeed(s.add(want[i]))
		}
		succeed(s.finish())
		for rec, err := s.next(); !errors.Is(err, io.EOF); rec, err = s.next() {
			succeed(err)
			got = append(got, record{rec.time, rec.route, rec.transport, bytes.Clone(rec.wire)})
		}
		slices.SortStableFunc(want, func(a, b record) int { return stdcmp.Compare(a.time, b.time) })
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(record{})); diff != "" {
			t.Fatal(diff)
		}
	})
}

// FuzzClean wants any file to be refused or cleaned, and a cleaned file to clean to itself.
func FuzzClean(f *testing.F) {
	wire := message(`a\.b\;.test.`)
	packets := slices.Concat(host(2).fragments(1, 16, wire), host(3).fragments(1, 16, wire), [][]byte{
		host(1).udp(4000, 53, wire), host(2).tcp(4000, 9, true, framed(wire)[:7]), host(2).tcp(4000, 17, false, framed(wire)[7:]), host(3).tcp(4000, 9, false, framed(wire)),
	})
	f.Add(rawFile(999, packets...))
	f.Add(ngSection(links, spaced(packets...)))
	f.Add(compress("gzip", []byte("rank,domain\n1,bücher.test\n")))
	f.Add([]byte("host TYPE0\n192.0.2.1. PTR\n. NS\n12 mx\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		path := save(t, file)
		for _, form := range []Form{List, Capture} {
			var once, twice bytes.Buffer
			if _, err := (Options{}).Clean(t.Context(), &once, path, form); err != nil {
				continue
			}
			report, err := Options{}.Clean(t.Context(), &twice, save(t, once.Bytes()), form)
			if err != nil || len(report.Warnings()) > 0 || !bytes.Equal(once.Bytes(), twice.Bytes()) {
				t.Fatalf("%q became %q: %q, %v", &once, &twice, report.Warnings(), err)
			}
		}
	})
}

func BenchmarkCleanedCapture(b *testing.B) {
	s := DefaultSynth()
	s.Rate, s.Duration = float64(b.N), time.Second
	r := must(Options{}.Open(b.Context(), save(b, synthesize(b, s, Capture))))
	defer r.Close()
	b.ResetTimer()
	succeed(Each(r.Next, func(Query) {}))
}
