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

// inTrial labels a single series with the study and scenario that are running.
func inTrial(expr string) string {
	return fmt.Sprintf("max by (study, scenario) %s * on () group_left () %s", live("dnslab_trial_info"), expr)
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
}, {
	name: "bind", title: "BIND",
	about: "What BIND itself counted.",
	panels: []panel{
		{title: "Queries received, by scenario", unit: qps, width: 24, about: scraped,
			targets: []target{{"{{scenario}}", inTrial("sum" + perSecond(`bind_incoming_requests_total{opcode="QUERY"}`))}}},
		{title: "Query types", unit: qps, width: 8, about: scraped,
			targets: []target{{"{{type}}", "sum by (type) " + perSecond("bind_incoming_queries_total")}}},
		{title: "Response codes", unit: qps, width: 8, about: scraped,
			targets: []target{{"{{rcode}}", "sum by (rcode) " + perSecond("bind_response_rcodes_total") + " > 0"}}},
		{title: "Outcomes", unit: qps, width: 8, about: "Success, no such record, truncated and so on. " + scraped,
			targets: []target{{"{{result}}", "sum by (result) " + perSecond("bind_responses_total") + " > 0"}}},
		{title: "Transports: queries in each trial", unit: "short", width: 12, points: true,
			about: "BIND's own count, read when each trial ends. It counts DoT and DoH as TCP.",
			targets: []target{{"{{transport}}",
				`sum by (transport) (sum_over_time(dnslab_trial_server_queries{server="bind"}[$__interval])) > 0`}}},
		{title: "Time since BIND started", unit: "s", width: 12, about: "BIND restarts, and its counters with it, when a trial needs other settings.",
			targets: []target{{"uptime", "timestamp(bind_boot_time_seconds) - bind_boot_time_seconds"}}},
	},
}, {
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
}, {
	name: "node", title: "Node",
	about: "The host's CPU and memory, and the network and sockets of BIND's container.",
	panels: []panel{
		{title: "CPU per core", unit: "percentunit", width: 12, about: "Time that each core was not idle. The server and the generator are pinned to different ones.",
			targets: []target{{"core {{cpu}}", "clamp_min(1 - sum by (cpu) " + perSecond(`node_cpu_seconds_total{mode=~"idle|iowait"}`) + ", 0)"}}},
		{title: "CPU by mode", unit: "suffix: cores", width: 12, about: "softirq is mostly packet handling. steal is time that a hypervisor gave to someone else.",
			targets: []target{{"{{mode}}", "sum by (mode) " + perSecond(`node_cpu_seconds_total{mode!="idle"}`)}}},
		{title: "Memory", unit: "bytes", width: 8, about: "The whole host's.",
			targets: []target{
				{"used", "node_memory_MemTotal_bytes - node_memory_MemAvailable_bytes"},
				{"total", "node_memory_MemTotal_bytes"}}},
		{title: "Packets", unit: "pps", width: 8, about: "On BIND's interface. " + scraped,
			targets: []target{
				{"in", "sum" + perSecond(`node_network_receive_packets_total{device!="lo"}`)},
				{"out", "sum" + perSecond(`node_network_transmit_packets_total{device!="lo"}`)}}},
		{title: "Traffic", unit: "bps", width: 8, about: "On BIND's interface. " + scraped,
			targets: []target{
				{"in", "8 * sum" + perSecond(`node_network_receive_bytes_total{device!="lo"}`)},
				{"out", "8 * sum" + perSecond(`node_network_transmit_bytes_total{device!="lo"}`)}}},
		{title: "Sockets", unit: "short", width: 8, about: "In BIND's network namespace.",
			targets: []target{
				{"TCP", "node_sockstat_TCP_inuse"},
				{"TIME_WAIT", "node_sockstat_TCP_tw"},
				{"UDP", "node_sockstat_UDP_inuse"}}},
		{title: "Drops", unit: qps, width: 8, about: "What the kernel dropped before BIND saw it.",
			targets: []target{
				{"UDP buffer full", perSecond("node_netstat_Udp_RcvbufErrors")},
				{"listen queue full", perSecond("node_netstat_TcpExt_ListenDrops")}}},
		{title: "Runnable tasks", unit: "short", width: 8, about: "More than there are cores means that something waits for one.",
			targets: []target{{"now", "node_procs_running"}, {"1-minute load", "node_load1"}}},
	},
}, transportsBoard, resolverBoard}

const (
	frontEnds = `,server=~"knot-resolver|dnsdist"`
	resolvers = `,server=~"bind-resolver|unbound|knot-resolver"`
	authority = `,server="internet"`
	sampled   = "Read beside the server about every second of a load."
)

// counted is the rate of one of a server's own counters, as dnslab reads it.
func counted(servers, counter string) string {
	return "sum by (server) " + chosen("server_events_per_second", servers+`,counter="`+counter+`"`)
}

