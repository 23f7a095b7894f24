package analysis

import (
	"strings"
	"testing"
	"time"

	"dnslab/internal/result"
)

func TestRunsInOtherEnvironmentsAreToldApart(t *testing.T) {
	for want, edit := range map[string]func(*result.Run){
		"":                               func(r *result.Run) { r.LoadHost.MemoryBytes++ },
		"cores was 4, is 16":             func(r *result.Run) { r.LoadHost.Cores = 16 },
		"apart from the servers in only": func(r *result.Run) { r.LoadHost = result.Host{} },
		"it was kind, is docker":         func(r *result.Run) { r.Runner = "docker" },
		`address was "192.0.2.1"`:        func(r *result.Run) { r.Own = &result.Own{Address: "192.0.2.2"} },
	} {
		baseline := result.Run{Finished: time.Now(), Runner: "kind", LoadHost: result.Host{Cores: 4, MemoryBytes: 1 << 30}, Own: &result.Own{Address: "192.0.2.1"}}
		run := baseline
		edit(&run)
		if got := runDifferences(&baseline, &run); len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("want only %q, got %q", want, got)
		}
	}
}
