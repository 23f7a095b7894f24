package analysis

import (
	"math"
	"time"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// mostRepeats is where the search for enough repeats gives up.
const mostRepeats = 500

// rule judges one comparison. An effect is a difference in the metric's unit under an absolute margin,
// and otherwise the logarithm of a ratio.
type rule struct {
	relation string
	absolute bool
	margin   float64
	metric   string
	// published is zero where the paper gives no size.
	published publication
	// logRatio is ours, for the size under an absolute margin.
	logRatio stats.Interval
}

func ruleOf(c plan.Claim) rule {
	r := rule{relation: c.Relation, margin: float64(c.Margin), metric: c.Metric}
	if isLatency(c.Metric) && c.Margin == 0 {
		r.absolute, r.margin = true, float64(c.MarginAbsolute)/float64(time.Millisecond)
	} else if c.MarginValue > 0 || c.MarginPerKQPS > 0 {
		r.absolute, r.margin = true, c.MarginValue
	}
	if c.PublishedRatio > 0 && !c.PublishedOpposes() && (c.Relation == "higher" || c.Relation == "lower") {
		r.published = publication{math.Log(c.PublishedRatio), c.PublishedBound}
		// Or else finding exactly what the paper found would count against it.
		if size := math.Abs(c.PublishedRatio - 1); !r.absolute && size > 0 && size <= r.margin {
			r.margin = size / 2
		}
	}
	return r
}

// size is that of the margin.
func (r rule) size() Finding {
	if r.absolute {
		return finding.Text.Of(finding.Amount{Metric: r.metric, Value: r.margin, Difference: true})
	}
	return finding.Share.Of(r.margin)
}

// decide takes an interval of effects.
func (r rule) decide(i stats.Interval) (Verdict, Finding) {
	margin := finding.Margin.Of(r.size())
	if !r.absolute {
		r.logRatio = i
		i = stats.Interval{Center: math.Expm1(i.Center), Low: math.Expm1(i.Low), High: math.Expm1(i.High)}
	}
	switch r.relation {
	case "same":
		if -r.margin <= i.Low && i.High <= r.margin {
			return Reproduced, finding.Inside.Of(margin)
		} else if i.Low > r.margin || i.High < -r.margin {
			return Differs, finding.Outside.Of(margin)
		}
		return Inconclusive, finding.Straddles.Of(margin)
	case "not-higher":
		if i.High <= r.margin {
			return Reproduced, finding.NoRise.Of(margin)
		} else if i.Low > r.margin {
			return Differs, finding.Rise.Of(margin)
		}
		return Inconclusive, finding.MayRise.Of(margin)
	}

	// Only the claimed side is tested.
	least, most := i.Low, i.High
	if r.relation == "lower" {
		least, most = -i.High, -i.Low
	}
	size, sized := r.published.judge(r.logRatio)
	small, rulesOut := most <= r.margin, margin
	if r.published.logRatio != 0 && r.published.bound != plan.AtMost && finite(r.logRatio.High) != nil {
		half := r.published.logRatio / 2
		small, rulesOut = half < r.logRatio.Low || half > r.logRatio.High, finding.HalfPublished.Of(times(half))
	}
	switch {
	case most < 0:
		return Differs, finding.Opposite.Of()
	case least > 0 && most <= r.margin:
		return Partly, finding.TooSmall.Of(margin)
	case least > 0 && size == SizeOutside:
		return Partly, sized
	case least > 0:
		return Reproduced, finding.Join(finding.Supported.Of(), sized)
	case small:
		return Differs, finding.RuledOut.Of(rulesOut)
	}
	return Inconclusive, finding.Undecided.Of(rulesOut)
}

type decider = func(stats.Interval) (Verdict, Finding)

// settle decides on the mean of the values. Where it cannot, it says how many values would, if their
// mean and spread stayed as they are.
func (e evidence) settle(values []float64, decide decider) (verdict Verdict, why Finding, needed int) {
	if len(values) < stats.MeanSamples {
		return Inconclusive, finding.TooFewRounds.Of(stats.MeanSamples, len(values)), stats.MeanSamples
	}
	// Holm's first step, which alone decides whether any test differs. Each is one-sided.
	level := max(stats.Confidence, 1-2*(1-stats.Confidence)/float64(max(1, e.tests)))
	with := func(n int) (Verdict, Finding) {
		verdict, why := decide(stats.Project(values, n, stats.Confidence))
		if wider, _ := decide(stats.Project(values, n, level)); verdict == Differs && wider != Differs {
			return Inconclusive, finding.ByChance.Of(why, e.tests, level)
		}
		return verdict, why
	}
	if verdict, why = with(len(values)); verdict != Inconclusive {
		return verdict, why, 0
	}
	for n := len(values) + 1; n <= mostRepeats; n += 1 + n/10 {
		if v, _ := with(n); v != Inconclusive {
			// So many would settle it only half of the time, and twice as many four times in five. The mean
			// and spread are themselves estimates, so one digit, rounded up, is all that is known.
			n *= 2
			step := 10
			if n > 100 {
				step = 100
			}
			needed = (n + step - 1) / step * step
			return verdict, finding.MoreRepeats.Of(why, needed, len(values)), needed
		}
	}
	return verdict, finding.TooNoisy.Of(why, mostRepeats), 0
}
