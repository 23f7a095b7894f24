package analysis

import (
	"encoding/json"
	"fmt"
	"strings"

	"dnslab/internal/record/acted"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
)

// This file holds the evidence that a server gave no good answers by choice, or because it stood still.

// counterEvidence finds the first server on the path whose counter grew by a share of the queries.
func (e *examination) counterEvidence(key, format string) string {
	for _, name := range e.Planned.Path() {
		counters, own, when := e.Used[name].Counters, name == e.Target, ""
		// A part has counts of its own only from a server that is followed.
		if counters == nil {
			counters, own, when = e.Servers[name].Counters, false, "over the whole trial and "
		}
		// What was turned away elsewhere, or at another time, matters only if these clients noticed.
		if n := counters[key]; unit.Fraction(n, float64(e.Total.Sent)) > 1-heldShare && (own || !e.answeredWell()) {
			return when + fmt.Sprintf(format, name, count(int64(n)), count(int64(counters[counter.Queries])))
		}
	}
	return ""
}

func (e *examination) rateLimitEvidence() string {
	text := e.counterEvidence(counter.RateLimited, "by its own count, the rate limiting of %s dropped or truncated %s of %s queries")
	if text != "" && (e.Shape.Replay != nil || e.Shape.Connections > 1) {
		text += ". The clients of a load pod share one address, so a limit for each client applies to them all together"
	}
	return text
}

func (e *examination) quotaEvidence() string {
	return e.counterEvidence(counter.OverQuota,
		"by its own count, %s turned away %s of %s queries since too many were in progress (see max_concurrent in CoreDNS, or recursive-clients in BIND)")
}

// errorEvidence is empty unless a share of the answers were errors.
func (e *examination) errorEvidence() string {
	m := e.Measured
	if failed := unit.Fraction(m.Errors(), m.Answered); failed > 1-heldShare {
		return fmt.Sprintf("%s of the answers were errors (%s)", percent(failed), strings.Join(m.ErrorCodes(), ", "))
	}
	return ""
}

// frozenEvidence says for how long the server under test stood still, if it did.
func (e *examination) frozenEvidence() string {
	var stopped acted.Pause
	if json.Unmarshal(e.Actors[acted.PauseKind], &stopped) == nil {
		// The signal that ends a pause comes a moment into the next phase.
		const moment = 0.05
		if seconds := min(e.To, stopped.ToSeconds) - max(e.From, stopped.FromSeconds); seconds > moment {
			return fmt.Sprintf("the actor pause stopped %s for %s s", e.Target, Number(seconds))
		}
		return ""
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
	if seconds == 0 {
		return ""
	}
	return fmt.Sprintf("for at least %s s %s answered nothing and used no CPU", Number(seconds), e.Target)
}
