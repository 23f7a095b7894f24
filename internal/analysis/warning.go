package analysis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
)

// WarningKind names a reason for doubt. The values are stable.
type WarningKind string

// The warnings.
const (
	WarnInvalid        WarningKind = "invalid-trial"
	WarnGeneratorBound WarningKind = "generator-bound"
	// WarnUnsaturated is for a load with churn that left both sides CPU to spare.
	WarnUnsaturated      WarningKind = "unsaturated"
	WarnRateMissed       WarningKind = "rate-missed"
	WarnFewerConnections WarningKind = "fewer-connections"
	WarnCache            WarningKind = "cache-answered"
	WarnCacheMissed      WarningKind = "cache-missed"
	WarnNoisyHost        WarningKind = "noisy-host"
	WarnLoss             WarningKind = "loss"
	WarnServfail         WarningKind = "servfail"
	WarnCountMismatch    WarningKind = "count-mismatch"
	WarnQueueLatency     WarningKind = "queue-latency"
	WarnConntrack        WarningKind = "conntrack-full"
	WarnStartSkew        WarningKind = "start-skew"
	WarnSearchRange      WarningKind = "search-range"
	WarnFewRepeats       WarningKind = "few-repeats"
	WarnNoPercentile     WarningKind = "no-percentile"
	WarnRateCapped       WarningKind = "rate-capped"
	WarnOtherTraffic     WarningKind = "other-traffic"
	WarnUncounted        WarningKind = "uncounted"
	WarnDistorted        WarningKind = "distorted"
	WarnEngine           WarningKind = "engine"
	WarnSetup            WarningKind = "setup"
	WarnProvisional      WarningKind = "provisional"
)

// Provisional goes with every figure of a first pass.
const Provisional = "Provisional: one shortened trial, which trials of full length replace."

// Warning is a doubt that travels with a result.
type Warning struct {
	Kind WarningKind `json:"kind"`
	Text string      `json:"text"`
	// size ranks warnings that differ only in their figures, so that the worst is the one shown.
	size float64
}

const (
	// cachedShare is the share of answers below which the last server did not give them all.
	cachedShare = 0.90
	// missedShare of the answers, and more than a few stray queries, must go upstream for a cache not to be warm.
	missedShare, strayQueries = 0.01, 20
	// skewShare is how much of a load its pods may spend waiting for each other's start.
	skewShare = 0.02
	// countTolerance is how far a server's count may be from the generator's.
	countTolerance = 0.01
	noisySteal     = 0.05
	// noisyOthers leaves room for network interrupts, which some kernels charge to no process.
	noisyOthers = 0.20
	// noisySpread is the ratio of the fastest trial to the slowest that makes a scenario noisy.
	noisySpread = 1.5
)

// The openings of a trial's noisy-host warnings, by which noiseOf tells the causes apart.
const (
	noisyHost = "The host was noisy: "
	stolen    = "its hypervisor"
	crowded   = "other work"
)

// Noise gives the causes of a scenario's noisy-host warning, which have different remedies.
type Noise struct {
	// Stolen and Crowded count the valid trials in which the hypervisor, or other work, took CPU time.
	Stolen, Crowded int
	// Trials counts those with either.
	Trials int
	// Spread is whether the trials' throughput differed widely.
	Spread bool
}

func noiseOf(valid []Finding) Noise {
	trials := func(cause string) (n int) {
		for _, f := range valid {
			if slices.ContainsFunc(f.Warnings, func(w Warning) bool { return strings.HasPrefix(w.Text, noisyHost+cause) }) {
				n++
			}
		}
		return n
	}
	return Noise{Stolen: trials(stolen), Crowded: trials(crowded), Trials: trials("")}
}

// warner adds a warning.
type warner = func(kind WarningKind, size float64, format string, args ...any)

// warnings leaves to the whole trial what is not about one of its parts.
func (e *examination) warnings(limit Limit) []Warning {
	var all []Warning
	warn := func(kind WarningKind, size float64, format string, args ...any) {
		all = append(all, Warning{kind, sentence(fmt.Sprintf(format, args...)), size})
	}
	if !e.NoLoad() {
		e.loadWarnings(limit, warn)
	}
	if !e.NoLoad() && e.Whole {
		e.countWarnings(warn)
	}
	if e.Planned.Own() {
		e.ownWarnings(limit, warn)
	}
	// With CPU to spare there is no queue, and a full window is just so many round trips at once.
	if e.Outcome.Window > 1 && limit.Kind != LimitNone && e.windowFull() && e.outOfCPU() != "" {
		warn(WarnQueueLatency, 0, "Latency is mostly time spent queueing in a full window of %s: to measure the server's own, set a rate below saturation", count(e.Outcome.Window))
	}
	e.hostWarnings(warn)
	if t := e.Outcome.Together; t != nil && e.Whole && t.SkewMS/1000 > max(e.Shape.Warmup.Std().Seconds(), skewShare*e.Measured.Seconds) {
		warn(WarnStartSkew, t.SkewMS, "The %d pods started %s ms apart, so their loads did not overlap for the whole trial: lengthen it, or its warm-up", len(t.Sent), Number(t.SkewMS))
	}
	switch s := e.Search; {
	case s != nil && s.AtCeiling && e.Planned.Own():
		warn(WarnSearchRange, 0, "The highest rate that search.to and max_rate allow held, so the capacity is at least %s queries/s", Number(s.CapacityQPS))
	case s != nil && s.AtCeiling:
		warn(WarnSearchRange, 0, "The search's highest rate held, so the capacity is at least %s queries/s: raise search.to", Number(s.CapacityQPS))
	case s != nil && s.CapacityQPS == 0:
		warn(WarnSearchRange, 0, "No rate held the search's limits, so the capacity counts as zero: lower search.from")
	}
	if e.Phase == "" {
		for _, text := range e.Outcome.Warnings {
			warn(WarnEngine, 0, "%s", text)
		}
	}
	if e.Whole {
		for _, text := range e.Warnings {
			warn(WarnSetup, 0, "%s", text)
		}
	}
	return all
}

