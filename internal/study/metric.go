package study

import (
	"maps"
	"slices"

	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/catalog"
	"dnslab/internal/unit"
)

// Metric is something that a valid trial yields, and that figures, claims and thresholds can name.
type Metric = unit.Metric

// Metrics lists those of loads and servers. "Server" is the server under test.
var Metrics = []Metric{
	{Name: "qps", Label: "Throughput", Unit: "answers/s", HigherIsBetter: true},
	{Name: "capacity_qps", Label: "Capacity", Unit: "queries/s", HigherIsBetter: true},
	{Name: "answers_per_cpu_second", Label: "Answers per server CPU-second", Unit: "answers/CPU-s", HigherIsBetter: true},
	{Name: "answers_per_generator_cpu_second", Label: "Answers per generator CPU-second", Unit: "answers/CPU-s", HigherIsBetter: true},
	{Name: "server_cpu_percent", Label: "Server CPU", Unit: "% of its cores"},
	{Name: "generator_cpu_percent", Label: "Generator CPU", Unit: "% of its cores"},
	{Name: "server_rss_mb", Label: "Server memory", Unit: "MB"},
	{Name: "loss_percent", Label: "Loss", Unit: "% of sent"},
	{Name: "mean_ms", Label: "Mean latency", Unit: "ms"},
	{Name: "p50_ms", Label: "Median latency", Unit: "ms"},
	{Name: "p95_ms", Label: "95th percentile latency", Unit: "ms"},
	{Name: "p99_ms", Label: "99th percentile latency", Unit: "ms"},
	{Name: "upstream_percent", Label: "Reached the last server", Unit: "% of answers"},

	{Name: "offered_qps", Label: "Offered load", Unit: "queries/s", HigherIsBetter: true},
	{Name: "p90_ms", Label: "90th percentile latency", Unit: "ms"},
	{Name: "within_1ms_percent", Label: "Answered within 1 ms", Unit: "% of sent", HigherIsBetter: true},
	{Name: "failed_percent", Label: "Lost or SERVFAIL", Unit: "% of sent"},
	{Name: "recovery_seconds", Label: "Time to recover", Unit: "s"},

	{Name: "connections", Label: "Connections", Unit: "asked for", HigherIsBetter: true},
	{Name: "server_connections", Label: "Connections open at the server", Unit: "connections", HigherIsBetter: true},
	{Name: "connections_per_second", Label: "New connections", Unit: "connections/s", HigherIsBetter: true},
	{Name: "handshake_p50_ms", Label: "Median handshake", Unit: "ms"},
	{Name: "resumed_percent", Label: "Resumed sessions", Unit: "% of connections", HigherIsBetter: true},

	{Name: "server_cpu_cores", Label: "Server CPU", Unit: "cores"},
	{Name: "cpu_us_per_answer", Label: "Server CPU per answer", Unit: "µs"},
	{Name: "throttled_periods_percent", Label: "Throttled", Unit: "% of periods"},
	{Name: "rss_growth_mb", Label: "Growth of process memory", Unit: "MB"},
	{Name: "kernel_growth_mb", Label: "Growth of kernel memory", Unit: "MB"},
	{Name: "kwh_per_day", Label: "Energy for 10,000 QPS", Unit: "kWh/day"},
	{Name: "tcp_sockets", Label: "TCP sockets", Unit: "sockets"},
	{Name: "time_wait_sockets", Label: "Sockets in TIME_WAIT", Unit: "sockets"},
	{Name: "udp_sockets", Label: "UDP sockets", Unit: "sockets"},
	{Name: "packets_per_second", Label: "Packets in and out", Unit: "packets/s"},
	{Name: "megabits_per_second", Label: "Traffic in and out", Unit: "Mbit/s"},

	{Name: "cache_hit_percent", Label: "Cache hits", Unit: "% of queries", HigherIsBetter: true},
	{Name: "upstream_qps", Label: "Upstream queries (Q)", Unit: "queries/s"},
	{Name: "upstream_connections", Label: "Upstream connections opened", Unit: "in a trial"},
	{Name: "upstream_handshakes", Label: "Upstream TLS handshakes", Unit: "in a trial"},
	{Name: "upstream_responses_per_second", Label: "Upstream responses (R)", Unit: "responses/s"},
	{Name: "signed_responses_per_second", Label: "Signed responses (Rs)", Unit: "responses/s"},
	{Name: "signatures_per_second", Label: "Signatures received (S)", Unit: "signatures/s"},
	{Name: "verifications_per_second", Label: "Signatures verified (Sv)", Unit: "verifications/s"},
	{Name: "verifications_per_answer", Label: "Verifications per answer", Unit: "verifications"},
	{Name: "upstream_response_bytes", Label: "Mean upstream response", Unit: "bytes"},
	{Name: "signer_cpu_percent", Label: "Online signer's CPU", Unit: "% of a core"},
	{Name: "upstream_cpu_percent", Label: "Last server's CPU", Unit: "% of its cores"},
	{Name: "upstream_idle_percent", Label: "Idle time of the last server's cores", Unit: "% of its cores", HigherIsBetter: true},
}

// AllMetrics returns Metrics, then those of the actors and of the kinds of analysis, each name once.
func AllMetrics() []Metric {
	all := slices.Clone(Metrics)
	add := func(more []Metric) {
		for _, m := range more {
			if !hasMetric(all, m.Name) {
				all = append(all, m)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Actors)) {
		add(catalog.Actors[name].Metrics())
	}
	for _, name := range slices.Sorted(maps.Keys(kinds.All)) {
		add(kinds.All[name].Metrics())
	}
	return all
}

// MetricNamed finds one of AllMetrics. One that this program does not know is labelled with its name.
func MetricNamed(name string) Metric {
	if i := metricIndex(Metrics, name); i >= 0 {
		return Metrics[i]
	}
	if all := AllMetrics(); hasMetric(all, name) {
		return all[metricIndex(all, name)]
	}
	return Metric{Name: name, Label: name}
}

func metricIndex(list []Metric, name string) int {
	return slices.IndexFunc(list, func(m Metric) bool { return m.Name == name })
}

func hasMetric(list []Metric, name string) bool { return metricIndex(list, name) >= 0 }
