package analysis_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report/finding"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

func summarized(b recordtest.Behaviour, repeats int, s plan.Scenario) analysis.Summary {
	return analysis.Summarize(recordtest.Lab{Scenarios: behaviours{s.ID: b}}.Run(recordtest.Plan(1, repeats, s)))
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func inRound(round int, edit func(*record.Trial)) func(*record.Trial) {
	return func(t *record.Trial) {
		if t.Round == round {
			edit(t)
		}
	}
}

func TestFixedFields(t *testing.T) {
	contains(t, marshal(t, analysis.Summarize(&record.Run{})), `{"format":1,"scenarios":[],"skipped":[],"analyses":[],"claims":[]`)
	contains(t, marshal(t, summarized(recordtest.Behaviour{Cached: 1}, 6, forwarded("a"))),
		`"study":"test","id":"a","profile":"quick","valid":true,"warnings":["`, `"repeats":6`, `"sent":960000,"answered":960000,"lost":0`,
		`"received":{"bind":0,"coredns":960000}`, `"measured":{"intended":720000,"sent":720000`,
		`"qps":{"median":40000,"low":40000,"high":40000}`, `"latency_ms":{"p50":2.`)
}

func TestAnInvalidTrialIsNeverAveragedIn(t *testing.T) {
	refused := func(t *record.Trial) { t.Outcome.Total.Rcodes["REFUSED"], t.Outcome.Measured.Answered = 5, 9e9 }
	summary := summarized(recordtest.Behaviour{Edit: inRound(2, refused)}, 2, recordtest.Scenario("a"))
	s := summary.Scenarios[0]
	if s.Valid || s.Repeats != 1 || *s.QPS.Median != 40_000 || s.QPS.Low != nil || s.Sent != 160_000 || s.Received["bind"] != 160_000 {
		t.Errorf("got %s", marshal(t, s))
	}
	contains(t, strings.Join(finding.Strings(s.Warnings...), "\n"), "5 REFUSED", "(in 1 of 2 trials)", "needs 6 valid repeats, and this has 1")
	contains(t, summary.Failure().Error(), "test/a is invalid in 1 of 2 trials. Round 2: Unexpected")

	contains(t, marshal(t, summarized(recordtest.Behaviour{Edit: refused}, 2, recordtest.Scenario("a"))), `"valid":false`,
		`"received":{"bind":0}`, `"qps":{"median":null,"low":null,"high":null},"latency_ms":{"p50":null,"p95":null,"p99":null},"loss_percent":null`)
}

func TestPercentilesComeFromTheMergedHistogram(t *testing.T) {
	slow := func(t *record.Trial) {
		t.Outcome.Measured.Latency = load.Histogram{{LowUS: 500_000, HighUS: 500_000, Count: t.Outcome.Measured.Answered}}
	}
	s := summarized(recordtest.Behaviour{LatencyMS: 1, Edit: inRound(1, slow)}, 6, recordtest.Scenario("a")).Scenarios[0]
	if l := s.LatencyMS; *l.P50 > 1.2 || *l.P95 != 500 || *s.Value("p99_ms") != 500 {
		t.Errorf("got %s", marshal(t, l))
	}
}

func TestMissingPercentilesSayWhy(t *testing.T) {
	aborted := func(t *record.Trial) {
		m := &t.Outcome.Measured
		m.Aborted, m.Lost = m.Lost, 0
	}
	s := summarized(recordtest.Behaviour{Loss: 0.02, Edit: aborted}, 6, recordtest.Scenario("a")).Scenarios[0]
	if s.LatencyMS.P95 == nil || s.LatencyMS.P99 != nil || s.Metrics["p99_ms"].Median != nil || math.Abs(*s.LossPercent-2) > 0.01 || !s.Valid {
		t.Errorf("got %s", marshal(t, s))
	}
	contains(t, s.LatencyMS.Note, "no p99", "2% of queries")
	s = summarized(recordtest.Behaviour{NoHistogram: true}, 6, recordtest.Scenario("a")).Scenarios[0]
	if s.LatencyMS.P50 != nil || s.Value("mean_ms") == nil || !s.Warned(analysis.WarnNoPercentile) {
		t.Errorf("got %s", marshal(t, s))
	}
}

func TestRepeatsShareOneSentence(t *testing.T) {
	s := summarized(recordtest.Behaviour{Edit: func(t *record.Trial) {
		if t.Round > 2 {
			t.Outcome.Measured.Lost = t.Outcome.Measured.Sent * int64(t.Round) / 100
		} else {
			t.Outcome.Measured.Seconds *= 2
			t.Servers["bind"] = record.Process{}
		}
	}}, 6, recordtest.Scenario("a")).Scenarios[0]
	all := strings.Join(finding.Strings(s.Warnings...), "\n")
	if strings.Count(all, "Loss was") != 1 || s.Limit.Kind != analysis.LimitServerCPU {
		t.Errorf("got %s and %s", s.Limit.Kind, all)
	}
	contains(t, all, "Loss was 6% ", "(in 4 of 6 trials; figures from the worst).", "ranged from 20,000 to 40,000")
	contains(t, s.Limit.Text, "in 4 of 6 trials; the limit was unknown in 2")
}

func TestThresholds(t *testing.T) {
	for _, c := range []struct {
		threshold plan.Threshold
		want      analysis.Status
		text      string
	}{
		{plan.Threshold{Scenario: "a", Metric: "qps", Min: new(40_000.0), Max: new(50_000.0)}, analysis.Held, "40,000 answers/s"},
		{plan.Threshold{Scenario: "a", Metric: "qps", Min: new(45_000.0)}, analysis.Broken, "below the minimum of 45,000"},
		{plan.Threshold{Scenario: "a", Metric: "loss_percent", Max: new(0.0)}, analysis.Broken, "2% of sent, above the maximum of 0"},
		{plan.Threshold{Scenario: "a", Metric: "p99_ms", Max: new(1e6)}, analysis.Broken, "among lost"},
		{plan.Threshold{Scenario: "a", Metric: "capacity_qps", Min: new(1.0)}, analysis.Broken, "no value"},
		{plan.Threshold{Scenario: "absent", Metric: "qps", Min: new(1.0)}, analysis.NotChecked, "--only"},
	} {
		p := planOf(1, 3, "a")
		p.Thresholds = []plan.Threshold{c.threshold}
		summary := analysis.Summarize(recordtest.Lab{Scenarios: behaviours{"a": {Loss: 0.02}}}.Run(p))
		if got := summary.Thresholds[0]; got.Status != c.want || (summary.Failure() != nil) != (c.want != analysis.Held) {
			t.Errorf("got %+v with failure %v, want %s", got, summary.Failure(), c.want)
		}
		contains(t, summary.Thresholds[0].Text, c.text)
	}
}

func TestEveryPartOfARunCanBeSummarized(t *testing.T) {
	builtin, err := study.Open("bind-coredns")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := builtin.Plan(study.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := recordtest.Lab{Noise: 0.05, Skip: map[string]string{"ladder-busy-poll": "not allowed"}, Scenarios: behaviours{
		"direct-udp": {Loss: 0.02}, "coredns-udp": {Cached: 1}, "core-coredns": {Cached: 1},
		"direct-dot": {Edit: inRound(1, func(t *record.Trial) { *t = record.Trial{Study: t.Study, Scenario: t.Scenario, Round: 1} })},
	}}.Run(plan)
	var summary analysis.Summary
	for n, trials := 0, run.Trials; n < len(trials)+7; n += 7 {
		run.Trials = trials[:min(n, len(trials))]
		summary = analysis.Summarize(run)
		if len(summary.Scenarios)+len(summary.Skipped) != len(plan.Scenarios) || len(summary.Claims) != len(plan.Claims) {
			t.Fatalf("after %d trials: %d scenarios, %d skipped, %d claims", n, len(summary.Scenarios), len(summary.Skipped), len(summary.Claims))
		}
		if text := marshal(t, summary); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || strings.Contains(text, "%!") {
			t.Fatalf("after %d trials: %s", n, text)
		}
	}
	if len(summary.Skipped) != 1 {
		t.Errorf("skipped %v", summary.Skipped)
	}
	for _, c := range summary.Claims {
		if c.Why == nil || (c.Verdict == analysis.NotMeasurable) != slices.Contains([]string{"busy-poll-gain", "tcp-clients-gain", "upstream-tls-free"}, c.ID) {
			t.Errorf("%s is %s: %q", c.ID, c.Verdict, c.Why)
		}
		t.Logf("%s: %s: %s. %s %q", c.ID, c.Verdict, c.Here, c.Why, c.Caveats)
	}
}

func TestNumber(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.01234: "0.0123", 1.5: "1.5", 10: "10", 99.99: "100", -0.25: "-0.25", 1234567.8: "1,234,568"} {
		if got := unit.Number(v); got != want {
			t.Errorf("%v is %q, want %q", v, got, want)
		}
	}
}

// Fuzzing stored runs found these.
func TestDamagedRecordsAreSummarized(t *testing.T) {
	for name, damage := range map[string]func(*record.Run){
		"no target":    func(r *record.Run) { r.Plans[0].Scenarios[0].Load.Target = "" },
		"no seconds":   func(r *record.Run) { r.Trials[0].Outcome.Measured.Seconds = 0 },
		"tiny seconds": func(r *record.Run) { r.Trials[0].Outcome.Measured.Seconds = 5e-324 },
	} {
		run := recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{"a": {ServerCPU: 0.1}}}.Run(recordtest.Plan(1, 1, recordtest.Scenario("a")))
		if damage(run); len(analysis.Summarize(run).Scenarios) != 1 {
			t.Errorf("%s: the scenario is lost", name)
		}
	}
}
