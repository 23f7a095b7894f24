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
	return m.Unanswered() + m.Errors(), m.Sent
}

func failedQueries(s *Stretch) float64 {
	failed, _ := s.failed()
	return float64(failed)
}

// stalledQueries adds the answers that took a second or more. A slow error is among the failures already.
func stalledQueries(s *Stretch) float64 {
	return when(s.Outcome.Course != nil, failedQueries(s)+float64(s.Measured.Stalled))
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

// ailing returns the stretches, from the first fault on, whose queries fared worse than any before it.
// With slowToo a long wait counts as well as a failure.
func (s *Stretch) ailing(slowToo bool) (all []Window) {
	// A query that was under way when the fault began is not one from before. A host's own hiccups stay under hiccupMS.
	const underWay, hiccupMS = 0.2, 100
	course, onset := s.Outcome.Course, s.Onset()
	var usual load.Step
	ails := false
	for i, step := range course.Steps {
		from := s.Load.StartSeconds + float64(i)*course.StepSeconds
		w := Window{max(from, onset), min(from+course.StepSeconds, s.To)}
		switch {
		case w.To <= onset-underWay && from >= s.From:
			usual.Failed, usual.SlowestMS = max(usual.Failed, step.Failed), max(usual.SlowestMS, step.SlowestMS)
		// A step with no query is as the one before.
		case w.To > onset-underWay && step.Good+step.Failed > 0:
			ails = step.Failed > usual.Failed || slowToo && step.SlowestMS > max(2*usual.SlowestMS, usual.SlowestMS+hiccupMS)
		}
		if ails && w.seconds() > 0 {
			all = append(all, w)
		}
	}
	return all
}

// followsFaults reports whether it is a whole load with a course through some faults.
func (s *Stretch) followsFaults() bool {
	return len(s.Faults) > 0 && s.Phase == "" && s.Outcome.Course != nil && s.Outcome.Course.StepSeconds > 0
}

func outageSeconds(s *Stretch) float64 {
	if !s.followsFaults() {
		return none
	}
	return lo.SumBy(s.ailing(false), Window.seconds)
}

// recoveryFromFaults runs from the start of the first fault until the last query that failed or was slow.
func (s *Stretch) recoveryFromFaults() (seconds float64, recovered bool) {
	const calm = 0.5
	for _, last := range slices.Backward(s.ailing(true)) {
		return last.To - s.Onset(), last.To <= s.To-calm
	}
	return 0, true
}
