package analysis_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

func atRate(rate unit.Rate, edits ...func(*plan.Scenario)) plan.Scenario {
	return shaped(func(s *plan.Scenario) {
		s.Load.Rate, s.Load.InFlight = rate, 0
		for _, edit := range edits {
			edit(s)
		}
	})
}

func ownQueries(s *plan.Scenario) { s.Load.Queries, s.Expect.Rcodes = "mine.txt", nil }

// answering gives a share of the answers another code.
func answering(rcode string, share float64) func(*record.Trial) {
	return func(t *record.Trial) {
		for _, tally := range []load.Tally{t.Outcome.Total, t.Outcome.Measured} {
			tally.Rcodes[rcode] = int64(share * float64(tally.Answered))
			tally.Rcodes["NOERROR"] -= tally.Rcodes[rcode]
		}
	}
}

func counting(key string, share float64) func(*record.Trial) {
	return editBIND(func(p *record.Process) { p.Counters[key] = share * p.Counters[counter.Queries] })
}

func TestMostlyErrorsAreInvalidUnlessExpected(t *testing.T) {
	for _, c := range []struct {
		rcode  string
		share  float64
		expect []string
		valid  bool
	}{
		{"REFUSED", 1, nil, false}, {"SERVFAIL", 0.6, nil, false}, {"REFUSED", 0.2, nil, true}, {"NXDOMAIN", 1, nil, true},
		{"REFUSED", 1, []string{"REFUSED"}, true}, {"SERVFAIL", 1, []string{}, true},
	} {
		s := atRate(4000, ownQueries)
		s.Expect.Rcodes = c.expect
		f := analysis.Examine(s, recordtest.Behaviour{Edit: answering(c.rcode, c.share)}.Trial(s))
		if f.Valid != c.valid {
			t.Errorf("%+v: %q", c, f.Reason)
		}
	}
}

func TestADiagnosisAgreesWithTheServer(t *testing.T) {
	// stored is a backlog with no count of arrivals: the last interval holds all that came later.
	stored := func(t *record.Trial) {
		last := &t.Outcome.Intervals[3]
		for i := range 3 {
			t.Outcome.Intervals[i].Answered /= 2
			last.Answered += t.Outcome.Intervals[i].Answered
		}
		last.Latency = load.Histogram{{LowUS: 4e6, HighUS: 4e6, Count: last.Answered}}
		t.Outcome.Measured.Latency = last.Latency
	}
	stands := func(t *record.Trial) {
		t.Outcome.Intervals[2].Answered = 0
		editBIND(func(p *record.Process) { eachSample(p, func(s *record.Sample) { s.CPUSeconds = 1 }) })(t)
	}
	paused := func(t *record.Trial) {
		t.Actors = map[string]json.RawMessage{"pause": []byte(`{"from_seconds":2,"to_seconds":3.5}`)}
		t.Migrate()
	}
	for evidence, c := range map[string]struct {
		edit  func(*record.Trial)
		limit analysis.LimitKind
		qps   float64
	}{
		"rate limiting of bind dropped or truncated 8,000": {counting(counter.RateLimited, 0.5), analysis.LimitRateLimit, 4000},
		"share one address":                    {counting(counter.RateLimited, 0.5), analysis.LimitRateLimit, 4000},
		"bind turned away 3,200":               {counting(counter.OverQuota, 0.2), analysis.LimitQuota, 4000},
		"25% of the answers were errors (3000": {answering("REFUSED", 0.25), analysis.LimitErrors, 4000},
		"stopped bind for 1.5 s":               {paused, analysis.LimitFrozen, 4000},
		"answered nothing and used no CPU":     {stands, analysis.LimitFrozen, 4000},
		"2,000 answers/s arrived":              {stored, analysis.LimitBacklog, 2000},
		"1,500 answers/s arrived": {func(t *record.Trial) { stored(t); t.Outcome.Measured.Arrived = new(int64(4500)) },
			analysis.LimitBacklog, 1500},
	} {
		s := atRate(4000, ownQueries)
		trial := recordtest.Behaviour{Edit: c.edit}.Trial(s)
		s.Faults = make([]plan.Fault, len(trial.Faults))
		f := analysis.Examine(s, trial)
		if f.Limit.Kind != c.limit || f.Values["qps"] != c.qps {
			t.Errorf("%s: %v a second, %+v", evidence, f.Values["qps"], f.Limit)
		}
		contains(t, f.Limit.Text, evidence)
	}
}

