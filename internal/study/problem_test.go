package study

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"dnslab/internal/x/document"
)

func problemsOf(text string) Problems {
	s, err := Parse("s.yaml", []byte(text), ".")
	if err == nil {
		err = s.Validate(context.Background())
	}
	var problems Problems
	errors.As(err, &problems)
	return problems
}

func repeat(n int, format string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "<", fmt.Sprint(i-1)).Replace(format))
	}
	return text.String()
}

// Each mistake gives exactly one problem: it is not missed, and it causes no others.
func TestOneMistakeOneProblem(t *testing.T) {
	scenario := func(keys string) string { return "study: s\nscenarios:\n- {id: a, " + keys + "}\n- id: b\n" }
	const two = "study: s\nscenarios: [{id: a}, {id: b}]\n"
	claim := func(keys string) string { return two + "claims:\n- {id: c, text: t, " + keys + "}\n" }
	figure := func(keys string) string { return two + "figures:\n- {id: f, " + keys + "}\n" }
	analysis := func(keys string) string { return two + "analyses:\n- {kind: slope, " + keys + "}\n" }
	for _, c := range [][2]string{
		{scenario("load: {engine: none}"), "give the scenario actors"},
		{scenario("actors: {clients: {}}"), `did you mean "client"?`},
		{scenario("actors: {client: {programs: []}}"), "3:39: the settings of client: programs is empty"},
		{scenario("faults: [{do: drop, at: 1s}]"), "for is missing"},
		{scenario("faults: [{do: drop, at: 1s, for: 1s, share: 0%}]"), "3:55: share is missing or zero"},
		{scenario("faults: [{do: reload, at: 1s, for: 1s}]"), "for has no effect"},
		{scenario("faults: [{do: crash, at: 1s}]"), "crash"},
		{scenario("faults: [{do: kill, at: 3s, for: 1s}]"), "must be back before"},
		{scenario("faults: [{do: kill, server: nsd, at: 1s, for: 1s}]"), "one that the scenario runs"},
		{scenario("faults: [{do: kill, replica: 2, at: 1s, for: 1s}]"), "bind has 1"},
		{scenario("faults: [{do: kill, at: 1s, for: 1s}], actors: {pause: {at: 1500ms}}"), "meets the one at 1s"},
		{scenario("faults: [{do: reload, at: 1s}], search: {}"), "no search"},
		{scenario("faults: [{do: rollout, at: 1s}], load: {target: coredns}"), "stock: true"},
		{scenario("faults: [{do: restart, at: 1s}], load: {target: coredns}, servers: {coredns: {replicas: 2}}"), "stock: true"},
		{scenario("faults: [{do: reload, at: 1s}], load: {target: own, rate: 10}"), "only what it has made"},
		{scenario("actors: {pause: {}}, load: {target: own, rate: 10}"), "only what it has made"},
		{scenario("faults: [{do: kill, at: 500ms, for: 1s}]"), "within the warm-up"},
		{scenario("load: {stub: true}"), "give it a rate"},
		{claim("metric: outage_seconds, relation: below, limit: 1s, of: [a]"), "give it faults"},
		{scenario("phases: [{name: p, to: 5s}]"), "3:34: the phase p ends at 5s, after the load"},
		{scenario("phases: [{name: p, from: 2s, to: 1s}]"), "must end after it starts"},
		{scenario("phases: [{name: p}, {name: P}]"), "already used"},
		{scenario("phases: [{name: a/b}]"), "cannot be a name"},
		{scenario("phases: [{name: p}], load: {engine: dnsperf}"), "use the native engine"},
		{scenario("phases: [{name: p}], loads: {p: {}}"), "both a load and a phase"},
		{scenario("phases: [{name: p}], search: {}"), "make it two scenarios"},
		{scenario("loads: {x: {start: 2s, duration: 3s}}"), "3:44: this load would end at 5s"},
		{scenario("loads: {x: {start: 4s}}"), "start it earlier"},
		{scenario("loads: {x: {warmup: 1s}}"), "no warm-up"},
		{scenario("loads: {x: {target: coredns}}"), "remove target"},
		{scenario("loads: {x: {rat: 5}}"), `did you mean "rate"?`},
		{scenario("loads: {x: {arrivals: poisson}}"), "need a rate"},
		{scenario("loads: {x/y: {}}"), "cannot name a load"},
		{scenario("rtt: 20s"), "limit of 10s"},
		{scenario("rtt: 2s"), "no answer comes within the timeout"},
		{scenario("load: {replay: {}}"), "replay.synthetic"},
		{scenario("servers: {target: {tcp_client: 5}}"), `did you mean "tcp_clients"?`},
		{two + "scale: {scenario: c}\n", `no scenario matches "c"`},
		{analysis("id: x, of: [a], with: {y: [rss_growht_mb]}"), `did you mean "rss_growth_mb"?`},
		{analysis("id: a, of: [b]"), "already used"},
		{analysis("id: x, of: [y]") + "- {id: y, kind: slope, of: [a]}\n", `no scenario matches "y"`},
		{analysis("id: x, of: [a], with: {z: qps}"), `4:40: unknown key "z"`},
		{analysis("id: x, of: [a]") + "claims: [{id: c, text: t, metric: qps, relation: above, limit: 1, of: x}]", "x has no qps: choose from slope"},
		{figure("kind: lines, scenarios: [a]"), "metric along the bottom"},
		{figure("kind: analysis, scenarios: [a]"), "no analysis matches"},
		{figure("kind: table, columns: [x, y], lines: [{title: t, scenarios: [a]}]"), "1 scenario for 2 columns"},
		{figure("kind: stack, scenarios: [a], metrics: [qps, p99_ms]"), "the same unit"},
		{figure("scenarios: [a], x: qps"), "only the kind lines"},
		{claim("metric: slope, relation: above, limit: 1, of: [a]"), "comes from an actor or an analysis"},
		{claim("metric: recovery_seconds, relation: below, limit: 5s, of: [a]"), "name a phase"},
		{"study: s\nscenarios: [{id: a, load: {target: dnsdist}, servers: {dnsdist: {cpu_limit: 0.001}}}]", "under 0.01"},
		{claim("metric: qps, relation: same, of: [a, b], margin_per_kqps: 5"), "give the least one"},
		{claim("metric: qps, all: [{of: [a, b]}]"), `needs the key "relation"`},
		{scenario("servers: {bind: {cpu_limit: 0.5, cpu_share: 50%}}"), "remove one"},
		{scenario("load: {fit: {to: b, times: 2}}"), "give the highest that it may have"},
		{scenario("load: {rate: 1k, fit: {to: a, times: 2}}"), "with no rate"},
		{scenario("loads: {x: {rate: 1k, fit: {to: c, times: 2}}}"), `fitted to "c"`},
		{claim("metric: qps, relation: same, of: [a, b], given: [{limited_by: none}]"), `needs the key "text"`},
		{claim("metric: qps, relation: same, of: [a, b], given: [{text: t}]"), "either limited_by"},
		{claim("metric: qps, relation: same, of: [a, b], given: [{text: t, metric: qps}]"), "needs min, max or both"},
		{claim("metric: qps, relation: same, of: [a, b], given: [{text: t, metric: qps, min: 2, max: 1}]"), "can never hold"},
		{claim("metric: qps, relation: same, of: [a, b], given: [{text: t, limited_by: none, of: [z]}]"), `no scenario matches "z"`},
		{claim("all: []"), "has no parts"},
		{"", "the file is empty"},
		{"- a\n", "1:1: this is not the right kind of file"},
		{"format: 2\nnew: key\n", "1:9: the file is in format 2"},
		{"scenarios: [{id: a}]\n", `needs the key "study"`},
		{"study: s\n", "has no scenarios"},
		{"study: s\nscenarois: [{id: a}]\n", `2:1: unknown key "scenarois" in the study: did you mean "scenarios"?`},
		{"study: s\nscenarios:\n  a: {}\n", "scenarios is a list"},
		{"study: s\nscenarios:\n\t- id: a\n", "3:1: this is not valid YAML"},
		{"study:\u00a0s\nscenarios: [{id: a}]\n", "no-break space"},
		{"```yaml\n" + two + "```\n", "Markdown"},
		{"study: ../s\nscenarios: [{id: a}]\n", "1:8: study: \"../s\" cannot be a name"},
		{two + "study: t\n", `3:1: "study" is given twice, first on line 1`},
		{two + "---\n---\nstudy: t\n", "5:1: a second YAML document"},
		{two + "title: !!binary aGk=\n", "YAML tag"},
		{two + "defaults: {repeat: 2}\n", `3:12: unknown key "repeat"`},
		{two + "defaults: {id: x}\n", "id cannot have a default"},
		{two + "profiles: {papre: {}}\n", `did you mean the profile "paper"?`},
		{two + "profiles: {smoke: {x: 1}}\n", `"x" is not under parameters`},
		{two + "parameters: {d: 1s}\nprofiles: {paper: {d: 60}}\ndefaults: {load: {duration: '${d}'}}\n", `4:23: duration: "60" is not a duration: write it with a unit, as in 3s or 500ms (under paper)`},
		{two + "parameters: {a: 1, b: 'x${a}'}\ntitle: ${b}\n", "a parameter cannot use ${a}"},
		{two + "parameters: {name: x}\ntitle: ${nane}\n", `did you mean "name"?`},
		{two + "parameters: {l: [1]}\ntitle: a ${l}\n", "cannot stand inside text"},
		{two + "title: ${open\n", "never closed"},
		{two + "defaults:\n  load:\n  repeats: 2\n", "4:3: load has nothing under it"},
		{scenario("load: {rate: ${r}}"), `3:24: inside { } or [ ], YAML needs quotes around a value with a parameter, as in "${r}"`},
		{scenario("load: {rate: 9,000}"), "a comma ends a value"},
		{scenario("load: {threads: 1.000}"), "not a whole number"},
		{scenario("load: {threads: 1000}"), "3:27: threads"},
		{scenario("load: {transport: [udp, tcp]}"), "use a matrix"},
		{scenario("load: {transport: dto, resume: true}"), `did you mean "dot"?`},
		{scenario("load: {target: coredns, transport: dot}"), "coredns does not listen on dot: choose from tcp, udp"},
		{scenario("load: {target: coerdns}, servers: {coredns: {}}"), `did you mean "coredns"?`},
		{scenario("load: {engine: dnsperf, transport: tcp, queries_per_connection: 1}"), "dnsperf"},
		{scenario("load: {queries: .}"), "not a plain file"},
		{scenario("tcp_clients: 5"), "it belongs under servers.bind"},
		{scenario("load: {repeats: 5}"), "it belongs directly in a scenario"},
		{scenario("servers: {bind: {tcp_clients: 0}}"), "below the minimum of 1"},
		{scenario("servers: {bind: {query_log: no}}"), "query_log: unknown value \"no\""},
		{scenario("servers: {coredns: {cache: off}}"), "no query of this scenario reaches coredns"},
		{scenario("host: {kernel.panic: 1}"), "choose from net.core.busy_read, net.core.busy_poll"},
		{scenario("expect: {rcodes: [NXDOMIAN]}"), `did you mean "NXDOMAIN"?`},
		{scenario("expect: {loss: 1}"), "1% or 100%"},
		{scenario("matrix: {transport: [udp, tcp]}"), "changes nothing"},
		{scenario("matrix: {t: []}, load: {transport: '${t}'}"), "has no values"},
		{scenario("matrix: {t: [udp, udp]}, load: {transport: '${t}'}"), `the id "a-udp" is taken`},
		{scenario("upstream_rtt: 10ms"), "between CoreDNS and BIND"},
		{scenario("upstream_rtt: 10ms, rtt: 10ms, load: {target: coredns}"), "remove rtt or upstream_rtt"},
		{scenario("upstream_rtt: 1s, load: {target: coredns}"), "within the timeout"},
		{scenario("upstream_rtt: 1m, load: {target: coredns}"), "waits 2s"},
		{scenario("actors: {lookup: {}}"), "coredns or node-local"},
		{scenario("sweep: {from: 5k}"), "a rising range"},
		{scenario("sweep: {from: 5k, to: x}"), "not a rate"},
		{scenario("sweep: {rates: [1k, 1000]}"), "same rate twice"},
		{scenario("sweep: {rates: [1k]}, search: {}"), "not both"},
		{scenario("search: {}, load: {rate: 1k}"), "chooses its own rates"},
		{scenario("search: {from: 2M}"), "to a higher one"},
		{scenario("search: {precision: 0}"), "above zero"},
		{two + "figures: [{id: f, scenarios: [c*]}]\n", `no scenario matches "c*"`},
		{two + "figures: [{id: f, scenarios: [*-udp]}]\n", "put quotes around"},
		{two + "figures: [{id: f, kind: sweep, scenarios: [a]}]\n", "no offered rate"},
		{two + "figures: [{id: f, scenarios: [a]}, {id: F, scenarios: [b]}]\n", "already used"},
		{claim("metric: qsp, relation: same, of: [a, b]"), `did you mean "qps"?`},
		{claim("metric: qps, relation: same, of: [a, a]"), "takes two different scenarios"},
		{claim("metric: qps, relation: same, of: [a, b], margin: 1ms"), "not a share"},
		{claim("metric: qps, relation: same, of: [a, b], limit: 1"), "has no limit"},
		{claim("metric: qps, relation: above, of: [a]"), "needs a limit"},
		{claim("metric: qps, relation: lower, of: [a, b], published_bound: at-least"), "needs the bound itself"},
		{claim("metric: p99_ms, relation: same, of: [a, b], margin: soon"), "not a duration"},
		{two + "thresholds: [{scenario: a, metric: capacity_qps, min: 1}]\n", "give it a search"},
		{two + "thresholds: [{scenario: a, metric: qps}]\n", "needs min, max or both"},
		{two + "thresholds: [{scenario: a, metric: qps, min: 2k, max: 1k}]\n", "can never hold"},

		{strings.Repeat("#", document.MaxBytes+1), "limit of 1 MiB"},
		{"a: " + strings.Repeat("[", 1000), "limit of 32 levels"},
		{strings.Repeat("- ", 1000), "limit of 32 levels"},
		{repeat(20_000, "k#: 1\n"), "limit of 1000 keys"},
		{"a0: &a0 x\n" + repeat(60, "a#: &a# [*a<, *a<]\n"), "limit of 50000 values"},
		{"profiles:\n" + repeat(21, "  p#: {}\n"), "limit of 20 profiles"},
		{scenario("matrix: {" + repeat(30, "k#: [1, 2], ") + "}, group: '" + repeat(30, "${k#}") + "'"), "limit of 2000 combinations"},
		{"study: s\nscenarios:\n" + repeat(12, "- {id: s#, sweep: {from: 1, to: 200, points: 200}}\n"), "limit of 2000 scenarios"},
	} {
		if problems := problemsOf(c[0]); len(problems) != 1 || !strings.Contains(problems.Error(), c[1]) {
			t.Errorf("%.300s\ngot:\n%v\nwant one problem with: %s", c[0], problems, c[1])
		}
	}
}

func FuzzStudy(f *testing.F) {
	for _, seed := range []string{minimal, shapes, "study: &a s\n? *a\n: !!str\n<<: [{b: |\n c}]\n", "parameters: {a: [1]}\nscenarios:\n- matrix:\n    b: ${a}\n  id: ${b}\n"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := planOf(text, dir, Options{})
		if err != nil {
			if !errors.As(err, new(Problems)) {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		if !document.SafeID.MatchString(plan.Study) || len(plan.Trials) == 0 {
			t.Fatalf("accepted %+v", plan)
		}
		for _, s := range plan.Scenarios {
			if err := shapeOf(s).Validate(); err != nil || s.Load.Engine == "" {
				t.Fatalf("accepted %+v: %v", s, err)
			}
		}
	})
}
