package analysis_test

import (
	"fmt"
	"slices"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
)

// sideBySide runs a claim that b is slower than a, by more than 5%.
func sideBySide(t *testing.T, engine string, lab recordtest.Lab) (*record.Run, analysis.Summary) {
	t.Helper()
	s, err := study.Parse("s.yaml", fmt.Appendf(nil, `study: s
defaults: {load: {engine: %s, warmup: 1s, duration: 3s}}
scenarios: [{id: a}, {id: b}]
claims: [{id: c, text: t, metric: qps, relation: lower, of: [b, a], margin: 5%%}]`, engine), ".")
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(study.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := lab.Run(p)
	return run, analysis.Summarize(run)
}

func TestTwinsThatDifferLeaveUndecidedWhatTheyCouldExplain(t *testing.T) {
	for qps, want := range map[[2]float64]analysis.Verdict{
		{40_000, 36_500}: analysis.Reproduced, {41_200, 36_500}: analysis.Reproduced,
		{44_000, 36_500}: analysis.Inconclusive, {36_000, 36_500}: analysis.Inconclusive,
		{44_000, 20_000}: analysis.Reproduced, {44_000, 42_000}: analysis.Inconclusive, {44_000, 80_000}: analysis.Differs,
	} {
		twin := qps[0]
		lab := recordtest.Lab{Noise: 0.005, Scenarios: behaviours{"b": {QPS: qps[1]}, "a~twin": {QPS: twin}}}
		_, summary := sideBySide(t, "native", lab)
		c, control := summary.Claims[0], summary.Controls[0]
		if c.Verdict != want || c.Steps[0].Way != plan.InTurns || len(summary.Scenarios) != 2 {
			t.Errorf("with a twin at %v: %s, %s, from %d scenarios. %v", qps, c.Verdict, c.Steps[0].Way, len(summary.Scenarios), c.Why)
		}
		if control.Study != "s" || control.Scenario != "a" || !covers(control.Ratio.Low, control.Ratio.High, twin/40_000) {
			t.Errorf("with a twin at %v: %v", twin, control.Text)
		}
	}
}

func TestASharedCoreGivesOnlyARatioAndOnlyASoundOne(t *testing.T) {
	bound := recordtest.Behaviour{QPS: 30_000, ServerCPU: 0.6, GeneratorCPU: 0.85}
	for name, c := range map[string]struct {
		alone  recordtest.Behaviour
		shared float64
		way    plan.Way
		doubt  string
	}{
		"both saturated":      {recordtest.Behaviour{QPS: 30_000}, 9750, plan.AtOnce, ""},
		"only one":            {bound, 9750, plan.Alone, "did not run out of the same CPU"},
		"another ratio alone": {recordtest.Behaviour{QPS: 30_000}, 5000, plan.Alone, "trials alone rule out"},
	} {
		third := recordtest.Behaviour{QPS: 13_000}
		_, summary := sideBySide(t, "dnsperf", recordtest.Lab{Noise: 0.01, Scenarios: behaviours{
			"b": c.alone, "a~shared": third, "a~shared~twin": third, "b~shared": {QPS: c.shared},
		}})
		step := summary.Claims[0].Steps[0]
		if ratio := *step.Ratio.Value; step.Way != c.way || ratio < 0.73 || ratio > 0.77 || step.A != "b" {
			t.Errorf("%s: %v, measured %s", name, step.Ratio.Times(), step.Way)
		}
		if c.way == plan.AtOnce && step.Difference.Value != nil {
			t.Errorf("%s: a difference of %v comes from a shared core", name, *step.Difference.Value)
		}
		contains(t, marshal(t, summary.Claims[0].Caveats), c.doubt)
		if qps := *summary.Scenarios[0].QPS.Median; qps < 39_000 || len(summary.Scenarios) != 2 {
			t.Errorf("%s: a has %v answers a second, among %d scenarios", name, qps, len(summary.Scenarios))
		}
	}
}

func TestWhatIsUnsettled(t *testing.T) {
	for noise, want := range map[float64][][2]string{0.002: nil, 0.1: {{"b", "a"}, {"a~twin", "a"}}} {
		run, _ := sideBySide(t, "native", recordtest.Lab{Noise: noise, Scenarios: behaviours{"b": {QPS: 10_000}}})
		if got := analysis.Unsettled(run); !slices.Equal(got, want) {
			t.Errorf("with a noise of %v: %v", noise, got)
		}
	}
}

func TestTheFailuresOfCopiesAreNotHidden(t *testing.T) {
	crash := inRound(2, func(t *record.Trial) { t.Error, t.Fault = "bind failed during the trial", record.FaultServer })
	failing := inRound(2, answering("SERVFAIL", 0.5))
	for _, c := range []struct {
		engine, id string
		edit       func(*record.Trial)
		valid      bool
	}{
		{"native", "a~twin", crash, false}, {"native", "a~twin", failing, false},
		{"dnsperf", "a~shared", crash, false}, {"dnsperf", "a~shared", failing, true},
	} {
		_, summary := sideBySide(t, c.engine, recordtest.Lab{Scenarios: behaviours{c.id: {Edit: c.edit}}})
		if a := summary.Scenarios[0]; a.Valid != c.valid || a.Repeats != 6 || (summary.Failure() == nil) != c.valid {
			t.Errorf("after a bad trial of %s, a is valid: %v, with %d repeats", c.id, a.Valid, a.Repeats)
		}
		if step := summary.Claims[0].Steps[0]; step.Way == plan.AtOnce {
			t.Errorf("after a bad trial of %s, the ratio is of the lucky ones", c.id)
		}
	}
}

func TestAServerThatLeavesItsShareGivesNoRatioOfThroughput(t *testing.T) {
	third := recordtest.Behaviour{QPS: 13_000, ServerCPU: 0.36}
	_, summary := sideBySide(t, "dnsperf", recordtest.Lab{Noise: 0.01, Scenarios: behaviours{
		"b": {QPS: 30_000}, "a~shared": third, "a~shared~twin": third, "b~shared": {QPS: 9750, ServerCPU: 0.27},
	}})
	if way := summary.Claims[0].Steps[0].Way; way != plan.Alone {
		t.Errorf("it is measured %s", way)
	}
}

func TestArmsThatRanApartAreNoPair(t *testing.T) {
	late := inRound(2, func(t *record.Trial) { t.Block = &plan.Block{Way: plan.InTurns, Arms: []string{"b"}} })
	_, summary := sideBySide(t, "native", recordtest.Lab{Scenarios: behaviours{"b": {Edit: late}}})
	if pairs, twins := summary.Claims[0].Steps[0].Pairs, summary.Controls[0].Pairs; pairs != 5 || twins != 6 {
		t.Errorf("%d pairs, and %d of twins", pairs, twins)
	}
}

func TestWorkBehindTheServerRulesOutSharedCores(t *testing.T) {
	for cached, want := range map[float64]plan.Way{0.99: plan.AtOnce, 0: plan.Alone} {
		lab := recordtest.Lab{Noise: 0.01, Scenarios: behaviours{"a": {Cached: 0.99}, "b": {Cached: cached}}}
		if _, summary := sideBySide(t, "dnsperf, target: coredns", lab); summary.Claims[0].Steps[0].Way != want {
			t.Errorf("with %v cached, it is measured %s", cached, summary.Claims[0].Steps[0].Way)
		}
	}
}
