package study

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

func planOf(text, dir string, options Options) (plan.Plan, error) {
	s, err := Parse("s.yaml", []byte(text), dir)
	if err != nil {
		return plan.Plan{}, err
	}
	return s.Plan(options)
}

func mustPlan(t *testing.T, text string, options Options) plan.Plan {
	t.Helper()
	plan, err := planOf(text, ".", options)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func shippedFiles(t *testing.T) []string {
	t.Helper()
	studies, _ := filepath.Glob("../../studies/*.yaml")
	examples, _ := filepath.Glob("../../examples/*.yaml")
	if len(studies) == 0 || len(examples) < 3 {
		t.Fatalf("found only %v and %v", studies, examples)
	}
	return append(studies, examples...)
}

func TestShippedStudiesAreValidAndSurviveJSON(t *testing.T) {
	for _, file := range shippedFiles(t) {
		s, err := Open(file)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, file+" warnings", s.Warnings(), nil)
		for _, profile := range s.Profiles() {
			p, err := s.Plan(Options{Profile: profile, Seed: 1<<64 - 1})
			if err != nil {
				t.Fatal(err)
			}
			var stored plan.Plan
			text, err := json.MarshalIndent(p, "", "  ")
			if err := errors.Join(err, json.Unmarshal(text, &stored)); err != nil {
				t.Fatal(err)
			}
			equal(t, file+" under "+profile, stored, p)
		}
	}
}

const minimal = "study: s\nscenarios:\n  - id: a\n    load: {}\n"

func TestDefaults(t *testing.T) {
	usual, _ := json.Marshal(catalog.Servers["bind"].Defaults())
	equal(t, "scenarios", mustPlan(t, minimal, Options{}).Scenarios, []plan.Scenario{{
		ID: "a", Repeats: 6, Open: true, Hops: []string{"bind"}, ServerCores: 1, Expect: plan.Expect{Rcodes: []string{"NOERROR"}, Loss: 0.01},
		Servers: map[string]json.RawMessage{"bind": usual},
		Load:    plan.Load{Engine: "native", Target: "bind", Shape: load.Shape{Transport: load.UDP, Warmup: second, Duration: 3 * second, Timeout: second}},
	}})
	for profile, trials := range map[string]int{"smoke": 1, "quick": 6, "paper": 6} {
		equal(t, profile, len(new(mustPlan(t, minimal, Options{Profile: profile})).OwnTrials()), trials)
	}
}

