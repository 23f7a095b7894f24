package metric

import (
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/record"
)

// failed counts the queries that got no answer about their name. Under a fault that includes those which found no
// connection to leave on.
func (s *Stretch) failed() (failed, of int64) {
	m := s.Measured
	if len(s.Faults) > 0 {
		of = max(m.Sent, m.Intended)
		return max(0, of-m.Answered) + m.Errors(), of
	}
	return m.Unanswered() + s.errors(m), m.Sent
}

// errors leaves out the codes that the load is said to expect, but never SERVFAIL.
func (s *Stretch) errors(t load.Tally) int64 {
	t.Rcodes = lo.OmitByKeys(t.Rcodes, lo.Without(s.Load.Expect.Rcodes, "SERVFAIL"))
	return t.Errors()
}

func failedQueries(s *Stretch) float64 {
	failed, _ := s.failed()
	return float64(failed)
}

// stalledQueries adds the answers that took a second or more. A slow error is among the failures already.
func stalledQueries(s *Stretch) float64 {
	return when(s.Outcome.Course != nil && s.Paced(), failedQueries(s)+float64(s.Measured.Stalled))
}

// struckFor adds up how long the faults lasted that do one thing, or with nothing all.
func struckFor(do string) formula {
	return func(s *Stretch) float64 {
		faults := lo.Filter(s.Faults, func(f record.Inflicted, _ int) bool { return do == "" || f.Do == do })
		return when(len(faults) > 0 && s.Whole, lo.SumBy(faults, func(f record.Inflicted) float64 { return f.ToSeconds - f.FromSeconds }))
	}
}

// Onset is when the first scheduled fault began, if there was one.
func (s *Stretch) Onset() float64 {
	return lo.Min(lo.Map(s.Faults, func(f record.Inflicted, _ int) float64 { return f.FromSeconds }))
}

// reach is how long before a fault a query may have been due, and yet have met it.
func (s *Stretch) reach() float64 { return (s.Planned.RTT + s.Planned.UpstreamRTT).Std().Seconds() }

// stepAt is the time of one of the course's steps.
func (s *Stretch) stepAt(i int) Window {
	from := s.Load.StartSeconds + float64(i)*s.Outcome.Course.StepSeconds
	return Window{from, min(from+s.Outcome.Course.StepSeconds, s.To)}
}

// Calm returns the steps of the course that had queries, and came well before the first fault.
func (s *Stretch) Calm() (steps []load.Step, first int) {
	const underWay = 0.2
	for i, step := range lo.FromPtr(s.Outcome.Course).Steps {
		if s.stepAt(i).To > s.Onset()-s.reach()-underWay {
			return steps, i
		} else if step.Good+step.Failed > 0 {
			steps = append(steps, step)
		}
	}
	return steps, len(lo.FromPtr(s.Outcome.Course).Steps)
}

// ailing returns the stretches, from the first fault on, whose queries fared worse than was usual before it.
// With slowToo a long wait counts as well as a failure.
func (s *Stretch) ailing(slowToo bool) (all []Window) {
	// Most of a host's own hiccups stay under this.
	const hiccupMS = 100
	calm, first := s.Calm()
	usual := func(of func(load.Step, int) float64) float64 {
		return lo.NthOrEmpty(slices.Sorted(slices.Values(lo.Map(calm, of))), len(calm)/2)
	}
	failed := usual(func(step load.Step, _ int) float64 { return float64(step.Failed) })
	slowest := usual(func(step load.Step, _ int) float64 { return step.SlowestMS })
	ails := false
	for i, step := range s.Outcome.Course.Steps[first:] {
		// A step with no query is as the one before.
		if step.Good+step.Failed > 0 {
			ails = float64(step.Failed) > failed || slowToo && step.SlowestMS > max(2*slowest, slowest+hiccupMS)
		}
		w := s.stepAt(first + i)
		if w.From = max(w.From, s.Onset()-s.reach()); ails && w.seconds() > 0 {
			all = append(all, w)
		}
	}
	return all
}

// followsFaults reports whether it is a whole load with a course through some faults. A closed loop stops asking
// while it waits, and so would time its own timeout.
func (s *Stretch) followsFaults() bool {
	return len(s.Faults) > 0 && s.Paced() && s.Phase == "" && s.Outcome.Course != nil && s.Outcome.Course.StepSeconds > 0
}

func outageSeconds(s *Stretch) float64 {
	if !s.followsFaults() {
		return none
	}
	return lo.SumBy(s.ailing(false), Window.seconds)
}

// recoveryFromFaults runs from the start of the first fault until queries neither fail nor are slow. Once the faults are
// over and all has been well for a while, a hiccup is not their doing.
func (s *Stretch) recoveryFromFaults() (seconds float64, recovered bool) {
	const aWhile, atLeast = 2, 0.5
	over := lo.Max(lo.Map(s.Faults, func(f record.Inflicted, _ int) float64 { return f.ToSeconds }))
	failing, last := s.ailing(false), s.Onset()
	for _, w := range s.ailing(true) {
		if w.From <= max(last, over)+aWhile || slices.Contains(failing, w) {
			last = max(last, w.To)
		}
	}
	return last - s.Onset(), last == s.Onset() || last <= s.To-atLeast
}
