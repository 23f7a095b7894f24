package study

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/workload"
)

const phased = `
study: s
defaults:
  servers: {target: {key: rsa}}
scenarios:
  - id: a
    load: {target: unbound, transport: tcp, rate: 100, duration: 8s, timeout: 2s}
    phases: [{name: before, to: 3s}, {name: during, from: 3s, to: 6s}, {name: after, from: 6s}]
    loads:
      flood: {start: 3s, duration: 3s, random_label: true, expect: {rcodes: [NXDOMAIN]}}
      late: {start: 6s, rate: 5}
  - id: b
    servers: {bind: {key: ecdsa}}
    load: {engine: none, rate: 5, transport: doq}
    actors: {client: {every: 2s}}
claims:
  - id: c
    text: t
    metric: tcp_sockets
    relation: same
    margin: 20
    all:
      - {of: [a/during, a/before], margin_per_kqps: 5}
      - {text: Memory, of: [a/flood/*], metric: rss_growth_mb, relation: above, limit: -1.5, margin: 5%}
`

func TestPhasesLoadsAndActors(t *testing.T) {
	p := mustPlan(t, phased, Options{})
	a, b := p.Scenarios[0], p.Scenarios[1]
	equal(t, "engine", a.Load.Engine, "native")
	equal(t, "subjects", ids(subjects(p.Scenarios)), strings.Fields("a a/before a/during a/after a/flood a/flood/during a/late a/late/after b"))
	equal(t, "phases", a.Phases, []load.Phase{
		{Name: "before", From: second, To: 3 * second}, {Name: "during", From: 3 * second, To: 6 * second}, {Name: "after", From: 6 * second, To: 9 * second},
	})
	equal(t, "a further load", a.Loads["late"], plan.Further{
		Load:  plan.Load{Engine: "native", Target: "unbound", Shape: load.Shape{Transport: load.UDP, Rate: 5, Duration: 3 * second, Timeout: 2 * second}},
		Start: 6 * second, Expect: plan.Expect{Rcodes: []string{"NOERROR"}, Loss: 0.01},
	})
	equal(t, "no load", b.Load, plan.Load{Engine: plan.NoEngine, Target: "bind", Shape: load.Shape{Transport: load.DoQ, Duration: 3 * second, Timeout: second}})
	for want, settings := range map[string]json.RawMessage{`"key":"rsa"`: a.Servers["unbound"], `"key":"ecdsa"`: b.Servers["bind"], `"every":"2s"`: b.Actors["client"]} {
		if !strings.Contains(string(settings), want) {
			t.Errorf("%s lacks %s", settings, want)
		}
	}
	equal(t, "the claim's parts", p.Claims[0].All, []plan.Claim{
		{Text: "a/during, a/before", Metric: "tcp_sockets", Relation: "same", Of: []string{"a/during", "a/before"}, MarginValue: 20, MarginPerKQPS: 5},
		{Text: "Memory", Metric: "rss_growth_mb", Relation: "above", Of: []string{"a/flood/during"}, Margin: 0.05, Limit: -1.5},
	})
	var described strings.Builder
	Describe(&described, p)
	for _, want := range []string{"3 phases, load flood, load late", "no load, actor client"} {
		if !strings.Contains(described.String(), want) {
			t.Errorf("%s lacks %q", &described, want)
		}
	}

	other := mustPlan(t, phased, Options{Engine: "dnsperf"})
	equal(t, "under another engine", []string{other.Refused[0].ID, other.Scenarios[0].Load.Engine}, []string{"a", plan.NoEngine})
	equal(t, "only a part", mustPlan(t, phased, Options{Only: []string{"*/flood"}}).LeftOut, []string{"b"})
}

const ladder = `
study: s
parameters: {counts: [10, 20, 30], extra: 6, transports: [tcp, dot]}
profiles:
  smoke: {counts: [10], extra: 0, transports: []}
scenarios:
  - {id: idle, matrix: {n: "${counts}"}, load: {transport: tcp, connections: "${n}"}}
  - {id: busy, matrix: {t: "${transports}"}, load: {transport: "${t}"}}
  - {id: extra, repeats: "${extra}"}
analyses:
  - {id: idle-slope, kind: slope, of: [idle-*], with: {x: connections}}
  - {id: fit, kind: slope, matrix: {t: "${transports}"}, of: [idle-slope, "busy-${t}"]}
figures:
  - {id: curve, kind: lines, x: connections, scenarios: [idle-*]}
  - {id: busy, kind: table, columns: [A, B, C], lines: [{title: Row, scenarios: [busy-tcp, busy-tcp, extra]}]}
  - {id: fits, kind: analysis, matrix: {t: "${transports}"}, scenarios: "fit-${t}"}
claims:
  - {id: rises, text: t, metric: qps, relation: rising, of: [idle-*]}
  - {id: fits, text: t, metric: slope, relation: higher, of: [fit-dot, fit-tcp]}
`

