package sizing

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/sizing/sizingtest"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

func planOf(name string, options study.Options) plan.Plan {
	s, err := study.Open(name)
	if err != nil {
		panic(err)
	}
	p, err := s.Plan(options)
	if err != nil {
		panic(err)
	}
	return p
}

var dnsdist = sync.OnceValues(func() (Costs, error) { return Measure(sizingtest.Run(planOf("sizing", study.Options{})), "") })

func demand(t *testing.T, qps float64, mix string, clients int, lifetime time.Duration) Demand {
	t.Helper()
	shares, err := ParseMix(mix)
	if err != nil {
		t.Fatal(err)
	}
	return Demand{QPS: unit.Rate(qps), Mix: shares, Clients: clients, Lifetime: unit.Duration(lifetime), P99: unit.Duration(time.Second), Headroom: 0.3}
}

func size(t *testing.T, d Demand) Answer {
	t.Helper()
	c, err := dnsdist()
	if err != nil {
		t.Fatal(err)
	}
	a, err := c.Size(d)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 0.01*want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAMeasuredLoadGetsItsOwnCPUBack(t *testing.T) {
	for qps, cores := range map[float64]float64{1000: 0.06, 4000: 0.192, 10000: 0.36} {
		a := size(t, demand(t, qps, "dot", 100, 0))
		near(t, "the busy cores", a.CPU.BusyCores, cores)
		if modelled := slices.Concat(a.CPU.Modelled, a.Memory.Modelled, a.Latency.Modelled); a.CPU.Cores != 1 || len(modelled) > 0 {
			t.Errorf("%v QPS was measured, but takes %d cores, with %q", qps, a.CPU.Cores, modelled)
		}
	}
}

func TestALargeSite(t *testing.T) {
	d := demand(t, 200_000, "udp=60%,dot=40%", 150_000, 30*time.Second)
	d.IdleTimeout = new(unit.Duration(0))
	a := size(t, d)
	// 120,000 queries of 20 µs, 80,000 of 31.7 µs, and 2,000 handshakes of 1 ms.
	near(t, "the busy cores", a.CPU.BusyCores, 2.4+2.53+2)
	if a.CPU.Range != (Range{8, 13}) || a.CPU.Cores != 13 {
		t.Errorf("9.7 cores, give or take a quarter, are %+v", a.CPU)
	}
	near(t, "the memory", a.Memory.MB, ((13*40+60_000*0.024)*1.25+80)/0.7)
	near(t, "the least memory", float64(a.Memory.Range.Low), (8*40+58_500*0.024)/1.25/0.7)
	near(t, "the kernel's memory", a.Memory.KernelMB, 240)
	near(t, "the reconnection", *a.Connections.ReconnectSeconds, 60/6.07)
	if c := a.Connections; c.Open != 60_000 || c.Limit != 85_715 || c.OpenFiles <= c.Limit {
		t.Errorf("connections: %+v", c)
	}
	if len(a.CPU.Modelled) == 0 || len(a.Memory.Modelled) == 0 || len(a.Latency.Modelled) == 0 {
		t.Errorf("not all labelled as modelled: %+v, %+v, %+v", a.CPU, a.Memory, a.Latency)
	}
}

func TestNoMoreHandshakesThanQueries(t *testing.T) {
	near(t, "the handshakes", size(t, demand(t, 100, "doh", 50_000, time.Second)).Parts[0].HandshakesPerSecond, 100)
}

func TestTheP99Limit(t *testing.T) {
	d := demand(t, 40_000, "dot", 100, 0)
	loose := size(t, d)
	d.P99 = unit.Duration(5 * time.Millisecond)
	tight := size(t, d)
	if tight.CPU.Cores <= loose.CPU.Cores || tight.CPU.DecidedBy != "p99" || loose.CPU.DecidedBy != "headroom" || *tight.Latency.P99MS > 5 {
		t.Errorf("loose: %+v; tight: %+v at %v ms", loose.CPU, tight.CPU, *tight.Latency.P99MS)
	}
	d.P99 = unit.Duration(500 * time.Microsecond)
	if a := size(t, d); a.Latency.Met || a.CPU.Cores != loose.CPU.Cores {
		t.Errorf("a limit below every measured p99 gave %+v, %+v", a.CPU, a.Latency)
	}
}

func TestStaysBelowALoadThatLostQueries(t *testing.T) {
	run := sizingtest.Run(planOf("sizing", study.Options{Only: []string{"query-udp*"}}))
	for i, trial := range run.Trials {
		if m := &run.Trials[i].Outcome.Measured; trial.Spec.Rate == 20_000 {
			m.Lost = m.Sent / 20
		}
	}
	c, err := Measure(run, "")
	if err != nil {
		t.Fatal(err)
	}
	a, err := c.Size(demand(t, 95_000, "udp", 0, 0))
	if err != nil || a.CPU.Range != (Range{8, 12}) || !a.Latency.Met || !strings.Contains(a.Warnings[0], "but the rate did not hold") {
		t.Errorf("10,000 a core held and 20,000 did not, but got %+v, %v", a.CPU, err)
	}
}

func TestATransportsRunServesForItsServers(t *testing.T) {
	p := planOf("transports", study.Options{Only: []string{"cost-*", "idle-*", "few-*", "handshake-*"}, Set: map[string]string{"stream_rates": "[1k, 10k]", "udp_rates": "[1k]", "doh_rates": "[1k]"}})
	run := sizingtest.Run(p)
	_, err := Measure(run, "")
	fails(t, err, "dnsdist, knot-resolver: choose one")
	_, err = Measure(run, "bind-resolver")
	fails(t, err, `"dnslab bench sizing --set server=bind-resolver"`)
	c, err := Measure(run, "knot-resolver")
	if err != nil {
		t.Fatal(err)
	}
	if dot := c.Transports[load.DoT]; len(dot.Queries) != 2 {
		t.Errorf("closed loops were taken for costs: %+v", dot.Queries)
	}
	if _, err := c.Size(demand(t, 1000, "udp=25%,tcp=25%,dot=25%,doh=25%", 100, time.Second)); err != nil {
		t.Error(err)
	}
}

func TestMissingCostsNameACommandThatWorks(t *testing.T) {
	c, _ := Measure(sizingtest.Run(planOf("sizing", study.Options{Only: []string{"query-dot"}})), "")
	_, err := c.Size(demand(t, 1000, "udp=50%,dot=50%", 10, time.Second))
	fails(t, err, "a query over udp and a handshake over dot")
	_, err = c.Size(demand(t, 1000, "doq", 10, 0))
	fails(t, err, "dnsdist does not listen on doq")

	for _, name := range []string{"bind", "bind-resolver", "unbound", "knot", "haproxy", "coredns"} {
		set := map[string]string{}
		for _, pair := range strings.Split(command(name), " --set ")[1:] {
			key, value, _ := strings.Cut(strings.Trim(pair, `'"`), "=")
			set[key] = value
		}
		if got := planOf("sizing", study.Options{Set: set}).Scenarios[0].Load.Target; got != name {
			t.Errorf("%s measures %s", command(name), got)
		}
	}
}

// edited sizes a demand over DoT from a server's run, with each trial's record of that server changed.
func edited(t *testing.T, name string, d Demand, edit func(server string, p *record.Process)) Answer {
	t.Helper()
	run := sizingtest.Run(planOf("sizing", study.Options{Only: []string{"*-dot", "idle-dot-*"}, Set: map[string]string{"server": name}}))
	for _, trial := range run.Trials {
		for server, p := range trial.Servers {
			edit(server, &p)
			trial.Servers[server] = p
		}
	}
	c, err := Measure(run, name)
	if err != nil {
		t.Fatal(err)
	}
	a, err := c.Size(d)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func says(t *testing.T, sentences []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(sentences, " "), want) {
		t.Errorf("got %q, want %q", sentences, want)
	}
}

func TestUnboundsBaseGrowsWithItsConnectionLimit(t *testing.T) {
	for name, baseMB := range map[string]float64{"unbound": sizingtest.BaseMB + 99_000*0.031, "bind-resolver": sizingtest.BaseMB} {
		a := edited(t, name, demand(t, 100, "dot", 70_000, 0), func(_ string,
			p *record.Process) {
			p.ConnectionLimit = 1000
		})
		near(t, name+"'s base for a limit of 100,000", a.Memory.BaseMB, baseMB)
	}
}

func TestSocketsThatWereNotChargedAreAdded(t *testing.T) {
	a := edited(t, "dnsdist", demand(t, 1000, "dot", 1000, 0), func(_ string, p *record.Process) {
		for i := range p.Samples {
			p.Samples[i].KernelBytes = p.Samples[i].KernelBytes * 3 / 8
		}
	})
	near(t, "the kernel's memory", a.Memory.KernelMB, 1.5+2.5)
	says(t, a.Memory.Modelled, "did not charge")
}

func TestCostsWithMissesAreDoubted(t *testing.T) {
	a := edited(t, "dnsdist", demand(t, 1000, "dot", 100, 0), func(server string, p *record.Process) {
		if server == "bind" {
			p.Counters["queries"] = 2000
		}
	})
	says(t, a.Warnings, "missed the cache")
}

func TestAP99OnManyCoresIsModelled(t *testing.T) {
	d := demand(t, 100_000, "udp", 0, 0)
	d.Headroom = 0.8
	says(t, size(t, d).Latency.Modelled, "same assumptions")
}

func TestHAProxyNeedsTwoFilesForEachConnection(t *testing.T) {
	c, _ := dnsdist()
	c.Server = "haproxy"
	if a, err := c.Size(demand(t, 1000, "doh", 7000, 0)); err != nil || a.Connections.OpenFiles != 20_000+otherFiles {
		t.Errorf("%+v, %v", a.Connections, err)
	}
}

func TestConnectionsThatOnlyTheGeneratorCountsAndAHeapThatIsCollected(t *testing.T) {
	for _, c := range []struct {
		server, transport string
		kb                float64
	}{{"knot", "doq", sizingtest.ProcessKB}, {"coredns", "tcp", 2 * sizingtest.ProcessKB}} {
		only := "[" + c.transport + "]"
		set := map[string]string{"server": c.server, "transports": only, "connected": only, "fast": "[]"}
		costs, err := Measure(sizingtest.Run(planOf("sizing", study.Options{Set: set})), "")
		if err == nil {
			_, err = costs.Size(demand(t, 1000, c.transport, 1000, 0))
		}
		if err != nil {
			t.Fatal(err)
		}
		near(t, c.server+"'s connection", costs.Transports[load.Transport(c.transport)].Connection.ProcessKB, c.kb)
	}
}