func TestADistortedFigureIsAbsent(t *testing.T) {
	over := func(transport load.Transport, engine string) func(*plan.Scenario) {
		return func(s *plan.Scenario) { s.Load.Transport, s.Load.Engine, s.Load.Connections = transport, engine, 1 }
	}
	distant := func(s *plan.Scenario) { s.RTT = unit.Duration(20 * time.Millisecond) }
	for name, c := range map[string]struct {
		scenario      plan.Scenario
		truth         recordtest.Behaviour
		qps, p50      bool
		reasonMention string
	}{
		"truncation":             {atRate(200), recordtest.Behaviour{Edit: inRound(2, counting(counter.Truncated, 1))}, false, false, "truncated"},
		"truncation, asked anew": {atRate(200, over(load.UDP, "native")), recordtest.Behaviour{Edit: counting(counter.Truncated, 1)}, true, true, ""},
		"a DoH POST":             {atRate(100, over(load.DoH, "dnsperf")), recordtest.Behaviour{LatencyMS: 24}, true, false, "POST"},
		"a closed loop of POSTs": {shaped(over(load.DoH, "dnsperf")), recordtest.Behaviour{QPS: 2000, ServerCPU: 0.1}, false, false, "POST"},
		"the gap":                {atRate(200, over(load.DoT, "dnsperf")), recordtest.Behaviour{LatencyMS: 5}, true, false, "acknowledges late"},
		"far below the gap":      {atRate(200, over(load.DoT, "dnsperf")), recordtest.Behaviour{LatencyMS: 0.3}, true, true, ""},
		"far above the gap":      {atRate(200, over(load.DoT, "dnsperf")), recordtest.Behaviour{LatencyMS: 300}, true, true, ""},
		"a distant server":       {atRate(2000, over(load.TCP, "dnsperf"), distant), recordtest.Behaviour{LatencyMS: 36}, true, false, "holds a query back"},
	} {
		p := recordtest.Plan(1, 3, c.scenario)
		p.Claims = []plan.Claim{{Metric: "p50_ms", Relation: "below", Limit: 1e4, Of: []string{"a"}}}
		p.Thresholds = []plan.Threshold{{Scenario: "a", Metric: "p50_ms", Max: new(1e4)}}
		summary := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{"a": c.truth}}.Run(p))
		s := summary.Scenarios[0]
		_, byRound := s.Metrics["p50_ms"]
		for what, shown := range map[string]bool{
			"p50": s.LatencyMS.P50 != nil, "rounds": byRound, "histogram": s.Histogram != nil, "no warning": !s.Warned(analysis.WarnDistorted),
			"verdict": summary.Claims[0].Verdict != analysis.NotMeasurable, "threshold": summary.Failure() == nil,
		} {
			if shown != c.p50 {
				t.Errorf("%s: %s is %v", name, what, shown)
			}
		}
		if (s.QPS.Median != nil) != c.qps || (s.LossPercent == nil) != (name == "truncation") {
			t.Errorf("%s: %s", name, marshal(t, s))
		}
		contains(t, summary.Claims[0].Why, c.reasonMention)
	}
}

func TestAThresholdNeedsItsExperiment(t *testing.T) {
	on := func(ids ...string) (all []plan.Threshold) {
		for _, id := range ids {
			all = append(all, plan.Threshold{Scenario: id, Metric: "loss_percent", Max: new(1.0)})
		}
		return all
	}
	for name, c := range map[string]struct {
		thresholds []plan.Threshold
		truth      recordtest.Behaviour
		status     int
		text       string
	}{
		"as meant":                 {on("a"), recordtest.Behaviour{}, 0, "not above 1"},
		"starved":                  {on("a"), recordtest.Behaviour{QPS: 200}, 1, "only 5% of the intended"},
		"no name matched":          {on("a"), recordtest.Behaviour{Edit: answering("NXDOMAIN", 1)}, 1, "no query matched"},
		"skipped":                  {on("b", "a"), recordtest.Behaviour{}, 3, "no Flamethrower"},
		"left out":                 {on("c"), recordtest.Behaviour{}, 3, "left out"},
		"left out, beside another": {on("c", "a"), recordtest.Behaviour{}, 0, "left out"},
	} {
		plan := recordtest.Plan(1, 1, atRate(4000, ownQueries), recordtest.Scenario("b"))
		plan.Thresholds = c.thresholds
		summary := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{"a": c.truth}, Skip: map[string]string{"b": "no Flamethrower"}}.Run(plan))
		status := 0
		if err := summary.Failure(); errors.As(err, new(analysis.CannotTell)) {
			status = 3
		} else if err != nil {
			status = 1
		}
		if status != c.status {
			t.Errorf("%s: status %d, %+v", name, status, summary.Thresholds)
		}
		contains(t, summary.Thresholds[0].Text, c.text)
	}
}

