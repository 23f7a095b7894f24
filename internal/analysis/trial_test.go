package analysis_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/record/recordtest"
)

func forwarded(id string) plan.Scenario {
	s := recordtest.Scenario(id)
	s.Servers["coredns"], s.Load.Target = json.RawMessage("{}"), "coredns"
	return s
}

func shaped(edit func(*plan.Scenario)) plan.Scenario {
	s := recordtest.Scenario("a")
	edit(&s)
	return s
}

func editBIND(edit func(*record.Process)) func(*record.Trial) {
	return func(t *record.Trial) {
		p := t.Servers["bind"]
		edit(&p)
		t.Servers["bind"] = p
	}
}

func eachSample(p *record.Process, edit func(*record.Sample)) {
	for i := range p.Samples {
		edit(&p.Samples[i])
	}
}

func TestInvalidTrials(t *testing.T) {
	for reason, edit := range map[string]func(*record.Trial){
		"could not be completed: deadline": func(t *record.Trial) { t.Error = "deadline" },
		"bind failed during the trial (signal: killed); its log ends: out of memory": editBIND(func(p *record.Process) {
			p.Exit, p.Log = "signal: killed", []string{"running", "out of memory"}
		}),
		"No answers came to 200 queries":    func(t *record.Trial) { t.Outcome.Total = load.Tally{Sent: 200, Lost: 200} },
		"no query could be sent":            func(t *record.Trial) { t.Outcome = load.Outcome{} },
		"No answers came after the warm-up": func(t *record.Trial) { t.Outcome.Measured.Answered = 0 },
		"1 SERVFAIL among 160,000 answers":  func(t *record.Trial) { t.Outcome.Total.Rcodes["SERVFAIL"] = 1 },
	} {
		s := recordtest.Scenario("a")
		f := analysis.Examine(s, recordtest.Behaviour{Edit: edit}.Trial(s))
		if f.Valid || len(f.Values) > 0 {
			t.Errorf("%q is valid, or has values: %+v", reason, f)
		}
		contains(t, f.Reason, reason)
	}
}

func TestOverloadAndAMixOfCodesCanBeIntended(t *testing.T) {
	s := shaped(func(s *plan.Scenario) { s.Expect = plan.Expect{Loss: 1} })
	f := analysis.Examine(s, recordtest.Behaviour{Loss: 0.6, Edit: func(t *record.Trial) { t.Outcome.Total.Rcodes["REFUSED"] = 9 }}.Trial(s))
	if !f.Valid || !slices.Equal(f.AmongLost, []string{"p50_ms", "p95_ms", "p99_ms", "p90_ms"}) {
		t.Errorf("got %+v", f)
	}
}

func TestValuesLeaveOutTheWarmup(t *testing.T) {
	s := forwarded("a")
	trial := recordtest.Behaviour{ServerCPU: 0.8, GeneratorCPU: 0.5, LatencyMS: 2, Cached: 0.75}.Trial(s)
	// A dear warm-up, such as one of handshakes.
	trial.Servers["coredns"].Samples[0].CPUSeconds -= 5
	trial.Outcome.Total.Seconds, trial.Outcome.Total.MeanLatencyMS = 100, 100
	got := analysis.Examine(s, trial).Values
	for name, want := range map[string]float64{
		"qps": 40_000, "answers_per_cpu_second": 50_000, "answers_per_generator_cpu_second": 80_000, "server_cpu_percent": 80,
		"generator_cpu_percent": 50, "server_rss_mb": 40, "loss_percent": 0, "mean_ms": 2, "p50_ms": 2, "p99_ms": 4.02, "upstream_percent": 25,
	} {
		if v, ok := got[name]; !ok || math.Abs(v-want) > 0.02*want {
			t.Errorf("%s is %v, want %v", name, v, want)
		}
	}
}

