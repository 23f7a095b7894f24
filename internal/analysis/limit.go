package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/unit"
)

// LimitKind names what kept a result from being higher. The values are stable.
type LimitKind string

// The limits.
const (
	LimitNone          LimitKind = "none"
	LimitServerCPU     LimitKind = "server-cpu"
	LimitGeneratorCPU  LimitKind = "generator-cpu"
	LimitUpstreamCPU   LimitKind = "upstream-cpu"
	LimitSharedCPU     LimitKind = "shared-cpu"
	LimitBusyHost      LimitKind = "busy-host"
	LimitWindow        LimitKind = "window"
	LimitSocketBuffers LimitKind = "socket-buffers"
	LimitConnections   LimitKind = "connection-limit"
	// LimitBacklog is a rate above what was answered, with the rest waiting in a queue that grew.
	LimitBacklog LimitKind = "backlog"
	// LimitRateLimit and LimitQuota are a server's own limits, on a client's rate and on queries in progress.
	LimitRateLimit LimitKind = "rate-limit"
	LimitQuota     LimitKind = "query-limit"
	LimitFrozen    LimitKind = "frozen"
	// LimitErrors is a rate that was answered, but in part with errors that no counter explains.
	LimitErrors LimitKind = "errors"
	// LimitRateCap is the max_rate of a server outside the lab.
	LimitRateCap LimitKind = "rate-cap"
	// LimitSearch is the loss or latency limit that a capacity search was given.
	LimitSearch  LimitKind = "search"
	LimitUnknown LimitKind = "unknown"
)

// Limit says what limited a result, in a sentence with the evidence.
type Limit struct {
	Kind LimitKind `json:"kind"`
	Text string    `json:"text"`
}

const heldIdle = "Nothing limited it: the connections were held idle."

// HeldIdle reports whether the load only kept connections open, and so had no rate to hold.
func (l Limit) HeldIdle() bool { return strings.HasPrefix(l.Text, heldIdle) }

const (
	// heldShare of the intended queries must be sent for a rate to be offered, and answered for it to be held.
	heldShare = 0.99
	// A party with less headroom than saturatedRoom is out of CPU. Under exhaustedRoom the server
	// is the limit whatever the others have left, since a faster generator could add no more than that.
	saturatedRoom = 0.10
	exhaustedRoom = 0.05
	// droppedShare of the queries must be dropped for socket buffers to matter.
	droppedShare = 0.001
)

const theGenerator = "the generator"

// limit names a growing backlog in place of what made it, unless that casts doubt on the figure.
func (e *examination) limit() Limit {
	limit := e.cause()
	if e.NoLoad() || limit.Kind == LimitSearch || limit.Kind == LimitFrozen || !e.backlogged() {
		return limit
	}
	backlog := fmt.Sprintf("growing backlog: %s queries/s were sent and %s answers/s arrived in time, so latency is mostly the wait in it. ",
		Number(float64(e.Measured.Sent)/e.Measured.Seconds), Number(e.Measured.QPS()))
	if !slices.Contains([]LimitKind{LimitServerCPU, LimitUnknown, LimitWindow, LimitSocketBuffers, LimitErrors}, limit.Kind) {
		return Limit{limit.Kind, "There was a " + backlog + limit.Text}
	}
	if limit.Kind == LimitServerCPU {
		backlog += "The server was out of CPU. "
	}
	return Limit{LimitBacklog, "Limited by a " + backlog + e.cpuEvidence()}
}

func (e *examination) backlogged() bool {
	o := e.Outcome
	if e.Phase != "" {
		o = load.Outcome{Total: e.Measured, Measured: e.Measured, Intervals: e.Intervals()}
	}
	return o.Backlogged(e.Shape)
}

// answeredWell reports whether nearly every query that was called for got an answer about its name.
func (e *examination) answeredWell() bool {
	m := e.Measured
	return unit.Fraction(m.Answered-m.Errors(), m.Intended) >= heldShare
}

