package report

import (
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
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
