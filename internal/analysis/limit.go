package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/report/finding"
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
	// LimitFault is any other scheduled fault, in a load that it kept from being answered well.
	LimitFault LimitKind = "fault"
	// LimitErrors is a rate that was answered, but in part with errors that no counter explains.
	LimitErrors LimitKind = "errors"
	// LimitRateCap is the max_rate of a server outside the lab.
	LimitRateCap LimitKind = "rate-cap"
	// LimitSearch is the loss or latency limit that a capacity search was given.
	LimitSearch  LimitKind = "search"
	LimitUnknown LimitKind = "unknown"
)

// Limit says what limited a result, with the evidence.
type Limit struct {
	Kind LimitKind `json:"kind"`
	Text Finding   `json:"text"`
	// HeldIdle is set where the load only kept connections open, and so had no rate to hold.
	HeldIdle bool `json:"-"`
}

// ofGenerator reports whether the generator lacked CPU.
func (l Limit) ofGenerator() bool { return l.Kind == LimitGeneratorCPU || l.Kind == LimitSharedCPU }

// outOfCPU returns LimitServerCPU or LimitGeneratorCPU if that one's cores were full, and otherwise nothing.
func (l Limit) outOfCPU() LimitKind {
	switch {
	case l.Kind == LimitServerCPU || l.Kind == LimitBusyHost:
		return LimitServerCPU
	case l.ofGenerator():
		return LimitGeneratorCPU
	}
	return ""
}

const (
	// heldShare of the intended queries must be sent for a rate to be offered, and answered for it to be held.
	heldShare = 0.99
	// A process with less headroom than saturatedRoom is out of CPU. Under exhaustedRoom the server
	// is the limit whatever the others have left, since a faster generator could add no more than that.
	saturatedRoom = 0.10
	exhaustedRoom = 0.05
	// droppedShare of the queries must be dropped for socket buffers to matter.
	droppedShare = 0.001
)

