package report

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
)

func tallied(claims []analysis.Claim) string {
	counts := lo.Map(tally(claims), func(v verdict, _ int) string { return fmt.Sprint(v.Count, " ", v.Name) })
	return strings.Join(counts, ", ")
}

// verdict is a verdict with a sign, so that colour is never the only cue.
type verdict struct {
	Name          analysis.Verdict
	Sign, Meaning string
	Count         int
}

var verdicts = []verdict{
	{Name: analysis.Reproduced, Sign: "✓", Meaning: "The 95% interval supports the claim, and does not rule out the paper's size: from half to twice its effect."},
	{Name: analysis.Partly, Sign: "≈", Meaning: "The direction is supported, but that size is ruled out, or the effect is too small to count."},
	{Name: analysis.Differs, Sign: "≠", Meaning: "The interval contradicts the claim, or rules out an effect that would count. That is a finding, and no failure."},
	{Name: analysis.Inconclusive, Sign: "?", Meaning: "The measurements do not settle it."},
	{Name: analysis.NotMeasurable, Sign: "–", Meaning: "This host lacks something that it needs, or a condition of its experiment failed."},
}

// tally returns the verdicts that were given, with their counts.
func tally(claims []analysis.Claim) []verdict {
	var given []verdict
	for _, v := range verdicts {
		v.Count = lo.CountBy(claims, func(c analysis.Claim) bool { return c.Verdict == v.Name })
		if v.Count > 0 {
			given = append(given, v)
		}
	}
	return given
}

// origin holds the claims that are counted together, since only a paper's say anything about that paper.
type origin struct {
	// Label is empty where all the claims are of one origin.
	Label  string
	Tally  []verdict
	claims []analysis.Claim
}

func origins(claims []analysis.Claim) (all []origin) {
	labels := []string{"published", "our own", "by construction"}
	groups := lo.GroupBy(claims, func(c analysis.Claim) string {
		return labels[lo.If(c.Synthetic, 2).ElseIf(c.Ours, 1).Else(0)]
	})
	for _, label := range labels {
		if own := groups[label]; own != nil {
			all = append(all, origin{lo.Ternary(len(groups) > 1, label, ""), tally(own), own})
		}
	}
	return all
}

func talliedByOrigin(claims []analysis.Claim) string {
	counts := lo.Map(origins(claims), func(o origin, _ int) string { return labelled(tallied(o.claims), o.Label) })
	return strings.Join(counts, "; ")
}
