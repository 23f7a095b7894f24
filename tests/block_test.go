//go:build e2e

package tests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"dnslab/internal/lab/instance"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/x/command"
)

// comparison writes a study with a claim on the throughput of b against a. Each argument holds keys of a scenario.
func comparison(t *testing.T, defaults, a, b string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "study.yaml"), fmt.Sprintf(`study: test
defaults: {%s}
scenarios: [{id: a, %s}, {id: b, %s}]
claims: [{id: c, text: B is as fast as A, metric: qps, relation: same, of: [b, a], margin: 5%%}]`, defaults, a, b))
}

func TestBlocks(t *testing.T) { measuresSideBySide(t, bench) }

// measuresSideBySide runs a block in turns and one at once. Each arm's own server must count just its queries.
func measuresSideBySide(t *testing.T, bench func(*testing.T, int, ...string) outcome) {
	t.Helper()
	for way, defaults := range map[plan.Way]string{
		plan.InTurns: "load: {warmup: 100ms, duration: 400ms, timeout: 5s}",
		plan.AtOnce:  "load: {engine: dnsperf, transport: tcp, warmup: 0s, duration: 500ms, timeout: 5s}",
	} {
		o := bench(t, 0, comparison(t, "repeats: 3, "+defaults, "", "load: {transport: dot}"))
		together := lo.Filter(o.run.Trials, func(trial record.Trial, _ int) bool { return trial.Block != nil })
		addresses := map[string]bool{}
		for _, trial := range together {
			addresses[strings.TrimSuffix(strings.TrimSuffix(trial.Spec.Server, "853"), "053")+fmt.Sprint(trial.Round)] = true
			total, counted := trial.Outcome.Total, int64(trial.Servers["bind"].Counters[counter.Queries])
			if trial.Block.Way != way || total.Answered == 0 || counted < total.Answered || counted > total.Sent {
				t.Errorf("%s ran %s, and its BIND counted %d of %d queries", trial.Scenario, trial.Block.Way, counted, total.Sent)
			}
			for _, other := range together {
				if other.Round == trial.Round && other.Started.After(trial.Ended) {
					t.Errorf("%s began after %s had ended", other.Scenario, trial.Scenario)
				}
			}
		}
		if len(together) != 9 || len(addresses) != 9 || len(o.Scenarios) != 2 || len(o.Controls) != 1 {
			t.Fatalf("%s: %d trials went to %v, for %d scenarios", way, len(together), addresses, len(o.Scenarios))
		}
		if c := o.Controls[0]; c.Way != way || c.Ratio.Low == nil || o.Claims[0].Steps[0].Ratio.Low == nil {
			t.Errorf("%s: the control is %+v, and the claim %+v", way, c, o.Claims[0])
		}
		for _, s := range o.Scenarios {
			if agrees(t, s, "bind"); s.Repeats != 3 || s.LatencyMS.P50 == nil || s.Servers["bind"].CPU == nil {
				t.Errorf("%s: %s has %d repeats, and the latency %+v", way, s.ID, s.Repeats, s.LatencyMS)
			}
		}
	}
}

func TestTurnsOfClusterDNSKeepTheirRate(t *testing.T) {
	o := bench(t, 0, comparison(t, "repeats: 3, load: {target: coredns, rate: 500, warmup: 0s, duration: 500ms, timeout: 5s}",
		"", `servers: {coredns: {cache: "off"}}`))
	for id, upstream := range map[string]int64{"a": 0, "b": 750} {
		if s := o.scenario(t, id); s.Intended != 750 || s.Received["coredns"] != s.Sent || s.Received["bind"] != upstream {
			t.Errorf("%s: of %d intended and %d sent, the servers received %v", id, s.Intended, s.Sent, s.Received)
		}
	}
}

func TestABlockOutlastsAFaultAndAnInterruption(t *testing.T) {
	dir := t.TempDir()
	file := comparison(t, "repeats: 3, load: {rate: 500, warmup: 0s, duration: 1500ms}, expect: {loss: 100%}", "", "")
	p := start(t, "bench", "--out", dir, file)
	second := instance.Container("bind", 1)
	eventually(t, "load on the second BIND", func(ctx context.Context) error {
		_, err := command.Run(ctx, "docker", "exec", second, "sh", "-c",
			`[ "$(cat /sys/class/net/eth0/statistics/rx_packets)" -gt 100 ] && kill -KILL "$(cat /run/dnslab/server.pid)"`)
		return err
	})
	awaitTrial(t, dir, 4)
	must(t, p.Process.Signal(os.Interrupt))
	mentions(t, p.wait(t, 1), "bench --resume")
	if trials := open(t, dir).run.Trials; len(trials) != 4 || trials[0].Fault != record.FaultServer {
		t.Fatalf("want one arm's failure and one whole block; got %d trials, and first %q", len(trials), trials[0].Error)
	}
	dnslab(t, 1, "bench", "--resume", dir)
	o := open(t, dir)
	spoilt := plan.Original(o.run.Trials[0].Scenario)
	for _, s := range o.Scenarios {
		if s.Repeats != 3 || s.Valid == (s.ID == spoilt) || len(o.run.Trials) != 10 {
			t.Errorf("%s is valid: %v, with %d repeats of %d trials", s.ID, s.Valid, s.Repeats, len(o.run.Trials))
		}
	}
}

func TestABudgetLeavesOutOnlyOpenRounds(t *testing.T) {
	o := bench(t, 0, "--within", "1ms", studyFile(t, `
	- {id: open, repeats: auto, load: {rate: 100, duration: 100ms}}
	- {id: explicit, repeats: 2, load: {rate: 100, duration: 100ms}}`))
	if open, explicit := o.scenario(t, "open").Repeats, o.scenario(t, "explicit").Repeats; open != 1 || explicit != 2 {
		t.Errorf("%d open repeats, and %d explicit ones", open, explicit)
	}
}
