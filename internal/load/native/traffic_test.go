package native

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/workload/capture"
)

// plan lists what a spec would send before a time, with no clock and no server.
func plan(t *testing.T, spec load.Spec, until time.Duration) (all []planned) {
	t.Helper()
	s, err := openSource(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	if spec.RandomLabel {
		s = withLabels(s, spec)
	}
	for p, err := s.next(); err == nil && p.at < until; p, err = s.next() {
		p.wire = slices.Clone(p.wire)
		all = append(all, p)
	}
	return all
}

func samePlans(a, b []planned) bool {
	return slices.EqualFunc(a, b, func(p, q planned) bool { return p.at == q.at && p.Client == q.Client && slices.Equal(p.wire, q.wire) })
}

func clientsOf(plan []planned) map[uint32]bool {
	clients := map[uint32]bool{}
	for _, p := range plan {
		clients[p.Client] = true
	}
	return clients
}

func TestSamplesAndPartsKeepWholeClients(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]load.Spec{
		"synthetic": {Queries: listOf(t), Shape: load.Shape{Replay: &load.Replay{Synthetic: &load.Synthetic{Rate: 3000, Clients: 90, Swing: 0.5, Period: second}}}},
		"capture":   {Queries: captureOf(t, 900, 90, every(2*time.Millisecond)), Shape: load.Shape{Replay: &load.Replay{MaxGap: ms}}},
	} {
		spec.Seed = 7
		full := plan(t, spec, time.Second)
		spec.Replay.OneIn = 15
		var seen int
		for _, part := range append(load.Split(spec, 3), spec) {
			got := plan(t, part, time.Second)
			kept := clientsOf(got)
			seen += len(kept)
			want := slices.DeleteFunc(slices.Clone(full), func(p planned) bool { return !kept[p.Client] })
			equal(t, name+": the kept clients' queries are as in the whole", samePlans(got, want), true)
			equal(t, name+": clients", len(kept), 6/max(1, part.Parts))
		}
		equal(t, name+": clients of the parts and of the sample", seen, 12)
	}
}

func TestSyntheticTraffic(t *testing.T) {
	t.Parallel()
	spec := load.Spec{Queries: listOf(t), Seed: 1, Shape: load.Shape{
		Replay: &load.Replay{Speed: 0.5, Synthetic: &load.Synthetic{Rate: 20_000, Clients: 5000, Swing: 0.5, Period: 2 * second}},
	}}
	all := plan(t, spec, 2*time.Second)
	var rising, first, second float64
	for _, p := range all {
		if p.at < time.Second {
			rising++
		}
		switch string(p.wire[headerSize:][:3]) {
		case "\x02q0":
			first++
		case "\x02q1":
			second++
		}
	}
	n := float64(len(all))
	within(t, "queries", n, 19_500, 20_500)
	within(t, "share in the swing's upper half", rising/n, 0.645, 0.675) // 1/2 + swing/π
	within(t, "share of the first question", first/n, 0.125, 0.142)      // 1/H(1000)
	within(t, "first over second", first/second, 1.8, 2.2)
	within(t, "clients", len(clientsOf(all)), 4850, 4960) // 1 - 1/e⁴ of them
	equal(t, "in order", slices.IsSortedFunc(all, func(p, q planned) int { return int(p.at - q.at) }), true)
	equal(t, "the same again", samePlans(all, plan(t, spec, 2*time.Second)), true)
	spec.Seed++
	equal(t, "the same with another seed", samePlans(all, plan(t, spec, 2*time.Second)), false)
}

func TestSyntheticClientsShareUDPSocketsOnly(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	spec := server.Spec(load.Shape{Transport: load.UDP, Duration: 500 * ms, Replay: &load.Replay{
		Mix: map[load.Transport]float64{load.UDP: 99, load.TCP: 1}, Synthetic: &load.Synthetic{Rate: 1000, Clients: 50_000},
	}})
	spec.Queries = listOf(t)
	o, seen := send(t, spec), server.Seen()
	equal(t, "intended", o.Total.Intended, int64(len(plan(t, spec, 500*time.Millisecond))))
	equal(t, "answered", o.Total.Answered, o.Total.Sent)
	within(t, "connections", seen.Connections, 1, 15)
	within(t, "UDP ports", seen.SourcePorts-seen.Connections, 1, poolSize)
}

func TestASampleWithNoClientSaysSo(t *testing.T) {
	t.Parallel()
	spec := loadtest.Start(t, loadtest.Options{}).Spec(load.Shape{Transport: load.UDP, Replay: &load.Replay{OneIn: 1_000_000}})
	spec.Queries = captureOf(t, 4, 2, every(time.Millisecond))
	warned(t, send(t, spec), "None of the clients")
}