func (e *examination) loadWarnings(limit Limit, warn warner) {
	m, total := e.Measured, e.Outcome.Total
	if e.Phase != "" {
		total = m
	}
	switch bound, churn := limit.Kind == LimitGeneratorCPU || limit.Kind == LimitSharedCPU, e.unsaturatedByChurn(limit.Kind); {
	case bound && churn:
		warn(WarnGeneratorBound, 0, "The generator ran out of CPU under churn and could not saturate %s, so the throughput is not its capacity: read answers per server CPU-second", e.Target)
	case bound:
		warn(WarnGeneratorBound, 0, "The generator ran out of CPU, so the figures understate %s: give it more cores, or read answers per server CPU-second", e.Target)
	case churn:
		warn(WarnUnsaturated, 0, "Under churn the generator could not saturate %s, so the throughput is not its capacity: read answers per server CPU-second", e.Target)
	}
	// The rate that failed was not sampled, and an engine may spin, so this is only a suspicion.
	if g, s := e.GeneratorUse.CPU, e.Use().CPU; limit.Kind == LimitSearch && g != nil && s != nil && g.Headroom() <= saturatedRoom && s.Headroom() > saturatedRoom {
		warn(WarnGeneratorBound, 0, "The capacity may be the generator's: at that rate it had no CPU to spare, and %s had. Give the generator more cores", e.Target)
	}
	if sent := unit.Fraction(m.Sent, m.Intended); e.missedRate() {
		warn(WarnRateMissed, -sent, "The offered rate was missed: %s of %s queries/s were sent (%s), and latency leaves out the wait of the rest",
			Number(float64(m.Sent)/m.Seconds), Number(e.OfferedQPS()), percent(sent))
	}
	if opened, asked := e.connectionsOpened(), int64(e.Shape.Connections); opened < asked {
		warn(WarnFewerConnections, float64(-opened), "Fewer connections were open than asked for: %s of %s", count(opened), count(asked))
	}
	if loss := metric.LossShare(m); loss > float64(e.Load.Expect.Loss) {
		warn(WarnLoss, loss, "Loss was %s of the queries sent, where the scenario expects at most %s", percent(loss), percent(float64(e.Load.Expect.Loss)))
	}
	if n := total.Rcodes["SERVFAIL"]; n > 0 && !expects(e.Load, "SERVFAIL") {
		failed := unit.Fraction(n, total.Answered)
		warn(WarnServfail, failed, "SERVFAIL was %s of the answers, and counts in the throughput. The scenario allows %s", percent(failed), percent(float64(e.Load.Expect.Servfail)))
	}
}

func (e *examination) truncated() (n int64) {
	for _, l := range e.AllLoads {
		n += l.Outcome.Truncated
	}
	return n
}

// countWarnings sets the servers' own counts against those of all the loads.
func (e *examination) countWarnings(warn warner) {
	total, truncated := e.Total, e.truncated()
	name := e.LastServer()
	received, ok := e.Servers[name].Counters[counter.Queries]
	reached := received / float64(total.Answered)
	if ok && !e.Load.Expect.Cached && name != e.Target && received < cachedShare*float64(total.Answered) {
		warn(WarnCache, -reached, "A cache answered: %s received %s queries for %s answers (%s), so the figures say little about it or the leg to it",
			name, count(int64(received)), count(total.Answered), percent(reached))
	}
	if ok && e.meantToHit(name) && received > max(strayQueries, missedShare*float64(total.Answered)) {
		warn(WarnCacheMissed, reached, "The cache was not warm: %s received %s queries for %s answers (%s), so the figures include the cost of misses",
			name, count(int64(received)), count(total.Answered), percent(reached))
	}
	// Actors send queries of their own.
	if received, ok := e.Server().Counters[counter.Queries]; ok && len(e.Actors) == 0 {
		// A lost query may or may not have arrived, and a truncated one arrives twice.
		off := max(1-received/float64(total.Answered), received/float64(total.Sent+truncated)-1)
		if off > countTolerance {
			warn(WarnCountMismatch, off, "The counts disagree: %s counted %s queries, and the generator sent %s and had %s answered",
				e.Target, count(int64(received)), count(total.Sent), count(total.Answered))
		}
	}
	if _, known := e.ServerConnections(); e.Shape.HoldIdle && e.Shape.Transport != load.UDP && !known {
		warn(WarnFewerConnections, 0, "Only the generator says that the connections stayed open: %s gave no count of them", e.Target)
	}
}