// cause tries causes before their symptoms: a saturated server also fills windows and buffers.
func (e *examination) cause() Limit {
	busiest, drops, refused := e.outOfCPU(), e.dropEvidence(), e.connectionEvidence()
	frozen, rateLimited, overQuota, failed := e.frozenEvidence(), e.rateLimitEvidence(), e.quotaEvidence(), e.errorEvidence()
	say := func(kind LimitKind, format string, args ...any) Limit {
		text := fmt.Sprintf(format, args...)
		for _, symptom := range []string{rateLimited, overQuota, drops, refused, failed} {
			if kind != LimitNone && !strings.Contains(text, symptom) {
				text += " Also, " + symptom + "."
			}
		}
		if e.unsaturatedByChurn(kind) {
			text += " Under this churn the server was not saturated: read answers per server CPU-second."
		}
		return Limit{kind, text + " " + e.cpuEvidence()}
	}
	serverFull := busiest == e.Target && !e.Use().CPU.CrowdedOut()
	// Other work on its cores does not hold back a server that asks for next to none of them.
	crowded := busiest == e.Target && e.Use().CPU.Percent >= 100*saturatedRoom
	switch {
	case e.NoLoad():
		return say(LimitNone, "There was no load to limit: the actors did all the work.")
	case e.Search != nil && !e.Search.AtCeiling:
		return say(LimitSearch, "Limited by the search's own bounds on loss and latency: %s.", e.searchEvidence())
	case e.Shape.HoldIdle && refused == "":
		return say(LimitNone, heldIdle)
	case rateLimited != "":
		return say(LimitRateLimit, "Limited by rate limiting: %s.", rateLimited)
	case frozen != "":
		return say(LimitFrozen, "Limited by a frozen server: %s.", frozen)
	case overQuota != "" && !serverFull:
		return say(LimitQuota, "Limited by a quota: %s.", overQuota)
	case e.Paced() && e.answeredWell() && e.distortion().Answers != "":
		return say(LimitUnknown, "The limit is unknown: %s.", e.distortion().Answers)
	case e.Paced() && e.answeredWell() && !e.backlogged() && unit.Fraction(e.Measured.Arrivals(), e.Measured.Intended) < offeredShare:
		return say(LimitNone, "Nothing limited it: the offered %s queries/s were held. The throughput is lower, since some answers "+
			"took longer than the warm-up: lengthen that.", Number(e.OfferedQPS()))
	// Before CPU, since an engine may spin between paced sends.
	case e.Paced() && e.answeredWell() && !e.backlogged():
		return say(LimitNone, "Nothing limited it: the offered %s queries/s were held.", Number(e.OfferedQPS()))
	case e.heldBack():
		return say(LimitRateCap, "Limited by max_rate, so this is not the server's capacity.")
	case busiest == e.Target && e.sharesCoresWithGenerator():
		return say(LimitSharedCPU, "Limited by cores that %s and the generator had to share, so this is not the server's capacity.", e.Target)
	case serverFull:
		return say(LimitServerCPU, "Limited by the server's CPU.")
	// Before the generator's CPU, since an engine may spin on connections that are not ready.
	case refused != "" && !crowded:
		return say(LimitConnections, "Limited by a connection limit: %s.", refused)
	case e.Paced() && unit.Fraction(e.Measured.Answered, e.Measured.Intended) >= heldShare && failed != "" && (busiest == "" || busiest == e.Target):
		return say(LimitErrors, "Limited by errors: the offered %s queries/s were answered, but %s.", Number(e.OfferedQPS()), failed)
	case crowded || busiest == e.Target && !e.windowHeldBack():
		return say(LimitBusyHost, "Limited by other work on the server's cores, so this is not its capacity.")
	case busiest == theGenerator:
		return say(LimitGeneratorCPU, "Limited by the generator's CPU, so the server can do more than this.")
	case busiest != "" && busiest != e.Target:
		return say(LimitUpstreamCPU, "Limited by the CPU of %s, behind the server under test.", busiest)
	case drops != "":
		return say(LimitSocketBuffers, "Limited by socket buffers: %s.", drops)
	case e.Planned.Own():
		return say(LimitUnknown, "%s", e.unseenLimit())
	case e.Use().CPU == nil || e.GeneratorUse.CPU == nil:
		return Limit{LimitUnknown, "The limit is unknown: CPU use was not sampled over the measured time."}
	case !e.Paced() && e.Shape.QueriesPerConnection > 0:
		return say(LimitWindow, "Limited by the clients' own cycle, with CPU to spare on both sides: each of %s closes after %s queries and opens again. Add connections.",
			count(e.Shape.Connections), count(e.Shape.QueriesPerConnection))
	case e.windowHeldBack():
		return say(LimitWindow, "Limited by the window of %s in flight, with CPU to spare on both sides: raise in_flight.", count(e.Outcome.Window))
	case e.Paced() && !e.missedRate():
		return say(LimitUnknown, "The limit is unknown: %s of the queries went unanswered with no full CPU or buffer, and no counter of the server's says why.",
			percent(1-unit.Fraction(e.Measured.Answered, e.Measured.Intended)))
	default:
		return say(LimitUnknown, "The limit is unknown: no CPU, window or buffer was full, though a single thread may have been.")
	}
}

// unsaturatedByChurn reports whether new connections held the generator back before they filled the server.
func (e *examination) unsaturatedByChurn(limit LimitKind) bool {
	if e.Shape.Lifetime == 0 && e.Shape.QueriesPerConnection == 0 || e.Use().CPU == nil {
		return false
	}
	return limit == LimitGeneratorCPU || limit == LimitSharedCPU || (limit == LimitWindow || limit == LimitUnknown) && (!e.Paced() || e.missedRate())
}

func (e *examination) missedRate() bool {
	return e.Paced() && unit.Fraction(e.Measured.Sent, e.Measured.Intended) < heldShare
}

// commonLimit is the limit of most trials, in the words of the middle one by throughput.
func commonLimit(trials []Finding) Limit {
	byKind := map[LimitKind][]Finding{}
	var kinds []LimitKind
	for _, f := range trials {
		if byKind[f.Limit.Kind] == nil {
			kinds = append(kinds, f.Limit.Kind)
		}
		byKind[f.Limit.Kind] = append(byKind[f.Limit.Kind], f)
	}
	if len(kinds) == 0 {
		return Limit{LimitUnknown, "The limit is unknown: no trial was valid."}
	}
	// A tie goes to the limit that casts doubt on the figure.
	weight := func(kind LimitKind) int {
		if kind == LimitServerCPU || kind == LimitNone {
			return 2*len(byKind[kind]) - 1
		}
		return 2 * len(byKind[kind])
	}
	slices.SortStableFunc(kinds, func(a, b LimitKind) int { return weight(b) - weight(a) })
	most := byKind[kinds[0]]
	slices.SortStableFunc(most, func(a, b Finding) int { return cmp.Compare(a.Values["qps"], b.Values["qps"]) })
	limit := most[len(most)/2].Limit
	if len(kinds) > 1 {
		var others []string
		for _, kind := range kinds[1:] {
			others = append(others, fmt.Sprintf("%s in %d", kind, len(byKind[kind])))
		}
		limit.Text += fmt.Sprintf(" That was so in %d of %d trials; the limit was %s.", len(most), len(trials), strings.Join(others, " and "))
	}
	return limit
}