func TestRandomLabelsNeverRepeat(t *testing.T) {
	t.Parallel()
	spec := load.Spec{Queries: listOf(t), Shape: load.Shape{Rate: 1000, RandomLabel: true, DNSSEC: new(true)}}
	labels := map[string]bool{}
	for spec.Seed = range uint64(3) {
		for _, part := range load.Split(spec, 2) {
			for _, p := range plan(t, part, time.Second) {
				var msg dns.Msg
				if err := msg.Unpack(p.wire); err != nil || !msg.IsEdns0().Do() {
					t.Fatal(err, msg)
				}
				label, rest, _ := strings.Cut(msg.Question[0].Name, ".")
				equal(t, "length", len(label), labelBytes)
				equal(t, "the name follows", strings.HasPrefix(rest, "q"), true)
				labels[label] = true
			}
		}
	}
	equal(t, "distinct labels", len(labels), 3000)
	equal(t, "the same again", samePlans(plan(t, spec, time.Second), plan(t, spec, time.Second)), true)

	long := &list{questions: questions{packed: appendFrame(nil, message(t, strings.Repeat("abcdefghi.", 25), 1)), starts: []int{0}}}
	p, _ := withLabels(long, spec).next()
	equal(t, "a long name stays valid", new(dns.Msg).Unpack(p.wire), nil)
}

func TestALossFallsInItsQuerysPhase(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault { return loadtest.Fault{Drop: number(q) < 5} }})
	spec := server.Spec(load.Shape{Transport: load.TCP, Rate: 50, QueriesPerConnection: 1, Warmup: 100 * ms, Duration: 300 * ms, Timeout: second})
	spec.Phases = []load.Phase{{Name: "early", To: 200 * ms}, {Name: "late", From: 200 * ms, To: 9 * second}, {Name: "all", To: 400 * ms}}
	o := send(t, spec)
	equal(t, "early", countsOf(o.Phases["early"]), counts{10, 10, 5, 5, 0})
	equal(t, "late", countsOf(o.Phases["late"]), allAnswered(10))
	equal(t, "all", countsOf(o.Phases["all"]), countsOf(o.Total))
	equal(t, "seconds of a phase that outlasts the load", o.Phases["late"].Seconds, 0.2)
	equal(t, "opened", [3]int64{o.Total.Opened, o.Measured.Opened, o.Phases["late"].Opened}, [3]int64{20, 15, 10})
}

func TestReconnectAt(t *testing.T) {
	t.Parallel()
	together(t, connected, func(t *testing.T, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{})
		spec := server.Spec(load.Shape{Transport: transport, Connections: 4, HoldIdle: true, ReconnectAt: 500 * ms, Duration: 60 * second})
		spec.Phases = []load.Phase{{Name: "after", From: 500 * ms, To: 60 * second}}
		o := sendUntil(t, spec, func(sum load.Tally) bool { return sum.Opened == 8 && sum.Answered == 4 && server.Seen().Open == 4 })
		equal(t, "opened again, with no query to ask for it", o.Phases["after"].Opened, 4)
		equal(t, "total", countsOf(o.Total), allAnswered(4))
		equal(t, "closed by the server", o.Connections.ClosedByServer, 0)
	})
}

func TestAShortTrialHasTheHandshakeRateOfLongLifetimes(t *testing.T) {
	for name, replay := range map[string]*load.Replay{"list": nil, "synthetic": {Synthetic: &load.Synthetic{}}} {
		r := &run{spec: load.Spec{Shape: load.Shape{Transport: load.DoT, Connections: 1000, Lifetime: 30 * second, Replay: replay}}, descriptors: 2000}
		r.makeSlots()
		var perSecond [30]int
		for i := range uint32(1000) {
			var s *slot
			if replay != nil {
				s = r.slotOf(sender{Sender: capture.Sender{Client: i}})
			} else {
				s = r.all[i]
			}
			perSecond[(untilRenewal(time.Second, 30*time.Second, s.stagger)-1)/time.Second]++
		}
		within(t, name+": fewest in a second", slices.Min(perSecond[:]), 31, 33)
		within(t, name+": most in a second", slices.Max(perSecond[:]), 34, 36)
	}
}

func TestConnectionsThatMissTheWarmupAreReported(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault { return loadtest.Fault{Delay: 100 * time.Millisecond} }})
	together(t, []int{3, 40}, func(t *testing.T, connections int) {
		o := send(t, server.Spec(load.Shape{Transport: load.TCP, Connections: connections, InFlight: 3, Warmup: second, Duration: 300 * ms}))
		if connections == 3 {
			equal(t, "unready", o.Connections.Unready, 0)
			return
		}
		within(t, "unready", o.Connections.Unready, 10, 39)
		warned(t, o, "lengthen the warm-up")
	})
}

func TestKeyExchange(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	for name, want := range map[string]tls.CurveID{"": tls.X25519, "p256": tls.CurveP256, "x25519mlkem768": tls.X25519MLKEM768, "any": tls.X25519MLKEM768} {
		for _, transport := range []load.Transport{load.DoT, load.DoQ} {
			spec := server.Spec(load.Shape{Transport: transport, Rate: 1, Duration: 10 * ms})
			spec.KeyExchange = name
			equal(t, "TLS", send(t, spec).Connections.TLS, fmt.Sprint("TLS 1.3, ", want))
		}
	}
}
