package report

import (
	"strings"
	"testing"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestOnlyAPapersClaimsCountForIt(t *testing.T) {
	claims := []analysis.Claim{
		{Verdict: analysis.Reproduced},
		{Verdict: analysis.Reproduced, Claim: plan.Claim{Synthetic: true}},
		{Verdict: analysis.Differs, Claim: plan.Claim{Ours: true}},
	}
	for n, want := range map[int]string{
		1: "1 reproduced", 3: "1 reproduced (published); 1 differs (our own); 1 reproduced (by construction)",
	} {
		if got := talliedByOrigin(claims[:n]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheScoreboardKeepsANote(t *testing.T) {
	c := analysis.Claim{Verdict: analysis.Reproduced, Claim: plan.Claim{Note: "These are queueing times."}}
	if got := newScore(c).Remarks(); got != c.Note {
		t.Errorf("the remarks are %q", got)
	}
}

func TestVerdictsThatMovedAreMarked(t *testing.T) {
	runs := lo.Map([]float64{20_000, 21_000, 80_000}, func(qps float64, _ int) *record.Run {
		p := recordtest.Plan(1, 6, recordtest.Scenario("a"), recordtest.Scenario("b"))
		p.Claims = []plan.Claim{{ID: "c", Metric: "qps", Relation: "lower", Of: []string{"a", "b"}, Margin: 0.15}}
		return recordtest.Lab{Noise: 0.01, Scenarios: map[string]recordtest.Behaviour{"a": {QPS: qps}}}.Run(p)
	})
	for others, want := range map[int]bool{1: false, 2: true} {
		files := must(render(runs[0], runs[1:1+others]...))
		if strings.Contains(string(files["report.md"]), "” (moved)") != want {
			t.Errorf("beside %d runs, want a mark among the findings: %v", others, want)
		}
		for name, mark := range map[string]string{"scoreboard.md": "*(moved)*", "report.html": ">moved<"} {
			text := string(files[name])
			if strings.Contains(text, mark) != want || strings.Contains(text, "other runs: reproduced, differs") != want {
				t.Errorf("beside %d runs, want a mark in %s: %v", others, name, want)
			}
		}
	}
}
