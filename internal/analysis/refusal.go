package analysis

import (
	"encoding/json"
	"fmt"
	"strings"

	"dnslab/internal/actor/pause"
	"dnslab/internal/record/counter"
)

// This file holds the evidence that a server gave no good answers by choice, or because it stood still.

// counterEvidence finds the first server on the path whose counter grew by a share of the queries.
func (e *examination) counterEvidence(key, format string) string {
	for _, name := range e.planned.Path() {
		counters, own, when := e.servers[name].Counters, name == e.target, ""
		// A part has counts of its own only from a server that is followed.
		if counters == nil {
			counters, own, when = e.Servers[name].Counters, false, "over the whole trial and "
		}
		// What was turned away elsewhere, or at another time, matters only if these clients noticed.
		if n := counters[key]; share(n, float64(e.total.Sent)) > 1-heldShare && (own || !e.answeredWell()) {
			return when + fmt.Sprintf(format, name, count(int64(n)), count(int64(counters[counter.Queries])))
		}
	}
	return ""
}

func (e *examination) rateLimitEvidence() string {
	text := e.counterEvidence(counter.RateLimited, "by its own count, the rate limiting of %s dropped or truncated %s of %s queries")
	if text != "" && (e.shape.Replay != nil || e.shape.Connections > 1) {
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
	m := e.measured
	if failed := share(m.Errors(), m.Answered); failed > 1-heldShare {
		return fmt.Sprintf("%s of the answers were errors (%s)", percent(failed), strings.Join(m.ErrorCodes(), ", "))
	}
	return ""
}

// frozenEvidence says for how long the server under test stood still, if it did.
func (e *examination) frozenEvidence() string {
	var stopped pause.Record
	if json.Unmarshal(e.Actors[pause.Name], &stopped) == nil {
		// The signal that ends a pause comes a moment into the next phase.
		const moment = 0.05
		if seconds := min(e.to, stopped.ToSeconds) - max(e.from, stopped.FromSeconds); seconds > moment {
			return fmt.Sprintf("the actor pause stopped %s for %s s", e.target, Number(seconds))
		}
		return ""
	}
	// A server that waits for another still reads its queries, which takes more CPU time than this.
	const fewestQueries, stillCores = 20, 0.01
	var seconds float64
	l := e.loads[e.own]
	for _, i := range l.during(e.window) {
		first, last, sampled := l.covers(i).span(e.Servers[e.target])
		still := sampled && last.CPUSeconds-first.CPUSeconds < stillCores*i.Seconds
		begun := l.Outcome.Intervals[0].Answered > 0
		if begun && still && i.Sent >= fewestQueries && share(i.Answered, i.Sent) < 1-heldShare {
			seconds += i.Seconds
		}
	}
	if seconds == 0 {
		return ""
	}
	return fmt.Sprintf("for at least %s s %s answered nothing and used no CPU", Number(seconds), e.target)
}
