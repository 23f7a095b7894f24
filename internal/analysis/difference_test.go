package analysis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestRunsInOtherEnvironmentsAreToldApart(t *testing.T) {
	for want, edit := range map[string]func(*record.Run){
		"":                               func(r *record.Run) { r.LoadHost.MemoryBytes++ },
		"cores was 4, is 16":             func(r *record.Run) { r.LoadHost.Cores = 16 },
		"apart from the servers in only": func(r *record.Run) { r.LoadHost = record.Host{} },
		"it was kind, is docker":         func(r *record.Run) { r.Runner = "docker" },
		`address was "192.0.2.1"`:        func(r *record.Run) { r.Own = &record.Own{Address: "192.0.2.2"} },
	} {
		baseline := record.Run{Finished: time.Now(), Runner: "kind", LoadHost: record.Host{Cores: 4, MemoryBytes: 1 << 30}, Own: &record.Own{Address: "192.0.2.1"}}
		run := baseline
		edit(&run)
		if got := runDifferences(&baseline, &run); len(got) != min(1, len(want)) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("want only %q, got %q", want, got)
		}
	}
}

func TestAPathThatWasNotStoredIsNoOtherSetting(t *testing.T) {
	baseline, run := recordtest.Scenario("a"), recordtest.Scenario("a")
	run.Hops = run.Path()
	if got := settingDifferences(baseline, run); got != nil {
		t.Errorf("the same scenario differs in %q", got)
	}
	run.Load.Target = "nsd"
	if got := fmt.Sprint(settingDifferences(baseline, run)); got != `[load.target was "bind", is "nsd"]` {
		t.Errorf("another target gives %s", got)
	}
}

func TestKernelSettingsThatDifferAreNamed(t *testing.T) {
	large, small := record.Host{Tuning: record.Tuning{ReceiveMax: 4194304, Congestion: "bbr"}}, record.Host{Tuning: record.Tuning{ReceiveMax: 212992, Congestion: "bbr"}}
	if got := fmt.Sprint(hostDifferences(large, small)); got != "[rmem_max was 4194304, is 212992]" {
		t.Error(got)
	}
	if got := hostDifferences(record.Host{}, small); got != nil {
		t.Errorf("a run that has no settings differs in %s", got)
	}
}
