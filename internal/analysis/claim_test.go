package analysis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

type behaviours = map[string]recordtest.Behaviour

func planOf(seed uint64, repeats int, ids ...string) plan.Plan {
	var scenarios []plan.Scenario
	for _, id := range ids {
		scenarios = append(scenarios, recordtest.Scenario(id))
	}
	return recordtest.Plan(seed, repeats, scenarios...)
}

func judged(lab recordtest.Lab, repeats int, claim plan.Claim) analysis.Claim {
	p := planOf(1, repeats, claim.Of...)
	p.Claims = []plan.Claim{claim}
	return analysis.Summarize(lab.Run(p)).Claims[0]
}

func contains(t *testing.T, said any, parts ...string) {
	t.Helper()
	text := fmt.Sprint(said)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// swinging is a server at ratio times 40,000 answers a second, off by the share swing, up and down
// by turns. Over six rounds its interval is about ratio ± 1.15 swing.
func swinging(ratio, swing float64) recordtest.Behaviour {
	return recordtest.Behaviour{QPS: 40_000 * ratio, Edit: func(t *record.Trial) {
		if t.Round%2 == 0 {
			t.Outcome.Measured.Seconds *= 1 + swing
		} else {
			t.Outcome.Measured.Seconds /= 1 + swing
		}
	}}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, relation          string
		published, ratio, swing float64
		want                    analysis.Verdict
		why                     string
	}{
		{"direction with no size", "higher", 0, 1.5, 0.05, analysis.Reproduced, "supports"},
		{"direction, reaching into the margin", "higher", 0, 1.14, 0.05, analysis.Reproduced, "supports"},
		{"size in the band", "higher", 1.5, 1.5, 0.05, analysis.Reproduced, "All of it fits the published size, which allows 1.22× to 2.25×"},
		{"size on the band's edge", "higher", 1.5, 1.2, 0.05, analysis.Reproduced, "does not settle the size"},
		{"size under half", "higher", 1.5, 1.2, 0.01, analysis.Partly, "The direction matches, but we measured"},
		{"size over twice", "higher", 1.5, 2.4, 0.02, analysis.Partly, "The direction matches, but we measured"},
		{"a collapse is no halving", "lower", 0.5, 0.1, 0.02, analysis.Partly, "paper 0.50×. A match would be 0.71× to 0.25×"},
		{"opposite", "higher", 1.5, 0.7, 0.05, analysis.Differs, "opposite"},
		{"no effect", "higher", 0, 1, 0.05, analysis.Differs, "as large as the margin of 15%"},
		{"not even half the published effect", "higher", 1.96, 1.05, 0.15, analysis.Differs, "half the published one (1.40×)"},
		{"only the claimed side counts", "lower", 0, 1.08, 0.13, analysis.Differs, "rules out"},
		{"real but too small", "higher", 0, 1.05, 0.01, analysis.Partly, "too small"},
		{"too noisy", "higher", 1.5, 1.1, 0.2, analysis.Inconclusive, "repeats in place of 6"},
		{"lower", "lower", 0.62, 0.6, 0.05, analysis.Reproduced, "All of it fits"},
		{"lower, but higher", "lower", 0.62, 1.3, 0.05, analysis.Differs, "opposite"},
		{"near the paper's size, but inside the margin", "lower", 0.83, 0.88, 0.01, analysis.Partly, "too small"},
		{"a small published effect, found", "higher", 1.03, 1.03, 0.01, analysis.Reproduced, "All of it fits"},
		{"a small published effect, hidden by noise", "higher", 1.03, 1.01, 0.05, analysis.Inconclusive, "(1.01×)"},
		{"a small published effect, ruled out", "higher", 1.03, 1, 0.005, analysis.Differs, "rules out"},
		{"a small published effect, far exceeded", "higher", 1.03, 1.1, 0.01, analysis.Partly, "The direction matches, but we measured"},
		{"same", "same", 0, 1.05, 0.02, analysis.Reproduced, "inside"},
		{"same, but higher", "same", 0, 1.4, 0.05, analysis.Differs, "outside"},
		{"same, but lower", "same", 0, 0.6, 0.05, analysis.Differs, "outside"},
		{"noise is not sameness", "same", 0, 1, 0.3, analysis.Inconclusive, "partly inside"},
		{"on the margin", "same", 0, 1.15, 0.05, analysis.Inconclusive, "may not settle"},
		{"not higher, and much lower", "not-higher", 0, 0.3, 0.2, analysis.Reproduced, "rules out"},
		{"not higher, but higher", "not-higher", 0, 1.4, 0.05, analysis.Differs, "shows a rise"},
		{"not higher, perhaps", "not-higher", 0, 1.1, 0.1, analysis.Inconclusive, "allows"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := judged(recordtest.Lab{Scenarios: behaviours{"a": swinging(c.ratio, c.swing)}}, 6,
				plan.Claim{Metric: "qps", Relation: c.relation, Of: []string{"a", "b"}, Margin: 0.15, PublishedRatio: c.published})
			if got.Verdict != c.want {
				t.Errorf("%s is %s, want %s: %s", got.Here, got.Verdict, c.want, got.Why)
			}
			contains(t, got.Why, c.why)
		})
	}
}