func TestParametersProfilesAndOverrides(t *testing.T) {
	const text = `
study: s
parameters: {rate: 1k, version: 9.20, on: [udp]}
profiles:
  nightly: {rate: 2_000}
scenarios:
  - id: a
    title: BIND ${version} costs $$0 and $${rate}, or $1
    matrix: {t: "${on}"}
    load: {rate: "${rate}", transport: "${t}"}
`
	equal(t, "title", mustPlan(t, text, Options{}).Scenarios[0].Title, "BIND 9.20 costs $0 and ${rate}, or $1, udp")
	for want, options := range map[unit.Rate]Options{
		1000: {}, 2000: {Profile: "nightly"}, 3000: {Profile: "nightly", Set: map[string]string{"rate": "3k"}},
	} {
		equal(t, "rate", mustPlan(t, text, options).Scenarios[0].Load.Rate, want)
	}
	equal(t, "a list", ids(subjects(mustPlan(t, text, Options{Set: map[string]string{"on": "[tcp, dot]"}}).Scenarios)), []string{"a-tcp", "a-dot"})
	for want, options := range map[string]Options{
		`did you mean "nightly"?`:                 {Profile: "nightyl"},
		`did you mean "dnsperf"?`:                 {Engine: "dnspref"},
		`s.yaml: rat=1: there is no such`:         {Set: map[string]string{"rat": "1"}},
		`s.yaml: rate=x: rate: "x" is not a rate`: {Set: map[string]string{"rate": "x"}},
		`"[" is not a pattern`:                    {Only: []string{"["}},
	} {
		if _, err := planOf(text, ".", options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMergingAndBareWords(t *testing.T) {
	plan := mustPlan(t, `
study: s
defaults:
  servers:
    bind: {query_log: null, tcp_clients: 1_000}
    coredns: {cache: off}
  load: {rate: 5k, threads: 2, engine: dnsperf}
scenarios:
  - id: a
    cold_start: yes
    load: &tls {transport: DoT, connections: 010}
    expect: {rcodes: []}
  - id: b
    servers: {bind: {image: bind9:9.20}}
    load:
      <<: *tls
      transport: tcp
      target: coredns
      rate: null
`, Options{})
	a, b := plan.Scenarios[0], plan.Scenarios[1]
	equal(t, "a", a.Load.Shape, load.Shape{Transport: load.DoT, Rate: 5000, Connections: 10, Threads: 2, Duration: 3 * second, Timeout: second})
	equal(t, "b", b.Load.Shape, load.Shape{Transport: load.TCP, Connections: 10, Threads: 2, Warmup: second, Duration: 3 * second, Timeout: second})
	equal(t, "any code", a.Expect.Rcodes, []string{})
	equal(t, "servers of a", len(a.Servers), 1)
	equal(t, "servers of b", describeServers(b), "coredns cache=off > bind image=bind9:9.20 query_log=null tcp_clients=1000")
}

func TestMatrixIDsDiffer(t *testing.T) {
	plan := mustPlan(t, `
study: s
scenarios:
  - id: ${t}
    matrix: {t: [udp, tcp], image: ["isc/bind:9.18", "isc/bind:9.20"]}
    servers: {bind: {image: "${image}"}}
    load: {transport: "${t}"}
  - id: shape
    matrix: {load: [{threads: 1}, {threads: 2}]}
    load: ${load}
`, Options{})
	equal(t, "ids", ids(subjects(plan.Scenarios)), []string{"udp-isc-bind-9.18", "udp-isc-bind-9.20", "tcp-isc-bind-9.18", "tcp-isc-bind-9.20", "shape-1", "shape-2"})
	equal(t, "image", describeServers(plan.Scenarios[3]), "bind image=isc/bind:9.20")
	equal(t, "threads, which the native engine takes as pods", plan.Scenarios[5].Pods, 2)
}

const shapes = `
study: s
scenarios:
  - {id: range, sweep: {from: 1k, to: 2k, points: 3}}
  - {id: listed, sweep: {rates: [9k, 500]}, repeats: 2}
  - {id: knee, search: {p99: 5ms}}
figures:
  - {id: sweep, kind: sweep, scenarios: [listed]}
  - {id: all, scenarios: [knee, "*@*000", k*]}
claims:
  - {id: up, text: x, metric: p50_ms, relation: rising, of: [range], margin: 0.5ms}
  - {id: enough, text: x, metric: capacity_qps, relation: above, of: [knee], limit: 20k}
thresholds:
  - {scenario: listed, metric: p99_ms, max: 500us}
  - {scenario: knee, metric: loss_percent, min: 0, max: 2%}
`

func TestSweepsSearchesAndWhatNamesThem(t *testing.T) {
	p := mustPlan(t, shapes, Options{})
	points := []string{"range@1000", "range@1500", "range@2000"}
	equal(t, "ids", ids(subjects(p.Scenarios)), append(points, "listed@500", "listed@9000", "knee"))
	point := p.Scenarios[1]
	equal(t, "point", []any{point.SweepOf, point.Group, point.Load.Rate}, []any{"range", "range", unit.Rate(1500)})
	equal(t, "search", p.Scenarios[5].Search, &plan.Search{From: 1e3, To: 1e6, Loss: 0.01, P99: second / 200, Step: second, Precision: 0.05})
	equal(t, "figures", p.Figures, []plan.Figure{
		{ID: "sweep", Kind: "sweep", Title: "sweep", Scenarios: []string{"listed@500", "listed@9000"}},
		{ID: "all", Kind: "bars", Title: "all", Scenarios: []string{"knee", "range@1000", "range@2000", "listed@9000"}, Metrics: []string{"qps"}},
		{ID: "sweep-more", Kind: "sweep", Title: "Latency against offered load", Scenarios: points},
	})
	equal(t, "claims", p.Claims, []plan.Claim{
		{ID: "up", Text: "x", Metric: "p50_ms", Relation: "rising", Of: points, MarginAbsolute: second / 2000},
		{ID: "enough", Text: "x", Metric: "capacity_qps", Relation: "above", Of: []string{"knee"}, Margin: 0.15, Limit: 20000},
	})
	equal(t, "thresholds", p.Thresholds, []plan.Threshold{
		{Scenario: "listed@500", Metric: "p99_ms", Max: new(0.5)},
		{Scenario: "listed@9000", Metric: "p99_ms", Max: new(0.5)},
		{Scenario: "knee", Metric: "loss_percent", Min: new(0.0), Max: new(2.0)},
	})
}

func TestOnly(t *testing.T) {
	plan := mustPlan(t, shapes, Options{Only: []string{"listed", "*@1500", "another-study"}})
	equal(t, "kept", ids(subjects(plan.Scenarios)), []string{"range@1500", "listed@500", "listed@9000"})
	equal(t, "left out", plan.LeftOut, []string{"range@1000", "range@2000", "knee"})
	equal(t, "counts", Contents(plan), "3 scenarios, 10 trials, 2 claims, 3 thresholds")
	if _, err := planOf(shapes, ".", Options{Only: []string{"x*"}}); !errors.Is(err, ErrNoMatch) || !strings.Contains(err.Error(), "knee") {
		t.Errorf("got %v, want ErrNoMatch with the ids", err)
	}
}

func TestEngineChoice(t *testing.T) {
	const text = minimal + "  - id: churn\n    load: {transport: tcp, queries_per_connection: 1}\n"
	for override, want := range map[string][]string{"": {"native", "native"}, "native": {"native", "native"}} {
		chosen := mustPlan(t, text, Options{Engine: override}).Scenarios
		equal(t, "engines", []string{chosen[0].Load.Engine, chosen[1].Load.Engine}, want)
	}
	plan := mustPlan(t, text, Options{Engine: "dnsperf"})
	if len(plan.Refused) != 1 || plan.Refused[0].ID != "churn" || !strings.Contains(plan.Refused[0].Reason, "queries_per_connection") {
		t.Errorf("refused %v, want churn with the reason", plan.Refused)
	}
	equal(t, "counts", Contents(plan), "1 scenario, 6 trials")
}

func TestTrialOrder(t *testing.T) {
	const text = `
study: s
defaults: {repeats: 4}
scenarios: [{id: g1, group: g}, {id: x}, {id: g2, group: g}, {id: g, repeats: 2}, {id: g3, group: g}]
`
	firsts := map[string]bool{}
	for seed := range uint64(40) {
		p := mustPlan(t, text, Options{Seed: seed})
		equal(t, "the same seed", mustPlan(t, text, Options{Seed: seed}).Trials, p.Trials)
		trials := p.OwnTrials()
		firsts[trials[0].Scenario] = true
		for round := 1; round <= 4; round++ {
			want := []string{"g", "g1", "g2", "g3", "x"}
			if round > 2 {
				want = want[1:]
			}
			var names []string
			for _, trial := range trials[:len(want)] {
				equal(t, "round", trial.Round, round)
				names = append(names, trial.Scenario)
			}
			trials = trials[len(want):]
			equal(t, "members", slices.Sorted(slices.Values(names)), want)
			at := []int{slices.Index(names, "g1"), slices.Index(names, "g2"), slices.Index(names, "g3")}
			equal(t, "the group's span", slices.Max(at)-slices.Min(at), 2)
		}
		equal(t, "trials left over", len(trials), 0)
	}
	equal(t, "scenarios that ever came first", len(firsts), 5)
}

func TestEstimate(t *testing.T) {
	p := mustPlan(t, minimal+"  - {id: b, load: {rate: 1k}, repeats: 1}\n  - {id: c, search: {}, repeats: 1}\n", Options{})
	search := p.Scenarios[2].Estimate()
	equal(t, "total, with the twin", p.Estimate(), 2*6*5800*time.Millisecond+4800*time.Millisecond+search)
	if search < 3*p.Scenarios[1].Estimate() {
		t.Errorf("a search takes only %s", search)
	}
	equal(t, "words", []string{plan.Roughly(59 * time.Second), plan.Roughly(570 * time.Second), plan.Roughly(125 * time.Minute)}, []string{"59 s", "10 min", "2 h 05 min"})
}

func TestInputsAreFoundHashedAndWatched(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes études")
	zone, queries := filepath.Join(dir, "z.zone"), filepath.Join(dir, "q.txt")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(queries, []byte("a.test A\n"), 0o600),
		os.WriteFile(zone, []byte("z.test. 60 SOA a. b. 1 2 3 4 5\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	const text = minimal + "  - {id: own, servers: {bind: {zone_file: z.zone}}, load: {queries: q.txt}}\n"
	plan, err := planOf(text, dir, Options{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "queries", plan.Scenarios[1].Load.Queries, unit.File(queries))
	equal(t, "any code", plan.Scenarios[1].Expect.Rcodes, nil)
	equal(t, "changes", plan.CheckInputs(), nil)
	without, _ := planOf(text, dir, Options{Only: []string{"a"}})
	equal(t, "inputs of what was left out", without.Inputs, nil)

	if err := errors.Join(os.Remove(queries), os.WriteFile(zone, []byte("\nz.test. 60 A x\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	equal(t, "changes", plan.CheckInputs(), []string{queries + " is missing", zone + " has changed"})
	_, err = planOf(text, dir, Options{})
	for _, want := range []string{"s.yaml:5:43: " + zone, "line: 2", "s.yaml:5:69: there is no file " + queries} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean, err := os.ReadFile("../../examples/own-zone.yaml")
	if err != nil {
		t.Fatal(err)
	}
	crlf := bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	want, _ := planOf(string(clean), "../../examples", Options{})
	for name, text := range map[string][]byte{"CRLF": crlf, "BOM": append([]byte("\uFEFF"), clean...), "UTF-16": utf16, "no last line end": bytes.TrimSpace(clean)} {
		got, err := planOf(string(text), "../../examples", Options{})
		if err != nil {
			t.Fatal(name, err)
		}
		equal(t, name, got, want)
	}
}