var transportsBoard = board{
	name: "transports", title: "Transports",
	about: "What TCP, DoT and DoH cost Knot Resolver and dnsdist. Each runs only while a study needs it.",
	panels: []panel{
		{title: "Knot Resolver: queries by transport", unit: qps, width: 12, about: scraped,
			targets: []target{
				{"UDP", perSecond(`request_udp{job="knot-resolver"}`)},
				{"TCP", perSecond(`request_tcp{job="knot-resolver"}`)},
				{"DoT", perSecond(`request_dot{job="knot-resolver"}`)},
				{"DoH", perSecond(`request_doh{job="knot-resolver"}`)}}},
		{title: "dnsdist: queries by transport", unit: qps, width: 12, about: scraped,
			targets: []target{{"{{proto}}", "sum by (proto) " + perSecond("dnsdist_frontend_queries")}}},
		{title: "Open connections", unit: "short", width: 8,
			about: "dnsdist counts its own. Knot Resolver does not, so these are the established sockets in its container, Prometheus's included, listed every 5 s.",
			targets: []target{
				{"dnsdist, {{proto}}", "sum by (proto) (dnsdist_frontend_tcpcurrentconnections)"},
				{"Knot Resolver", "sum" + live(`dnslab_server_sockets{server="knot-resolver",state="established"}`)}}},
		{title: "dnsdist: TLS handshakes", unit: qps, width: 8, about: "Knot Resolver does not count them. " + scraped,
			targets: []target{
				{"full", "sum" + perSecond("dnsdist_frontend_tlsnewsessions")},
				{"resumed", "sum" + perSecond("dnsdist_frontend_tlsresumptions")}}},
		{title: "Connections opened", unit: qps, width: 8, about: "By the native engine, to any server. Over DoT and DoH each costs a handshake.",
			targets: []target{{"{{transport}}", "sum by (transport) " + live("dnslab_load_opened_per_second")}}},
		{title: "CPU", unit: "suffix: cores", width: 8, about: "User and system time, by each server's own account. " + scraped,
			targets: []target{
				{"Knot Resolver", perSecond(`worker_usertime{job="knot-resolver"}`) + " + " + perSecond(`worker_systime{job="knot-resolver"}`)},
				{"dnsdist", "(" + perSecond("dnsdist_cpu_user_msec") + " + " + perSecond("dnsdist_cpu_sys_msec") + ") / 1000"}}},
		{title: "Memory", unit: "bytes", width: 8, about: "The process's resident set, and the kernel's memory for its container, which holds the sockets. " + sampled,
			targets: []target{{"{{server}}, {{kind}}", "sum by (server, kind) " + live(`dnslab_server_memory_bytes{`+frontEnds[1:]+`}`)}}},
		{title: "Closed connections that linger", unit: "short", width: 8, about: "Sockets in TIME_WAIT, which stay on the side that closed first. They are listed every 5 s of a load.",
			targets: []target{{"{{server}}", "sum by (server) " + live(`dnslab_server_sockets{state="time_wait"`+frontEnds+`}`)}}},
	},
}

var resolverBoard = board{
	name: "resolver", title: "Resolver", filtered: true,
	about: "BIND, Unbound or Knot Resolver, resolving from the lab's own root.",
	panels: []panel{
		{title: "Queries and cache hits", unit: qps, width: 12, about: "By the resolver's own counters. " + sampled,
			targets: []target{
				{"{{server}}, queries", counted(resolvers, "queries")},
				{"{{server}}, cache hits", counted(resolvers, "cache_hits")}}},
		{title: "Upstream", unit: qps, width: 12, about: "Counted at the authoritative servers, TCP included.",
			targets: []target{
				{"queries (Q)", counted(authority, "queries")},
				{"responses (R)", counted(authority, "responses")},
				{"signed responses (Rs)", counted(authority, "signed_responses")}}},
		{title: "Signatures", unit: qps, width: 12, about: "A resolver verifies only some of those that it receives. Verifications need the setting count_verifications.",
			targets: []target{
				{"received (S)", counted(authority, "signatures")},
				{"verified by {{server}} (Sv)", counted(resolvers, "verifications")}}},
		{title: "CPU", unit: "suffix: cores", width: 12, about: "Of the resolver's container. " + sampled,
			targets: []target{{"{{scenario}}", chosen("server_cpu_cores", resolvers)}}},
		{title: "Memory", unit: "bytes", width: 12, about: "The process's resident set, and the kernel's memory for its container. " + sampled,
			targets: []target{{"{{server}}, {{kind}}", "sum by (server, kind) " + chosen("server_memory_bytes", resolvers)}}},
		{title: "Sockets", unit: "short", width: 12, about: "In the resolver's network namespace, towards clients and upstream alike. " + sampled,
			targets: []target{{"{{state}}", "sum by (state) " + chosen("server_sockets", resolvers)}}},
	},
}
