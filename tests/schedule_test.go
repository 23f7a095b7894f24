//go:build e2e

package tests

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/monitor/dashboard"
	"dnslab/internal/record"
	"dnslab/internal/x/command"
)

// undone wants a scenario to be valid, its one fault to have begun on time, and all its first and last queries answered.
func undone(t *testing.T, o outcome, id string) (analysis.Scenario, record.Inflicted) {
	t.Helper()
	s, trial := o.scenario(t, id), o.trial(t, id)
	if !s.Valid || len(trial.Faults) != 1 {
		t.Fatalf("%s: %+v, with the faults %+v", id, s.Invalid, trial.Faults)
	}
	steps, f := trial.Outcome.Course.Steps, trial.Faults[0]
	failed := func(step load.Step) bool { return step.Failed > 0 || step.Good == 0 }
	if slices.ContainsFunc(slices.Concat(steps[:3], steps[len(steps)-3:]), failed) || f.FromSeconds < f.At.Std().Seconds() {
		t.Errorf("%s: %+v went with %+v", id, f, steps)
	}
	return s, f
}

func within(t *testing.T, what string, got int64, want, slack float64) {
	t.Helper()
	if math.Abs(float64(got)-want) > slack {
		t.Errorf("%s: %d, want %.0f", what, got, want)
	}
}

func TestEachFaultHappensAndIsUndone(t *testing.T) {
	const rate = 200
	_, state := theLab(t)
	o := bench(t, 0, studyFile(t, `
	- id: bind
	  matrix: {do: [stop, kill, drop]}
	  load: {rate: 200, duration: 3s, timeout: 300ms}
	  faults: [{do: "${do}", at: 500ms, for: 1s}]
	- {id: some, load: {rate: 200, duration: 3s, timeout: 300ms}, faults: [{do: drop, share: 50%, at: 500ms, for: 1s}]}
	- {id: slow, load: {rate: 200, duration: 3s, timeout: 300ms}, faults: [{do: slow, delay: 500ms, at: 500ms, for: 1s}]}
	- {id: freeze, load: {rate: 200, duration: 3s, timeout: 300ms}, faults: [{do: freeze, at: 500ms, for: 600ms}]}
	- id: coredns
	  matrix: {do: [restart, reload]}
	  servers: {bind: {names: 20}}
	  load: {target: coredns, rate: 200, duration: 3s, timeout: 300ms}
	  faults: [{do: "${do}", at: 500ms}]
	- {id: zone, load: {rate: 200, duration: 2s}, faults: [{do: reload, at: 500ms}]}
	- {id: stub, load: {target: coredns, stub: true, rate: 200, duration: 3s, timeout: 2400ms}, faults: [{do: drop, at: 500ms, for: 500ms}]}
	- id: failover
	  servers: {coredns: {cache: "off", fallback: true}}
	  load: {target: coredns, rate: 200, duration: 3s, timeout: 5s}
	  faults: [{do: kill, server: bind, at: 500ms, for: 1s}]`))

	for id, share := range map[string]float64{"bind-stop": 1, "bind-kill": 1, "bind-drop": 1, "some": 0.5} {
		s, f := undone(t, o, id)
		// dnslab asks too, to see that the server is back. A server that is stopping counts what it will not answer.
		within(t, id+": counted", s.Received["bind"], float64(s.Answered), 20)
		within(t, id+": never counted", s.Sent-s.Received["bind"], share*rate*(f.ToSeconds-f.FromSeconds), 50)
		within(t, id+": failed", int64(*s.Value("failed_queries")), float64(s.Sent-s.Answered), 0)
		within(t, id+": tenths to recover", int64(10**s.Value("recovery_seconds")), 10*(f.ToSeconds-f.FromSeconds), 3)
		if f.OnLeg() && f.Packets != s.Sent-s.Received["bind"] || s.Limit.Kind != analysis.LimitFault {
			t.Errorf("%s: %d packets, limited by %s", id, f.Packets, s.Limit.Kind)
		}
	}
	// These reach BIND, but too late.
	for _, id := range []string{"slow", "freeze"} {
		if s, _ := undone(t, o, id); s.Received["bind"] != s.Sent || s.Lost < 40 {
			t.Errorf("%s: BIND counted %v of %d, and %d were lost", id, s.Received, s.Sent, s.Lost)
		}
	}
	// The cache was full, so only a new one asks BIND.
	for _, id := range []string{"coredns-restart", "coredns-reload"} {
		s, _ := undone(t, o, id)
		within(t, id+": asked upstream", s.Received["bind"], 25, 5)
		within(t, id+": counted", s.Received["coredns"], float64(s.Answered), 20)
	}
	// BIND keeps no count of reloads.
	undone(t, o, "zone")
	if log := strings.Join(o.trial(t, "zone").Servers["bind"].Log, "\n"); !strings.Contains(log, "loaded serial") || !strings.Contains(log, "reloading") {
		t.Errorf("BIND did not read its zone again:\n%s", log)
	}
	if s, f := undone(t, o, "stub"); s.Lost > 0 || s.Received["coredns"] != s.Sent || f.Packets < 50 ||
		s.Replies[load.Retried] != f.Packets || int64(*s.Value("stalled_queries")) != f.Packets {
		t.Errorf("%d dropped, but %d lost, %v and %v", f.Packets, s.Lost, s.Replies, s.Received)
	}
	if s, _ := undone(t, o, "failover"); s.Received["nsd"] < 150 || s.Received["bind"] < 150 || *s.Value("failed_queries") > 2 {
		t.Errorf("failover: %v, with %v", s.Received, s.Rcodes)
	}
	if marks := points(t, state.Prometheus, dashboard.Faults, o); len(marks) < len(o.Scenarios) {
		t.Errorf("Prometheus has %d seconds of faults", len(marks))
	}
}

func TestAFaultIsUndoneWhenDnslabEnds(t *testing.T) {
	_, state := theLab(t)
	answers := func(ctx context.Context) error {
		argv := inPod("dig", "+time=1", "+tries=1", "@"+state.Addresses["bind"], "version.bind", "CH", "TXT")
		_, err := command.Run(ctx, argv[0], argv[1:]...)
		return err
	}
	for do, end := range map[string]os.Signal{"freeze": os.Kill, "kill": os.Kill, "drop": os.Kill, "stop": os.Interrupt} {
		p := start(t, "bench", "--out", t.TempDir(), studyFile(t, `
		- {id: a, load: {engine: dnsperf, rate: 50, duration: 5m}, faults: [{do: `+do+`, at: 0s, for: 4m}]}`))
		eventually(t, "the load", loadRuns)
		eventually(t, do, func(ctx context.Context) error {
			if answers(ctx) == nil {
				return errors.New("BIND answers")
			}
			return nil
		})
		must(t, p.Process.Signal(end))
		_ = p.Wait()
		eventually(t, "the end of "+do, answers)
	}
}

func TestAScheduledFaultExcusesNoOther(t *testing.T) {
	const scheduled = lossy + ", faults: [{do: kill, at: 3s, for: 100ms}]"
	dir := t.TempDir()
	p := start(t, "bench", "--out", dir, studyFile(t, "\n- {id: a, "+scheduled+"}"))
	eventually(t, "the load", loadRuns)
	signalBIND("KILL")(t, p)
	p.wait(t, 1)
	if s := open(t, dir).scenario(t, "a"); s.Valid || !strings.Contains(s.Invalid[0].Reason.String(), "signal: killed") {
		t.Errorf("%+v", s.Invalid)
	}
}
