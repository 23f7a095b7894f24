package analysis

import (
	"fmt"
	"math"
	"time"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/plan"
)

// mostRepeats is where the search for enough repeats gives up.
const mostRepeats = 500

// rule judges one comparison. An effect is a difference in the metric's unit under an absolute margin,
// and otherwise a ratio less 1.
type rule struct {
	relation string
	absolute bool
	margin   float64
	// unit follows an absolute margin.
	unit string
	// published is the paper's ratio less 1, or zero where it gives no size.
	published float64
	// ratio is ours less 1, for the size under an absolute margin.
	ratio float64
}

func ruleOf(c plan.Claim) rule {
	r := rule{relation: c.Relation, margin: float64(c.Margin), unit: differenceUnit(c.Metric)}
	if isLatency(c.Metric) && c.Margin == 0 {
		r.absolute, r.margin = true, float64(c.MarginAbsolute)/float64(time.Millisecond)
	} else if c.MarginValue > 0 || c.MarginPerKQPS > 0 {
		r.absolute, r.margin = true, c.MarginValue
	}
	if c.PublishedRatio > 0 && (c.Relation == "higher" || c.Relation == "lower") {
		r.published = c.PublishedRatio - 1
		// Or else finding exactly what the paper found would count against it.
		if size := math.Abs(r.published); !r.absolute && size > 0 && size <= r.margin {
			r.margin = size / 2
		}
	}
	return r
}

// decide takes an interval of differences, or of the logarithms of ratios.
func (r rule) decide(i stats.Interval) (Verdict, string) {
	margin := "the margin of " + Number(r.margin) + r.unit
	if !r.absolute {
		i = stats.Interval{Center: math.Expm1(i.Center), Low: math.Expm1(i.Low), High: math.Expm1(i.High)}
		margin, r.ratio = "the margin of "+percent(r.margin), i.Center
	}
	inside := -r.margin <= i.Low && i.High <= r.margin
	switch r.relation {
	case "same":
		if inside {
			return Reproduced, "The whole interval lies inside " + margin + "."
		} else if i.Low > r.margin || i.High < -r.margin {
			return Differs, "The whole interval lies outside " + margin + "."
		}
		return Inconclusive, "The interval lies partly inside " + margin + " and partly outside."
	case "not-higher":
		if i.High <= r.margin {
			return Reproduced, "The interval rules out a rise beyond " + margin + "."
		} else if i.Low > r.margin {
			return Differs, "The whole interval shows a rise beyond " + margin + "."
		}
		return Inconclusive, "The interval allows a rise beyond " + margin + ", but does not show one."
	}

	supported, opposed := i.Low > 0, i.High < 0
	if r.relation == "lower" {
		supported, opposed = opposed, supported
	}
	size := func(fit string) string {
		return fmt.Sprintf("The interval supports the direction, and the effect of %s is %s half to twice the published %s.",
			effectSize(r.ratio), fit, effectSize(r.published))
	}
	switch {
	case opposed:
		return Differs, "The whole interval shows the opposite direction."
	// Before the margin: an effect of about the paper's size does not differ from the paper.
	case supported && r.published != 0 && r.ratio/r.published >= 0.5 && r.ratio/r.published <= 2:
		return Reproduced, size("within")
	case inside:
		return Differs, "The whole interval lies inside " + margin + ", so any effect is too small to count."
	case supported && r.published != 0 && math.IsNaN(r.ratio):
		return Partly, "The interval supports the direction, but with a figure at or below zero there is no ratio to set against the published one."
	case supported && r.published != 0:
		return Partly, size("outside")
	case supported:
		return Reproduced, "The interval supports the claimed direction."
	}
	return Inconclusive, "The interval includes both no effect and one beyond " + margin + "."
}

// effectSize writes a ratio less 1 as a percentage, or from threefold up as a factor.
func effectSize(effect float64) string {
	if effect >= 2 {
		return Number(1+effect) + "×"
	}
	return percent(math.Abs(effect))
}

// settle decides on the mean of the values. Where it cannot, it says how many values would, if their
// mean and spread stayed as they are.
func settle(values []float64, decide func(stats.Interval) (Verdict, string)) (verdict Verdict, why string, needed int) {
	if len(values) < stats.MeanSamples {
		return Inconclusive, fmt.Sprintf("A verdict needs at least %d valid rounds, and this has %d: run more repeats, as the quick profile does.",
			stats.MeanSamples, len(values)), stats.MeanSamples
	}
	if verdict, why = decide(stats.Mean(values)); verdict != Inconclusive {
		return verdict, why, 0
	}
	for n := len(values) + 1; n <= mostRepeats; n += 1 + n/10 {
		if v, _ := decide(stats.Project(values, n)); v != Inconclusive {
			// The mean and spread are themselves estimates, so one digit, rounded up, is all that is known.
			step := 10
			if n > 100 {
				step = 100
			}
			needed = (n + step - 1) / step * step
			return verdict, fmt.Sprintf("%s About %d repeats in place of %d may settle it, or longer trials on a quieter host.", why, needed, len(values)), needed
		}
	}
	return verdict, fmt.Sprintf("%s At this spread even %d repeats may not settle it: use longer trials on a quieter host.", why, mostRepeats), 0
}
