package analysis_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report/finding"
	"dnslab/internal/study"
)

// ran plans a study's text, and summarizes a make-believe run of it.
func ran(t *testing.T, text string, lab recordtest.Lab, only ...string) analysis.Summary {
	t.Helper()
	s, err := study.Parse("s.yaml", []byte("study: s\n"+text), ".")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Plan(study.Options{Only: only})
	if err != nil {
		t.Fatal(err)
	}
	summary := analysis.Summarize(lab.Run(plan))
	marshal(t, summary)
	return summary
}

func editing(edit func(*record.Trial)) recordtest.Lab {
	return recordtest.Lab{Scenarios: behaviours{"a": {Edit: edit}}}
}

func find(t *testing.T, summary analysis.Summary, id string) analysis.Scenario {
	t.Helper()
	s, ok := summary.Scenario("s", id)
	if !ok {
		t.Fatalf("the summary lacks %s", id)
	}
	return s
}

func yields(t *testing.T, s analysis.Scenario, want map[string]float64) {
	t.Helper()
	for metric, v := range want {
		if got := s.Value(metric); got == nil {
			t.Errorf("%s has no %s: %v", s.ID, metric, s.Warnings)
		} else if math.Abs(*got-v) > 0.002*math.Abs(v) {
			t.Errorf("%s has %s %v, want %v", s.ID, metric, *got, v)
		}
	}
}

// follow rewrites each of a server's samples, and gives it counters that grow steadily.
func follow(t *record.Trial, name string, perSecond counter.Values, edit func(*record.Sample)) {
	p := t.Servers[name]
	for i := range p.Samples {
		edit(&p.Samples[i])
		reading := record.Reading{AtSeconds: p.Samples[i].AtSeconds, Counters: counter.Values{}}
		for counter, rate := range perSecond {
			reading.Counters[counter] = rate * reading.AtSeconds
		}
		p.Readings = append(p.Readings, reading)
	}
	t.Servers[name] = p
}

const flooded = `
scenarios:
  - id: a
    load: {rate: 1k, warmup: 0s, duration: 12s}
    phases: [{name: before, to: 3s}, {name: during, from: 3s, to: 6s}, {name: after, from: 6s}]
    loads: {flood: {start: 3s, duration: 3s, rate: 4k}}
`

// The server spends 100 µs on each answer, whichever load it is for.
func TestPartsShareTheServersCosts(t *testing.T) {
	summary := ran(t, flooded, editing(func(t *record.Trial) {
		follow(t, "bind", nil, func(s *record.Sample) { s.CPUSeconds = 0.1*s.AtSeconds + 0.4*min(3, max(0, s.AtSeconds-3)) })
	}))
	for id, want := range map[string][2]float64{
		"a": {1000, 0.2}, "a/before": {1000, 0.1}, "a/during": {1000, 0.5}, "a/after": {1000, 0.1}, "a/flood": {4000, 0.5}, "a/flood/during": {4000, 0.5},
	} {
		yields(t, find(t, summary, id), map[string]float64{"qps": want[0], "server_cpu_cores": want[1], "cpu_us_per_answer": 100})
	}
	a := find(t, summary, "a")
	if len(summary.Scenarios) != 1 || len(a.Parts) != 5 || a.Sent != 6*24_000 || a.Received["bind"] != a.Sent || a.Measured.Sent != 6*12_000 || len(a.Warnings) > 0 {
		t.Errorf("%d parts, counts %+v and %+v, received %v, warnings %q", len(a.Parts), a.Counts, a.Measured, a.Received, a.Warnings)
	}
	flood := find(t, summary, "a/flood").Trials[0]
	if len(a.Trials[0].Slots) != 12 || len(flood.Slots) != 3 || flood.Slots[0].FromSeconds != 3 || flood.Intervals[0].EndSeconds != 4 {
		t.Errorf("the flood has the slots %+v", flood.Slots)
	}
	for _, slot := range a.Trials[0].Slots {
		if got := slot.Values["cpu_us_per_answer"]; math.Abs(got-100) > 0.01 {
			t.Errorf("from %v s an answer costs %v µs", slot.FromSeconds, got)
		}
	}
}

func TestAFurtherLoadHasItsOwnExpectations(t *testing.T) {
	summary := ran(t, flooded, editing(func(t *record.Trial) {
		flood := t.Loads["flood"]
		if flood.Outcome.Measured.Lost = 1200; t.Round == 1 {
			flood.Outcome.Total.Rcodes["REFUSED"] = 7
		}
		t.Loads["flood"] = flood
	}))
	a := find(t, summary, "a")
	contains(t, marshal(t, a.Warnings), "In the load flood: Unexpected response codes: 7 REFUSED", "In the load flood: Loss was 10%")
	if part := find(t, summary, "a/before"); part.Valid || part.Repeats != 5 || summary.Failure() == nil {
		t.Errorf("a part has %d valid trials", part.Repeats)
	}
}

