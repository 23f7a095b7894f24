package sizing

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/result"
	"dnslab/internal/result/resulttest"
	"dnslab/internal/sizing/sizingtest"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

func plan(name string, options study.Options) study.Plan {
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

var dnsdist = sync.OnceValues(func() (Costs, error) { return Measure(sizingtest.Run(plan("sizing", study.Options{})), "") })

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
	a := size(t, demand(t, 200_000, "udp=60%,dot=40%", 150_000, 30*time.Second))
	// 120,000 queries of 20 µs, 80,000 of 30 µs, and 2,000 handshakes of 1 ms.
	near(t, "the busy cores", a.CPU.BusyCores, 2.4+2.4+2)
	near(t, "the cores", float64(a.CPU.Cores), 10)
	near(t, "the memory", a.Memory.MB, (10*40+60_000*0.024)/0.7)
	near(t, "the kernel's memory", a.Memory.KernelMB, 240)
	near(t, "the reconnection", *a.Connections.ReconnectSeconds, 60/3.2)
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
	run := sizingtest.Run(plan("sizing", study.Options{Only: []string{"query-udp*"}}))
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
	if err != nil || a.CPU.Cores != 10 || !a.Latency.Met || !strings.Contains(a.Warnings[0], "needs 3 of the cores, each 63% busy, but 1% of the queries or more were lost") {
		t.Errorf("10,000 a core held and 20,000 did not, but got %+v, %v", a.CPU, err)
	}
}

func TestATransportsRunServesForItsServers(t *testing.T) {
	p := plan("transports", study.Options{Only: []string{"cost-*", "idle-*", "few-*", "handshake-*"}, Set: map[string]string{"stream_rates": "[1k, 10k]", "udp_rates": "[1k]", "doh_rates": "[1k]"}})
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
	c, _ := Measure(sizingtest.Run(plan("sizing", study.Options{Only: []string{"query-dot"}})), "")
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
		if got := plan("sizing", study.Options{Set: set}).Scenarios[0].Load.Target; got != name {
			t.Errorf("%s measures %s", command(name), got)
		}
	}
}

func TestTrial(t *testing.T) {
	a := size(t, demand(t, 200_000, "udp=60%,dot=30%,doh=10%", 150_000, 30*time.Second))
	trial := a.Trial(unit.Duration(4*time.Second), 3, 1)
	s := trial.Plan.Scenarios[0]
	dot := s.Loads["dot"]
	if err := dot.Validate(); err != nil || len(s.Loads) != 2 || s.Load.Transport != load.UDP || len(trial.Plan.Trials) != 3 {
		t.Fatalf("%+v: %v", s, err)
	}
	if err := trial.Plan.Adopt(); err != nil {
		t.Error(err)
	}
	near(t, "the rate over DoT", float64(dot.Rate), trial.Scale*60_000)
	near(t, "its handshakes", float64(dot.Connections)/dot.Lifetime.Std().Seconds(), trial.Scale*1500)
	if got := flows(trial.Flows).generatorCores(); got > generatorRoom || trial.Scale > 1/float64(a.CPU.Cores) {
		t.Errorf("a scale of %v takes %v of the generator's core", trial.Scale, got)
	}

	// run makes up the trial, on a server that takes so many times the prediction.
	run := func(times float64, answered int64) *result.Run {
		steady := map[string]load.Tally{"steady": {Intended: 100, Sent: 100, Answered: answered}}
		return resulttest.Lab{Scenarios: map[string]resulttest.Behaviour{s.ID: {
			QPS: 1e6, ServerCPU: times * trial.PredictedCores * 1e6 / float64(s.Load.Rate),
			Edit: func(t *result.Trial) {
				t.Outcome.Phases = steady
				further := result.Load{Spec: t.Spec, Outcome: t.Outcome}
				t.Loads = map[string]result.Load{"dot": further, "doh": further}
			},
		}}}.Run(trial.Plan)
	}
	for times, confirmed := range map[float64]bool{0.75: false, 0.85: true, 1.3: true, 1.4: false} {
		c, err := trial.Compare(run(times, 100))
		if err != nil || c.Confirmed != confirmed {
			t.Fatalf("at %v times the prediction: %+v, %v", times, c, err)
		}
		near(t, "the measured CPU", c.MeasuredCores, times*trial.PredictedCores)
	}
	_, err := trial.Compare(run(1, 60))
	fails(t, err, "confirms nothing")
}

// edited sizes a demand over DoT from a server's run, with each trial's record of that server changed.
func edited(t *testing.T, name string, d Demand, edit func(server string, p *result.Party)) Answer {
	t.Helper()
	run := sizingtest.Run(plan("sizing", study.Options{Only: []string{"*-dot", "idle-dot-*"}, Set: map[string]string{"server": name}}))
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
	for name, baseMB := range map[string]float64{"unbound": 20 * sizingtest.BaseMB, "bind-resolver": sizingtest.BaseMB} {
		a := edited(t, name, demand(t, 1000, "dot", 70_000, 0), func(_ string, p *result.Party) { p.ConnectionLimit = 5000 })
		near(t, name+"'s base for a limit of 100,000", a.Memory.BaseMB, baseMB)
	}
}

func TestSocketsThatWereNotChargedAreAdded(t *testing.T) {
	a := edited(t, "dnsdist", demand(t, 1000, "dot", 1000, 0), func(_ string, p *result.Party) {
		for i := range p.Samples {
			p.Samples[i].KernelBytes = p.Samples[i].KernelBytes * 3 / 8
		}
	})
	near(t, "the kernel's memory", a.Memory.KernelMB, 1.5+2.5)
	says(t, a.Memory.Modelled, "did not charge")
}

func TestCostsWithMissesAreDoubted(t *testing.T) {
	a := edited(t, "dnsdist", demand(t, 1000, "dot", 100, 0), func(server string, p *result.Party) {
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
