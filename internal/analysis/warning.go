package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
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
	WarnSoftIRQ          WarningKind = "softirq-left-out"
	WarnInternetDrops    WarningKind = "internet-drops"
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

// Warning is a doubt that travels with a result.
type Warning struct {
	Kind WarningKind `json:"kind"`
	Text Finding     `json:"text"`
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
	noisyOthers    = 0.20
	// noisySpread is the ratio of the fastest trial to the slowest that makes a scenario noisy.
	noisySpread = 1.5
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

func noiseOf(valid []Trial) Noise {
	trials := func(causes ...finding.Kind) int {
		return lo.CountBy(valid, func(f Trial) bool {
			return slices.ContainsFunc(f.Warnings, func(w Warning) bool { return slices.Contains(causes, w.Text.Kind) })
		})
	}
	return Noise{Stolen: trials(finding.Stolen), Crowded: trials(finding.Crowded),
		Trials: trials(finding.Stolen, finding.Crowded)}
}

// doubts collects a trial's warnings.
type doubts []Warning

// add ignores a nil finding.
func (d *doubts) add(kind WarningKind, size float64, f Finding) {
	if f != nil {
		*d = append(*d, Warning{kind, f, size})
	}
}

// warnings leaves to the whole trial what is not about one of its parts.
func (e *examination) warnings(limit Limit) (all doubts) {
	if !e.NoLoad() {
		e.loadWarnings(limit, &all)
	}
	// A fault keeps queries from a server, and a server that it ends from counting them.
	if !e.NoLoad() && e.Whole && len(e.Faults) == 0 {
		e.countWarnings(&all)
	}
	if held := unit.Fraction(e.Outcome.Withheld, e.Outcome.Total.Intended); e.Outcome.Withheld > 0 && e.Phase == "" {
		all.add(WarnRateCapped, held, finding.RateCapped.Of(held))
	}
	if e.Planned.Own() && e.Whole {
		e.unseenWarnings(limit, &all)
	}
	// With CPU to spare there is no queue, and a full window is just so many round trips at once.
	if e.Outcome.Window > 1 && limit.Kind != LimitNone && e.windowFull() && e.outOfCPU() != "" {
		all.add(WarnQueueLatency, 0, finding.Queueing.Of(e.Outcome.Window))
	}
	e.hostWarnings(&all)
	harmless := max(e.Shape.Warmup.Std().Seconds(), skewShare*e.Measured.Seconds)
	if t := e.Outcome.Together; t != nil && e.Whole && t.SkewMS/1000 > harmless {
		all.add(WarnStartSkew, t.SkewMS, finding.StartSkew.Of(len(t.Sent), t.SkewMS))
	}
	if s := e.Search; s != nil {
		all.add(WarnSearchRange, 0, cmp.Or(
			finding.AtMaxRate.If(s.AtCeiling && e.Planned.Own(), s.CapacityQPS),
			finding.AtCeiling.If(s.AtCeiling, s.CapacityQPS),
			finding.NoCapacity.If(s.CapacityQPS == 0)))
	}
	for _, text := range e.Outcome.Warnings {
		all.add(WarnEngine, 0, finding.Sentence.If(e.Phase == "", text))
	}
	for _, text := range e.Warnings {
		all.add(WarnSetup, 0, finding.Sentence.If(e.Whole, text))
	}
	return all
}

func (e *examination) loadWarnings(limit Limit, all *doubts) {
	m, total := e.Measured, e.Outcome.Total
	if e.Phase != "" {
		total = m
	}
	switch churn := e.unsaturatedByChurn(limit.Kind); {
	case limit.ofGenerator() && churn:
		all.add(WarnGeneratorBound, 0, finding.BoundByChurn.Of(e.Target))
	case limit.ofGenerator():
		all.add(WarnGeneratorBound, 0, finding.Bound.Of(e.Target))
	case churn:
		all.add(WarnUnsaturated, 0, finding.Unsaturated.Of(e.Target))
	}
	if s := e.Use().CPU; e.searchMayBeBound(limit) && s != nil && s.Headroom() > saturatedRoom {
		all.add(WarnGeneratorBound, 0, finding.SearchBound.Of(finding.ServerHadCPU.Of(e.Target)))
	}
	if sent := unit.Fraction(m.Sent, m.Intended); e.missedRate() {
		all.add(WarnRateMissed, -sent, finding.RateMissed.Of(float64(m.Sent)/m.Seconds, e.OfferedQPS(), sent))
	}
	opened, asked := e.connectionsOpened(), int64(e.Shape.Connections)
	all.add(WarnFewerConnections, float64(-opened), finding.FewerOpen.If(opened < asked, opened, asked))
	if len(e.Faults) > 0 && e.Outcome.Course != nil {
		e.outageWarnings(all)
		return
	}
	loss, tolerated := metric.LossShare(m), float64(e.Load.Expect.Loss)
	all.add(WarnLoss, loss, finding.Loss.If(loss > tolerated, loss, tolerated))
	if n := total.Rcodes["SERVFAIL"]; n > 0 && !expects(e.Load, "SERVFAIL") {
		failed := unit.Fraction(n, total.Answered)
		all.add(WarnServfail, failed, finding.Servfail.Of(failed, float64(e.Load.Expect.Servfail)))
	}
}

func (e *examination) askedAgain() int64 {
	return lo.SumBy(e.AllLoads, func(l metric.Load) int64 { return l.Outcome.Truncated + l.Outcome.Total.Replies[load.BadCookie] })
}

// countWarnings sets the servers' own counts against those of all the loads.
func (e *examination) countWarnings(all *doubts) {
	sent, answered, last := e.Total.Sent, e.Total.Answered, e.LastServer()
	received, ok := e.Servers[last].Counters[counter.Queries]
	reached := received / float64(answered)
	if ok && !e.Load.Expect.Cached && last != e.Target && received < cachedShare*float64(answered) {
		all.add(WarnCache, -reached, finding.Cached.Of(last, int64(received), answered, reached))
	}
	if ok && e.meantToHit(last) && received > max(strayQueries, missedShare*float64(answered)) {
		all.add(WarnCacheMissed, reached, finding.CacheMissed.Of(last, int64(received), answered, reached))
	}
	// Actors send queries of their own.
	if received, ok := e.Server().Counters[counter.Queries]; ok && len(e.Actors) == 0 {
		// A lost query may or may not have arrived, and a truncated one arrives twice.
		if off := max(1-received/float64(answered), received/float64(sent+e.askedAgain())-1); off > countTolerance {
			all.add(WarnCountMismatch, off, finding.CountsDisagree.Of(e.Target, int64(received), sent, answered))
		}
	}
	if _, known := e.ServerConnections(); e.Shape.HoldIdle && e.Shape.Transport != load.UDP && !known {
		all.add(WarnFewerConnections, 0, finding.IdleUncounted.Of(e.Target))
	}
}

// searchMayBeBound is only a suspicion: the rate that failed was not sampled, and an engine may spin.
func (e *examination) searchMayBeBound(limit Limit) bool {
	return limit.Kind == LimitSearch && e.GeneratorUse.CPU != nil && e.GeneratorUse.CPU.Headroom() <= saturatedRoom
}

// unseenWarnings are for a server that dnslab does not run, of which it has at most an exporter's counts.
func (e *examination) unseenWarnings(limit Limit, all *doubts) {
	all.add(WarnGeneratorBound, 0, finding.SearchBound.If(e.searchMayBeBound(limit), ""))
	if e.Exported == nil {
		all.add(WarnSetup, 0, finding.Unseen.Of())
		return
	}
	sent, answered := e.Total.Sent, e.Total.Answered
	switch received, counted := e.Exported.Counters[counter.Queries]; {
	case !counted:
		all.add(WarnUncounted, 0, finding.Uncounted.Of(e.Exported.Unread))
	case received < (1-countTolerance)*float64(answered):
		all.add(WarnCountMismatch, -received/float64(answered), finding.ExporterLags.Of(int64(received), answered))
	case received > (1+countTolerance)*float64(sent+e.askedAgain()):
		all.add(WarnOtherTraffic, received/float64(sent),
			finding.OtherClients.Of(int64(received), sent, e.Exported.BackgroundQPS))
	}
}

// meantToHit reports whether every question was put in a cache before the load, and was to stay there.
// The miniature Internet's records are meant to expire.
func (e *examination) meantToHit(last string) bool {
	return e.Load.Expect.Cached && last == "bind" && last != e.Target && !e.Planned.ColdStart && len(e.Actors) == 0 &&
		!slices.ContainsFunc(e.AllLoads, func(l metric.Load) bool { return l.Spec.RandomLabel || l.Spec.Replay != nil })
}

func (e *examination) hostWarnings(all *doubts) {
	target := e.Use()
	var steal, conntrack float64
	for _, r := range []metric.Resources{target, e.GeneratorUse} {
		if r.CPU != nil {
			steal = max(steal, r.CPU.StealPercent/100)
		}
		conntrack = max(conntrack, unit.Fraction(r.Conntrack, r.ConntrackMax))
	}
	all.add(WarnNoisyHost, steal, finding.Stolen.If(steal > noisySteal, steal))
	if c := target.CPU; c != nil && c.OthersPercent > 100*noisyOthers && !overlap(e.Server(), e.Generator) {
		all.add(WarnNoisyHost, c.OthersPercent, finding.Crowded.Of(c.OthersPercent/100))
	}
	if c := target.CPU; c != nil && c.SoftIRQLeftOut {
		all.add(WarnSoftIRQ, c.UnchargedCores, finding.SoftIRQLeftOut.Of(e.Target, c.UnchargedCores/c.Cores))
	}
	if n := e.Used["internet"].UDPDrops; n > 0 {
		all.add(WarnInternetDrops, float64(n), finding.InternetDrops.Of(n))
	}
	all.add(WarnConntrack, conntrack, finding.Conntrack.If(conntrack > 0.9, conntrack))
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
	if limit := e.Server().ConnectionLimit; limit > 0 && e.connectionEvidence() != nil {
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

// mergeWarnings makes one of each warning that trials repeat with other figures.
func mergeWarnings(trials [][]Warning) (merged []Warning) {
	var keys []string
	byKey := map[string][]Warning{}
	for _, warnings := range trials {
		seen := map[string]bool{}
		for _, w := range warnings {
			key := string(w.Kind) + w.Text.Pattern()
			// Two of one trial that differ only in figures are about different things.
			if seen[key] {
				key = w.Text.Key()
			}
			seen[key] = true
			keys, byKey[key] = append(keys, key), append(byKey[key], w)
		}
	}
	for _, key := range lo.Uniq(keys) {
		alike := byKey[key]
		worst := slices.MaxFunc(alike, func(a, b Warning) int { return cmp.Compare(a.size, b.size) })
		varied := slices.ContainsFunc(alike, func(w Warning) bool { return !w.Text.Equal(worst.Text) })
		// What holds for an engine or a set-up as such needs no count.
		standing := (worst.Kind == WarnEngine || worst.Kind == WarnSetup) && len(alike) == len(trials) && !varied
		if len(trials) > 1 && !standing {
			whose := cmp.Or(finding.FromWorst.If(varied && worst.size != 0), finding.FromFirst.If(varied))
			worst.Text = finding.InSomeTrials.Of(worst.Text, len(alike), len(trials), whose)
		}
		merged = append(merged, worst)
	}
	return merged
}

// ofFurtherLoad returns those of a further load's warnings that the whole trial would not show.
func ofFurtherLoad(name string, all []Warning) (own []Warning) {
	for _, w := range all {
		switch w.Kind {
		case WarnRateMissed, WarnRateCapped, WarnFewerConnections, WarnLoss, WarnServfail, WarnEngine:
			own = append(own, Warning{w.Kind, finding.InLoad.Of(name, w.Text), w.size})
		}
	}
	return own
}
