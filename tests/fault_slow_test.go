//go:build e2e && slow

package tests

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/lab"
	"dnslab/internal/record"
	"dnslab/internal/x/command"
)

func TestSlowFaults(t *testing.T) {
	const (
		// The kernel takes named first, and then the program that ate the memory.
		eatMemory = `echo 1000 >/proc/$(cat /run/dnslab/server.pid)/oom_score_adj; head -c 1G /dev/zero | tail -n 1 >/dev/null; true`
		// dnsperf and its agent.
		stopLoad = `p=$(grep -lsx dnsperf /proc/[0-9]*/comm | cut -d / -f 3); set -- $p $(cut -d ' ' -f 4 /proc/$p/stat); kill -STOP "$@"; sleep "$0"; kill -CONT "$@"`
	)
	bind := lab.Service("bind")
	for name, f := range map[string]fault{
		"the server is killed for memory": {lossy, func(t *testing.T, _ *process) {
			// An engine cannot lift the limit again.
			t.Cleanup(func() {
				sh(t, "docker", "rm", "--force", bind, lab.Service("bind-exporter"), lab.Service("node-exporter"))
				sh(t, program, "up")
			})
			sh(t, "docker", "update", "--memory", "300m", "--memory-swap", "300m", bind)
			sh(t, inBIND("sh", "-c", eatMemory)...)
		}, record.FaultServer, "killed for lack of memory", true},
		"the server's container stays paused": {lossy, running("docker", "pause", bind), record.FaultServer, "frozen with its container", true},
		"the server runs, but answers no more": {lossy, func(t *testing.T, bench *process) {
			_, state := theLab(t)
			rule := func(verb string) {
				sh(t, inNode("iptables", "--wait", "-t", "raw", verb, "PREROUTING", "-s", state.Addresses["bind"], "-j", "DROP")...)
			}
			rule("-I")
			defer rule("-D")
			awaitTrial(t, bench.Args[3], 1)
		}, record.FaultServer, "stopped answering", true},
		"the only load pod is deleted": {throughCoreDNS, deletePod("default", "load"), record.FaultLab, "was lost", false},
		"the load's host sleeps":       {lossy, running(inNode("sh", "-c", stopLoad, fmt.Sprint(nap.Seconds()))...), record.FaultPause, "stood still", false},
	} {
		t.Run(name, f.test)
	}
}

func TestServerThatAlwaysDiesIsTriedThreeTimes(t *testing.T) {
	dir := t.TempDir()
	// Only the doomed scenario uses dnsperf.
	p := start(t, "bench", "--out", dir, studyFile(t, `
	- {id: doomed, load: {engine: dnsperf, rate: 100, duration: 3m}}
	- {id: other, load: {engine: native, rate: 100, duration: 1s}}`))
	for attempt := 1; attempt <= 3; attempt++ {
		eventually(t, "the load", loadRuns)
		signalBIND("KILL")(t, p)
		eventually(t, "the trial", func(context.Context) error {
			run, err := record.Open(dir)
			if err != nil {
				return err
			}
			if trials, _ := run.TrialsOf(dir, "test", "doomed"); len(trials) < attempt {
				return fmt.Errorf("there are %d", len(trials))
			}
			return nil
		})
	}
	t.Log(p.wait(t, 1))
	o := open(t, dir)
	if s := o.scenario(t, "doomed"); len(s.Invalid) != 3 || s.Invalid[2].Retried || s.QPS.Median != nil || !o.scenario(t, "other").Valid || o.run.Finished.IsZero() {
		t.Errorf("%+v", s)
	}
}

// awaitLoad waits for dnsperf in one of the host's containers.
func (h *host) awaitLoad(t *testing.T) {
	t.Helper()
	h.await(t, "the load", "sh", "-c", `for c in $(docker ps --quiet); do docker top $c -o pid,comm | grep -q dnsperf && exit; done; exit 1`)
}

// takeDown wants "down" to leave nothing on a host whose engine held only the lab.
func (h *host) takeDown(t *testing.T) {
	t.Helper()
	h.dnslab(t, 0, "down")
	if left := h.docker(t, "ps", "--all", "--quiet") + h.docker(t, "volume", "ls", "--quiet") + h.docker(t, "network", "ls", "--quiet", "--filter", "type=custom"); left != "" {
		t.Errorf("down left %s", left)
	}
	eventually(t, "all but the engine to end", func(context.Context) error {
		for _, pid := range h.processes() {
			// A container's processes are elsewhere, but each container has a shim here.
			if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(argv), "containerd-shim") || strings.HasPrefix(string(argv), "docker\x00") {
				return fmt.Errorf("%q is left", argv)
			}
		}
		return nil
	})
}