func TestDiagnoses(t *testing.T) {
	type kinds = []analysis.WarningKind
	type behaviour = recordtest.Behaviour
	const queue, bound, missed = analysis.WarnQueueLatency, analysis.WarnGeneratorBound, analysis.WarnRateMissed
	closed := recordtest.Scenario("a")
	paced := shaped(func(s *plan.Scenario) { s.Load.Rate, s.Load.InFlight = 4000, 0 })
	overloaded := shaped(func(s *plan.Scenario) { s.Load.Rate = 80_000 })
	clients := shaped(func(s *plan.Scenario) { s.Load.Transport, s.Load.Connections = load.TCP, 200 })
	searched := shaped(func(s *plan.Scenario) { s.Search, s.Load.InFlight = &plan.Search{From: 1000, To: 100_000}, 0 })
	warm, fresh := forwarded("a"), forwarded("a")
	warm.Expect.Cached, fresh.Expect.Cached, fresh.Load.RandomLabel = true, true, true
	drops := editBIND(func(p *record.Process) { p.After.UDPDrops = 1000 })
	tcpClients := editBIND(func(p *record.Process) {
		p.ConnectionLimit, p.After.ListenDrops, p.Samples[2].Sockets["established"] = 150, 78, 161
	})
	uncharged := editBIND(func(p *record.Process) {
		eachSample(p, func(s *record.Sample) {
			s.SoftIRQUncharged, s.Cores = true, record.Cores{BusySeconds: s.AtSeconds, SoftIRQSeconds: 0.4 * s.AtSeconds}
		})
	})
	spin := func(t *record.Trial) {
		eachSample(&t.Generator, func(s *record.Sample) {
			s.CPUSeconds, s.Cores = 0.85*s.AtSeconds, record.Cores{BusySeconds: s.AtSeconds}
		})
	}
	for name, c := range map[string]struct {
		scenario plan.Scenario
		truth    behaviour
		limit    analysis.LimitKind
		evidence string
		warnings kinds
	}{
		"a saturated server":          {closed, behaviour{}, analysis.LimitServerCPU, "bind used 99% of 1 core", kinds{queue}},
		"both saturated":              {closed, behaviour{ServerCPU: 0.97, GeneratorCPU: 0.85}, analysis.LimitServerCPU, "generator used 85% of 1 core (0% idle)", kinds{queue}},
		"drops at a saturated server": {closed, behaviour{Edit: drops}, analysis.LimitServerCPU, "Also, full receive buffers dropped 1,000", kinds{queue}},
		"a capped server": {closed, behaviour{ServerCPU: 0.69, Edit: editBIND(func(p *record.Process) { p.CPULimit = 0.7 })},
			analysis.LimitServerCPU, "99% of its cap of 0.7 cores", kinds{queue}},
		"a generator that shares its core with the cluster": {closed, behaviour{ServerCPU: 0.7, GeneratorCPU: 0.83},
			analysis.LimitGeneratorCPU, "83% of 1 core (2% idle)", kinds{bound, queue}},
		"a throttled generator": {closed, behaviour{ServerCPU: 0.2, GeneratorCPU: 0.1, Edit: func(t *record.Trial) {
			eachSample(&t.Generator, func(s *record.Sample) { s.ThrottledSeconds = 0.8 * s.AtSeconds })
		}}, analysis.LimitGeneratorCPU, "throttled 80%", kinds{bound, queue}},
		"one core for all": {closed, behaviour{Edit: editBIND(func(p *record.Process) { p.CPUs = []int{0} })}, analysis.LimitSharedCPU, "had to share", kinds{bound, queue}},
		"an upstream that takes the generator's core": {forwarded("a"), behaviour{ServerCPU: 0.6, GeneratorCPU: 0.25, Edit: func(t *record.Trial) {
			for _, p := range []record.Process{t.Generator, t.Servers["bind"]} {
				eachSample(&p, func(s *record.Sample) { s.Cores = record.Cores{BusySeconds: s.AtSeconds} })
			}
			editBIND(func(p *record.Process) { eachSample(p, func(s *record.Sample) { s.CPUSeconds = 0.6 * s.AtSeconds }) })(t)
		}}, analysis.LimitUpstreamCPU, "CPU of bind", kinds{queue}},
		"a closed loop with CPU to spare": {closed, behaviour{ServerCPU: 0.4, GeneratorCPU: 0.3}, analysis.LimitWindow, "window of 100", nil},
		"a window that stays empty":       {closed, behaviour{ServerCPU: 0.4, GeneratorCPU: 0.3, LatencyMS: 0.1}, analysis.LimitUnknown, "single thread", nil},
		"a window under a rate":           {overloaded, behaviour{ServerCPU: 0.4, GeneratorCPU: 0.3}, analysis.LimitWindow, "window of 100", kinds{missed}},
		"a rate beyond the server":        {overloaded, behaviour{}, analysis.LimitServerCPU, "99%", kinds{missed, queue}},
		"a held rate":                     {paced, behaviour{}, analysis.LimitNone, "4,000 queries/s were held", nil},
		"a held rate, spinning":           {paced, behaviour{Edit: spin}, analysis.LimitNone, "held", nil},
		"a rate limiter, spinning":        {paced, behaviour{Loss: 0.3, Edit: spin}, analysis.LimitUnknown, "30% of the queries went unanswered", kinds{analysis.WarnLoss}},
		"drops with CPU to spare": {closed, behaviour{ServerCPU: 0.5, GeneratorCPU: 0.3, Loss: 0.02, Edit: drops},
			analysis.LimitSocketBuffers, "1,000 datagrams at bind", kinds{analysis.WarnLoss}},
		"tcp-clients": {clients, behaviour{ServerCPU: 0.1, GeneratorCPU: 0.1, Edit: tcpClients},
			analysis.LimitConnections, "accepts 150 connections and 200 were asked for (161 established, 78 dropped", kinds{analysis.WarnFewerConnections}},
		"tcp-clients, saturated all the same": {clients, behaviour{Edit: tcpClients}, analysis.LimitServerCPU, "Also, bind accepts 150", kinds{analysis.WarnFewerConnections, queue}},
		"tcp-clients, on a busy host": {clients, behaviour{ServerCPU: 0.03, GeneratorCPU: 0.1, Edit: func(t *record.Trial) {
			tcpClients(t)
			editBIND(func(p *record.Process) {
				eachSample(p, func(s *record.Sample) { s.Cores = record.Cores{BusySeconds: s.AtSeconds} })
			})(t)
		}}, analysis.LimitConnections, "accepts 150", kinds{analysis.WarnFewerConnections, queue, analysis.WarnNoisyHost}},
		"connections that never opened": {clients, behaviour{Edit: func(t *record.Trial) { t.Outcome.Connections.Opened = 120 }},
			analysis.LimitServerCPU, "", kinds{analysis.WarnFewerConnections, queue}},
		"a cache":              {forwarded("a"), behaviour{Cached: 0.99}, analysis.LimitServerCPU, "coredns used 99%", kinds{analysis.WarnCache, queue}},
		"no cache":             {forwarded("a"), behaviour{}, analysis.LimitServerCPU, "bind used 10%", kinds{queue}},
		"a warm cache":         {warm, behaviour{Cached: 0.999}, analysis.LimitServerCPU, "", kinds{queue}},
		"a cache that expires": {warm, behaviour{Cached: 0.94}, analysis.LimitServerCPU, "", kinds{analysis.WarnCacheMissed, queue}},
		"misses on purpose":    {fresh, behaviour{}, analysis.LimitServerCPU, "", kinds{queue}},
		"someone else's queries": {paced, behaviour{Edit: editBIND(func(p *record.Process) { p.Counters[counter.Queries] *= 1.02 })},
			analysis.LimitNone, "", kinds{analysis.WarnCountMismatch}},
		"someone else's answers": {paced, behaviour{Edit: editBIND(func(p *record.Process) { p.Counters[counter.Queries] = 0 })},
			analysis.LimitNone, "", kinds{analysis.WarnCountMismatch}},
		"steal": {paced, behaviour{Edit: editBIND(func(p *record.Process) {
			eachSample(p, func(s *record.Sample) { s.Cores.StealSeconds = 0.1 * s.AtSeconds })
		})}, analysis.LimitNone, "", kinds{analysis.WarnNoisyHost}},
		"a neighbour on the server's core": {closed, behaviour{ServerCPU: 0.6, Edit: editBIND(func(p *record.Process) {
			eachSample(p, func(s *record.Sample) { s.Cores = record.Cores{BusySeconds: s.AtSeconds} })
		})}, analysis.LimitBusyHost, "60% of 1 core (0% idle)", kinds{queue, analysis.WarnNoisyHost}},
		"softirqs that nobody is charged for": {closed, behaviour{ServerCPU: 0.6, Edit: uncharged}, analysis.LimitServerCPU, "bind used 100%", kinds{queue}},
		"such softirqs, in a block": {closed, behaviour{ServerCPU: 0.6, Edit: func(t *record.Trial) { uncharged(t); t.Block = new(plan.Block) }},
			analysis.LimitServerCPU, "bind used 60%", kinds{queue, analysis.WarnSoftIRQ}},
		"drops at the miniature Internet": {paced, behaviour{Edit: func(t *record.Trial) {
			t.Servers["internet"] = record.Process{After: record.Sample{UDPDrops: 7}}
		}}, analysis.LimitNone, "held", kinds{analysis.WarnInternetDrops}},
		"no samples":                            {closed, behaviour{Edit: editBIND(func(p *record.Process) { p.Samples = nil })}, analysis.LimitUnknown, "not sampled", nil},
		"a search":                              {searched, behaviour{}, analysis.LimitSearch, "38,000 queries/s held, and 40,000 queries/s failed (loss", nil},
		"a search that ends with the generator": {searched, behaviour{ServerCPU: 0.5, GeneratorCPU: 0.85}, analysis.LimitSearch, "", kinds{bound}},
		"a search that fills a buffer":          {searched, behaviour{ServerCPU: 0.4, Edit: drops}, analysis.LimitSearch, "Also, full receive buffers", nil},
		"a search at its ceiling":               {searched, behaviour{QPS: 500_000}, analysis.LimitNone, "held", kinds{analysis.WarnSearchRange}},
		"passed-on warnings": {paced, behaviour{Edit: func(t *record.Trial) { t.Outcome.Warnings, t.Warnings = []string{"x"}, []string{"y"} }},
			analysis.LimitNone, "", kinds{analysis.WarnEngine, analysis.WarnSetup}},
	} {
		t.Run(name, func(t *testing.T) {
			f := analysis.Examine(c.scenario, c.truth.Trial(c.scenario))
			if f.Limit.Kind != c.limit {
				t.Errorf("the limit is %s, want %s: %s", f.Limit.Kind, c.limit, f.Limit.Text)
			}
			contains(t, f.Limit.Text, c.evidence)
			var got kinds
			for _, w := range f.Warnings {
				got = append(got, w.Kind)
			}
			if !slices.Equal(got, c.warnings) {
				t.Errorf("warnings are %+v, want %v", f.Warnings, c.warnings)
			}
		})
	}
}

