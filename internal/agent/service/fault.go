//go:build linux

package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"dnslab/internal/agent"
	"dnslab/internal/agent/delay"
	"dnslab/internal/x/await"
)

// exitPatience is Kubernetes' grace period, after which a server that was told to stop is killed.
const exitPatience = 30 * time.Second

// Strike deals a blow and undoes it: when its time is over, or as soon as the client has gone.
func (a *Agent) Strike(b agent.Blow, struck *agent.Struck) error {
	called := time.Now()
	defer func() { struck.Took = time.Since(called) }()
	last := func(undo func() error) error {
		struck.From = time.Since(called)
		await.Event(a.ctx, time.After(b.For))
		err := undo()
		struck.To = time.Since(called)
		return err
	}
	if b.Leg == nil {
		undo, err := a.signal(b)
		if err != nil {
			return err
		}
		return last(undo)
	}
	line, err := delay.Start(a.ctx, *b.Leg)
	if err != nil {
		return err
	}
	liftErr := last(line.Lift)
	// What is still held would overflow the server's socket, if it came all at once.
	await.Event(a.ctx, time.After(b.Leg.RTT))
	stats, err := line.Stop()
	if struck.Packets = stats.Delayed + stats.Lost; stats.Dropped > 0 {
		return fmt.Errorf("there was no room to hold %d packets: lower the rate or the delay", stats.Dropped)
	}
	return errors.Join(liftErr, err)
}

func (a *Agent) signal(b agent.Blow) (undo func() error, _ error) {
	signal := unix.SignalNum(b.Signal)
	if b.Container != "" {
		return signalAll(inContainer(b.Container), signal)
	}
	// Whatever becomes of the server meanwhile is meant.
	a.striking.Lock()
	mend, err := a.signalServer(signal)
	if err != nil {
		a.striking.Unlock()
		return nil, err
	}
	return func() error {
		defer a.striking.Unlock()
		return mend()
	}, nil
}

func (a *Agent) signalServer(signal unix.Signal) (undo func() error, _ error) {
	server, found := a.process.Load(), a.session()
	if server == nil || !found.runs || found.frozen || server.frozen() {
		return nil, errors.New("the server had already ended or frozen")
	}
	if signal == unix.SIGSTOP {
		server.stops.Add(-1)
	} else if signal != unix.SIGKILL {
		// It tells its own children.
		found.pids = []int{server.pid}
	}
	resume, err := signalAll(found.pids, signal)
	if signal != unix.SIGKILL && signal != unix.SIGTERM {
		return resume, err
	}
	return func() error {
		patient, cancel := context.WithTimeout(a.ctx, exitPatience)
		defer cancel()
		await.Event(patient, server.ended)
		return a.Start(server.Process, nil)
	}, err
}

// signalAll returns what lets the processes go on, if the signal stops them.
func signalAll(pids []int, signal unix.Signal) (resume func() error, _ error) {
	send := func(signal unix.Signal) (err error) {
		for _, pid := range pids {
			err = errors.Join(err, unix.Kill(pid, signal))
		}
		return err
	}
	if len(pids) == 0 {
		return nil, errors.New("the server had already ended")
	} else if signal != unix.SIGSTOP {
		return func() error { return nil }, send(signal)
	}
	return func() error { return send(unix.SIGCONT) }, send(signal)
}

// inContainer finds a container's processes from its node.
func inContainer(id string) (pids []int) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", p.PID)); bytes.Contains(groups, []byte(id)) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
