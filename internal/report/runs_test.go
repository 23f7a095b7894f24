package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

// builtin is the study bind-coredns on a make-believe machine.
func builtin(t *testing.T, profile string) *record.Run {
	t.Helper()
	s, err := study.Open("bind-coredns")
	if err != nil {
		t.Fatal(err)
	}
	// Six give a median its interval.
	repeats := lo.Ternary(profile == "smoke", "1", "6")
	plan, err := s.Plan(study.Options{Profile: profile, Set: map[string]string{"repeats": repeats, "count_repeats": repeats}})
	if err != nil {
		t.Fatal(err)
	}
	return recordtest.Lab{Seed: 1, Noise: 0.04, Drift: 0.005,
		Skip: map[string]string{"ladder-busy-poll": "it changes a setting of the whole host"},
		Scenarios: map[string]recordtest.Behaviour{
			"ladder-4-clients": {QPS: 21e3}, "ladder-200-clients": {QPS: 16e3, Loss: 0.02}, "ladder-tcp-clients": {QPS: 20e3}, "ladder-window": {QPS: 22e3},
			"direct-udp": {QPS: 70e3, Loss: 0.003, LatencyMS: 3}, "direct-dot": {QPS: 27e3},
			"coredns-udp": {QPS: 30e3, Cached: 0.995}, "coredns-dot": {QPS: 30e3, Cached: 0.995},
			"window-1000": {Loss: 0.003}, "core-coredns": {Cached: 1}, "coredns-udp-nocache": {QPS: 11e3}, "coredns-dot-nocache": {QPS: 8e3},
		}}.Run(plan)
}

// assorted has a sweep, a search, heavy loss, an engine with no histogram, an invalid trial and thresholds.
func assorted() *record.Run {
	scenarios := []plan.Scenario{recordtest.Scenario("lossy"), recordtest.Scenario("no-histogram"), recordtest.Scenario("slow-generator"), recordtest.Scenario("search")}
	scenarios[3].Search = &plan.Search{From: 1000, To: 100e3, Loss: 0.01, P99: unit.Duration(10 * time.Millisecond)}
	lab := recordtest.Lab{Seed: 2, Noise: 0.05, Scenarios: map[string]recordtest.Behaviour{
		"lossy": {Loss: 0.03}, "no-histogram": {NoHistogram: true, QPS: 30e3},
		"slow-generator": {QPS: 18e3, ServerCPU: 0.4, GeneratorCPU: 0.99, Edit: func(t *record.Trial) {
			if t.Round == 2 {
				t.Error = "the pod was evicted"
			}
		}},
	}}
	sweep := plan.Figure{ID: "sweep", Kind: "sweep", Title: "Sweep"}
	for _, rate := range []unit.Rate{10e3, 20e3, 30e3, 50e3} {
		s := recordtest.Scenario(fmt.Sprint("sweep-", rate))
		s.SweepOf, s.Load.Rate = "sweep", rate
		scenarios, sweep.Scenarios = append(scenarios, s), append(sweep.Scenarios, s.ID)
	}
	lab.Scenarios["sweep-50000"] = recordtest.Behaviour{Loss: 0.1}
	p := recordtest.Plan(2, 6, scenarios...)
	p.Figures = []plan.Figure{sweep}
	p.Thresholds = []plan.Threshold{{Scenario: "lossy", Metric: "qps", Min: new(1000.0)}, {Scenario: "lossy", Metric: "loss_percent", Max: new(1.0)}}
	return lab.Run(p)
}

// markup is text that would act in one format or another.
const markup = "=1+1 </pre></text><script>alert(1)</script> <img src=x> ![i](//x.test/i.png) | ``` \x1b[31m\u202e\x00\n# ../../out"

// marked has markup in every text that a run's folder holds.
func marked() *record.Run {
	a, b := recordtest.Scenario(markup), recordtest.Scenario("../"+markup)
	a.Title = markup
	p := recordtest.Plan(3, 2, a, b, recordtest.Scenario("skipped"))
	p.Study, p.Title, p.About, p.Profile = markup, markup, markup, markup
	p.Source = &plan.Source{Title: markup, Authors: markup, Published: markup}
	p.Setup = []plan.SetupRow{{What: markup, Paper: markup, Here: markup}}
	for _, kind := range []string{"bars", "timeline", "percentiles", markup} {
		p.Figures = append(p.Figures, plan.Figure{ID: "../../" + markup, Kind: kind, Title: markup, Caption: markup, Scenarios: []string{a.ID, b.ID}, Metrics: []string{"qps", markup}})
	}
	p.Claims = []plan.Claim{{ID: markup, Text: markup, Published: markup, Note: markup, Metric: "qps", Relation: "same", Margin: 0.15, Of: []string{a.ID, b.ID}}}
	p.Thresholds = []plan.Threshold{{Scenario: a.ID, Metric: markup, Min: new(1.0)}}
	run := recordtest.Lab{Skip: map[string]string{"skipped": markup}}.Run(p)
	run.Command, run.Host.CPU, run.Versions[markup], run.Images[markup] = []string{markup}, markup, markup, markup
	for i := range run.Trials {
		t := &run.Trials[i]
		t.Warnings, t.Outcome.Command, t.Servers["bind"].Files[markup] = []string{markup}, []string{markup}, markup
		if t.Round == 2 {
			t.Error = markup
		}
	}
	return run
}
