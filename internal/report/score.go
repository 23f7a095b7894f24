package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// score is a claim, or a part of one, in words.
type score struct {
	analysis.Claim
	Anchor, Sign string
	// Here and Why are the claim's, and Caveats those that its being synthetic does not imply.
	Here, Why string
	Caveats   []string
	// Measure names the metric and the scenarios.
	Measure string
	// Each holds the parts of a claim of several.
	Each []score
	// Moved is set if another run gave another verdict.
	Moved bool
}

const fewParts = 3

func newScore(c analysis.Claim) score {
	s := score{Claim: c, Here: c.Here.String(), Why: c.Why.String()}
	s.Caveats = lo.Without(finding.Strings(c.Caveats...), string(finding.Synthetic))
	verdict, _ := lo.Find(verdicts, func(v verdict) bool { return v.Name == c.Verdict })
	s.Sign = verdict.Sign
	if len(c.Parts) == 0 {
		s.Measure = measureOf(c)
		return s
	}
	s.Here, s.Why = partsHeld(c), ""
	if !slices.ContainsFunc(c.Parts, measured) {
		s.Why = c.Parts[0].Why.String()
	}
	for _, part := range c.Parts {
		row := newScore(part)
		// The whole claim has the caveats of all.
		row.Caveats = nil
		s.Each = append(s.Each, row)
	}
	return s
}

func measureOf(c analysis.Claim) string {
	between := " against "
	if c.Relation == "rising" || c.Relation == "falling" {
		between = ", then "
	}
	text := metric.Named(c.Metric).Label + ": " + strings.Join(c.Of, between)
	if ways := lo.Uniq(lo.Map(c.Steps, func(s analysis.Step, _ int) string { return s.Way.Words() })); len(ways) > 0 {
		text += "; measured " + strings.Join(ways, " and ")
	}
	if len(c.Given) > 0 {
		text += "; given that " + strings.Join(lo.Map(c.Given, func(g plan.Condition, _ int) string { return g.Text }), ", and ")
	}
	return text
}

// Remarks is what a row cannot be quoted without: why it departs from the paper, its note and its caveats.
func (s score) Remarks() string {
	why := lo.Ternary(plainlyHolds(s.Claim) || s.Verdict == analysis.Inconclusive, "", s.Why)
	return strings.Join(lo.Compact(append([]string{why, s.Note}, s.Caveats...)), " ")
}

// plainlyHolds reports whether a verdict needs no reason beside it.
func plainlyHolds(c analysis.Claim) bool {
	return c.Verdict == analysis.Reproduced && c.Size != analysis.SizeUnsettled
}

// partsHeld counts the parts by verdict.
func partsHeld(c analysis.Claim) string {
	if !slices.ContainsFunc(c.Parts, measured) {
		return c.Here.String()
	}
	if len(c.Parts) > 1 && len(tally(c.Parts)) == 1 {
		return labelled(fmt.Sprintf("%s in %s", c.Verdict, ofParts(len(c.Parts), len(c.Parts))), c.Label)
	}
	return labelled(plural(len(c.Parts), "part")+": "+tallied(c.Parts), c.Label)
}

func ofParts(some, all int) string {
	switch {
	case some < all || all == 1:
		return count(some) + " of " + plural(all, "part")
	case all == 2:
		return "both parts"
	}
	return "all " + plural(all, "part")
}

func measured(c analysis.Claim) bool { return len(c.Steps) > 0 || c.Level != nil }

// Tags are what must be read with a verdict, each in a word or two.
func (s score) Tags() []string {
	return lo.Compact([]string{
		lo.Ternary(s.Ours, "our claim", ""), lo.Ternary(s.Synthetic, "synthetic workload", ""), s.Label,
		lo.Ternary(len(s.Caveats) > 0, plural(len(s.Caveats), "caveat"), ""), lo.Ternary(s.Moved, "moved", ""),
	})
}

// Judged returns the claim, or those of its parts, whose figures bear on it. One that is not measurable may
// have figures too, but they are of an experiment that did not ask its question.
func (s score) Judged() []score {
	return lo.Filter(lo.Ternary(len(s.Each) > 0, s.Each, []score{s}), func(part score, _ int) bool {
		return measured(part.Claim) && part.Verdict != analysis.NotMeasurable
	})
}

// effects returns the figures that a claim of one part was judged by.
func (s score) effects() []finding.Effect {
	if s.Level != nil {
		return []finding.Effect{finding.Estimate{Interval: finding.Interval(*s.Level), Metric: s.Metric}}
	}
	return lo.Map(s.Steps, func(step analysis.Step, _ int) finding.Effect {
		if step.ByDifference && step.Difference.Value != nil {
			return finding.Estimate{Interval: finding.Interval(step.Difference), Metric: s.Metric, Difference: true}
		}
		return finding.Ratio(step.Ratio)
	})
}

// Effect gives those figures with their intervals.
func (s score) Effect() string {
	return strings.Join(lo.Map(s.effects(), func(e finding.Effect, _ int) string { return e.String() }), ", then ")
}

// Effects gives a claim's figures in little room: of several it leaves out the intervals.
func (s score) Effects() string {
	all := lo.FlatMap(s.Judged(), func(part score, _ int) []finding.Effect { return part.effects() })
	if len(all) == 1 {
		return all[0].String()
	}
	text := strings.Join(lo.Map(all, func(e finding.Effect, _ int) string { return e.Bare() }), ", ")
	// Or else a dot with no line would look like a sharp result.
	if len(all) > 0 && !slices.ContainsFunc(all, finding.Effect.Bounded) {
		text += " (no intervals)"
	}
	return text
}

// PaperRatio is the published size of a comparison of two, or empty.
func (s score) PaperRatio() string {
	if s.PublishedRatio <= 0 || len(s.Of) != 2 || s.Relation == "rising" || s.Relation == "falling" {
		return ""
	}
	ratio := finding.Ratio{Value: &s.PublishedRatio}.Bare()
	switch s.PublishedBound {
	case plan.AtLeast:
		return ratio + " or beyond"
	case plan.AtMost:
		return "between 1× and " + ratio
	}
	return ratio
}
