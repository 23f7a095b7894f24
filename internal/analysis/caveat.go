package analysis

import (
	"fmt"
	"slices"

	"dnslab/internal/metric"
	"dnslab/internal/unit"
)

// caveatsOf lists what makes a scenario's figure mean less than it seems to. With no metric, it
// lists what bears on any figure.
func caveatsOf(s Scenario, name string) []string {
	var caveats []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			caveats = append(caveats, s.ID+" "+fmt.Sprintf(format, args...)+".")
		}
	}
	m, bound := metric.Named(name), 0
	for _, f := range s.Trials {
		if f.Limit.Kind == LimitGeneratorCPU || f.Limit.Kind == LimitSharedCPU {
			bound++
		}
	}
	// A cost for each answer holds whether or not the server was saturated.
	capacity := name != "" && !m.Is(metric.PerAnswer)
	add(capacity && s.Warned(WarnUnsaturated), "did not saturate the server under churn, so its throughput is not the server's capacity")
	add(capacity && bound > 0, "was limited by the generator's CPU in %d of %s, so its figures are not the server's alone", bound, plural(s.Repeats, "trial"))
	add(capacity && bound == 0 && s.Warned(WarnGeneratorBound), "may have been limited by the generator's CPU")
	if reached := s.Value("upstream_percent"); reached != nil && name != "upstream_percent" {
		add(s.Warned(WarnCache), "was answered from a cache: %s of its queries reached the last server", percent(*reached/100))
		add(s.Warned(WarnCacheMissed), "missed a cache that was meant to be warm, in some trials or all")
	}
	add(s.Limit.Kind == LimitBusyHost, "was limited by other work on the server's cores")
	add(s.Limit.Kind != LimitBusyHost && 2*s.Noise.Trials >= s.Repeats, "ran on a noisy host in %d of %s", s.Noise.Trials, plural(s.Repeats, "trial"))
	add(s.Limit.Kind == LimitConnections, "had connections that the server did not accept, and lost %s of its queries", percent(unit.Fraction(s.Measured.Lost, s.Measured.Sent)))
	add(s.Limit.Kind == LimitUpstreamCPU, "was limited by the CPU of a server behind the one under test")
	add(m.Is(metric.Latency) && s.Warned(WarnQueueLatency) && unit.Fraction(s.Measured.Lost, s.Measured.Sent) >= droppedShare,
		"lost queries, which held places in its window until they timed out, so the rest met a shorter queue")
	add(s.Limit.Kind == LimitBacklog, "had a growing backlog, so its latency depends on how long it ran")
	add(s.Limit.Kind == LimitRateLimit || s.Limit.Kind == LimitQuota, "had queries that a server's own limit turned away")
	add(s.Warned(WarnRateMissed), "missed its offered rate")
	add(s.Warned(WarnSearchRange), "has a capacity outside the range that was searched")
	add(m.Is(metric.Latency) && m.Is(metric.OfWaits) && s.Measured.Lost > 0, "lost queries, which a mean leaves out")
	unfilled := s.Rounds() - s.Repeats
	add(unfilled > 0, "had %s, left out with any pair", plural(unfilled, "invalid trial"))
	add(slices.ContainsFunc(s.Invalid, func(f Finding) bool { return f.Retried && f.spoils() }),
		"failed under its load and was run again, so its figures are only of the trials that it survived")
	missing := s.Repeats - len(s.Metrics[name].Rounds)
	add(missing > 0 && name != "", "has no %s in %s, left out with any pair", name, plural(missing, "round"))
	add(s.Rounds() < s.PlannedRepeats, "has run only %d of its %d repeats", s.Rounds(), s.PlannedRepeats)
	return caveats
}
