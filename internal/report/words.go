package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// absent stands where there is no figure.
const absent = "–"

func number(v *float64) string {
	if v == nil {
		return absent
	}
	return unit.Number(*v)
}

// count writes every digit, with separators.
func count[N int | int64 | float64](n N) string { return unit.Number(float64(n)) }

// percent takes hundredths, and never rounds a part to all or to nothing.
func percent(v *float64) string {
	switch {
	case v == nil:
		return absent
	case *v > 0 && *v < 0.01:
		return "<0.01%"
	case *v > 99.9 && *v < 100:
		return ">99.9%"
	case *v > 0 && *v < 1:
		return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", *v), "0"), ".") + "%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", *v), ".0") + "%"
}

func megabytes(n int64) string { return unit.Number(float64(n)/1e6) + " MB" }

var plural = finding.Plural

// interval is empty where there is none.
func interval(e analysis.Estimate) string {
	if e.Low == nil || e.High == nil {
		return ""
	}
	return number(e.Low) + " to " + number(e.High)
}

// latency writes a percentile, or says that it falls among lost queries.
func latency(s analysis.Scenario, ms *float64) string {
	if ms == nil && len(s.Histogram) > 0 {
		return "lost"
	}
	return number(ms)
}

// listed writes a map as "a 1, b 2".
func listed[N int | int64 | float64](counts map[string]N) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, name+" "+count(counts[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), absent)
}

// with adds to a list the values that it lacks.
func with(list []string, values ...string) []string { return lo.Union(list, values) }

// labelled adds to a text, in brackets, the labels that it does not hold already.
func labelled(text string, labels ...string) string {
	labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return strings.Contains(strings.ToLower(text), label) })
	if len(labels) == 0 {
		return text
	}
	return strings.TrimSpace(text + " (" + strings.Join(labels, ", ") + ")")
}

// someOf lists the first few names, and counts the rest.
func someOf(names []string) string {
	if len(names) > 6 {
		return strings.Join(names[:4], ", ") + " and " + count(len(names)-4) + " more"
	}
	return strings.Join(names, ", ")
}

// limitWords are short enough for a terminal's column.
var limitWords = map[analysis.LimitKind]string{
	analysis.LimitNone:          "rate held",
	analysis.LimitServerCPU:     "server CPU",
	analysis.LimitGeneratorCPU:  "generator",
	analysis.LimitUpstreamCPU:   "upstream",
	analysis.LimitSharedCPU:     "shared CPU",
	analysis.LimitBusyHost:      "busy host",
	analysis.LimitWindow:        "window",
	analysis.LimitSocketBuffers: "buffers",
	analysis.LimitConnections:   "connections",
	analysis.LimitRateCap:       "rate cap",
	analysis.LimitFault:         "the fault",
	analysis.LimitRateLimit:     "rate limit",
	analysis.LimitQuota:         "query limit",
}

func limitWord(s analysis.Scenario) string {
	if s.NoLoad {
		return "no load"
	} else if s.Limit.HeldIdle {
		return "held idle"
	}
	return cmp.Or(limitWords[s.Limit.Kind], string(s.Limit.Kind))
}

// understated reports whether something other than the server set the throughput.
func understated(s analysis.Scenario) bool {
	// A host that pauses overflows a socket's buffer, and fails a search, long before the core is full.
	if cpu := s.Value("server_cpu_percent"); s.Limit.Kind == analysis.LimitSearch && s.Noise.Trials > 0 && cpu != nil && *cpu < 75 {
		return true
	}
	return s.Warned(analysis.WarnGeneratorBound) || s.Warned(analysis.WarnUnsaturated) ||
		slices.Contains([]analysis.LimitKind{
			analysis.LimitWindow, analysis.LimitBusyHost, analysis.LimitUpstreamCPU, analysis.LimitRateCap, analysis.LimitRateLimit,
			analysis.LimitQuota, analysis.LimitErrors,
		}, s.Limit.Kind)
}
