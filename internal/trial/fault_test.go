package trial

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/record"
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
			return &vitals{Agent: &agent.Agent{Client: client}, server: server, answered: now, asked: now.Add(minute), after: agent.Status{Elapsed: minute}}
		}
		s := state{server: well("the container", "bind"), pod: well("the pod", "")}
		s.pod.after.Exit = "not running"
		c.edit(&s)
		if fault, err := diagnose([]*vitals{s.server, s.pod}, s.own, s.engine); fault != c.fault || !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("got %q, %v; want %q, by %q", fault, err, c.fault, c.cause)
		}
	}
}

func TestOnlyAFullDiskIsCalledOne(t *testing.T) {
	said := func(words string) error { return errors.New(words + ": " + syscall.ENOSPC.Error()) }
	for err, want := range map[error]bool{
		&fs.PathError{Op: "write", Path: "my results/run.json", Err: syscall.EDQUOT}: true,
		fmt.Errorf("in the load pod: %w", syscall.ENOSPC):                            true,
		said("Error response from daemon: mkdir /var/lib/docker/overlay2/a-init"):    true,
		said("reaching the pod: write /run/dnslab/queries.txt"):                      true,

		os.NewSyscallError("inotify_add_watch", syscall.ENOSPC):               false,
		said("inotify_add_watch /etc/coredns"):                                false,
		said("write /sys/fs/cgroup/cpuset/docker/a/tasks"):                    false,
		said("fork/exec /usr/bin/unshare"):                                    false,
		errors.New("unable to create session key: " + syscall.EDQUOT.Error()): false,
		io.EOF: false,
		nil:    false,
	} {
		if DiskFull(err) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