func TestASizeIsJudgedByItsInterval(t *testing.T) {
	for _, c := range []struct {
		published    float64
		bound        string
		ratio, swing float64
		want         string
	}{
		{0, "", 0.5, 0.02, `null`},
		{0.5, "", 0.58, 0.02, `"within"`},
		{0.5, "", 0.7, 0.05, `"unsettled"`},
		{0.5, "", 1, 0.05, `"outside"`},
		{0.5, plan.AtLeast, 0.58, 0.02, `"outside"`},
		{0.5, plan.AtLeast, 0.1, 0.02, `"within"`},
		{0.5, plan.AtMost, 0.8, 0.02, `"within"`},
		{0.5, plan.AtMost, 0.4, 0.02, `"outside"`},
	} {
		claim := higher
		claim.Relation, claim.PublishedRatio, claim.PublishedBound = "lower", c.published, c.bound
		whole := plan.Claim{Of: claim.Of, All: []plan.Claim{higher, claim}}
		got := judged(recordtest.Lab{Scenarios: behaviours{"a": swinging(c.ratio, c.swing)}}, 6, whole)
		if size := marshal(t, got.Size); size != c.want || got.Size != got.Parts[1].Size {
			t.Errorf("%+v: the size is %s, and that of its part %s", c, size, got.Parts[1].Size)
		}
	}
}

func TestALatencysMarginMayBeAShare(t *testing.T) {
	claim := higher
	claim.Metric = "p50_ms"
	got := judged(recordtest.Lab{Noise: 0.02, Scenarios: behaviours{"a": {LatencyMS: 0.2}, "b": {LatencyMS: 0.1}}}, 6, claim)
	if got.Verdict != analysis.Reproduced {
		t.Errorf("%s is %s: %s", got.Here, got.Verdict, got.Why)
	}
}

var higher = plan.Claim{Metric: "qps", Relation: "higher", Of: []string{"a", "b"}, Margin: 0.15}

func TestHereGivesTheIntervalAndBothFigures(t *testing.T) {
	got := judged(recordtest.Lab{Scenarios: behaviours{"a": swinging(1.5, 0.05)}}, 6, higher)
	if want := "1.50× (1.42 to 1.59): 60,000 against 40,000 answers/s"; got.Here.String() != want || len(got.Caveats) > 0 {
		t.Errorf("got %q with %q, want %q", got.Here, got.Caveats, want)
	}
}

func TestTheRepeatsThatAreAskedForSettleIt(t *testing.T) {
	lab := recordtest.Lab{Scenarios: behaviours{"a": swinging(1.1, 0.2)}}
	needed := judged(lab, 6, higher).RepeatsNeeded
	if got := judged(lab, needed+needed%2, higher); needed <= 6 || needed%10 != 0 || !got.Verdict.Decided() {
		t.Errorf("%d repeats gave %s", needed, got.Verdict)
	}
	if got := judged(lab, needed/4, higher); got.Verdict.Decided() {
		t.Errorf("a quarter of the %d repeats asked for were enough", needed)
	}
}