func TestAnalysesAndFigures(t *testing.T) {
	p := mustPlan(t, ladder, Options{})
	equal(t, "a pattern takes no analysis", p.Claims[0].Of, []string{"idle-10", "idle-20", "idle-30"})
	equal(t, "inputs", p.Analyses[2].Of, []string{"idle-slope", "busy-dot"})
	equal(t, "settings", string(p.Analyses[0].With), `{"x":"connections","y":["rss_growth_mb","kernel_growth_mb"]}`)
	equal(t, "one line", p.Figures[0].Lines, []plan.Line{{Scenarios: p.Claims[0].Of}})
	equal(t, "cells", p.Figures[1].Lines, []plan.Line{{Title: "Row", Scenarios: []string{"busy-tcp", "busy-tcp", "extra"}}})
	equal(t, "a figure's matrix", p.Figures[3].ID, "fits-dot")
	equal(t, "only an analysis", mustPlan(t, ladder, Options{Only: []string{"fit-dot"}}).LeftOut, []string{"busy-tcp", "extra"})
	equal(t, "an analysis's metric", metric.Named("kb_per_connection").Unit, "kB/connection")
}

func TestAProfileLeavesScenariosOut(t *testing.T) {
	plan := mustPlan(t, ladder, Options{Profile: "smoke"})
	equal(t, "scenarios", ids(subjects(plan.Scenarios)), []string{"idle-10"})
	equal(t, "left out", plan.LeftOut, strings.Fields("busy-tcp extra idle-20 idle-30 fit-dot fit-tcp"))
	equal(t, "the claim", plan.Claims[0].Of, []string{"idle-10", "idle-20", "idle-30"})
	equal(t, "figures", len(plan.Figures), 1)
	if problems := problemsOf(strings.Replace(ladder, "[fit-dot,", "[fit-doh,", 1)); len(problems) != 1 {
		t.Errorf("an id that no profile has gives %v", problems)
	}
}

func TestACaptureTakesThePlaceOfSyntheticTraffic(t *testing.T) {
	const text = `
study: s
parameters: {capture: ""}
scale: {scenario: a, share: 50%}
scenarios:
  - {id: a}
  - {id: b, load: {queries: "${capture}", replay: {one_in: 15, synthetic: {rate: 9k}}}}
  - {id: c, load: {queries: "${capture}", replay: {one_in: 100000, synthetic: {rate: 9k, clients: 100000}}}}
claims: [{id: c, text: t, synthetic: true, metric: qps, relation: same, of: [b, c]}]
`
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var capture strings.Builder
	synth := workload.DefaultSynth()
	synth.Duration = second.Std()
	if _, err := synth.Write(context.Background(), &capture, workload.Capture); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir("studies", 0o700); err != nil {
		t.Fatal(err)
	}
	write("my.pcap", capture.String())
	write("my.txt", "example.com A\n")
	write("studies/s.yaml", text)
	write("studies/other.yaml", strings.Replace(minimal, "study: s", "study: other", 1))
	both := []string{"studies/s.yaml", "studies/other.yaml"}
	for file, synthetic := range map[string]bool{"": true, "my.txt": true, "my.pcap": false} {
		plans, _, err := PlanAll(context.Background(), both, Options{Set: map[string]string{"capture": file}, Only: []string{"b", "c"}})
		if err != nil {
			t.Fatal(err)
		}
		if file != "" {
			file, _ = filepath.Abs(file)
		}
		l := plans[0].Scenarios[0].Load
		equal(t, "queries", l.Queries, unit.File(file))
		equal(t, "synthetic with "+file, l.Replay.Synthetic != nil, synthetic)
		equal(t, "the claim is synthetic", plans[0].Claims[0].Synthetic, synthetic)
		equal(t, "enough clients to sample", len(plans[0].Refused) == 0, synthetic)
		equal(t, "the scale moves to a replay that runs", *plans[0].Scale, plan.Scale{Scenario: "b", Share: 0.5})
	}
	if _, _, err := PlanAll(context.Background(), both, Options{Set: map[string]string{"captur": "x"}}); err == nil || !strings.Contains(err.Error(), `did you mean "capture"`) {
		t.Errorf("a parameter that no study has gives %v", err)
	}
}
