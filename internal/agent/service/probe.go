//go:build linux

package service

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"dnslab/internal/agent"
	"dnslab/internal/agent/probe"
	"dnslab/internal/record"
)

var container = probe.Reader{Root: "/"}

var energy = probe.Energy{Root: "/"}

// epoch is the zero of the clock that samples are stamped with.
var epoch = time.Now()

// Probe reads the container. Beside a server, the agent's own work is not charged to it. In a load
// pod the agent is part of the generator.
func (a *Agent) Probe(p agent.Probe, sample *record.Sample) (err error) {
	request := probe.Request{CPUs: p.CPUs, Sockets: p.Sockets}
	var own syscall.Rusage
	if server := a.process.Load(); server != nil {
		if p.Alive = p.Alive && a.striking.TryRLock(); p.Alive {
			defer a.striking.RUnlock()
		}
		found := a.session()
		request.PIDs = found.pids
		if p.Alive && (!found.runs || found.frozen || server.frozen()) {
			return errors.New("the server no longer runs")
		}
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &own); err != nil {
			return err
		}
	} else {
		all, err := procfs.AllProcs()
		if err != nil {
			return err
		}
		for _, p := range all {
			if stat, err := p.Stat(); err == nil && (p.PID == os.Getpid() || stat.PPID == os.Getpid()) {
				request.PIDs = append(request.PIDs, p.PID)
			}
		}
	}
	at := time.Since(epoch)
	*sample, err = container.Read(request)
	sample.AtSeconds = at.Seconds()
	ownUser, ownSystem := time.Duration(own.Utime.Nano()).Seconds(), time.Duration(own.Stime.Nano()).Seconds()
	sample.CPUSeconds -= ownUser + ownSystem
	sample.UserSeconds -= ownUser
	sample.SystemSeconds -= ownSystem
	return err
}

// Joules reads RAPL, which needs a privileged container.
func (a *Agent) Joules(_ agent.None, joules *float64) error {
	*joules, _ = energy.Joules()
	return nil
}

// Conntrack reads the connection tracking table.
func (a *Agent) Conntrack(_ agent.None, c *agent.Conntrack) error {
	c.Count, c.Max = container.Conntrack()
	return nil
}