func TestNoiseIsOneWarningAndACaveat(t *testing.T) {
	noisy := swinging(1.5, 0.4)
	swing := noisy.Edit
	noisy.Edit = func(t *record.Trial) {
		swing(t)
		for i, s := range t.Generator.Samples {
			t.Generator.Samples[i].Cores.StealSeconds = s.AtSeconds / 5 * float64(t.Round%2)
		}
		t.Outcome.Warnings = []string{"One", "Two"}
	}
	p := planOf(1, 6, "a", "b")
	p.Claims = []plan.Claim{higher}
	summary := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{"a": noisy}}.Run(p))
	contains(t, strings.Join(finding.Strings(summary.Claims[0].Caveats...), " "), "a ran on a noisy host in 3 of 6 trials.")
	contains(t, strings.Join(finding.Strings(summary.Scenarios[0].Warnings...), "\n"), "(in 3 of 6 trials). Also, trials ranged", "One. Two.")
}

func TestATiedLimitIsTheDoubtfulOne(t *testing.T) {
	busyByTurns := recordtest.Behaviour{Edit: func(t *record.Trial) {
		if t.Round%2 == 0 {
			editBIND(func(p *record.Process) { eachSample(p, func(s *record.Sample) { s.CPUSeconds /= 2 }) })(t)
		}
	}}
	got := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{"a": busyByTurns}}.Run(planOf(1, 6, "a"))).Scenarios[0].Limit
	contains(t, got.Text, "other work", "server-cpu in 3")
}

func TestOrderings(t *testing.T) {
	for _, c := range []struct {
		relation string
		ms       [3]float64
		want     analysis.Verdict
		why      string
	}{
		{"rising", [3]float64{1, 3, 4}, analysis.Reproduced, "every step"},
		{"falling", [3]float64{4, 3, 1}, analysis.Reproduced, "every step"},
		{"rising", [3]float64{1, 4, 3}, analysis.Differs, "From b to c: The whole interval shows the opposite"},
		// Each step doubles, yet is under the absolute margin.
		{"rising", [3]float64{0.1, 0.2, 0.4}, analysis.Partly, "margin of 0.5 ms"},
	} {
		lab := recordtest.Lab{Noise: 0.02, Scenarios: behaviours{"a": {LatencyMS: c.ms[0]}, "b": {LatencyMS: c.ms[1]}, "c": {LatencyMS: c.ms[2]}}}
		got := judged(lab, 6, plan.Claim{Metric: "p50_ms", Relation: c.relation, Of: []string{"a", "b", "c"}, MarginAbsolute: unit.Duration(500 * time.Microsecond)})
		if got.Verdict != c.want || len(got.Steps) != 2 {
			t.Errorf("%s %v is %s in %d steps, want %s", c.relation, c.ms, got.Verdict, len(got.Steps), c.want)
		}
		contains(t, got.Why, c.why)
		contains(t, got.Here, "a to b: ", "b to c: ", " ms (", "×", "no loss")
	}

	rising := plan.Claim{Metric: "qps", Relation: "rising", Of: []string{"a", "b", "c"}, Margin: 0.15}
	if got := judged(recordtest.Lab{Scenarios: behaviours{"a": {QPS: 10_000}, "c": swinging(1.1, 0.2)}}, 6, rising); got.Verdict != analysis.Inconclusive || got.RepeatsNeeded == 0 {
		t.Errorf("one open step gave %s, needing %d repeats", got.Verdict, got.RepeatsNeeded)
	}
	for published, want := range map[float64]analysis.Verdict{0.5: analysis.Reproduced, 0.1: analysis.Partly} {
		rising.PublishedRatio = published
		if got := judged(recordtest.Lab{Scenarios: behaviours{"a": {QPS: 20_000}, "c": {QPS: 80_000}}}, 6, rising); got.Verdict != want {
			t.Errorf("0.5 against a published %v is %s, want %s", published, got.Verdict, want)
		}
	}
}

