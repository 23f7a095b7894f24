package metric

import (
	"cmp"
	"slices"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/acted"
	"dnslab/internal/record/counter"
)

// All is the table, in the order of summary.csv. "Server" is the server under test.
var All = slices.Concat([]Metric{
	row("qps", "Throughput", "answers/s", Rate|Higher|Throughput|OfAnswers|timed,
		func(s *Stretch) float64 { return when(!s.Shape.TooBrief(s.Measured), s.Measured.QPS()) }),
	row("capacity_qps", "Capacity", "queries/s", Rate|Higher|Throughput|OfAnswers|OfSearch|whole,
		func(s *Stretch) float64 { return cmp.Or(s.Search, &record.Search{CapacityQPS: none}).CapacityQPS }),
	row("answers_per_cpu_second", "Answers per server CPU-second", "answers/CPU-s", cost|Rate|Higher,
		func(s *Stretch) float64 { return s.answersPerSecond() / cpu(s.Use()).UsedCores }),
	row("answers_per_generator_cpu_second", "Answers per generator CPU-second", "answers/CPU-s",
		Rate|Higher|OfAnswers|timed,
		func(s *Stretch) float64 { return s.answersPerSecond() / cpu(s.GeneratorUse).UsedCores }),
	row("server_cpu_percent", "Server CPU", "% of its cores", Percent,
		func(s *Stretch) float64 { return cpu(s.Use()).Percent }),
	row("generator_cpu_percent", "Generator CPU", "% of its cores", Percent|timed,
		func(s *Stretch) float64 { return cpu(s.GeneratorUse).Percent }),
	row("server_rss_mb", "Server memory", "MB", 0,
		func(s *Stretch) float64 { return positive(float64(s.Use().RSSBytes) / 1e6) }),
	row("loss_percent", "Loss", "% of sent", Percent|Pooled|OfAnswers|timed,
		func(s *Stretch) float64 { return 100 * LossShare(s.Measured) }),
	row("mean_ms", "Mean latency", "ms", Latency|OfWaits|timed,
		func(s *Stretch) float64 { return positive(MeanLatencyMS(s.Measured)) }),
	percentile("p50_ms", "Median latency", 0.50),
	percentile("p95_ms", "95th percentile latency", 0.95),
	percentile("p99_ms", "99th percentile latency", 0.99),
	row("upstream_percent", "Reached the upstream", "% of answers", Percent|OfAnswers|ShowsCache,
		func(s *Stretch) float64 {
			c := s.counted(s.LastServer())
			// Behind a user's own configuration is the lab's stand-in.
			if s.Servers[s.LastServer()].Adapted != nil {
				return c.of(counter.Forwarded) / (c.answers / 100)
			}
			return c.of(counter.Queries) / (c.answers / 100)
		}),

	row("offered_qps", "Offered load", "queries/s", Rate|Higher|timed,
		func(s *Stretch) float64 { return when(s.Paced(), s.OfferedQPS()) }),
	percentile("p90_ms", "90th percentile latency", 0.90),
	row("within_1ms_percent", "Answered within 1 ms", "% of sent", Percent|Higher|OfWaits|timed, within1MS),
	row("failed_percent", "Lost or errors", "% of sent", Percent|OfAnswers|timed, failedPercent),
	row("wait_seconds", "Mean wait, with failures at the timeout", "s", Seconds|OfWaits|timed, meanWait),
	row("hit_p50_ms", "Median latency of cache hits", "ms", Latency|OfAnswers|timed, amongHits(true)),
	row("miss_p50_ms", "Median latency of cache misses", "ms", Latency|OfAnswers|timed, amongHits(false)),
	row("queries_sent", "Queries sent", "queries", Higher|timed,
		func(s *Stretch) float64 { return float64(s.Measured.Sent) }),
	row("recovery_seconds", "Time to recover", "s", Seconds|OfPhase|OfCourse|whole,
		func(s *Stretch) float64 { seconds, _ := s.Recovery(); return seconds }),

	row("connections", "Connections", "asked for", Higher|Connections|whole,
		func(s *Stretch) float64 { return positive(float64(s.Shape.Connections)) }),
	row("server_connections", "Connections open at the server", "connections", Higher|Connections,
		func(s *Stretch) float64 {
			open, known := s.ServerConnections()
			return when(known && !s.NoLoad(), open)
		}),
	row("connections_per_second", "New connections", "connections/s", Rate|Higher|timed, newConnections),
	row("handshake_p50_ms", "Median handshake", "ms", Latency|whole, medianHandshake),
	row("resumed_percent", "Resumed sessions", "% of connections", Percent|Higher|whole, resumedPercent),

	row("server_cpu_cores", "Server CPU", "cores", 0, func(s *Stretch) float64 { return cpu(s.Use()).UsedCores }),
	row("cpu_us_per_answer", "Server CPU per answer", "µs", cost,
		func(s *Stretch) float64 { return s.perAnswer(1e6 * cpu(s.Use()).UsedCores) }),
	row("user_us_per_answer", "User time per answer", "µs", cost, partPerAnswer(userCores)),
	row("kernel_us_per_answer", "Kernel time per answer", "µs", cost|OfHardware, partPerAnswer(kernelCores)),
	row("softirq_us_per_answer", "Softirq time per answer", "µs", cost|OfHardware, partPerAnswer(softIRQCores)),
	row("throttled_periods_percent", "Throttled", "% of periods", Percent, sampled(throttledPeriods)),
	row("rss_before_mb", "Process memory before the load", "MB", 0, sampled(rssBefore)),
	row("rss_growth_mb", "Growth of process memory", "MB", Signed, sampled(rssGrowth)),
	row("kernel_growth_mb", "Growth of kernel memory", "MB", Signed, sampled(kernelGrowth)),
	row("kwh_per_day", "Energy for 10,000 QPS", "kWh/day", cost|Energy|OfHardware, energy),
	row("tcp_sockets", "TCP sockets", "sockets", 0, sockets("")),
	row("time_wait_sockets", "Sockets in TIME_WAIT", "sockets", 0, sockets("time_wait")),
	row("udp_sockets", "UDP sockets", "sockets", 0, sockets("udp")),
	row("packets_per_second", "Packets in and out", "packets/s", Rate, onLinks(packets)),
	row("megabits_per_second", "Traffic in and out", "Mbit/s", Rate, onLinks(megabits)),

	row("cache_hit_percent", "Cache hits", "% of queries", Percent|Higher, cacheHits),
	row("cache_growth_mb", "Growth of the cache", "MB", Signed,
		func(s *Stretch) float64 { return s.counted(s.Target).of(counter.CacheBytes) / 1e6 }),
	row("upstream_qps", "Upstream queries (Q)", "queries/s", Rate, upstreamQPS),
	row("upstream_connections", "Upstream connections opened", "in a trial", Connections, dialled("tcp", "udp")),
	row("upstream_handshakes", "Upstream TLS handshakes", "in a trial", 0, dialled()),
	row("upstream_responses_per_second", "Upstream responses (R)", "responses/s", Rate, upstream(counter.Responses)),
	row("upstream_megabits_per_second", "Upstream responses' traffic", "Mbit/s", Rate,
		func(s *Stretch) float64 { return 8e-6 * upstream(counter.ResponseBytes)(s) }),
	row("signed_responses_per_second", "Signed responses (Rs)", "responses/s", Rate, upstream(counter.SignedResponses)),
	row("signatures_per_second", "Signatures received (S)", "signatures/s", Rate, upstream(counter.Signatures)),
	row("verifications_per_second", "Signatures verified (Sv)", "verifications/s", Rate,
		func(s *Stretch) float64 { return s.counted(s.Target).perSecond(counter.Verifications) }),
	row("verifications_per_answer", "Verifications per answer", "verifications", OfAnswers,
		func(s *Stretch) float64 { c := s.counted(s.Target); return c.of(counter.Verifications) / c.answers }),
	row("upstream_response_bytes", "Mean upstream response", "bytes", 0,
		func(s *Stretch) float64 {
			c := s.behind()
			return c.of(counter.ResponseBytes) / c.of(counter.Responses)
		}),
	row("signer_cpu_percent", "Online signer's CPU", "% of a core", Percent,
		func(s *Stretch) float64 { c := s.behind(); return c.of(counter.SignerCPUSeconds) / (c.seconds / 100) }),
	row("upstream_cpu_percent", "Upstream's CPU", "% of its cores", Percent,
		func(s *Stretch) float64 { return cpu(s.behind().use).Percent }),
	row("upstream_idle_percent", "Idle time of the upstream's cores", "% of its cores", Percent|Higher,
		func(s *Stretch) float64 { return cpu(s.behind().use).IdlePercent }),
	row("failed_queries", "Failed queries", "queries", OfFault|OfAnswers|timed,
		func(s *Stretch) float64 { return when(len(s.Faults) > 0, failedQueries(s)) }),
	row("stalled_queries", "Failed, or took a second or more", "queries", OfFault|OfCourse|whole|timed, stalledQueries),
	row("outage_seconds", "Time with failures", "s", Seconds|OfFault|OfCourse|whole, outageSeconds),
	row("fault_seconds", "Length of the faults", "s", Seconds|OfFault|whole, struckFor("")),
	row("paused_seconds", "Server paused", "s", Seconds|OfFault|whole, struckFor(plan.Freeze)),
}, eachProgram(
	given(acted.ClientKind, "lookups_asked", "look-ups asked", "", Higher),
	given(acted.ClientKind, "lookups_arrived", "look-ups arrived", "", Higher),
	given(acted.ClientKind, "arrived_percent", "look-ups arrived, of those asked", "% of asked", Percent|Higher),
	given(acted.ClientKind, "lookups_answered", "look-ups answered", "", Higher),
	given(acted.ClientKind, "opened", "connections opened", "", 0),
	given(acted.ClientKind, "most_open", "most open at once", "", 0),
	given(acted.ClientKind, "opened_at_start", "opened at the start", "", 0),
	given(acted.ClientKind, "churn_per_minute", "churn", "connections/min", 0),
	given(acted.ClientKind, "closed_by_client", "closed by the client", "", 0),
	given(acted.ClientKind, "closed_when_idle", "closed by the client when idle", "", 0),
	given(acted.ClientKind, "closed_by_server", "closed by the server", "", 0),
), []Metric{
	given(acted.LookupKind, "lookups_per_second", "Look-ups", "look-ups/s", Rate|Higher),
	given(acted.LookupKind, "lookup_p50_ms", "Median look-up", "ms", Latency),
	given(acted.LookupKind, "lookup_p99_ms", "99th percentile look-up", "ms", Latency),
	given(acted.LookupKind, "queries_per_lookup", "Queries from the pod", "per look-up", 0),
	given(acted.LookupKind, "coredns_queries_per_lookup", "Queries at CoreDNS", "per look-up", 0),
	given(acted.LookupKind, "upstream_queries_per_lookup", "Queries at the upstream", "per look-up", 0),
	given(acted.VerifyKind, "core_verifications_per_second", "Speed of one core", "verifications/s", Rate|Higher),

	given("algorithms", "slowest_verifications_per_second", "Speed of the slowest algorithm", "verifications/s",
		Rate|Higher),
	given("deployment", "projection_error_percent", "Largest error of the projection", "% of measured", Percent),
	given("model", "responses_per_query", "Responses per query", "R per Q", 0),
	given("model", "signed_share", "Signed share", "Rs per R", 0),
	given("model", "signatures_per_response", "Signatures per signed response", "S per Rs", 0),
	given("model", "verified_share", "Verified share", "Sv per S", 0),
	given("model", "model_a", "The model's a", "Sv per Q", 0),
	given("model", "model_b", "The model's b", "verifications/s", 0),
	given("model", "held_out_r2", "R² on held-out slots", "R²", Higher|UpToAll),
	given("model", "held_out_error_percent", "Error on held-out slots", "% of the mean", Percent),
	given("projection", "fitting_percent", "Signed domains that one core can verify", "% of domains", Percent|Higher|UpToAll),
	given("projection", "needed_verifications_per_second", "Verifications needed", "verifications/s", Rate),
	given("projection", "verification_cores", "CPU for verifying alone", "cores", 0),
	given("replicas", "replicas", "Replicas", "pods", 0),
	given("replicas", "reserved_cores", "CPU of all replicas", "cores", 0),
	given("slope", "slope", "Slope", "y per x", 0),
	given("slope", "intercept", "Intercept", "y", 0),
	given("slope", "process_kb_per_connection", "Process memory", "kB/connection", 0),
	given("slope", "kernel_kb_per_connection", "Kernel memory", "kB/connection", 0),
	given("slope", "kb_per_connection", "Process and kernel memory", "kB/connection", 0),
})

const cost = PerAnswer | OfAnswers | timed

func row(name, label, unit string, traits Trait, of formula) Metric {
	return Metric{Name: name, Label: label, Unit: unit, Traits: traits, of: of}
}

// given is a metric that an actor's record or an analysis gives.
func given(source, name, label, unit string, traits Trait) Metric {
	return Metric{Name: name, Label: label, Unit: unit, Traits: traits, Source: source}
}

func percentile(name, label string, q float64) Metric {
	return Metric{Name: name, Label: label, Unit: "ms", Traits: Latency | Pooled | timed, Quantile: q, of: quantile(q)}
}

// eachProgram has the metrics for each real client, with its name in front.
func eachProgram(metrics ...Metric) (all []Metric) {
	for _, program := range acted.Programs {
		for _, m := range metrics {
			m.Name, m.Label = ofProgram(program, m.Name), acted.Title(program)+": "+m.Label
			all = append(all, m)
		}
	}
	return all
}