func TestABareMarginIsShownWithItsUnit(t *testing.T) {
	lab := recordtest.Lab{Noise: 0.01, Scenarios: behaviours{"a": {QPS: 80_000}}}
	for relation, want := range map[string]string{"higher": "The margin is 0.05 answers/s.", "same": "margin of 0.05 answers/s"} {
		contains(t, judged(lab, 3, plan.Claim{Metric: "qps", Relation: relation, MarginValue: 0.05, Of: []string{"a", "b"}}).Why, want)
	}
}

func TestTheLastServerIsTheEndOfThePath(t *testing.T) {
	s := shaped(func(s *plan.Scenario) {
		s.Load.Target, s.Servers["haproxy"], s.Servers["dnsdist"] = "haproxy", []byte("{}"), []byte("{}")
	})
	// The last server need not be the one that is asked least.
	trial := recordtest.Behaviour{Edit: func(t *record.Trial) { t.Servers["bind"].Counters[counter.Queries] *= 3 }}.Trial(s)
	if got := analysis.Examine(s, trial).Values["upstream_percent"]; got != 300 {
		t.Errorf("%v%% reached the last server, want 300%%", got)
	}
}

func TestACapacityDoesNotRestOnADistortedLatency(t *testing.T) {
	for limit, absent := range map[time.Duration]bool{30 * time.Millisecond: true, time.Second: false} {
		s := shaped(func(s *plan.Scenario) {
			s.Load.Transport, s.Load.Connections, s.Load.InFlight = load.TCP, 20, 0
			s.Search = &plan.Search{From: 100, To: 1e5, P99: unit.Duration(limit)}
		})
		if got := summarized(recordtest.Behaviour{QPS: 400}, 1, s).Scenarios[0]; (got.Value("capacity_qps") == nil) != absent {
			t.Errorf("under a limit of %s: %q", limit, got.Absent)
		}
	}
}

func TestAPhaseIsJudgedByItsOwnErrors(t *testing.T) {
	s := atRate(4000, ownQueries)
	s.Phases = []load.Phase{{Name: "before", To: unit.Duration(3 * time.Second)}, {Name: "during", From: unit.Duration(3 * time.Second), To: unit.Duration(4 * time.Second)}}
	p := recordtest.Plan(1, 1, s)
	p.Thresholds = []plan.Threshold{{Scenario: "a/before", Metric: "qps", Min: new(1.0)}, {Scenario: "a/during", Metric: "qps", Min: new(1.0)}}
	summary := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{"a": {Edit: func(t *record.Trial) {
		counting(counter.OverQuota, 0.2)(t)
		t.Outcome.Phases["during"].Rcodes["REFUSED"] = 3200
	}}}}.Run(p))
	before, during := summary.Scenarios[0].Parts[0], summary.Scenarios[0].Parts[1]
	if before.Limit.Kind != analysis.LimitNone || during.Limit.Kind != analysis.LimitQuota {
		t.Errorf("before: %+v; during: %+v", before.Limit, during.Limit)
	}
	if summary.Thresholds[0].Status != analysis.Held || summary.Thresholds[1].Status != analysis.Broken {
		t.Errorf("%+v", summary.Thresholds)
	}
}

func TestAConnectionLimitIsNotTakenForADeadServer(t *testing.T) {
	for loss, valid := range map[unit.Share]bool{1: true, 0.01: false} {
		s := shaped(func(s *plan.Scenario) { s.Load.Transport, s.Load.Connections, s.Expect.Loss = load.TCP, 200, loss })
		f := analysis.Examine(s, recordtest.Behaviour{ServerCPU: 0.01, Edit: func(t *record.Trial) {
			t.Outcome.Measured = load.Tally{Seconds: 3, Intended: 1, Sent: 1, Lost: 1}
			editBIND(func(p *record.Process) { p.ConnectionLimit, p.After.ListenDrops = 150, 78 })(t)
		}}.Trial(s))
		if f.Valid != valid {
			t.Errorf("with a loss of %s expected: %+v", loss, f)
		}
		contains(t, finding.Join(f.Reason, f.Limit.Text), "accepts 150 connections")
	}
}
