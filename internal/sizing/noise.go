package sizing

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
)

const (
	// outvoting is the fewest trials whose median one bad trial cannot move.
	outvoting = 3
	// pausedSeconds of a trial can be touched by one pause, which may straddle two.
	pausedSeconds = 2
	// fewTrialsFactor is how far a cost may be off with no trials to outvote a bad one. Single trials
	// on a shared host have a standard deviation of up to 20%, and this is two of those.
	fewTrialsFactor = 1.5
)

func (m measured) few() bool { return m.figures.Repeats < outvoting }

func (m measured) held() bool { return m.figures.Limit.Kind == analysis.LimitNone }

// p99 is nil where the rate did not hold. One pause does not move it: either other trials outvote
// that one, or the seconds without the pause stand in.
func (m measured) p99() *float64 {
	ms := m.figures.Metrics["p99_ms"].Median
	if !m.held() {
		ms = nil
	}
	calm := m.calmP99()
	if calm != nil && (ms == nil || *ms > 2**calm) {
		return calm
	}
	return ms
}

// calmP99 leaves out the worst seconds of too few trials. It is nil unless the others held the rate.
func (m measured) calmP99() *float64 {
	var seconds []load.Tally
	for _, f := range m.figures.Trials {
		for _, i := range f.Intervals {
			// The last interval may hold only the wait for late answers.
			if f.Valid && !i.Warmup && float64(i.Intended) > float64(m.Load.Rate)/2 {
				seconds = append(seconds, i.Tally)
			}
		}
	}
	if !m.few() || len(seconds) <= pausedSeconds {
		return nil
	}
	p99 := func(t load.Tally) float64 {
		// A loss is booked a timeout late, so go by the answers that are missing.
		ms, ok := t.Latency.QuantileMS(1-tailShare, max(0, t.Intended-t.Answered))
		if !ok {
			return math.Inf(1)
		}
		return ms
	}
	slices.SortFunc(seconds, func(a, b load.Tally) int { return cmp.Compare(p99(a), p99(b)) })
	return finite(p99(seconds[len(seconds)-pausedSeconds-1]))
}

// offered reports whether the generator kept the rate, but for a pause.
func (m measured) offered() bool {
	missed := lo.CountBy(m.figures.Trials, func(f analysis.Trial) bool { return f.Warned(analysis.WarnRateMissed) })
	return 2*missed < m.figures.Repeats || m.calmP99() != nil
}

// uncertainty is the factor by which the scenario's CPU for each answer may be off, either way.
func (m measured) uncertainty() float64 {
	if m.few() {
		return fewTrialsFactor
	}
	var deviations []float64
	for _, p := range m.figures.Metrics["answers_per_cpu_second"].Rounds {
		deviations = append(deviations, math.Abs(math.Log(*p.Value/m.median("answers_per_cpu_second"))))
	}
	// Two standard deviations are three median ones. Trials that agree still leave the model's own error.
	return max(1+Tolerance, math.Exp(3*stats.Median(deviations).Center))
}

func finite(v float64) *float64 {
	if math.IsInf(v, 0) {
		return nil
	}
	return &v
}
