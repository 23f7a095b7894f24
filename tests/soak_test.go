//go:build e2e && benchmark

package tests

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"dnslab/internal/analysis"
)

// footprint is what some processes hold together.
type footprint struct{ processes, megabytes, descriptors float64 }

func footprintOf(t *testing.T, wanted func(procfs.Proc) bool) (f footprint) {
	t.Helper()
	all, err := procfs.AllProcs()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if !wanted(p) {
			continue
		}
		status, statusErr := p.NewStatus()
		descriptors, descriptorsErr := p.FileDescriptorsLen()
		if statusErr == nil && descriptorsErr == nil {
			f = footprint{f.processes + 1, f.megabytes + float64(status.RssAnon)/1e6, f.descriptors + float64(descriptors)}
		}
	}
	return f
}

func medianFootprint(samples []footprint) footprint {
	median := func(of func(footprint) float64) float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = of(s)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return footprint{
		median(func(f footprint) float64 { return f.processes }),
		median(func(f footprint) float64 { return f.megabytes }),
		median(func(f footprint) float64 { return f.descriptors }),
	}
}

// One run goes on for half an hour, with the same agents throughout. Nearly every trial restarts a server.
func TestSoak(t *testing.T) {
	const window, windows, every = 5 * time.Minute, 6, 2 * time.Second
	file := studyFile(t, `
	  - {id: "dnsperf-${transport}-${log}", repeats: 50, matrix: {transport: [udp, tcp, dot], log: ["null", notice]},
	     servers: {bind: {query_log: "${log}"}}, load: {transport: "${transport}", rate: 1k, connections: 20}}
	  - {id: "native-${transport}-${log}", repeats: 50, matrix: {transport: [udp, tcp, dot, doh], log: ["null", notice]},
	     servers: {bind: {query_log: "${log}"}}, load: {engine: native, transport: "${transport}", rate: 1k, connections: 20}}
	  - {id: "coredns-${upstream}", repeats: 50, matrix: {upstream: [udp, dot]},
	     servers: {coredns: {upstream: "${upstream}", cache: "off"}}, load: {engine: native, target: coredns, rate: 500}}
	  - {id: two-pods, repeats: 50, pods: 2, load: {engine: native, transport: dot, rate: 1k, connections: 20}}
	  - {id: two-loads, repeats: 50, load: {engine: native, rate: 500}, loads: {second: {rate: 500, duration: 1s}}}`)
	dir := t.TempDir()
	run := start(t, "bench", file, "--out", dir)
	followed := map[string]func(procfs.Proc) bool{
		"dnslab": func(p procfs.Proc) bool { return p.PID == run.Process.Pid },
		"agents": func(p procfs.Proc) bool {
			name, _ := p.Comm()
			return strings.HasPrefix(name, "dnslab-agent")
		},
	}
	medians := map[string][]footprint{}
	for i := range windows {
		samples := map[string][]footprint{}
		for end := time.Now().Add(window); time.Now().Before(end); time.Sleep(every) {
			for name, wanted := range followed {
				f := footprintOf(t, wanted)
				if f.descriptors == 0 {
					t.Fatalf("no process of %s is to be seen. The soak needs root, and an engine on this machine.\n%s", name, &run.stderr)
				}
				samples[name] = append(samples[name], f)
			}
		}
		for name := range followed {
			f := medianFootprint(samples[name])
			medians[name] = append(medians[name], f)
			t.Logf("RESULT to minute %2.0f, %s: %.0f processes, %.1f MB, %.0f descriptors",
				(time.Duration(i+1) * window).Minutes(), name, f.processes, f.megabytes, f.descriptors)
		}
	}
	if err := run.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	run.wait(t, 1)
	stored := open(t, dir).run
	t.Logf("RESULT %d trials of %d scenarios", len(stored.Trials), len(analysis.Summarize(stored).Scenarios))
	for name, m := range medians {
		// The first window holds the start, when heaps still grow to their working size.
		if first, last := m[1], m[windows-1]; last.megabytes > 1.15*first.megabytes || last.descriptors > 1.1*first.descriptors {
			t.Errorf("%s grew from %+v to %+v", name, first, last)
		}
	}
}