// interruptUp signals "up" a while after it has ended some of its steps, and reports whether it had more.
func (h *host) interruptUp(t *testing.T, steps int, after time.Duration, signal os.Signal) bool {
	t.Helper()
	argv := h.command(program, "up")
	cmd := command.New(t.Context(), argv[0], argv[1:]...)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	var said string
	for lines := bufio.NewScanner(stderr); strings.Count(said, "  ok ") < steps && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	time.Sleep(after)
	_ = cmd.Process.Signal(signal) // It may have ended.
	// Not before the process has gone, or it would die of its closed output.
	state, err := cmd.Process.Wait()
	must(t, errors.Join(err, stderr.Close()))
	t.Logf("%v after %d steps: %v", signal, steps, state)
	if strings.Count(said, "  ok ") < steps && !state.Success() {
		t.Fatalf("up failed after an interrupted one:\n%s", said)
	}
	return !state.Success()
}

func TestInterruptedUpAndRestartedEngine(t *testing.T) {
	h := newNetwork(t).host(t, "lab", withEngine)
	h.seedLab(t)
	// In the midst of making the cluster.
	h.interruptUp(t, 1, 3*time.Second, os.Kill)
	h.takeDown(t)
	// Each "up" must get a step further than the one before.
	for steps, more := 0, true; more; steps++ {
		more = h.interruptUp(t, steps, 100*time.Millisecond, os.Interrupt)
		more = h.interruptUp(t, steps, 200*time.Millisecond, os.Kill) || more
	}
	h.dnslab(t, 0, "status")

	dir := t.TempDir()
	p := h.start(t, "bench", "--out", dir, studyFile(t, "\n- {id: a, load: {engine: dnsperf, rate: 100, duration: 10s}}"))
	h.awaitLoad(t)
	h.stopEngine(t)
	mentions(t, p.wait(t, 1), "could not be repaired", "bench --resume")
	h.startEngine(t)
	h.dnslab(t, 1, "status")
	t.Log(h.dnslab(t, 0, "up"))
	t.Log(h.dnslab(t, 0, "bench", "--resume", dir))
	fault{kind: record.FaultLab, cause: "does not answer"}.check(t, open(t, dir))

	p = h.start(t, "bench", "--out", t.TempDir(), studyFile(t, "\n- {id: a, pods: 2, load: {engine: dnsperf, rate: 100, connections: 2, duration: 3m}}"))
	h.awaitLoad(t)
	h.docker(t, "pause", lab.Service("bind"))
	must(t, p.Process.Signal(syscall.SIGKILL))
	p.wait(t, -1)
	h.takeDown(t)
}

// Plain containers keep the engine's disk small. The home folder, and so every path, has a space and an accent.
func TestEnginesDiskFills(t *testing.T) {
	_, err := needImages(t).EnsureCoreDNS(t.Context())
	must(t, err)
	n := newNetwork(t)
	disk := filepath.Join(n.dir, "lab", "docker")
	ownDisk(t, disk)
	h := n.host(t, "lab", withEngine)
	h.seedLab(t)
	h.Home = filepath.Join(h.Home, "a chéckout")
	must(t, os.Mkdir(h.Home, 0o700))
	h.dnslab(t, 0, "up", "--runner", "docker")

	dir := t.TempDir()
	p := h.start(t, "bench", "--out", dir, studyFile(t, "\n- {id: a, repeats: 3, load: {engine: dnsperf, rate: 100, duration: 3s}}"))
	awaitTrial(t, dir, 2)
	free := fillUp(t, disk)
	output := p.wait(t, 1)
	t.Log(output)
	mentions(t, output, "a disk is full", "bench --resume")
	o := open(t, dir)
	if s, last := o.scenario(t, "a"), o.run.Trials[len(o.run.Trials)-1]; s.Repeats == 0 || last.Fault != record.FaultDisk {
		t.Errorf("%d valid trials; the last ended with %q", s.Repeats, last.Error)
	}
	free()
	h.dnslab(t, 0, "up")
	h.dnslab(t, 0, "bench", "--resume", dir)
	wantWhole(t, dir, 3)
	fillUp(t, disk)
	h.takeDown(t)
}
