package dashboard

const (
	frontEnds = `,server=~"knot-resolver|dnsdist"`
	resolvers = `,server=~"bind-resolver|unbound|knot-resolver"`
	authority = `,server="internet"`
	sampled   = "Read beside the server about every second of a load."
)

// counted is the rate of one of a server's own counters, as dnslab reads it.
func counted(servers, counter string) string {
	return "sum by (scenario, server) " + chosen("server_events_per_second", servers+`,counter="`+counter+`"`)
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
			targets: []target{{"{{scenario}}, {{kind}}", "sum by (scenario, kind) " + live(`dnslab_server_memory_bytes{`+frontEnds[1:]+`}`)}}},
		{title: "Closed connections that linger", unit: "short", width: 8, about: "Sockets in TIME_WAIT, which stay on the side that closed first. They are listed every 5 s of a load.",
			targets: []target{{"{{scenario}}", "sum by (scenario) " + live(`dnslab_server_sockets{state="time_wait"`+frontEnds+`}`)}}},
	},
}

var resolverBoard = board{
	name: "resolver", title: "Resolver", filtered: true,
	about: "BIND, Unbound or Knot Resolver, resolving from the lab's own root.",
	panels: []panel{
		{title: "Queries and cache hits", unit: qps, width: 12, about: "By the resolver's own counters. " + sampled,
			targets: []target{
				{"{{scenario}}, queries", counted(resolvers, "queries")},
				{"{{scenario}}, cache hits", counted(resolvers, "cache_hits")}}},
		{title: "Upstream", unit: qps, width: 12, about: "Counted at the authoritative servers, TCP included.",
			targets: []target{
				{"{{scenario}}, queries (Q)", counted(authority, "queries")},
				{"{{scenario}}, responses (R)", counted(authority, "responses")},
				{"{{scenario}}, signed responses (Rs)", counted(authority, "signed_responses")}}},
		{title: "Signatures", unit: qps, width: 12, about: "A resolver verifies only some of those that it receives. Verifications need the setting count_verifications.",
			targets: []target{
				{"{{scenario}}, received (S)", counted(authority, "signatures")},
				{"verified by {{scenario}} (Sv)", counted(resolvers, "verifications")}}},
		{title: "CPU", unit: "suffix: cores", width: 12, about: "Of the resolver's container. " + sampled,
			targets: []target{{"{{scenario}}", chosen("server_cpu_cores", resolvers)}}},
		{title: "Memory", unit: "bytes", width: 12, about: "The process's resident set, and the kernel's memory for its container. " + sampled,
			targets: []target{{"{{scenario}}, {{kind}}", "sum by (scenario, kind) " + chosen("server_memory_bytes", resolvers)}}},
		{title: "Sockets", unit: "short", width: 12, about: "In the resolver's network namespace, towards clients and upstream alike. " + sampled,
			targets: []target{{"{{scenario}}, {{state}}", "sum by (scenario, state) " + chosen("server_sockets", resolvers)}}},
	},
}
