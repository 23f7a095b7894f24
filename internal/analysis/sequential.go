package analysis

import (
	"math"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// precision is how near to its ratio a comparison is to come.
const precision = 0.03

// precise reports whether more rounds would add little. Without a ratio there is no telling.
func (p Paired) precise() bool {
	i := stats.Strict(p.logRatios)
	return p.logRatios == nil || i.High-i.Center <= math.Log1p(precision)
}

// isUnsettled is the sequential rule. The values are those that r decides on.
func (p Paired) isUnsettled(values []float64, r rule) bool {
	verdict, _ := r.decide(stats.Strict(values))
	return len(values) >= stats.MeanSamples && (verdict == Inconclusive || !p.precise())
}

// Unsettled returns the arms of each comparison that more rounds would decide or sharpen.
func Unsettled(run *record.Run) (pairs [][2]string) {
	var add func(claims []Claim)
	add = func(claims []Claim) {
		for _, c := range claims {
			add(c.Parts)
			for _, s := range c.Steps {
				if s.unsettled && s.Way == plan.AtOnce {
					pairs = append(pairs, [2]string{plan.Shared(s.A), plan.Shared(s.B)})
				} else if s.unsettled {
					pairs = append(pairs, [2]string{plan.Whole(s.A), plan.Whole(s.B)})
				}
			}
		}
	}
	summary := Summarize(run)
	add(summary.Claims)
	for _, c := range summary.Changes {
		add([]Claim{{Steps: c.unsettled}})
	}
	for _, c := range summary.Controls {
		// The verdict on a change needs no sharper control.
		if c.Way != plan.Alone && !c.pairs.precise() && len(summary.Claims) >= len(summary.Changes) {
			pairs = append(pairs, [2]string{c.pairs.A, c.pairs.B})
		}
	}
	return pairs
}
