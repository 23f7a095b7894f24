package dashboard

import "fmt"

const (
	binds        = `,server=~"bind|bind-resolver"`
	bindResolver = `,server="bind-resolver"`
	exported     = "From bind_exporter, which reads only the first authoritative BIND. " + scraped
	asResolver   = "Of BIND as a resolver. " + sampled
)

// inEachTrial is one point for each trial of a BIND, from the counts that dnslab reads at its end.
func inEachTrial(name, label string) []target {
	return []target{{"{{scenario}}, {{" + label + "}}", fmt.Sprintf(
		`sum by (scenario, server, %s) (sum_over_time(dnslab_trial_server_%s{study=~"$study",scenario=~"$scenario"%s}[$__interval])) > 0`, label, name, binds)}}
}

// Scenarios that are measured together each have an instance of their own, so the scenario tells instances apart.
var bindBoard = board{
	name: "bind", title: "BIND", filtered: true,
	about: "What BIND itself counted, as an authoritative server and as a resolver.",
	panels: []panel{
		{title: "Queries in each trial, by transport", unit: "short", width: 12, points: true,
			about: "Of each instance, read when its trial ends. BIND counts DoT and DoH as TCP.", targets: inEachTrial("queries", "transport")},
		{title: "Responses in each trial, by code", unit: "short", width: 12, points: true,
			about: "Of each instance, read when its trial ends.", targets: inEachTrial("responses", "rcode")},
		{title: "First BIND: queries by type", unit: qps, width: 8, about: exported,
			targets: []target{{"{{type}}", "sum by (type) " + perSecond("bind_incoming_queries_total")}}},
		{title: "First BIND: response codes", unit: qps, width: 8, about: exported,
			targets: []target{{"{{rcode}}", "sum by (rcode) " + perSecond("bind_response_rcodes_total") + " > 0"}}},
		{title: "First BIND: outcomes", unit: qps, width: 8, about: "Success, no such record, truncated and so on. " + exported,
			targets: []target{{"{{result}}", "sum by (result) " + perSecond("bind_responses_total") + " > 0"}}},
		{title: "TCP clients, of their limit", unit: "percentunit", width: 8,
			about:   "Established connections over tcp-clients, listed every 5 s of a load and at its end. Above 100%, some wait in the listen queue.",
			targets: []target{{"{{scenario}}", chosen("server_clients", binds) + " / " + chosen("server_clients_limit", binds)}}},
		{title: "CPU", unit: "suffix: cores", width: 8, about: "Of each instance's container. " + sampled,
			targets: []target{{"{{scenario}}", chosen("server_cpu_cores", binds)}}},
		{title: "First BIND: time since it started", unit: "s", width: 8, about: "BIND restarts, and its counters with it, when a trial needs other settings.",
			targets: []target{{"uptime", "timestamp(bind_boot_time_seconds) - bind_boot_time_seconds"}}},
		{title: "Cache", unit: qps, width: 8, about: "A hit is a query that caused no recursion. " + asResolver,
			targets: []target{{"{{scenario}}, queries", counted(bindResolver, "queries")}, {"{{scenario}}, hits", counted(bindResolver, "cache_hits")}}},
		{title: "Recursion", unit: qps, width: 8, about: "The quotas are recursive-clients, clients-per-query and those on fetches. " + asResolver,
			targets: []target{
				{"{{scenario}}, queries upstream", counted(bindResolver, "forwarded")},
				{"{{scenario}}, over a quota", counted(bindResolver, "over_quota")}}},
		{title: "Validation", unit: qps, width: 8, about: "An attempt may verify several signatures, or none. " + asResolver,
			targets: []target{
				{"{{scenario}}, attempts", counted(bindResolver, "validation_attempts")},
				{"{{scenario}}, verifications", counted(bindResolver, "verifications")}}},
	},
}
