//go:build slow

package inagent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/unit"
)

// These tests run the real programs against servers on loopback. They read no file of the project's,
// so their binary can be copied to wherever the programs are.

const second = unit.Duration(time.Second)

// follower acts after the first interval.
type follower struct {
	started, intervals int
	afterFirst         func()
}

func (f *follower) Started() { f.started++ }

func (f *follower) Interval(load.Interval) {
	if f.intervals++; f.intervals == 1 && f.afterFirst != nil {
		f.afterFirst()
	}
}

// run skips the test where the engine's program is missing. A program that is there must work.
func run(ctx context.Context, t *testing.T, engine string, spec load.Spec, afterFirst func()) (load.Outcome, error) {
	t.Helper()
	if _, err := exec.LookPath(engine); err != nil {
		t.Skipf("%s is not on the PATH", engine)
	}
	spec.Queries = filepath.Join(t.TempDir(), "queries")
	if err := os.WriteFile(spec.Queries, []byte("a.test. A\nb.test. AAAA\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	f := follower{afterFirst: afterFirst}
	o, err := Engines[engine].Run(ctx, spec, &f)
	if f.started != 1 || f.intervals == 0 {
		t.Errorf("observed %d starts and %d intervals (%v)", f.started, f.intervals, err)
	}
	for _, x := range []load.Tally{o.Total, o.Measured} {
		if x.Sent != x.Answered+x.Unanswered() {
			t.Errorf("%s does not add up", counts(x))
		}
	}
	return o, err
}

func counts(t load.Tally) string {
	return fmt.Sprintf("%d of %d sent, %d answered, %d lost, %d aborted", t.Sent, t.Intended, t.Answered, t.Lost, t.Aborted)
}

func each(t *testing.T, transports []load.Transport, test func(*testing.T, string, load.Transport)) {
	for _, engine := range []string{"dnsperf", "flame"} {
		for _, transport := range transports {
			t.Run(engine+"/"+string(transport), func(t *testing.T) {
				t.Parallel()
				test(t, engine, transport)
			})
		}
	}
}

func TestLiveCountsAgreeWithTheServer(t *testing.T) {
	each(t, []load.Transport{load.UDP, load.TCP, load.DoT, load.DoH}, func(t *testing.T, engine string, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
			if q.Question[0].Qtype == dns.TypeAAAA {
				return loadtest.Fault{Rcode: dns.RcodeNameError}
			}
			return loadtest.Fault{}
		}})
		shape := load.Shape{Transport: transport, Rate: 100, Connections: 2, Warmup: second, Duration: second, Timeout: 2 * second}
		o, err := run(t.Context(), t, engine, server.Spec(shape), nil)
		total, seen := o.Total, server.Seen()
		// Both programs can miss answers over TLS, and then they must say so.
		excused := transport.Encrypted() && total.Answered > 0 && strings.Contains(strings.Join(o.Warnings, " "), " as lost")
		if err != nil || total.Sent != int64(seen.Queries) || total.Lost > 0 && !excused || o.Measured.Sent == 0 || o.Measured.Sent >= total.Sent {
			t.Errorf("total %s; measured %s; the server saw %d (%v)", counts(total), counts(o.Measured), seen.Queries, err)
		}
		if total.Lost == 0 && total.Rcodes["NXDOMAIN"] != total.Answered/2 {
			t.Errorf("codes %v, want half NXDOMAIN", total.Rcodes)
		}
		if hasHistogram := total.Latency.Count() == total.Answered; hasHistogram != (engine == "dnsperf") {
			t.Errorf("%d latencies for %d answers", total.Latency.Count(), total.Answered)
		}
	})
}

func TestLiveLossIsWhatTheServerDropped(t *testing.T) {
	each(t, []load.Transport{load.UDP}, func(t *testing.T, engine string, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
			return loadtest.Fault{Drop: q.N%10 == 9, Twice: true}
		}})
		o, err := run(t.Context(), t, engine, server.Spec(load.Shape{Transport: transport, Rate: 100, Duration: 2 * second, Timeout: 2 * second}), nil)
		if seen := int64(server.Seen().Queries); err != nil || o.Total.Sent != seen || o.Total.Lost != seen/10 {
			t.Errorf("%s; the server saw %d (%v)", counts(o.Total), seen, err)
		}
	})
}

func TestLiveDeadServerIsAnOutcome(t *testing.T) {
	each(t, []load.Transport{load.UDP, load.TCP, load.DoT, load.DoH}, func(t *testing.T, engine string, transport load.Transport) {
		// Both sockets are ours until the end, and neither is ever read.
		tcp, errTCP := net.Listen("tcp", "127.0.0.1:0")
		udp, errUDP := net.ListenPacket("udp", "127.0.0.1:0")
		if err := errors.Join(errTCP, errUDP); err != nil {
			t.Fatal(err)
		}
		defer tcp.Close()
		defer udp.Close()
		spec := load.Spec{Shape: load.Shape{Transport: transport, Rate: 50, Duration: second, Timeout: second}, Server: tcp.Addr().String()}
		if transport == load.UDP {
			spec.Server = udp.LocalAddr().String()
		}
		if o, err := run(t.Context(), t, engine, spec, nil); err != nil || o.Total.Answered != 0 {
			t.Errorf("%s (%v)", counts(o.Total), err)
		}
	})
}

func TestLiveCancelKeepsWhatWasSeen(t *testing.T) {
	each(t, []load.Transport{load.UDP}, func(t *testing.T, engine string, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault { return loadtest.Fault{Drop: q.N == 0} }})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		o, err := run(ctx, t, engine, server.Spec(load.Shape{Transport: transport, Rate: 100, Duration: 60 * second, Timeout: 60 * second}), cancel)
		if !errors.Is(err, context.Canceled) || o.Total.Answered == 0 || o.Total.Aborted == 0 || o.Total.Seconds > 30 {
			t.Errorf("%s in %v s (%v)", counts(o.Total), o.Total.Seconds, err)
		}
	})
}

func TestLiveStallShowsInDnsperfsPercentiles(t *testing.T) {
	for _, transport := range []load.Transport{load.UDP, load.TCP, load.DoT} {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			server := loadtest.Start(t, loadtest.Options{})
			spec := server.Spec(load.Shape{Transport: transport, Rate: 500, Duration: 4 * second})
			o, err := run(t.Context(), t, "dnsperf", spec, func() { server.Stall(time.Second) })
			p95, ok := o.Measured.Latency.QuantileMS(0.95, o.Measured.Unanswered())
			t.Logf("p95 %.0f ms; %s", p95, counts(o.Measured))
			if err != nil || ok && p95 <= 500 || o.Measured.Answered == 0 {
				t.Errorf("want a p95 over 500 ms (%v)", err)
			}
		})
	}
}
