package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
)

func TestAFailedConditionLeavesNoVerdict(t *testing.T) {
	const saturated, whole = "{text: the server is full, limited_by: server-cpu}", "{text: little is lost, metric: loss_percent, max: 1%}"
	slow := recordtest.Behaviour{QPS: 20_000}
	for name, c := range map[string]struct {
		given string
		a     recordtest.Behaviour
		only  []string
		want  analysis.Verdict
		why   string
	}{
		"both met": {saturated + ", " + whole, slow, nil, analysis.Reproduced, "supports"},
		"another limit": {saturated, recordtest.Behaviour{QPS: 20_000, ServerCPU: 0.5, GeneratorCPU: 0.99}, nil,
			analysis.NotMeasurable, "needs that the server is full, but the limit of a was generator-cpu (6 of 6 trials)."},
		"too high":    {whole, recordtest.Behaviour{QPS: 20_000, Loss: 0.05}, nil, analysis.NotMeasurable, "above the maximum of 1%"},
		"too low":     {"{text: t, metric: qps, min: 30k}", slow, nil, analysis.NotMeasurable, "below the minimum of 30,000"},
		"no figure":   {"{text: t, metric: cache_hit_percent, min: 90%}", slow, nil, analysis.NotMeasurable, "a has no cache_hit_percent"},
		"of another":  {"{text: t, metric: qps, min: 30k, of: [c]}", slow, nil, analysis.Reproduced, "supports"},
		"of one left": {"{text: t, metric: qps, min: 30k, of: [c]}", slow, []string{"a", "b"}, analysis.Inconclusive, "c has no valid trial"},
	} {
		for _, parts := range []string{"", ", all: [{text: p}]"} {
			got := ran(t, `scenarios: [{id: a}, {id: b}, {id: c}]
claims: [{id: x, text: t, metric: qps, relation: lower, of: [a, b], published_ratio: 0.5, given: [`+c.given+`]`+parts+`}]`,
				recordtest.Lab{Noise: 0.01, Scenarios: behaviours{"a": c.a}}, c.only...).Claims[0]
			if got.Verdict != c.want || (got.Size != "") != c.want.Decided() || strings.Contains(fmt.Sprint(got.Caveats), "generator") {
				t.Errorf("%s%s: %s of size %q, want %s: %s %v", name, parts, got.Verdict, got.Size, c.want, got.Why, got.Caveats)
			}
			if parts == "" {
				contains(t, got.Why, c.why)
			}
			contains(t, got.Here, "×")
		}
	}
}

func TestOnePartOfManyNeedsMoreToDiffer(t *testing.T) {
	// Its 95% interval begins just above 1.
	lab := recordtest.Lab{Scenarios: behaviours{"a": swinging(1.065, 0.05)}}
	opposite := plan.Claim{Metric: "qps", Relation: "lower", Of: []string{"a", "b"}, Margin: 0.001}
	holds := plan.Claim{Metric: "qps", Relation: "same", Of: opposite.Of, Margin: 0.5}
	for others, want := range map[int]analysis.Verdict{0: analysis.Differs, 1: analysis.Differs, 5: analysis.Inconclusive} {
		whole := plan.Claim{Of: opposite.Of, All: []plan.Claim{opposite}}
		for range others {
			whole.All = append(whole.All, holds)
		}
		if got := judged(lab, 6, whole); got.Verdict != want {
			t.Errorf("beside %d other parts, %s is %s: %s", others, got.Here, got.Verdict, got.Why)
		}
	}
}

func TestAPublishedRatioTheWrongWayRoundIsNotJudged(t *testing.T) {
	const text = `scenarios: [{id: a}, {id: b}]
claims: [{id: x, text: t, metric: qps, relation: lower, of: [a, b], published_ratio: 2}]`
	got := ran(t, text, recordtest.Lab{Noise: 0.01, Scenarios: behaviours{"a": {QPS: 20_000}}}).Claims[0]
	if got.Verdict != analysis.Reproduced || got.Size != "" {
		t.Errorf("it is %s, of size %q", got.Verdict, got.Size)
	}
	s, _ := study.Parse("s.yaml", []byte("study: s\n"+text), ".")
	_, _ = s.Plan(study.Options{})
	contains(t, s.Warnings(), "s.yaml:3:", "first scenario over the second")
}

func TestAConditionIsCheckedInEachTrial(t *testing.T) {
	for lossy, want := range map[int]analysis.Verdict{2: analysis.Reproduced, 3: analysis.NotMeasurable} {
		lab := recordtest.Lab{Noise: 0.01, Scenarios: behaviours{"a": {QPS: 20_000, Edit: func(t *record.Trial) {
			if m := &t.Outcome.Measured; t.Round <= lossy {
				m.Lost = m.Sent / 80
			}
		}}}}
		got := ran(t, `scenarios: [{id: a}, {id: b}]
claims: [{id: x, text: t, metric: qps, relation: lower, of: [a, b], given: [{text: t, metric: loss_percent, max: 1%}]}]`, lab).Claims[0]
		if got.Verdict != want {
			t.Errorf("with loss in %d trials it is %s: %s", lossy, got.Verdict, got.Why)
		}
		contains(t, fmt.Sprint(got.Why, got.Caveats), fmt.Sprint(lossy, " of 6 trials"))
	}
}