func TestClaimsAgainstALimit(t *testing.T) {
	for _, c := range []struct {
		relation string
		limit    float64
		want     analysis.Verdict
	}{
		{"above", 30_000, analysis.Reproduced}, {"above", 50_000, analysis.Differs}, {"above", 39_000, analysis.Inconclusive},
		{"below", 50_000, analysis.Reproduced}, {"below", 30_000, analysis.Differs}, {"below", 41_000, analysis.Inconclusive},
	} {
		got := judged(recordtest.Lab{Scenarios: behaviours{"a": swinging(1, 0.05)}}, 6, plan.Claim{Metric: "qps", Relation: c.relation, Of: []string{"a"}, Limit: c.limit})
		if got.Verdict != c.want || got.Level.Low == nil {
			t.Errorf("%s %s %v is %s, want %s", got.Here, c.relation, c.limit, got.Verdict, c.want)
		}
	}
}

func TestClaimsThatCannotBeDecided(t *testing.T) {
	lossy := func(t *record.Trial) {
		if t.Round == 2 {
			t.Outcome.Measured.Lost = t.Outcome.Measured.Sent / 10
		}
	}
	for name, c := range map[string]struct {
		a           recordtest.Behaviour
		repeats     int
		metric, why string
	}{
		"two pairs":            {recordtest.Behaviour{QPS: 90_000}, 2, "qps", "at least 3 valid rounds, and this has 2"},
		"no valid trial":       {recordtest.Behaviour{Edit: func(t *record.Trial) { t.Error = "the pod is gone" }}, 6, "qps", "the pod is gone"},
		"no histogram":         {recordtest.Behaviour{NoHistogram: true}, 6, "p50_ms", "do not yield p50_ms"},
		"one round among lost": {recordtest.Behaviour{LatencyMS: 50, Edit: lossy}, 6, "p99_ms", "In 1 round the percentile falls among lost"},
		"a ratio with zero":    {recordtest.Behaviour{Loss: 0.1}, 6, "loss_percent", "no ratio"},
	} {
		claim := higher
		claim.Metric = c.metric
		got := judged(recordtest.Lab{Scenarios: behaviours{"a": c.a}}, c.repeats, claim)
		if got.Verdict != analysis.Inconclusive {
			t.Errorf("%s is %s", name, got.Verdict)
		}
		contains(t, got.Why, c.why)
	}
}

func TestClaimsOnAbsentScenarios(t *testing.T) {
	plan := planOf(1, 3, "a", "b", "late")
	for _, of := range [][]string{{"absent", "b"}, {"a", "absent"}, {"a", "late"}} {
		claim := higher
		claim.Of = of
		plan.Claims = append(plan.Claims, claim)
	}
	run := recordtest.Lab{Skip: map[string]string{"b": "the kernel has no busy polling", "late": ""}}.Run(plan)
	run.Skipped = run.Skipped[:1]
	claims := analysis.Summarize(run).Claims
	for i, want := range []struct {
		verdict analysis.Verdict
		why     string
	}{{analysis.NotMeasurable, "no busy polling"}, {analysis.Inconclusive, "--only"}, {analysis.Inconclusive, "not run yet"}} {
		if claims[i].Verdict != want.verdict {
			t.Errorf("%v is %s, want %s", claims[i].Of, claims[i].Verdict, want.verdict)
		}
		contains(t, claims[i].Why, want.why)
	}
}

func TestCaveatsTravelWithTheVerdict(t *testing.T) {
	p := recordtest.Plan(1, 6, recordtest.Scenario("a"), forwarded("b"))
	p.Claims = []plan.Claim{higher}
	got := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{
		"a": {QPS: 80_000, ServerCPU: 0.6, GeneratorCPU: 0.85},
		"b": {Cached: 0.99, Edit: func(t *record.Trial) {
			if t.Round == 3 {
				t.Error = "the pod is gone"
			}
		}},
	}}.Run(p)).Claims[0]
	if got.Verdict != analysis.Reproduced || got.Steps[0].Pairs != 5 {
		t.Errorf("got %s from %d pairs", got.Verdict, got.Steps[0].Pairs)
	}
	contains(t, strings.Join(finding.Strings(got.Caveats...), "\n"), "a was limited by the generator's CPU in 6 of 6", "b was answered from a cache: 1% ", "b had 1 invalid trial")
}
