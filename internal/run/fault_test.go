package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"
	"testing"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/lab"
	"dnslab/internal/lab/environment"
	"dnslab/internal/record"
	"dnslab/internal/study"
)

func TestDiagnosisNamesTheFirstCause(t *testing.T) {
	const minute = time.Minute
	type state struct {
		server, pod *vitals
		own         time.Duration
		engine      error
	}
	for _, c := range []struct {
		edit  func(*state)
		fault record.Fault
		cause string
	}{
		{func(*state) {}, "", ""},
		{func(s *state) { s.server.after.Exit = "signal: aborted" }, record.FaultServer, "signal: aborted"},
		{func(s *state) { s.server.err = agent.ErrSilent }, record.FaultServer, "frozen with its container"},
		{func(s *state) { s.server.err = io.EOF }, record.FaultServer, "container or pod ended"},
		{func(s *state) { s.server.after.Paused = 3 * time.Second }, record.FaultServer, "for 3s"},
		// Its agent shares a hundredth of a core with it.
		{func(s *state) { s.server.after.Paused, s.server.cpuLimit = 3*time.Second, 0.01 }, "", ""},
		{func(s *state) { s.server.err, s.pod.err = io.EOF, io.EOF }, record.FaultLab, "the pod was lost"},
		{func(s *state) { s.server.after.Exit, s.pod.err, s.own = "signal: aborted", io.EOF, minute }, record.FaultServer, "signal: aborted"},
		{func(s *state) { s.server.after.Paused, s.pod.after.Paused, s.own = minute, minute, minute }, record.FaultPause, "the host slept"},
		{func(s *state) { s.server.after.Paused, s.pod.after.Paused = minute, minute }, record.FaultPause, "the pod stood still"},
		{func(s *state) { s.server.err, s.engine = io.EOF, errors.New("no engine") }, record.FaultLab, "no engine"},
		// Its virtual machine was paused, clocks and all.
		{func(s *state) { s.pod.after.Elapsed = 20 * time.Second }, record.FaultPause, "stood still for 40s"},
		{func(s *state) { s.server.after.DiskFull, s.server.after.Exit = true, "exit status 1" }, record.FaultDisk, "no space left"},
	} {
		well := func(name, server string) *vitals {
			conn, _ := net.Pipe()
			client, now := agent.NewClient(name, conn), time.Now()
			t.Cleanup(func() { client.Close() })
			return &vitals{Party: &lab.Party{Client: client}, server: server, answered: now, asked: now.Add(minute), after: agent.Status{Elapsed: minute}}
		}
		s := state{server: well("the container", "bind"), pod: well("the pod", "")}
		s.pod.after.Exit = "not running"
		c.edit(&s)
		if fault, err := diagnose([]*vitals{s.server, s.pod}, s.own, s.engine); fault != c.fault || !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("got %q, %v; want %q, by %q", fault, err, c.fault, c.cause)
		}
	}
}

func TestDigestsSurviveStoringAndShowAnEdit(t *testing.T) {
	var usual environment.Environment
	plans, _, err := study.PlanAll(t.Context(), study.Builtin(), study.Options{Profile: "quick"})
	first, again := Bench{Run: &record.Run{Plans: plans}}, Bench{Run: new(record.Run)}
	stored, storeErr := json.Marshal(first.Run)
	if err := errors.Join(err, storeErr, json.Unmarshal(stored, again.Run), first.digest(usual), again.digest(usual)); err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(first.Run.Digests, again.Run.Digests) {
		t.Errorf("%v became %v", first.Run.Digests, again.Run.Digests)
	}
	again.Run.Plans[0].Scenarios[0].Load.Connections++
	// A reboot does as much.
	first.Run.Host.MemoryBytes, again.Run.Host.MemoryBytes = 8<<30, 8<<30-4096
	if err := again.digest(environment.Environment{Load: environment.Load{Nodes: 2}}); err != nil {
		t.Fatal(err)
	}
	if changes := again.Run.Changes(first.Run); len(changes) != 2 || !strings.Contains(changes[0], "the environment") || !strings.Contains(changes[1], "the plan") {
		t.Errorf("changes: %q", changes)
	}
}
