package analysis

import (
	"cmp"
	"encoding/json"

	"dnslab/internal/record/acted"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// This file holds the evidence that a server gave no good answers by choice, or because it stood still.

// counterEvidence finds the first server on the path whose counter grew by a share of the queries.
func (e *examination) counterEvidence(key string, kind finding.Kind) Finding {
	for _, name := range e.Planned.Path() {
		counters, followed := e.Used[name].Counters, e.Used[name].Counters != nil
		// A part has counts of its own only from a server that is followed.
		if !followed {
			counters = e.Servers[name].Counters
		}
		// What was turned away elsewhere, or at another time, matters only if these clients noticed.
		noticed := followed && name == e.Target || !e.answeredWell()
		if n := counters[key]; noticed && unit.Fraction(n, float64(e.Total.Sent)) > 1-heldShare {
			counted := kind.Of(name, int64(n), int64(counters[counter.Queries]))
			return cmp.Or(finding.OverWholeTrial.If(!followed, counted), counted)
		}
	}
	return nil
}

func (e *examination) rateLimitEvidence() Finding {
	limited := e.counterEvidence(counter.RateLimited, finding.RateLimited)
	if limited != nil && (e.Shape.Replay != nil || e.Shape.Connections > 1) {
		return finding.OneAddress.Of(limited)
	}
	return limited
}

func (e *examination) quotaEvidence() Finding {
	return e.counterEvidence(counter.OverQuota, finding.OverQuota)
}

// errorEvidence is nil unless a share of the answers were errors.
func (e *examination) errorEvidence() Finding {
	failed := unit.Fraction(e.Measured.Errors(), e.Measured.Answered)
	return finding.Errors.If(failed > 1-heldShare, failed, e.Measured.ErrorCodes())
}

// frozenEvidence says for how long the server under test stood still, if it did.
func (e *examination) frozenEvidence() Finding {
	var stopped acted.Pause
	if json.Unmarshal(e.Actors[acted.PauseKind], &stopped) == nil {
		// The signal that ends a pause comes a moment into the next phase.
		const moment = 0.05
		seconds := min(e.To, stopped.ToSeconds) - max(e.From, stopped.FromSeconds)
		return finding.Paused.If(seconds > moment, e.Target, seconds)
	}
	// A server that waits for another still reads its queries, which takes more CPU time than this.
	const fewestQueries, stillCores = 20, 0.01
	var seconds float64
	l := e.Load
	for _, i := range l.During(e.Window) {
		first, last, sampled := l.Covers(i).Span(e.Server())
		still := sampled && last.CPUSeconds-first.CPUSeconds < stillCores*i.Seconds
		begun := l.Outcome.Intervals[0].Answered > 0
		if begun && still && i.Sent >= fewestQueries && unit.Fraction(i.Answered, i.Sent) < 1-heldShare {
			seconds += i.Seconds
		}
	}
	return finding.StoodStill.If(seconds != 0, seconds, e.Target)
}
