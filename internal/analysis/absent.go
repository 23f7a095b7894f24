package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/load/engines"
	"dnslab/internal/server"
)

// ofAnswers lists the metrics, other than latencies, that rest on the engine's count of answers.
var ofAnswers = []string{
	"qps", "capacity_qps", "loss_percent", "failed_percent", "answers_per_cpu_second", "answers_per_generator_cpu_second",
	"cpu_us_per_answer", "kwh_per_day", "verifications_per_answer", "upstream_percent",
}

// truncatedShare is how many of the replies had TC set. A server that keeps no such count is judged by
// its priming, and by what the next one behind it gave it to pass on.
func (e *examination) truncatedShare() float64 {
	for _, name := range e.planned.Path() {
		truncated, counted := e.Servers[name].Counters[server.Truncated]
		seen := share(truncated, e.Servers[e.target].Counters[server.Queries])
		if counted && name == e.target {
			return seen
		} else if counted {
			return max(seen, e.PrimedTruncated)
		}
	}
	return e.PrimedTruncated
}

// distorted gives, for each metric that the engine would get wrong, the reason.
func (e *examination) distorted() map[string]string {
	delay := (e.planned.RTT + e.planned.UpstreamRTT).Std()
	d := engines.Distortion(e.Spec, e.Outcome, load.Path{TruncatedShare: e.truncatedShare(), DelayMS: 1000 * delay.Seconds()})
	why := map[string]string{"mean_ms": d.OfMean(e.measured)}
	for _, metric := range ofAnswers {
		why[metric] = d.Answers
	}
	if c := e.servers[e.target].CPU; c == nil || c.headroom() > exhaustedRoom || c.crowdedOut() {
		why["qps"] = cmp.Or(d.Answers, d.Pace)
	}
	for _, p := range percentiles {
		ms, _ := e.measured.Latency.QuantileMS(p.quantile, e.measured.Unanswered())
		why[p.metric] = d.Answers
		if ms > 0 {
			why[p.metric] = d.OfLatency(ms)
		}
	}
	why["within_1ms_percent"] = why["mean_ms"]
	// A search may have failed its first rate for the engine's wait alone.
	if e.Search != nil && e.Search.CapacityQPS == 0 {
		why["capacity_qps"] = cmp.Or(d.Answers, why["p99_ms"])
	}
	maps.DeleteFunc(why, func(_, reason string) bool { return reason == "" })
	return why
}

// withhold takes out every figure that the engine distorted in any of the trials. Those that are left
// of a latency would be the lowest ones.
func withhold(trials []Finding) (absent map[string]string) {
	absent = map[string]string{}
	for _, f := range trials {
		for metric, reason := range f.distorted {
			if _, yielded := f.Values[metric]; yielded || slices.Contains(f.AmongLost, metric) {
				absent[metric] = reason + ": use the native engine."
			}
		}
	}
	isAbsent := func(metric string, _ float64) bool { return absent[metric] != "" }
	for i := range trials {
		f := &trials[i]
		maps.DeleteFunc(f.Values, isAbsent)
		f.AmongLost = slices.DeleteFunc(f.AmongLost, func(metric string) bool { return isAbsent(metric, 0) })
		for _, slot := range f.Slots {
			maps.DeleteFunc(slot.Values, isAbsent)
		}
		f.Intervals = shown(f.Intervals, absent)
	}
	return absent
}

// shown returns what may be drawn of a load's seconds.
func shown(intervals []load.Interval, absent map[string]string) []load.Interval {
	if absent["qps"] != "" {
		return nil
	}
	intervals = slices.Clone(intervals)
	for i := range intervals {
		if absentLatency(absent) != "" {
			intervals[i].Latency, intervals[i].MeanLatencyMS = nil, 0
		}
	}
	return intervals
}

// absentLatency is the reason for which any latency is absent, if one is.
func absentLatency(absent map[string]string) string {
	return cmp.Or(absent["p50_ms"], absent["p90_ms"], absent["p95_ms"], absent["p99_ms"], absent["mean_ms"])
}

// warnOfAbsent names the absent figures under each reason.
func (s *Scenario) warnOfAbsent() {
	metrics := map[string][]string{}
	for _, metric := range slices.Sorted(maps.Keys(s.Absent)) {
		metrics[s.Absent[metric]] = append(metrics[s.Absent[metric]], metric)
	}
	for _, reason := range slices.Sorted(maps.Keys(metrics)) {
		what := strings.Join(metrics[reason], ", ")
		if slices.Contains(metrics[reason], "loss_percent") {
			what = "throughput, loss, latency or the cost of an answer"
		}
		s.warn(Warning{Kind: WarnDistorted, Text: "There is no figure for " + what + ", since " + reason})
	}
}
