package dashboard

import (
	"fmt"
)

// board is one dashboard, before it is put in Grafana's terms.
type board struct {
	name, title, about string
	// filtered adds the study and scenario variables.
	filtered bool
	panels   []panel
}

type panel struct {
	title, about, unit string
	// width is in Grafana's 24 columns.
	width uint32
	// points draws single values that are not joined.
	points  bool
	targets []target
}

type target struct{ legend, expr string }

// live selects a series that dnslab pushes. The second term ends it soon after dnslab was killed,
// when no stale marker comes.
func live(selector string) string {
	return fmt.Sprintf("(%s and present_over_time(%[1]s[3s]))", selector)
}

// chosen is a live series under the dashboard's variables.
func chosen(name, more string) string {
	return live(fmt.Sprintf(`dnslab_%s{study=~"$study",scenario=~"$scenario"%s}`, name, more))
}

// perSecond is a scraped counter's rate between its last two samples, where rate() would spread a
// short trial over its window. The second term ends it as soon as the server stops.
func perSecond(selector string) string {
	return fmt.Sprintf("(irate(%s[7s]) and %[1]s)", selector)
}

func percentile(name, quantile string) panel {
	return panel{title: name + " latency", unit: "s", width: 8,
		about:   "Of the queries answered in each second. Read it with the loss: a lost query has no latency.",
		targets: []target{{"{{scenario}}", chosen("load_latency_quantile_seconds", `,quantile="`+quantile+`"`)}}}
}

func quantiles(buckets string) (targets []target) {
	for _, p := range []int{50, 95, 99} {
		// The comparison drops the NaN of an empty histogram.
		targets = append(targets, target{fmt.Sprint("p", p), fmt.Sprintf("histogram_quantile(0.%d, sum by (le) (%s)) >= 0", p, buckets)})
	}
	return targets
}

const (
	qps     = "suffix: /s"
	scraped = "Between two scrapes, 2 s apart, so the first and last points of a trial are too low."
)

var boards = []board{{
	name: "load", title: "Load", filtered: true,
	about: "What the generator saw, second by second, warm-up included.",
	panels: []panel{
		{title: "Throughput", unit: qps, width: 24, about: "Answers in each second, whatever their response code.",
			targets: []target{{"{{scenario}}", chosen("load_answered_per_second", "")}}},
		percentile("p50", "0.5"), percentile("p95", "0.95"), percentile("p99", "0.99"),
		{title: "Lost in this trial", unit: "short", width: 8,
			about:   "Queries that timed out, or whose connection ended, since the trial began. A loss shows one timeout after its query.",
			targets: []target{{"{{scenario}}", `max_over_time(dnslab_load_lost_total{study=~"$study",scenario=~"$scenario"}[$__interval])`}}},
		{title: "Sent, answered and lost", unit: qps, width: 8, about: "A gap between sent and answered turns into loss one timeout later.",
			targets: []target{
				{"sent", "sum" + chosen("load_sent_per_second", "")},
				{"answered", "sum" + chosen("load_answered_per_second", "")},
				{"lost", "sum" + chosen("load_lost_per_second", "")}}},
		{title: "Response codes", unit: qps, width: 8, about: "As the generator read them.",
			targets: []target{{"{{rcode}}", "sum by (rcode) " + chosen("load_responses_per_second", "")}}},
		{title: "Throughput by transport", unit: qps, width: 12, about: "The transport from the generator to the first server.",
			targets: []target{{"{{transport}}", "sum by (transport) " + chosen("load_answered_per_second", "")}}},
		{title: "Latency since the trial began", unit: "s", width: 12, about: "From the histogram of all its answers so far.",
			targets: quantiles(chosen("load_latency_seconds_bucket", ""))},
	},
}, bindBoard, {
	name: "coredns", title: "CoreDNS",
	about: "What the cluster's CoreDNS counted. Its cache and upstream series exist only once they were used.",
	panels: []panel{
		{title: "Queries at CoreDNS and at BIND", unit: qps, width: 24,
			about: "Under load through CoreDNS, the gap is what its cache answered. " + scraped,
			targets: []target{
				{"CoreDNS", "sum" + perSecond("coredns_dns_requests_total")},
				{"BIND", "sum" + perSecond(`bind_incoming_requests_total{opcode="QUERY"}`)}}},
		{title: "Response codes", unit: qps, width: 8, about: scraped,
			targets: []target{{"{{rcode}}", "sum by (rcode) " + perSecond("coredns_dns_responses_total")}}},
		{title: "Answered from the cache", unit: "percentunit", width: 8, about: "Since CoreDNS last started.",
			targets: []target{{"hits", "sum(coredns_cache_hits_total) / sum(coredns_cache_requests_total)"}}},
		{title: "Time in CoreDNS", unit: "s", width: 8, about: "Since CoreDNS last started. Time in the socket's queue is left out, and the buckets are coarse.",
			targets: quantiles("coredns_dns_request_duration_seconds_bucket")},
		{title: "Upstream latency", unit: "s", width: 8, about: "From CoreDNS to BIND and back, since CoreDNS last started.",
			targets: quantiles("coredns_proxy_request_duration_seconds_bucket")},
		{title: "Upstream connections opened", unit: "short", width: 8, about: "Since CoreDNS last started. Each tcp-tls connection costs a handshake.",
			targets: []target{{"{{proto}}", "sum by (proto) (coredns_proxy_conn_cache_misses_total)"}}},
		{title: "Memory", unit: "bytes", width: 8, about: "The process's resident set.",
			targets: []target{{"resident", `process_resident_memory_bytes{job="coredns"}`}}},
	},
}, nodeBoard, transportsBoard, resolverBoard}
