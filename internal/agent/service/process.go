//go:build linux

package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"dnslab/internal/agent"
	"dnslab/internal/x/await"
	"dnslab/internal/x/command"
)

// A server outlives the agent that started it, and is found again through this file.
const pidFile = "server.pid"

var logFile = filepath.Base(agent.Log)

// process is a server that this agent started.
type process struct {
	agent.Process
	pid   int
	ended chan struct{}
	exit  string
	// stops counts the signals that have stopped it, however briefly, less those that were scheduled.
	stops atomic.Int32
}

func (p *process) frozen() bool { return p.stops.Load() > 0 }

// leastRoom is the free space under which a disk counts as full. File systems refuse writes before zero.
const leastRoom = 1 << 20

// Keep is a container's first process. It starts argv, if given, as the server, then collects the
// servers that agents leave behind until it is told to stop.
func Keep(dir string, argv []string) error {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT)
	// A restarted container may find the file of its former self.
	_ = os.Remove(filepath.Join(dir, pidFile))
	if len(argv) > 0 {
		if _, err := spawn(dir, agent.Process{Command: argv}); err != nil {
			return err
		}
	}
	for <-signals == syscall.SIGCHLD {
		for {
			if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
				break
			}
		}
	}
	return nil
}

func spawn(dir string, p agent.Process) (*exec.Cmd, error) {
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Env, cmd.Dir = append(os.Environ(), p.Env...), p.Folder
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := startOn(p.CPUs, cmd); err != nil {
		return nil, err
	}
	return cmd, os.WriteFile(filepath.Join(dir, pidFile), fmt.Append(nil, cmd.Process.Pid), 0o600)
}

// session is a server's processes.
type session struct {
	pids []int
	// runs means that the server itself is among them, and frozen that a signal has stopped one.
	runs, frozen bool
}

func (a *Agent) session() (s session) {
	var leader int
	text, _ := os.ReadFile(filepath.Join(a.dir, pidFile))
	if _, err := fmt.Sscan(string(text), &leader); err != nil || leader == os.Getpid() {
		return s
	}
	all, _ := procfs.AllProcs()
	for _, p := range all {
		// A server leads its own session, which a stranger that got its number since would not. A killed
		// server shows as a zombie before its other threads have let go of its sockets.
		if stat, err := p.Stat(); err == nil && stat.Session == leader && (stat.State != "Z" || stat.NumThreads > 1) {
			s = session{append(s.pids, p.PID), s.runs || p.PID == leader, s.frozen || stat.State == "T"}
		}
	}
	return s
}

// Start replaces the server.
func (a *Agent) Start(p agent.Process, _ *agent.None) error {
	if err := a.Stop(agent.None{}, nil); err != nil {
		return err
	}
	oomKills := container.OOMKills()
	cmd, err := spawn(a.dir, p)
	if err != nil {
		return err
	}
	started := &process{Process: p, pid: cmd.Process.Pid, ended: make(chan struct{})}
	// Without WEXITED the wait fails once the server has ended.
	go func() {
		for unix.Waitid(unix.P_PID, started.pid, new(unix.Siginfo), unix.WSTOPPED, nil) == nil {
			started.stops.Add(1)
		}
	}()
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		if started.exit = cmd.ProcessState.String(); container.OOMKills() > oomKills {
			started.exit = "killed for lack of memory"
		}
		close(started.ended)
	}()
	a.process.Store(started)
	return nil
}

// Stop kills the server. It has nothing to save, and a graceful end can take seconds.
func (a *Agent) Stop(agent.None, *agent.None) error {
	// A server that a fault has ended is started again even after the client has gone.
	return await.Until(context.WithoutCancel(a.ctx), "the server to stop", 10*time.Second, func(context.Context) error {
		pids := a.session().pids
		for _, pid := range pids {
			if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
				return await.Final(fmt.Errorf("stopping the server: %w", err))
			}
		}
		if len(pids) > 0 {
			return errors.New("it still runs")
		}
		return nil
	})
}

// Status reports on the server.
func (a *Agent) Status(_ agent.None, status *agent.Status) error {
	status.Elapsed, status.Paused = a.clock.Read()
	var disk unix.Statfs_t
	status.DiskFull = unix.Statfs(a.dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < leastRoom
	p := a.process.Load()
	if found := a.session(); found.runs && (found.frozen || p != nil && p.frozen()) {
		status.Exit = agent.Frozen
	} else if !found.runs {
		status.Exit = "not running"
		if p != nil {
			select {
			case <-p.ended:
				status.Exit = p.exit
			case <-time.After(time.Second):
			}
		}
	}
	log, err := os.Open(filepath.Join(a.dir, logFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	// A file shorter than this is read from its start.
	_, _ = log.Seek(-8192, io.SeekEnd)
	tail, err := io.ReadAll(log)
	status.Log = command.Tail(string(tail), 8)
	return err
}