// meantToHit reports whether every question was put in a cache before the load, and was to stay there.
// The miniature Internet's records are meant to expire.
func (e *examination) meantToHit(last string) bool {
	return e.Load.Expect.Cached && last == "bind" && last != e.Target && !e.Planned.ColdStart && len(e.Actors) == 0 &&
		!slices.ContainsFunc(e.AllLoads, func(l metric.Load) bool { return l.Spec.RandomLabel || l.Spec.Replay != nil })
}

func (e *examination) hostWarnings(warn warner) {
	target := e.Use()
	var steal, conntrack float64
	for _, r := range []metric.Resources{target, e.GeneratorUse} {
		if r.CPU != nil {
			steal = max(steal, r.CPU.StealPercent/100)
		}
		conntrack = max(conntrack, unit.Fraction(r.Conntrack, r.ConntrackMax))
	}
	if steal > noisySteal {
		warn(WarnNoisyHost, steal, noisyHost+stolen+" took %s of the cores' time", percent(steal))
	}
	if c := target.CPU; c != nil && c.OthersPercent > 100*noisyOthers && !overlap(e.Server(), e.Generator) {
		warn(WarnNoisyHost, c.OthersPercent, noisyHost+crowded+" took %s of the server's cores", percent(c.OthersPercent/100))
	}
	if conntrack > 0.9 {
		warn(WarnConntrack, conntrack, "The conntrack table was %s full, and a full one drops packets: raise net.netfilter.nf_conntrack_max", percent(conntrack))
	}
}

// connectionsOpened is the most connections that can have been served at once, or what was asked
// for where nothing shows less.
func (e *examination) connectionsOpened() int64 {
	opened := int64(e.Shape.Connections)
	if e.Shape.Transport == load.UDP || e.Shape.Replay != nil {
		return opened
	}
	if c := e.Outcome.Connections; c.Opened > 0 {
		opened = min(opened, c.Opened)
	}
	if limit := e.Server().ConnectionLimit; limit > 0 && e.connectionEvidence() != "" {
		opened = min(opened, int64(limit))
	}
	// Connections that come and go are seldom all open at once.
	if e.Shape.Lifetime > 0 || e.Shape.QueriesPerConnection > 0 || e.Shape.IdleTimeout > 0 || e.Outcome.Flaws.Batches {
		return opened
	}
	if peak := e.Outcome.Connections.Peak; peak > 0 {
		opened = min(opened, peak)
	}
	return opened
}

var figures = regexp.MustCompile(`(under |over )?[0-9][0-9,.]*`)

// mergeWarnings makes one sentence of each warning that trials repeat with other figures.
func mergeWarnings(trials [][]Warning) []Warning {
	type group struct {
		worst  Warning
		trials int
		varied bool
	}
	var groups []*group
	byWords := map[string]*group{}
	for _, warnings := range trials {
		seen := map[string]bool{}
		for _, w := range warnings {
			words := string(w.Kind) + figures.ReplaceAllString(w.Text, "")
			// Two of one trial that differ only in figures are about different things.
			if seen[words] {
				words = w.Text
			}
			seen[words] = true
			g := byWords[words]
			if g == nil {
				g = &group{worst: w}
				byWords[words], groups = g, append(groups, g)
			}
			g.trials++
			g.varied = g.varied || w.Text != g.worst.Text
			if w.size > g.worst.size {
				g.worst = w
			}
		}
	}
	merged := make([]Warning, len(groups))
	for i, g := range groups {
		merged[i] = g.worst
		// What holds for an engine or a set-up as such needs no count.
		standing := (g.worst.Kind == WarnEngine || g.worst.Kind == WarnSetup) && g.trials == len(trials) && !g.varied
		if len(trials) > 1 && !standing {
			whose := ""
			if g.varied && g.worst.size != 0 {
				whose = "; figures from the worst"
			} else if g.varied {
				whose = "; figures from the first"
			}
			merged[i].Text = fmt.Sprintf("%s (in %d of %d trials%s).", strings.TrimSuffix(g.worst.Text, "."), g.trials, len(trials), whose)
		}
	}
	return merged
}

// ofFurtherLoad returns those of a further load's warnings that the whole trial would not show.
func ofFurtherLoad(name string, all []Warning) (own []Warning) {
	for _, w := range all {
		if slices.Contains([]WarningKind{WarnRateMissed, WarnRateCapped, WarnFewerConnections, WarnLoss, WarnServfail, WarnEngine}, w.Kind) {
			w.Text = "In the load " + name + ": " + w.Text
			own = append(own, w)
		}
	}
	return own
}
