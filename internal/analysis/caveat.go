package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/metric"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// caveatsOf lists what makes a scenario's figure mean less than it seems to. With no metric, it lists
// what bears on any figure. An audience knows a scenario by its title, and that it had a single trial.
func caveatsOf(s Scenario, name string, forAudience bool) (caveats []Finding) {
	subject := cmp.Or(finding.Titled.If(forAudience, cmp.Or(s.Title, s.ID)), finding.Text.Of(s.ID))
	add := func(applies bool, kind finding.Kind, values ...any) {
		if applies {
			caveats = append(caveats, finding.Caveat.Of(subject, kind.Of(values...)))
		}
	}
	in := func(n int) Finding { return finding.InTrials.If(!forAudience || s.Repeats != 1, n, s.Repeats) }
	m, limit := metric.Named(name), s.Limit.Kind
	bound := lo.CountBy(s.Trials, func(f Trial) bool { return f.Limit.ofGenerator() })
	capacity, loss := name != "" && !m.Is(metric.PerAnswer), unit.Fraction(s.Measured.Lost, s.Measured.Sent)
	add(capacity && s.Warned(WarnUnsaturated), finding.WasUnsaturated)
	// A cost too, since a server that is left time to sleep pays for waking.
	add(name != "" && bound > 0, finding.WasBound, in(bound))
	add(capacity && bound == 0 && s.Warned(WarnGeneratorBound), finding.MayBeBound)
	if reached := s.Value("upstream_percent"); reached != nil && !m.Is(metric.ShowsCache) {
		add(s.Warned(WarnCache), finding.WasCached, *reached/100)
		add(s.Warned(WarnCacheMissed), finding.MissedCache)
	}
	add(limit == LimitBusyHost, finding.WasCrowded)
	add(limit != LimitBusyHost && 2*s.Noise.Trials >= s.Repeats, finding.WasNoisy, in(s.Noise.Trials))
	add(m.Is(metric.PerAnswer) && s.Warned(WarnSoftIRQ), finding.LacksSoftIRQ)
	add(s.Warned(WarnInternetDrops), finding.LostUpstream)
	add(limit == LimitConnections, finding.WasRefused, loss)
	add(limit == LimitUpstreamCPU, finding.WasBehind)
	add(m.Is(metric.Latency) && s.Warned(WarnQueueLatency) && loss >= droppedShare, finding.ShorterQueue)
	add(limit == LimitBacklog, finding.HadBacklog)
	add(limit == LimitRateLimit || limit == LimitQuota, finding.WasLimited)
	add(s.Warned(WarnRateMissed), finding.MissedRate)
	add(s.Warned(WarnSearchRange), finding.OutOfRange)
	add(m.Is(metric.Latency) && m.Is(metric.OfWaits) && s.Measured.Lost > 0, finding.MeanOmits)
	add(s.Rounds() > s.Repeats, finding.HadInvalid, s.Rounds()-s.Repeats)
	add(slices.ContainsFunc(s.Invalid, func(f Trial) bool { return f.Retried && f.spoils() }), finding.Survived)
	missing := s.Repeats - len(s.Metrics[name].Rounds)
	add(missing > 0 && name != "", finding.LacksRounds, name, missing)
	add(s.Rounds() < s.PlannedRepeats, finding.Unfinished, s.Rounds(), s.PlannedRepeats)
	return caveats
}

// caveats are those of a scenario, or of an analysis's inputs.
func (e evidence) caveats(s Scenario, name string) []Finding {
	if s.IsAnalysis {
		return e.analyses[s.ID].caveats
	}
	return caveatsOf(s, name, false)
}