func TestRecovery(t *testing.T) {
	for name, c := range map[string]struct {
		ailing []int
		slow   bool
		want   float64
		label  string
	}{
		"at once":          {[]int{3, 4, 5}, false, 0, ""},
		"after two":        {[]int{6, 7}, false, 2, ""},
		"a relapse":        {[]int{6, 8}, false, 3, ""},
		"slow but present": {[]int{6}, true, 1, ""},
		"never":            {[]int{6, 7, 8, 9, 10, 11}, false, 6, "lower bound"},
	} {
		summary := ran(t, flooded, editing(func(t *record.Trial) {
			for _, second := range c.ailing {
				if i := &t.Outcome.Intervals[second]; c.slow {
					i.Latency = load.Histogram{{LowUS: 50_000, HighUS: 50_000, Count: i.Answered}}
				} else {
					i.Rcodes = map[string]int64{"SERVFAIL": i.Answered / 2}
				}
			}
		}))
		if got := find(t, summary, "a/after").Metrics["recovery_seconds"]; *got.Median != c.want || got.Label != c.label {
			t.Errorf("%s: %v s, labelled %q", name, *got.Median, got.Label)
		}
	}
}

// The load never recovers, and its phase ends after 6 s.
func TestALowerBoundSupportsOnlyHigher(t *testing.T) {
	summary := ran(t, flooded+`  - id: b
    load: {rate: 1k, warmup: 0s, duration: 12s}
    phases: [{name: before, to: 3s}, {name: after, from: 6s}]
claims:
  - {id: soon, text: Soon, metric: recovery_seconds, relation: below, limit: 10s, of: [a/after]}
  - {id: never, text: Never, metric: recovery_seconds, relation: above, limit: 10s, of: [a/after]}
  - {id: late, text: Late, metric: recovery_seconds, relation: above, limit: 5s, of: [a/after]}
  - {id: same, text: Same, metric: recovery_seconds, relation: same, margin: 10, of: [a/after, b/after]}
  - {id: later, text: Later, metric: recovery_seconds, relation: higher, margin: 1, of: [a/after, b/after]}
thresholds:
  - {scenario: a/after, metric: recovery_seconds, max: 10}
`, editing(func(t *record.Trial) {
		for i := 6; i < 12; i++ {
			t.Outcome.Intervals[i].Answered = 0
		}
	}))
	verdicts(t, summary.Claims, analysis.Inconclusive, analysis.Inconclusive, analysis.Reproduced, analysis.Inconclusive, analysis.Reproduced)
	if got := summary.Thresholds[0]; got.Status != analysis.Broken {
		t.Error(got.Text)
	}
}

func TestCompareCoversPartsAndScales(t *testing.T) {
	s, err := study.Parse("s.yaml", []byte("study: s\n"+flooded), ".")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Plan(study.Options{})
	if err != nil {
		t.Fatal(err)
	}
	baseline, run := recordtest.Lab{}.Run(plan), editing(func(t *record.Trial) {
		during := t.Outcome.Phases["during"]
		during.Answered /= 2
		t.Outcome.Phases["during"] = during
	}).Run(plan)
	baseline.Scales, run.Scales = map[string]record.Scale{"s": {Factor: 0.1}}, map[string]record.Scale{"s": {Factor: 0.08}}
	c := analysis.Compare(baseline, run, "qps", "kwh_per_day")
	got, _ := c.Regressions(0.05)
	if len(c.Scenarios) != 6 || len(got) != 2 {
		t.Fatalf("%d compared, with the regressions %q", len(c.Scenarios), got)
	}
	contains(t, marshal(t, got), "s/a/during: qps is 0.50×")
	contains(t, marshal(t, c), "s was 10%, is 8%", `"modelled"`)
}

