package analysis

import (
	"cmp"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// whyInvalidUnderFaults holds a load to the usual rules until the first fault. From then on it may fail in any
// way that an outage explains.
func (e *examination) whyInvalidUnderFaults(l metric.Load) Finding {
	var calm load.Tally
	for _, i := range l.Outcome.Intervals {
		if l.Covers(i).To <= e.Onset() {
			calm = calm.Plus(i.Tally)
		}
	}
	before := l
	// Over a long round trip nothing has come back yet.
	if before.Outcome.Total, before.Outcome.Measured = calm, calm; calm.Answered > 0 {
		if reason := whyInvalid(before, e.Target, false); reason != nil {
			return reason
		}
	}
	total := l.Outcome.Total
	if l.Name != "" {
		// It may lie wholly within an outage, and find no connection.
		if l.Expect.Loss = 1; total.Sent == 0 {
			return nil
		}
	} else if good, failed := e.calmCounts(); good == 0 && failed > 0 {
		return finding.NoneBeforeFault.Of(failed)
	}
	// With no good answer at all, the fault is not what was wrong.
	if l.Name != "" || total.Answered > total.Errors() {
		if l.Stated = true; len(l.Expect.Rcodes) > 0 {
			l.Expect.Rcodes = slices.Concat(l.Expect.Rcodes, []string{"SERVFAIL", "REFUSED"})
		}
	}
	l.Outcome.Measured = total
	return whyInvalid(l, e.Target, false)
}

// faultEvidence names the scheduled faults of this stretch: those that froze the server under test, or else the others.
func (e *examination) faultEvidence(frozen bool) Finding {
	// The signal that ends a fault comes a moment into the next phase.
	const moment = 0.05
	var all []Finding
	for _, f := range e.Faults {
		seconds := min(e.To, f.ToSeconds) - max(e.From, f.FromSeconds)
		switch froze := f.Do == plan.Freeze && cmp.Or(f.Server, e.Target) == e.Target; {
		case froze != frozen:
		case froze && seconds > moment:
			all = append(all, finding.Paused.Of(e.Target, seconds))
		case !froze && (seconds > moment || e.Phase == ""):
			all = append(all, finding.Inflicted.Of(f.String(), f.FromSeconds, f.ToSeconds))
		}
	}
	return finding.List.If(all != nil, all)
}

// calmCounts is what became of the queries before the first fault.
func (e *examination) calmCounts() (good, failed int64) {
	steps, _ := e.Calm()
	for _, step := range steps {
		good, failed = good+step.Good, failed+step.Failed
	}
	return good, failed
}

// outageWarnings take the place of those on loss and errors, in a load that has a course through its faults.
func (e *examination) outageWarnings(all *doubts) {
	if e.Phase != "" {
		return
	}
	good, failed := e.calmCounts()
	share := unit.Fraction(failed, good+failed)
	_, recovered := e.Recovery()
	all.add(WarnLoss, share, finding.FailedBeforeFault.If(share > float64(e.Load.Expect.Loss), share))
	all.add(WarnLoss, 0, finding.StillAiling.If(!recovered))
}
