//go:build benchmark

package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"dnslab/internal/plan"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/workload/zone"
)

// numbered repeats a line, with each # as its number and each ^ as the one before.
func numbered(n int, line string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "#", fmt.Sprint(i)), "^", fmt.Sprint(i-1)))
	}
	return text.String()
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func inProcess(t *testing.T, line string) error {
	root := &cobra.Command{SilenceUsage: true}
	root.AddCommand(commands()...)
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	root.SetArgs(strings.Fields(line))
	return root.ExecuteContext(t.Context())
}

// costOf gives the least of three runs. CPU time and allocations stay true on a busy machine, as elapsed time would not.
func costOf(t *testing.T, line string) (cpuMS, allocatedMB float64, err error) {
	used := func() (ms, mb float64) {
		var usage syscall.Rusage
		var memory runtime.MemStats
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&memory)
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / float64(time.Millisecond), float64(memory.TotalAlloc) / 1e6
	}
	cpuMS, allocatedMB = math.Inf(1), math.Inf(1)
	for range 3 {
		runtime.GC()
		ms, mb := used()
		err = inProcess(t, line)
		laterMS, laterMB := used()
		cpuMS, allocatedMB = min(cpuMS, laterMS-ms), min(allocatedMB, laterMB-mb)
	}
	return cpuMS, allocatedMB, err
}

func storedRun(t *testing.T, scenarios int, seconds time.Duration) string {
	all := make([]plan.Scenario, scenarios)
	for i := range all {
		all[i] = recordtest.Scenario(fmt.Sprint("s", i))
		if err := all[i].Load.Duration.Set(seconds.String()); err != nil {
			t.Fatal(err)
		}
	}
	if err := recordtest.Store(recordtest.Lab{Noise: 0.02}.Run(recordtest.Plan(1, 6, all...)), "run"); err != nil {
		t.Fatal(err)
	}
	return "run"
}

func TestBenchInputGrowsLinearly(t *testing.T) {
	for _, c := range []struct {
		name  string
		usual int
		// prepare makes an input of a size, and returns the command that reads it.
		prepare func(t *testing.T, n int) string
	}{
		{"study, scenarios and claims", 100, func(t *testing.T, n int) string {
			return "validate " + save(t, "s.yaml", "study: s\nscenarios:\n- id: s0\n"+numbered(n, "- id: s#\n  load: {rate: #}\n")+
				"claims:\n"+numbered(n, "- {id: c#, text: t, metric: qps, relation: same, of: [s#, s^]}\n")+"figures: [{id: f, scenarios: [s*]}]\n")
		}},
		{"study, matrix cells", 200, func(t *testing.T, n int) string {
			return "validate " + save(t, "s.yaml", "study: s\nscenarios:\n- id: s\n  load: {rate: '${r}'}\n  matrix: {r: ["+numbered(n, "#,")+"]}\n")
		}},
		{"environment, addresses", 25, func(t *testing.T, n int) string {
			return "validate " + save(t, "e.yaml", "servers: {address: 10.0.1.1}\nload:\n  context: c\n  from:\n"+numbered(n, "  - 10.0.0.#\n"))
		}},
		{"query list, lines", 100_000, func(t *testing.T, n int) string {
			return "workload convert --out clean.txt " + save(t, "q.txt", numbered(n, "name-#.example A\n"))
		}},
		{"capture, queries", 50_000, func(t *testing.T, n int) string {
			if err := inProcess(t, fmt.Sprintf("workload synth --rate 1k --duration %ds --out c.pcap", n/1000)); err != nil {
				t.Fatal(err)
			}
			return "workload inspect c.pcap"
		}},
		{"zone, records", 20_000, func(t *testing.T, n int) string {
			save(t, "z", string(zone.OfEqualNames(n).Text))
			return "validate " + save(t, "s.yaml", "study: s\nscenarios: [{id: a, servers: {bind: {zone_file: z}}}]\n")
		}},
		{"model's CSV, rows", 10_000, func(t *testing.T, n int) string {
			return "model --speed 5k --estimator theil-sen " + save(t, "m.csv", "Q,R,Rs,S,Sv\n"+numbered(n, "#0,#0,#.5,#2,#1\n"))
		}},
		{"report, scenarios", 30, func(t *testing.T, n int) string { return "report " + storedRun(t, n, 3*time.Second) }},
		{"report, seconds of a trial", 60, func(t *testing.T, n int) string { return "report " + storedRun(t, 2, time.Duration(n)*time.Second) }},
		{"compare, scenarios", 30, func(t *testing.T, n int) string { return "compare run " + storedRun(t, n, 3*time.Second) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			var ms, mb [2]float64
			for i, n := range []int{c.usual, 10 * c.usual} {
				t.Chdir(t.TempDir())
				var err error
				if ms[i], mb[i], err = costOf(t, c.prepare(t, n)); err != nil {
					t.Fatal(err)
				}
			}
			t.Logf("%d: %.0f ms, %.1f MB; ten times that: %.0f ms (%.1fx), %.1f MB (%.1fx)", c.usual, ms[0], mb[0], ms[1], ms[1]/ms[0], mb[1], mb[1]/mb[0])
			// Linear is 10 and quadratic 100. The room is for sorting, and for the processor's caches.
			if ms[1] > 20*ms[0] || mb[1] > 15*mb[0] {
				t.Error("that is worse than linear")
			}
		})
	}
}

func TestBenchInputIsRefusedQuickly(t *testing.T) {
	t.Chdir(t.TempDir())
	const zoned = "study: s\nscenarios: [{id: a, servers: {bind: {zone_file: z}}}]\n"
	save(t, "z", "$ORIGIN a.\n"+numbered(100, "$GENERATE 1-65535 h#-$ A 192.0.2.1\n"))
	for name, line := range map[string]string{
		"size":    "validate " + save(t, "size.yaml", strings.Repeat("a: 1\n", 1<<20)),
		"nesting": "validate " + save(t, "deep.yaml", "a: "+strings.Repeat("[", 1e6)),
		"aliases": "validate " + save(t, "alias.yaml", "a0: &a0 x\n"+numbered(60, "a#: &a# [*a^, *a^]\n")),
		"matrix":  "validate " + save(t, "matrix.yaml", "study: s\nscenarios:\n- id: a\n  matrix:\n"+numbered(40, "    k#: [1, 2]\n")),
		"line":    "workload inspect " + save(t, "line.txt", strings.Repeat("a", 1e8)),
		"records": "validate " + save(t, "zone.yaml", zoned),
		"CSV":     "model /dev/zero",
	} {
		ms, mb, err := costOf(t, line)
		if t.Logf("%s: %.0f ms, %.0f MB", name, ms, mb); err == nil || ms > 2000 {
			t.Errorf("%s was not refused within 2 s: %v", name, err)
		}
	}
}