func TestResolverMetrics(t *testing.T) {
	a := find(t, ran(t, `
watts_per_core: 20
scenarios:
  - id: a
    servers: {unbound: {upstream: internet}}
    load: {engine: native, target: unbound, transport: dot, connections: 10, resume: true, rate: 1k}
    expect: {cached: true}
`, recordtest.Lab{Scenarios: behaviours{"a": {Cached: 0.9, LatencyMS: 1, Edit: func(t *record.Trial) {
		t.Outcome.Measured.Opened, t.Outcome.Measured.Rcodes["SERVFAIL"] = 30, 60
		t.Outcome.Pipeline = load.Depth{Mean: 1.5, Max: 4}
		t.Outcome.Connections = load.Connections{Opened: 40, Resumed: 30, TLS: "TLS 1.3, X25519", Handshake: load.Histogram{{LowUS: 2000, HighUS: 2000, Count: 40}}}
		follow(t, "unbound", counter.Values{counter.Queries: 1000, counter.CacheHits: 900, counter.Verifications: 250, counter.CacheBytes: 1e6}, func(s *record.Sample) {
			s.CPUSeconds, s.RSSBytes, s.KernelBytes = 0.05*s.AtSeconds, 40e6+int64(1e6*s.AtSeconds), 2e6
			s.UserSeconds, s.SystemSeconds = 0.03*s.AtSeconds, 0.02*s.AtSeconds
			s.Cores = record.Cores{BusySeconds: s.CPUSeconds, IdleSeconds: 0.95 * s.AtSeconds, SoftIRQSeconds: 0.005 * s.AtSeconds}
			s.Sockets = map[string]int{"udp": 3, "listen": 2, "established": 10, "close_wait": 1, "time_wait": 7}
		})
		follow(t, "internet", counter.Values{
			counter.Queries: 100, counter.Responses: 80, counter.SignedResponses: 40, counter.Signatures: 120, counter.ResponseBytes: 40_000, counter.SignerCPUSeconds: 0.3,
		}, func(s *record.Sample) { s.CPUSeconds = 0.4 * s.AtSeconds })
		p := t.Servers["unbound"]
		p.Key = "RSA 2048"
		t.Servers["unbound"] = p
	}}}}), "a")
	yields(t, a, map[string]float64{
		"offered_qps": 1000, "failed_percent": 2, "connections": 10, "server_connections": 10, "connections_per_second": 10, "handshake_p50_ms": 2,
		"resumed_percent": 75, "cpu_us_per_answer": 50, "rss_growth_mb": 4, "kernel_growth_mb": 2, "tcp_sockets": 11, "time_wait_sockets": 7, "udp_sockets": 3,
		"packets_per_second": 2000, "megabits_per_second": 1.44, "cache_hit_percent": 90, "upstream_percent": 10, "upstream_qps": 100,
		"upstream_responses_per_second": 80, "signed_responses_per_second": 40, "signatures_per_second": 120, "verifications_per_second": 250,
		"verifications_per_answer": 0.25, "upstream_response_bytes": 500, "signer_cpu_percent": 30, "upstream_cpu_percent": 40,
		"cache_growth_mb": 3, "upstream_megabits_per_second": 0.32, "queries_sent": 3000,
		"user_us_per_answer": 30, "kernel_us_per_answer": 15, "softirq_us_per_answer": 5,
		// Half a core at 20 W, for 24 hours.
		"kwh_per_day": 0.24,
	})
	for _, m := range metric.From("") {
		if a.Value(m.Name) == nil && !m.Is(metric.OfFault) && !slices.Contains([]string{"capacity_qps", "recovery_seconds", "throttled_periods_percent", "upstream_connections", "upstream_handshakes"}, m.Name) {
			t.Errorf("there is no %s", m.Name)
		}
	}
	if within := *a.Value("within_1ms_percent"); within < 47 || within > 53 || a.Warned(analysis.WarnCache) {
		t.Errorf("%v%% within the median, and the warnings %q", within, a.Warnings)
	}
	if c := *a.Connection; c != (analysis.Connection{
		Key: "RSA 2048", TLS: "TLS 1.3, X25519", Resumption: "on", Pipeline: load.Depth{Mean: 1.5, Max: 4},
	}) {
		t.Errorf("the connection is %+v", c)
	}
	if got := a.Trials[0].Slots[0].Values["signatures_per_second"]; got != 120 {
		t.Errorf("a slot has %v signatures", got)
	}
}

func TestEnergyIsMeasuredOrLabelledAsModelled(t *testing.T) {
	const text = `
scenarios: [{id: a, load: {rate: 20k}}]
claims: [{id: c, text: t, metric: kwh_per_day, relation: below, limit: 1, of: a}]
thresholds: [{scenario: a, metric: kwh_per_day, max: 1}]
`
	summary := ran(t, text, recordtest.Lab{})
	contains(t, finding.Join(summary.Claims[0].Here, summary.Claims[0].Caveats[0], summary.Thresholds[0].Text), "; modelled", "at 10 W", "(modelled)")

	summary = ran(t, text, editing(func(t *record.Trial) {
		t.IdleWatts = 30
		follow(t, "bind", nil, func(s *record.Sample) { s.Joules = 1000 + 50*s.AtSeconds })
	}))
	// 20 W above idle for twice the rate.
	yields(t, summary.Scenarios[0], map[string]float64{"kwh_per_day": 0.24})
	contains(t, finding.Join(summary.Claims[0].Here, summary.Claims[0].Caveats[0]), "; whole package", "includes the generator's")
}

