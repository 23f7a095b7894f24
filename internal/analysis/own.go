package analysis

import (
	"fmt"

	"dnslab/internal/plan"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
)

// This file holds what differs for a server that dnslab does not run. Its trials have no party under
// Servers, so no rule finds its CPU, memory or sockets, and none takes them for zero.

// exported returns the counters that its exporter gave for the whole trial, or nil.
func (e *examination) exported() counter.Values {
	if e.Exported == nil || !e.Whole {
		return nil
	}
	return e.Exported.Counters
}

// heldBack reports whether the rate cap is why the offered rate was missed.
func (e *examination) heldBack() bool {
	total := e.Outcome.Total
	return e.missedRate() && e.Outcome.Withheld > 0 && 2*e.Outcome.Withheld >= total.Intended-total.Sent
}

func (e *examination) unseenLimit() string {
	return fmt.Sprintf("The limit is unknown: %s of the offered queries got no answer, and the cause may be the server, a rate limiter or the network.",
		percent(1-unit.Fraction(e.Measured.Answered, e.Measured.Intended)))
}

func (e *examination) ownWarnings(limit Limit, warn warner) {
	if n := e.Outcome.Withheld; n > 0 && e.Phase == "" {
		held := unit.Fraction(n, e.Outcome.Total.Intended)
		warn(WarnRateCapped, held, "The rate cap held back %s of the queries, which would have passed max_rate within a second", percent(held))
	}
	if !e.Whole {
		return
	}
	if g := e.GeneratorUse.CPU; limit.Kind == LimitSearch && g != nil && g.Headroom() <= saturatedRoom {
		warn(WarnGeneratorBound, 0, "The capacity may be the generator's: at that rate it had no CPU to spare. Give the generator more cores")
	}
	received, counted := e.exported()[counter.Queries]
	switch total := e.Total; {
	case e.Exported == nil:
		warn(WarnSetup, 0, "The server's side was not seen: there is no figure for its CPU, its memory or the queries that it received")
	case !counted:
		warn(WarnUncounted, 0, "There is no count of the queries that the server received: %s", e.Exported.Unread)
	case received < (1-countTolerance)*float64(total.Answered):
		warn(WarnCountMismatch, -received/float64(total.Answered), "The counts disagree: the exporter counted %s queries for %s answers. It lags, or something else gave some of the answers",
			count(int64(received)), count(total.Answered))
	case received > (1+countTolerance)*float64(total.Sent+e.truncated()):
		warn(WarnOtherTraffic, received/float64(total.Sent), "The server had other clients: it counted %s queries where %s were sent, and about %s a second before the load",
			count(int64(received)), count(total.Sent), Number(e.Exported.BackgroundQPS))
	}
}

// addExported gives a count only if every trial has one, since it is set against the totals of them all.
func (s *Scenario) addExported(valid []Finding) {
	all := counter.Values{}
	for _, f := range valid {
		if f.exported == nil {
			return
		}
		for name, n := range f.exported {
			all[name] += n
		}
	}
	if len(all) > 0 {
		s.Exported, s.Received[plan.Own] = all, int64(all[counter.Queries])
	}
}
