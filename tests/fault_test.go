//go:build e2e

package tests

import (
	"html"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/lab"
	"dnslab/internal/record"
	"dnslab/internal/x/stall"
)

// fault is something that strikes a run's one trial under load, and what must come of it.
type fault struct {
	// scenario holds the keys after the id.
	scenario string
	strike   func(t *testing.T, bench *process)
	kind     record.Fault
	// cause is part of the trial's reason. logged means that a server's last lines go with it.
	cause  string
	logged bool
}

// Any loss is expected, so that a fault cannot be noticed by that alone.
// These loads are dnsperf's, since a test can see its process begin.
const lossy = "load: {engine: dnsperf, rate: 200, duration: 5s, timeout: 500ms}, expect: {loss: 100%}"

const throughCoreDNS = "load: {engine: dnsperf, target: coredns, rate: 200, duration: 6s}"

func (f fault) test(t *testing.T) {
	dir := t.TempDir()
	p := start(t, "bench", "--out", dir, studyFile(t, "\n- {id: a, "+f.scenario+"}"))
	eventually(t, "the load", loadRuns)
	f.strike(t, p)
	status := 1
	if f.kind.Outside() {
		status = 0
	}
	t.Log(p.wait(t, status))
	f.check(t, open(t, dir))
}

// check wants the struck trial in the report and in no figure, and a second one in its place.
func (f fault) check(t *testing.T, o outcome) {
	t.Helper()
	s := o.scenario(t, "a")
	if len(s.Invalid) != 1 || len(o.run.Trials) != 2 || o.run.Finished.IsZero() {
		t.Fatalf("%d trials, finished at %v; invalid: %+v", len(o.run.Trials), o.run.Finished, s.Invalid)
	}
	struck := s.Invalid[0]
	if s.Valid != f.kind.Outside() || struck.Fault != f.kind || !struck.Retried || !strings.Contains(struck.Reason.String(), f.cause) || f.logged && len(struck.Log) == 0 {
		t.Errorf("valid %v, with %+v; want the fault %s, by %q", s.Valid, struck, f.kind, f.cause)
	}
	if second := o.run.Trials[1].Outcome.Total; s.Repeats != 1 || s.Sent != second.Sent || second.Answered == 0 {
		t.Errorf("want the second trial alone in the figures; got %d repeats and %d sent", s.Repeats, s.Sent)
	}
	report, err := os.ReadFile(filepath.Join(o.dir, "report.html"))
	must(t, err)
	for _, text := range append(struck.Log, f.cause) {
		if !strings.Contains(html.UnescapeString(string(report)), text) {
			t.Errorf("the report lacks %q", text)
		}
	}
}

func running(argv ...string) func(*testing.T, *process) {
	return func(t *testing.T, _ *process) { sh(t, argv...) }
}

func signalBIND(signal string) func(*testing.T, *process) {
	return running(inBIND("sh", "-c", "kill -"+signal+" $(cat /run/dnslab/server.pid)")...)
}

func deletePod(namespace, app string) func(*testing.T, *process) {
	return running(inNode("kubectl", "delete", "pod", "--namespace", namespace, "--selector", "k8s-app="+app, "--wait=false")...)
}

// nap is a pause that is long enough to count.
const nap = stall.Shortest + time.Second

func TestFaults(t *testing.T) {
	for name, f := range map[string]fault{
		"the server crashes": {lossy, signalBIND("KILL"), record.FaultServer, "signal: killed", true},
		"the server freezes": {lossy, signalBIND("STOP"), record.FaultServer, "frozen by a signal", true},
		"the server's container is paused for a while": {lossy, func(t *testing.T, _ *process) {
			sh(t, "docker", "pause", lab.Service("bind"))
			time.Sleep(nap)
			sh(t, "docker", "unpause", lab.Service("bind"))
		}, record.FaultServer, "frozen with its container for", true},
		"the server's container is killed": {lossy, running("docker", "kill", lab.Service("bind")), record.FaultServer, "its container or pod ended", true},
		"one of two load pods is deleted":  {"pods: 2, load: {engine: dnsperf, rate: 200, connections: 2, duration: 6s}", deletePod("default", "load-2"), record.FaultLab, "was lost", false},
		"CoreDNS restarts":                 {throughCoreDNS, deletePod("kube-system", "kube-dns"), record.FaultServer, "coredns failed", true},
		"dnslab's host sleeps": {lossy, func(t *testing.T, bench *process) {
			must(t, bench.Process.Signal(syscall.SIGSTOP))
			time.Sleep(nap)
			must(t, bench.Process.Signal(syscall.SIGCONT))
		}, record.FaultPause, "the host slept", false},
	} {
		t.Run(name, f.test)
	}
}