func TestIdleConnectionsMustBeHeld(t *testing.T) {
	for established, valid := range map[int]bool{1002: true, 980: true, 979: false} {
		a := ran(t, "scenarios: [{id: a, load: {transport: tcp, connections: 1000, hold_idle: true}}]", editing(func(t *record.Trial) {
			t.Outcome.Total, t.Outcome.Measured = load.Tally{Seconds: 4, Sent: 1000, Answered: 1000}, load.Tally{Seconds: 3}
			t.Servers["bind"].Counters[counter.Queries] = 1000
			follow(t, "bind", nil, func(s *record.Sample) { s.Sockets = map[string]int{"established": established} })
		})).Scenarios[0]
		if a.Valid != valid || valid && len(a.Warnings) > 0 || a.Value("cpu_us_per_answer") != nil {
			t.Errorf("with %d held: valid %v, %q", established, a.Valid, a.Warnings)
		}
	}
}

func TestChurnThatLeavesTheServerIdle(t *testing.T) {
	for kind, generatorCPU := range map[analysis.WarningKind]float64{analysis.WarnGeneratorBound: 0.9, analysis.WarnUnsaturated: 0.3} {
		summary := ran(t, `
scenarios: [{id: a, load: {transport: dot, connections: 4, queries_per_connection: 1}}]
claims:
  - {id: rate, text: t, metric: qps, relation: above, limit: 1, of: a}
  - {id: cost, text: t, metric: cpu_us_per_answer, relation: above, limit: 1, of: a}
`, recordtest.Lab{Scenarios: behaviours{"a": {ServerCPU: 0.5, GeneratorCPU: generatorCPU}}})
		a := summary.Scenarios[0]
		contains(t, a.Limit.Text, "not saturated: read answers per server CPU-second")
		if !a.Warned(kind) || len(summary.Claims[0].Caveats) != 1 || (len(summary.Claims[1].Caveats) == 1) != (kind == analysis.WarnGeneratorBound) {
			t.Errorf("warnings %v, caveats %q and %q", a.WarningKinds, summary.Claims[0].Caveats, summary.Claims[1].Caveats)
		}
	}
}

func TestScenariosWithNoLoad(t *testing.T) {
	const text = "scenarios: [{id: a, load: {engine: none}, actors: {counted: {}}}]"
	for stored, want := range map[string]string{"": "left no record", `"none"`: "The actor counted failed", "7": ""} {
		a := ran(t, text, editing(func(t *record.Trial) {
			if stored != "" {
				t.Actors = map[string]json.RawMessage{"counted": json.RawMessage(stored)}
			}
		})).Scenarios[0]
		if want != "" {
			contains(t, marshal(t, a.Invalid), want)
			continue
		}
		yields(t, a, map[string]float64{"things": 7, "server_rss_mb": 40})
		if !a.Valid || !a.NoLoad || len(a.Warnings) > 0 || a.Value("qps") != nil || a.LossPercent != nil {
			t.Errorf("valid %v, %q", a.Valid, a.Warnings)
		}
	}
}

func TestFailuresWaitForTheTimeout(t *testing.T) {
	for loss, want := range map[float64]float64{0: 0.010, 0.5: 1.005} {
		lab := recordtest.Lab{Scenarios: behaviours{"a": {Loss: loss, Edit: func(t *record.Trial) { t.Outcome.Measured.MeanLatencyMS = 10 }}}}
		summary := ran(t, "scenarios: [{id: a, load: {rate: 1k, timeout: 2s}}]", lab)
		yields(t, find(t, summary, "a"), map[string]float64{"wait_seconds": want})
	}
}

func TestHitsAndMissesHaveTheirOwnLatency(t *testing.T) {
	summary := ran(t, "scenarios: [{id: a, load: {rate: 1k, duration: 1s, target: unbound}}]", editing(func(t *record.Trial) {
		t.Outcome.Measured.Latency = load.Histogram{{LowUS: 200, HighUS: 200, Count: 900}, {LowUS: 20_000, HighUS: 20_000, Count: 100}}
		follow(t, "unbound", counter.Values{counter.Queries: 1000, counter.CacheHits: 900}, func(*record.Sample) {})
	}))
	yields(t, find(t, summary, "a"), map[string]float64{"hit_p50_ms": 0.2, "miss_p50_ms": 20})
}