func TestServfailIsToleratedOnlyUpToItsShare(t *testing.T) {
	s := recordtest.Scenario("a")
	s.Expect.Servfail = 0.05
	for _, c := range []struct {
		rcode string
		count int64
		valid bool
	}{{"SERVFAIL", 8000, true}, {"SERVFAIL", 8001, false}, {"REFUSED", 1, false}} {
		f := analysis.Examine(s, recordtest.Behaviour{Edit: func(t *record.Trial) { t.Outcome.Total.Rcodes[c.rcode] = c.count }}.Trial(s))
		warned := slices.ContainsFunc(f.Warnings, func(w analysis.Warning) bool { return w.Kind == analysis.WarnServfail })
		if f.Valid != c.valid || warned != c.valid {
			t.Errorf("%d %s among 160,000: %+v", c.count, c.rcode, f)
		}
	}
}

func TestACaptureMayHoldAFewQueriesThatAreRefused(t *testing.T) {
	s := shaped(func(s *plan.Scenario) { s.Expect.Servfail = 0.05 })
	for _, c := range []struct {
		replay  load.Replay
		refused int64
		valid   bool
	}{{load.Replay{}, 4000, true}, {load.Replay{}, 4001, false}, {load.Replay{Synthetic: &load.Synthetic{Rate: 1000}}, 1, false}} {
		f := analysis.Examine(s, recordtest.Behaviour{Edit: func(t *record.Trial) {
			t.Spec.Replay, t.Outcome.Total.Rcodes["SERVFAIL"], t.Outcome.Total.Rcodes["REFUSED"] = &c.replay, 4000, c.refused
		}}.Trial(s))
		if f.Valid != c.valid {
			t.Errorf("%+v among 160,000: %q", c, f.Reason)
		}
	}
}
