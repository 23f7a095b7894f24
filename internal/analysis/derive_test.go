package analysis_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"dnslab/internal/actor"
	"dnslab/internal/analysis"
	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/catalog"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/acted"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report/finding"
)

func init() {
	catalog.Actors["counted"], metric.Actors["counted"], kinds.All["gap"] = counted{}, things, gap{}
	metric.All = append(metric.All, metric.Metric{Name: "things", Source: "counted"}, metric.Metric{Name: "qps", Source: "gap"})
}

// counted is an actor whose record is a number.
type counted struct{}

func (counted) Settings() any { return &struct{}{} }
func (counted) Pod() string   { return "" }

func (counted) Run(context.Context, actor.Spec) (json.RawMessage, error) {
	return json.RawMessage("7"), nil
}

func things(r acted.Record) (map[string]float64, error) {
	var n float64
	err := json.Unmarshal(r.Own, &n)
	return map[string]float64{"things": n}, err
}

// gap is the first input's throughput less the last one's.
type gap struct{}

func (gap) Settings() any { return &struct{}{} }

func (gap) Derive(_ json.RawMessage, of []derive.Input) (derive.Result, error) {
	if len(of) < 2 {
		return derive.Result{}, errors.New("it needs two")
	}
	r := derive.Result{Rounds: map[int]map[string]float64{}, Label: "projected", Detail: json.RawMessage(`"` + of[0].Target + `"`)}
	for i, t := range of[0].Trials {
		r.Rounds[t.Round] = map[string]float64{"qps": t.Values["qps"] - of[len(of)-1].Trials[i].Values["qps"]}
	}
	return r, nil
}

const gaps = `
scenarios: [{id: a, load: {rate: 1k}}, {id: b, load: {rate: 3k}}, {id: c, load: {rate: 3020}}]
analyses:
  - {id: down, kind: gap, of: [a, b]}
  - {id: further, kind: gap, of: [down, a, c]}
claims:
  - {id: level, text: t, metric: qps, relation: below, limit: 0, of: down}
  - {id: absolute, text: t, metric: qps, relation: lower, margin: 100, of: [further, down]}
  - {id: relative, text: t, metric: qps, relation: lower, of: [further, down]}
`

func verdicts(t *testing.T, claims []analysis.Claim, want ...analysis.Verdict) {
	t.Helper()
	for i, c := range claims {
		if c.Verdict != want[i] {
			t.Errorf("%s is %s, want %s: %s", c.ID, c.Verdict, want[i], c.Why)
		}
	}
}

func TestAnalysesFeedClaimsAndEachOther(t *testing.T) {
	summary := ran(t, gaps, recordtest.Lab{})
	yields(t, find(t, summary, "further"), map[string]float64{"qps": -5020})
	verdicts(t, summary.Claims, analysis.Reproduced, analysis.Reproduced, analysis.Inconclusive)
	contains(t, summary.Claims[0].Here, "-2,000 answers/s (in every round); projected")
	contains(t, summary.Claims[2].Why, "give a margin in the metric's unit")
	contains(t, marshal(t, summary.Analyses[1]), `"label":"projected"`, `"detail":"bind"`)
	if input, ok := summary.Input(&plan.Plan{Study: "s"}, "a"); !ok || len(input.Trials) != 6 || len(input.Trials[0].Slots) != 3 {
		t.Errorf("as an input, a has %d trials", len(input.Trials))
	}
}

func TestAnalysesWithoutTheirInputs(t *testing.T) {
	summary := ran(t, gaps, recordtest.Lab{}, "a", "c")
	contains(t, summary.Claims[0].Why, "The analysis down has no result: it needs two.")
	contains(t, summary.Analyses[1].Notes[0], "made without down")
	if err := summary.Failure(); err != nil {
		t.Error(err)
	}

	summary = ran(t, gaps, recordtest.Lab{}, "c")
	contains(t, summary.Claims[0].Why, "down has no input. a was left out")
	if _, ok := summary.Analysis("s", "down"); ok {
		t.Error("an analysis of nothing is in the summary")
	}

	summary = ran(t, gaps, recordtest.Lab{Skip: map[string]string{"b": "no RAPL"}})
	verdicts(t, summary.Claims[:1], analysis.NotMeasurable)
}

func TestClaimsOfSeveralParts(t *testing.T) {
	summary := ran(t, `
scenarios: [{id: a, load: {rate: 1k}}, {id: b, load: {rate: 10k}}, {id: c, load: {rate: 10030}}, {id: d, repeats: 0}]
claims:
  - {id: all, text: t, metric: qps, relation: higher, synthetic: true, all: [{of: [b, a]}, {of: [c, a]}]}
  - {id: one-differs, text: t, metric: qps, relation: higher, all: [{of: [b, a]}, {of: [d, a]}, {text: Backwards, of: [a, b]}]}
  - {id: one-left-out, text: t, metric: qps, relation: higher, all: [{of: [b, a]}, {of: [d, a]}]}
  - {id: fixed-margin, text: t, metric: qps, relation: same, of: [b, c], margin: 20}
  - {id: growing-margin, text: t, metric: qps, relation: same, of: [b, c], margin: 20, margin_per_kqps: 5}
`, recordtest.Lab{})
	verdicts(t, summary.Claims, analysis.Reproduced, analysis.Differs, analysis.Inconclusive, analysis.Differs, analysis.Reproduced)
	contains(t, finding.Join(summary.Claims[0].Here, summary.Claims[0].Caveats[0]), "b, a: 10×", "synthetic workload")
	contains(t, summary.Claims[1].Why, "Reproduced in 1 of 3 parts. Backwards: The whole interval shows the opposite")
	contains(t, summary.Claims[4].Why, "margin of 50 answers/s")
}

func TestScalesAreNoted(t *testing.T) {
	for want, scale := range map[string]record.Scale{
		"slowed to 20% of its rate: the fastest offers 27,000": {AskedQPS: 135_000, CapacityQPS: 54_000, Factor: 0.2},
		`cannot offer and answer the 135,000`:                  {AskedQPS: 135_000, CapacityQPS: 54_000, Factor: 1},
		"were not scaled":                                      {AskedQPS: 9000, CapacityQPS: 54_000, Factor: 1},
	} {
		note := analysis.Summarize(&record.Run{Plans: []plan.Plan{{Study: "s"}}, Scales: map[string]record.Scale{"s": scale}}).Notes[0]
		contains(t, note.Text, want)
		if note.Warning != (scale.Factor*scale.AskedQPS > scale.CapacityQPS) {
			t.Errorf("%+v", note)
		}
	}
}
