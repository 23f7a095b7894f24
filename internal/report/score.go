package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// score is a row of the scoreboard.
type score struct {
	analysis.Claim
	Sign string
	// Here, Why and Caveats are the claim's, in words.
	Here, Why string
	Caveats   []string
	// Measure names the metric and the scenarios.
	Measure string
	Ruler   *ruler
	// Findings is Here, cut up so that each estimate can stand out.
	Findings []piece
	// Each holds the parts of a claim of several, and IsPart marks one.
	Each   []score
	IsPart bool
	// Moved is set if another run gave another verdict.
	Moved bool
}

type piece struct{ Before, Estimate, After string }

// estimate finds the first figure with its interval, as in "a to b: +2 ms (+1 to +3), or 1.5×".
var estimate = regexp.MustCompile(`^(?:([^(]*): )?([^(]*\([^)]*\))[:,]? ?(.*)$`)

// ruler places a ratio, its interval and the paper's on a logarithmic scale from ¼ to 4, as
// percentages of its length. The 50% mark is no difference.
type ruler struct {
	Value, Low, High float64
	// Paper is zero where the paper gives no size.
	Paper float64
}

// Unfolded reports whether the parts are shown before a reader asks.
func (s score) Unfolded() bool {
	return len(s.Each) <= fewParts && slices.ContainsFunc(s.Parts, measured)
}

const fewParts = 3

// Remarks is what a row cannot be quoted without: why it departs from the paper, its note and its caveats.
func (s score) Remarks() string {
	why := lo.Ternary(plainlyHolds(s.Claim) || s.Verdict == analysis.Inconclusive, "", s.Why)
	return strings.Join(lo.Without(append([]string{why, s.Note}, s.Caveats...), "", string(finding.Synthetic)), " ")
}

// plainlyHolds reports whether a verdict needs no reason beside it.
func plainlyHolds(c analysis.Claim) bool {
	return c.Verdict == analysis.Reproduced && c.Size != analysis.SizeUnsettled
}

func (s score) hasRuler() bool { return s.Ruler != nil || slices.ContainsFunc(s.Each, score.hasRuler) }

// partsHeld counts the parts by verdict.
func partsHeld(c analysis.Claim) string {
	if !slices.ContainsFunc(c.Parts, measured) {
		return c.Here.String()
	}
	if len(c.Parts) > 1 && len(tally(c.Parts)) == 1 {
		all := "all " + count(len(c.Parts))
		if len(c.Parts) == 2 {
			all = "both"
		}
		return labelled(fmt.Sprintf("%s in %s parts", c.Verdict, all), c.Label)
	}
	return labelled(plural(len(c.Parts), "part")+": "+tallied(c.Parts), c.Label)
}

func measured(c analysis.Claim) bool { return len(c.Steps) > 0 || c.Level != nil }

func newScore(c analysis.Claim) score {
	s := score{Claim: c, Here: c.Here.String(), Why: c.Why.String(), Caveats: finding.Strings(c.Caveats...)}
	verdict, _ := lo.Find(verdicts, func(v verdict) bool { return v.Name == c.Verdict })
	s.Sign = verdict.Sign
	if len(c.Parts) > 0 {
		s.Findings, s.Why = []piece{{Estimate: partsHeld(c)}}, ""
		if !slices.ContainsFunc(c.Parts, measured) {
			s.Why = c.Parts[0].Why.String()
		}
		for _, part := range c.Parts {
			row := newScore(part)
			// The whole claim has the caveats of all.
			row.IsPart, row.Caveats = true, nil
			s.Each = append(s.Each, row)
		}
		return s
	}
	for i, part := range strings.Split(s.Here, "; ") {
		if m := estimate.FindStringSubmatch(part); m != nil {
			s.Findings = append(s.Findings, piece{m[1], m[2], m[3]})
		} else if i == 0 {
			s.Findings = append(s.Findings, piece{Estimate: part})
		} else {
			s.Findings = append(s.Findings, piece{After: part})
		}
	}
	between := " against "
	if c.Relation == "rising" || c.Relation == "falling" {
		between = ", then "
	}
	s.Measure = metric.Named(c.Metric).Label + ": " + strings.Join(c.Of, between)
	if ways := lo.Uniq(lo.Map(c.Steps, func(s analysis.Step, _ int) string { return s.Way.Words() })); len(ways) > 0 {
		s.Measure += "; measured " + strings.Join(ways, " and ")
	}
	if len(c.Given) > 0 {
		s.Measure += "; given that " + strings.Join(lo.Map(c.Given, func(g plan.Condition, _ int) string { return g.Text }), ", and ")
	}
	// An ordering has no one ratio, and a latency is judged by its difference.
	if len(c.Steps) != 1 || between != " against " || c.MarginAbsolute > 0 || c.MarginValue > 0 || c.Steps[0].Ratio.Low == nil {
		return s
	}
	ratio := c.Steps[0].Ratio
	if *ratio.Value < 0.25 || *ratio.Value > 4 || c.PublishedRatio > 4 || (c.PublishedRatio != 0 && c.PublishedRatio < 0.25) {
		return s
	}
	mark := func(v float64) float64 { return math.Round(10*min(100, max(0, 50+24*math.Log2(v)))) / 10 }
	s.Ruler = &ruler{Value: mark(*ratio.Value), Low: mark(*ratio.Low), High: mark(*ratio.High)}
	if c.PublishedRatio > 0 {
		s.Ruler.Paper = mark(c.PublishedRatio)
	}
	return s
}
