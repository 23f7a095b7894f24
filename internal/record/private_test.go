package record_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report"
	"dnslab/internal/study"
	"dnslab/internal/x/secret"
)

const key = "bm90IGEgcmVhbCBrZXksIGp1c3QgYSB0ZXN0"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keyed is a run that has the key wherever a user or a server may put it.
func keyed(t *testing.T, id string) *record.Run {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	file, err := study.Parse("keyed.yaml", []byte(`
study: keyed
parameters: {k: none}
scenarios:
  - id: `+id+`
    title: With ${k}
    repeats: 1
    servers: {bind: {config: 'key "a" { algorithm hmac-sha256; secret "${k}"; };'}}`), ".")
	must(t, err)
	p, err := file.PlanContext(t.Context(), study.Options{Profile: "quick", Set: map[string]string{"k": key}})
	must(t, err)
	run := &record.Run{Format: record.Format, Plans: []plan.Plan{p}}
	run.Command = []string{"dnslab", "bench", "--set", "k=" + key}
	run.Trials = []record.Trial{{
		Study: "keyed", Scenario: p.Scenarios[0].ID, Round: 1,
		Error: "near '" + key[:30] + "...'", Fault: record.FaultServer,
		Servers: map[string]record.Process{"bind": {
			Files: map[string]string{"named.conf": `secret "` + key + `";`},
			Log:   []string{"bad " + key}, Exit: "exit status 1",
		}},
	}}
	return run
}

// holders writes a folder's report, and lists the files that hold a part of the key.
func holders(t *testing.T, dir string) (names []string) {
	t.Helper()
	run, err := record.Open(dir)
	must(t, err)
	must(t, report.Write(dir, run))
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(filepath.Join(dir, name)); bytes.Contains(data, []byte(key[:20])) {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func wantKey(t *testing.T, dir string) {
	t.Helper()
	plans, err := study.PlansToRun(dir)
	must(t, err)
	if settings := plans[0].Scenarios[0].Servers["bind"]; !bytes.Contains(settings, []byte(key)) {
		t.Errorf("BIND would run with %s", settings)
	}
}

func TestOnlyItsOwnerCanRepeatARunWithAKey(t *testing.T) {
	first, moved := filepath.Join(t.TempDir(), "run"), filepath.Join(t.TempDir(), "moved")
	must(t, recordtest.Store(keyed(t, "a"), first))
	must(t, os.Rename(first, moved))
	if names := holders(t, moved); names != nil {
		t.Errorf("the key is in %v", names)
	}
	wantKey(t, moved)
	copies, _ := filepath.Glob(os.Getenv("XDG_STATE_HOME") + "/*/*")
	for _, path := range copies {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v", path, err)
		}
	}

	t.Setenv("XDG_STATE_HOME", t.TempDir())
	if _, err := study.PlansToRun(moved); err == nil || !strings.Contains(err.Error(), "Run the study file again") {
		t.Errorf("another user got %v", err)
	}
	record, err := os.ReadFile(moved + "/run.json")
	must(t, err)
	write(t, moved, "run.json", strings.ReplaceAll(string(record), secret.Mark, key))
	wantKey(t, moved)
}

func TestARunThatWasStoredWithItsKeyIsReportedWithout(t *testing.T) {
	run, dir := keyed(t, "a"), t.TempDir()
	for name, record := range map[string]any{"run.json": run, "trials/000001.json": run.Trials[0]} {
		data, err := json.Marshal(record)
		must(t, err)
		write(t, dir, name, string(data))
	}
	if names := holders(t, dir); strings.Join(names, " ") != "run.json trials/000001.json" {
		t.Errorf("the key is in %v", names)
	}
	wantKey(t, dir)
}

func TestAKeyCannotNameAScenario(t *testing.T) {
	if err := keyed(t, "a-${k}").Save(t.TempDir()); err == nil || !strings.Contains(err.Error(), "holds a secret") {
		t.Errorf("got %v", err)
	}
}
