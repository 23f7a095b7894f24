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
	// lead begins a sentence, and one and several follow a count.
	lead, one, several string
	Count              int
}

var verdicts = []verdict{
	{Name: analysis.Reproduced, Sign: "✓", lead: "Reproduced", one: "is reproduced", several: "are reproduced",
		Meaning: "The 95% interval supports the claim, and does not rule out the paper's size: from half to twice its effect."},
	{Name: analysis.Partly, Sign: "≈", lead: "Partly reproduced", one: "holds in part", several: "hold in part",
		Meaning: "The direction is supported, but that size is ruled out, or the effect is too small to count."},
	{Name: analysis.Differs, Sign: "≠", lead: "Differs", one: "differs", several: "differ",
		Meaning: "The interval contradicts the claim, or rules out an effect that would count. That is a finding, and no failure."},
	{Name: analysis.Inconclusive, Sign: "?", lead: "Inconclusive", one: "is inconclusive", several: "are inconclusive",
		Meaning: "The measurements do not settle it."},
	{Name: analysis.NotMeasurable, Sign: "–", lead: "Not measurable", one: "cannot be measured here", several: "cannot be measured here",
		Meaning: "This host lacks something that it needs, or a condition of its experiment failed."},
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
	label  string
	claims []analysis.Claim
}

const (
	ofPaper        = "published"
	ofOurs         = "our own"
	ofConstruction = "by construction"
)

func origins(claims []analysis.Claim) (all []origin) {
	groups := lo.GroupBy(claims, func(c analysis.Claim) string {
		return lo.If(c.Synthetic, ofConstruction).ElseIf(c.Ours, ofOurs).Else(ofPaper)
	})
	for _, label := range []string{ofPaper, ofOurs, ofConstruction} {
		if own := groups[label]; own != nil {
			all = append(all, origin{label, own})
		}
	}
	return all
}

// words counts the claims. Only a study that names a paper has published ones, or any that are ours by contrast.
func (o origin) words(hasPaper bool) string {
	switch n := len(o.claims); {
	case o.label == ofConstruction:
		return plural(n, "claim") + " judged on a synthetic workload"
	case !hasPaper:
		return plural(n, "claim")
	case o.label == ofOurs:
		return plural(n, "claim") + " of our own"
	default:
		return plural(n, "published claim")
	}
}

func talliedByOrigin(claims []analysis.Claim) string {
	groups := origins(claims)
	counts := lo.Map(groups, func(o origin, _ int) string {
		return labelled(tallied(o.claims), lo.Ternary(len(groups) > 1, o.label, ""))
	})
	return strings.Join(counts, "; ")
}
