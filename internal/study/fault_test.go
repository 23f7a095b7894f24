package study

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

func TestAPauseIsAFreeze(t *testing.T) {
	p := mustPlan(t, "study: s\nscenarios: [{id: a, actors: {pause: {for: 1s}}, load: {engine: dnsperf}}]\n"+
		"thresholds: [{scenario: a, metric: paused_seconds, min: 1}]", Options{})
	equal(t, "faults", p.Scenarios[0].Faults, []plan.Fault{{Do: plan.Freeze, Server: "bind", At: 2 * second, For: second}})
	equal(t, "actors", len(p.Scenarios[0].Actors), 0)
}

// The first release stored a pause among the actors.
func TestAStoredPauseOpensAndRunsAgain(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../record/testdata/runs/first")); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "trials", "*.json"))
	for _, path := range append(files, filepath.Join(dir, "run.json")) {
		text := strings.Join(strings.Fields(read(t, path)), " ")
		text = strings.Replace(text, `"id": "plain-udp",`, `"id": "plain-udp", "actors": {"pause": {"at": "200ms", "for": "500ms"}},`, 1)
		for _, named := range []string{`"scenario": "plain-udp",`, `"scenario":"plain-udp",`} {
			if filepath.Base(path) != "run.json" {
				text = strings.Replace(text, named, named+`"actors": {"pause": {"from_seconds": 0.25, "to_seconds": 0.75}},`, 1)
			}
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	plans, err := PlansToRun(dir)
	run, openErr := record.Open(dir)
	if err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	want := []plan.Fault{{Do: plan.Freeze, Server: "bind", At: unit.Duration(200 * time.Millisecond), For: second / 2}}
	equal(t, "to run again", plans[0].Scenarios[0].Faults, want)
	equal(t, "to report", run.Plans[0].Scenarios[0].Faults, want)
	var frozen []float64
	for _, trial := range run.Trials {
		for _, f := range trial.Faults {
			frozen = append(frozen, f.ToSeconds-f.FromSeconds)
		}
	}
	if len(frozen) != plans[0].Scenarios[0].Repeats || frozen[0] != 0.5 {
		t.Errorf("frozen for %v", frozen)
	}
}