// limit names a growing backlog in place of what made it, unless that casts doubt on the figure.
func (e *examination) limit() Limit {
	limit := e.cause()
	if e.NoLoad() || limit.Kind == LimitSearch || limit.Kind == LimitFrozen || limit.Kind == LimitFault || !e.backlogged() {
		return limit
	}
	backlog := finding.Backlog.Of(float64(e.Measured.Sent)/e.Measured.Seconds, e.Measured.QPS())
	switch limit.Kind {
	case LimitServerCPU, LimitUnknown, LimitWindow, LimitSocketBuffers, LimitErrors:
		full := finding.OutOfCPU.If(limit.Kind == LimitServerCPU)
		return Limit{Kind: LimitBacklog, Text: finding.Join(finding.ByBacklog.Of(backlog), full, e.cpuEvidence())}
	}
	return Limit{Kind: limit.Kind, Text: finding.Join(finding.AlsoBacklog.Of(backlog), limit.Text)}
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
	busiest, drops, refused, frozen := e.outOfCPU(), e.dropEvidence(), e.connectionEvidence(), e.frozenEvidence()
	rateLimited, overQuota, failed := e.rateLimitEvidence(), e.quotaEvidence(), e.errorEvidence()
	by := func(kind LimitKind, cause finding.Kind, values ...any) Limit {
		all := []Finding{cause.Of(values...)}
		for _, symptom := range []Finding{rateLimited, overQuota, drops, refused, failed} {
			further := kind != LimitNone && symptom != nil && !slices.Contains(values, any(symptom))
			all = append(all, finding.Also.If(further, symptom))
		}
		all = append(all, finding.UnderChurn.If(e.unsaturatedByChurn(kind)), e.cpuEvidence())
		return Limit{kind, finding.Join(all...), cause == finding.HeldIdle}
	}
	m, atTarget := e.Measured, busiest == e.Target
	answered, held := unit.Fraction(m.Answered, m.Intended), e.Paced() && e.answeredWell()
	// A cap that binds only while clients connect leaves them waiting, and the server idle.
	serverFull := atTarget && !e.Use().CPU.CrowdedOut() && (refused == nil || e.Use().CPU.ChargedCores() >= e.Use().CPU.LimitCores/2)
	// Other work on its cores does not hold back a server that asks for next to none of them.
	crowded := atTarget && e.Use().CPU.CrowdedOut() && e.Use().CPU.Percent >= 100*saturatedRoom
	switch {
	case e.NoLoad():
		return by(LimitNone, finding.NoLoad)
	case e.Search != nil && !e.Search.AtCeiling:
		return by(LimitSearch, finding.BySearch, e.searchEvidence())
	case e.Shape.HoldIdle && refused == nil:
		return by(LimitNone, finding.HeldIdle)
	case rateLimited != nil:
		return by(LimitRateLimit, finding.ByRateLimit, rateLimited)
	case frozen != nil:
		return by(LimitFrozen, finding.ByFreeze, frozen)
	case e.faultEvidence(false) != nil && !serverFull && (e.Paced() && !held || e.backlogged()):
		return by(LimitFault, finding.ByFault, e.faultEvidence(false))
	case overQuota != nil && !serverFull:
		return by(LimitQuota, finding.ByQuota, overQuota)
	case held && e.distortion().Answers != "":
		return by(LimitUnknown, finding.Miscounted, e.distortion().Answers)
	case held && !e.backlogged() && unit.Fraction(m.Arrivals(), m.Intended) < offeredShare:
		return by(LimitNone, finding.HeldLate, e.OfferedQPS())
	// Before CPU, since an engine may spin between paced sends.
	case held && !e.backlogged():
		return by(LimitNone, finding.Held, e.OfferedQPS())
	case e.missedRate() && e.Outcome.Withheld > 0 &&
		2*e.Outcome.Withheld >= e.Outcome.Total.Intended-e.Outcome.Total.Sent:
		return by(LimitRateCap, finding.ByRateCap)
	case atTarget && overlap(e.Server(), e.Generator) && e.Use().CPU.IdlePercent <= 100*saturatedRoom:
		return by(LimitSharedCPU, finding.BySharedCPU, e.Target)
	case serverFull:
		return by(LimitServerCPU, finding.ByServerCPU)
	// Before the generator's CPU, since an engine may spin on connections that are not ready.
	case refused != nil && !crowded:
		return by(LimitConnections, finding.ByConnections, refused)
	case e.Paced() && answered >= heldShare && failed != nil && (busiest == "" || atTarget):
		return by(LimitErrors, finding.ByErrors, e.OfferedQPS(), failed)
	case crowded || atTarget && !e.windowHeldBack():
		return by(LimitBusyHost, finding.ByOtherWork)
	case busiest == finding.TheGenerator:
		return by(LimitGeneratorCPU, finding.ByGenerator)
	case busiest != "" && !atTarget:
		return by(LimitUpstreamCPU, finding.ByUpstream, busiest)
	case drops != nil:
		return by(LimitSocketBuffers, finding.ByBuffers, drops)
	case e.Planned.Own():
		return by(LimitUnknown, finding.UnseenLimit, 1-answered)
	case e.Use().CPU == nil || e.GeneratorUse.CPU == nil:
		return Limit{Kind: LimitUnknown, Text: finding.Unsampled.Of()}
	case !e.Paced() && e.Shape.QueriesPerConnection > 0:
		return by(LimitWindow, finding.ByCycle, e.Shape.Connections, e.Shape.QueriesPerConnection)
	case e.windowHeldBack():
		return by(LimitWindow, finding.ByWindow, e.Outcome.Window)
	case e.Paced() && !e.missedRate():
		return by(LimitUnknown, finding.Unanswered, 1-answered)
	}
	return by(LimitUnknown, finding.NothingFull)
}

// unsaturatedByChurn reports whether new connections held the generator back before they filled the server.
func (e *examination) unsaturatedByChurn(limit LimitKind) bool {
	if e.Shape.Lifetime == 0 && e.Shape.QueriesPerConnection == 0 || e.Use().CPU == nil {
		return false
	}
	return limit == LimitGeneratorCPU || limit == LimitSharedCPU || (limit == LimitWindow || limit == LimitUnknown) &&
		(!e.Paced() || e.missedRate())
}

func (e *examination) missedRate() bool {
	return e.Paced() && unit.Fraction(e.Measured.Sent, e.Measured.Intended) < heldShare
}

// commonLimit is the limit of most trials, in the words of the middle one by throughput.
func commonLimit(trials []Trial) Limit {
	if len(trials) == 0 {
		return Limit{Kind: LimitUnknown, Text: finding.NoValidLimit.Of()}
	}
	// A tie goes to the limit that casts doubt on the figure.
	weight := func(alike []Trial) int {
		if kind := alike[0].Limit.Kind; kind == LimitServerCPU || kind == LimitNone {
			return 2*len(alike) - 1
		}
		return 2 * len(alike)
	}
	byKind := lo.PartitionBy(trials, func(f Trial) LimitKind { return f.Limit.Kind })
	slices.SortStableFunc(byKind, func(a, b []Trial) int { return weight(b) - weight(a) })
	most := byKind[0]
	slices.SortStableFunc(most, func(a, b Trial) int { return cmp.Compare(a.Values["qps"], b.Values["qps"]) })
	limit := most[len(most)/2].Limit
	var others []Finding
	for _, alike := range byKind[1:] {
		others = append(others, finding.OtherLimit.Of(alike[0].Limit.Kind, len(alike)))
	}
	limit.Text = finding.Join(limit.Text, finding.MixedLimits.If(others != nil, len(most), len(trials), others))
	return limit
}
