package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// distortion takes the replies that any server on the path truncated, since most pass them on, or those
// that priming met, since some keep no count.
func (e *examination) distortion() load.Distortion {
	delay := (e.Planned.RTT + e.Planned.UpstreamRTT).Std()
	path := load.Path{TruncatedShare: e.PrimedTruncated, DelayMS: 1000 * delay.Seconds()}
	for _, p := range e.Servers {
		truncated := unit.Fraction(p.Counters[counter.Truncated], e.Server().Counters[counter.Queries])
		path.TruncatedShare = max(path.TruncatedShare, truncated)
	}
	return e.Outcome.Distortion(e.Spec.Shape, path)
}

// distorted gives, for each metric that the engine would get wrong, the reason.
func (e *examination) distorted() map[string]string {
	d := e.distortion()
	c, search := e.Use().CPU, e.Planned.Search
	why := map[string]string{}
	for _, m := range metric.All {
		switch {
		case m.Quantile > 0:
			why[m.Name] = d.Answers
			if ms, _ := e.Measured.Latency.QuantileMS(m.Quantile, e.Measured.Unanswered()); ms > 0 {
				why[m.Name] = d.OfLatency(ms)
			}
		case m.Is(metric.OfWaits):
			why[m.Name] = d.OfMean(e.Measured)
		// A rate may have broken the search's limit for the engine's wait alone.
		case m.Is(metric.OfSearch) && search != nil && e.Search != nil && !e.Search.AtCeiling:
			why[m.Name] = d.OfLatency(max(d.AboveMS, 1000*search.P99.Std().Seconds()))
		case m.Is(metric.Throughput) && !m.Is(metric.OfSearch) &&
			(c == nil || c.Headroom() > exhaustedRoom || c.CrowdedOut()):
			why[m.Name] = cmp.Or(d.Answers, d.Pace)
		case m.Is(metric.OfAnswers):
			why[m.Name] = d.Answers
		}
	}
	maps.DeleteFunc(why, func(_, reason string) bool { return reason == "" })
	return why
}

// withhold takes out every figure that the engine distorted in any of the trials. Those that are left
// of a latency would be the lowest ones.
func withhold(trials []Trial) (absent map[string]Finding) {
	absent = map[string]Finding{}
	for _, f := range trials {
		for metric, reason := range f.distorted {
			if _, yielded := f.Values[metric]; yielded || slices.Contains(f.AmongLost, metric) {
				absent[metric] = finding.UseNative.Of(reason)
			}
		}
	}
	isAbsent := func(metric string, _ float64) bool { return absent[metric] != nil }
	for i := range trials {
		f := &trials[i]
		maps.DeleteFunc(f.Values, isAbsent)
		f.AmongLost = slices.DeleteFunc(f.AmongLost, func(metric string) bool { return isAbsent(metric, 0) })
		for _, slot := range f.Slots {
			maps.DeleteFunc(slot.Values, isAbsent)
		}
		if absent["qps"] != nil {
			f.Intervals = nil
		} else if absentLatency(absent) != nil {
			f.Intervals = slices.Clone(f.Intervals)
			for j := range f.Intervals {
				f.Intervals[j].Latency, f.Intervals[j].MeanLatencyMS = nil, 0
			}
		}
	}
	return absent
}

// absentLatency is the reason for which any latency is absent, if one is. A percentile's comes first.
func absentLatency(absent map[string]Finding) (ofMean Finding) {
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		if m := metric.Named(name); m.Quantile > 0 {
			return absent[name]
		} else if m.OfQueries() {
			ofMean = absent[name]
		}
	}
	return ofMean
}

// warnOfAbsent names the absent figures under each reason.
func (s *Scenario) warnOfAbsent() {
	key := func(name string) string { return s.Absent[name].Key() }
	byReason := lo.GroupBy(slices.Sorted(maps.Keys(s.Absent)), key)
	for _, key := range slices.Sorted(maps.Keys(byReason)) {
		names, reason := byReason[key], s.Absent[byReason[key][0]]
		every := finding.NoFigures.If(slices.Contains(names, "loss_percent"), reason)
		s.warn(Warning{Kind: WarnDistorted, Text: cmp.Or(every, finding.NoFigureFor.Of(names, reason))})
	}
}
