// Package native is dnslab's own load engine: six transports, open and closed loops, connection
// profiles and replay, in this process.
//
// One goroutine, the driver, takes queries from a source and hands each to a slot, which stands for one
// client and has one connection at a time. Other goroutines dial and take in replies.
// A single lock covers all counting, since the engine is meant for one core.
package native

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"os"
	"runtime"
	"syscall"

	"dnslab/internal/load"
	"dnslab/internal/x/check"
)

// Engine implements load.Engine.
type Engine struct{}

// Check implements load.Engine.
func (Engine) Check(s load.Shape) error {
	problems := check.Problems{s.Validate()}
	require, udp := problems.Require, s.Transport == load.UDP
	require(!s.HoldIdle || !udp, "hold_idle needs connections, and UDP has none: choose another transport")
	require(s.ReconnectAt == 0 || !udp || s.Replay != nil && len(s.Replay.Mix) > 0,
		"reconnect_at needs connections, and UDP has none: choose another transport")
	require(!s.HoldIdle || s.Lifetime == 0 && s.IdleTimeout == 0 && s.QueriesPerConnection == 0,
		"hold_idle keeps connections until the end: leave out lifetime, idle_timeout and queries_per_connection")
	require(!s.HoldIdle || s.Replay == nil, "a replay takes its queries from the capture: leave out hold_idle")
	require(s.Pipeline == 0 || s.Replay == nil,
		"in a replay, one client's full pipeline would hold up all the others: leave out pipeline")
	return problems.Err()
}

// Capabilities implements load.Engine.
func (Engine) Capabilities() load.Capabilities {
	return load.Capabilities{
		Phases: true, Turns: true, MaxRate: true, ReadsReplies: true, WholeQueries: true, SecureOptions: true, FromClients: true,
	}
}

// Version implements load.Engine.
func (Engine) Version(context.Context) (string, error) {
	return "native, " + runtime.Version(), nil
}

// Run implements load.Engine.
func (e Engine) Run(ctx context.Context, spec load.Spec, observer load.Observer) (load.Outcome, error) {
	if err := cmp.Or(spec.Validate(), e.Check(spec.Shape)); err != nil {
		return load.Outcome{}, err
	}
	r, err := newRun(spec, observer)
	if err != nil {
		return load.Outcome{}, err
	}
	defer r.alarm.close()
	r.source, err = openSource(ctx, r.spec)
	if err != nil {
		return load.Outcome{}, err
	}
	defer r.source.close()
	if spec.RandomLabel {
		r.source = withLabels(r.source, spec)
	}
	err = r.execute(ctx)
	if !spec.FromClients {
		r.outcome.Command = commandLine(spec)
	}
	return r.outcome, err
}

// newRun prepares all of a run but its source. The caller closes its alarm.
func newRun(spec load.Spec, observer load.Observer) (*run, error) {
	onDemand := spec.HTTP1 && spec.Transport == load.DoH && spec.Rate > 0 && spec.Connections+spec.InFlight == 0 && !spec.HoldIdle
	spec.Shape = spec.WithDefaults()
	descriptors, err := freeDescriptors()
	if err != nil {
		return nil, fmt.Errorf("reading the limit on open files: %w", err)
	}
	if spec.Connections > descriptors {
		return nil, fmt.Errorf("%d connections were asked for, but this process may open only %d more files: "+
			"raise the hard limit (ulimit -Hn), or spread them over several generators", spec.Connections, descriptors)
	}
	if spec.Sources.IsValid() {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: newAddresses(spec.Sources).next(0).Next().AsSlice()})
		if err != nil {
			return nil, fmt.Errorf("the clients cannot send from %s, which must be this machine's own: %w", spec.Sources, err)
		}
		socket.Close()
	}
	target, err := newTarget(spec)
	if err != nil {
		return nil, err
	}
	alarm, err := newAlarm()
	if err != nil {
		return nil, fmt.Errorf("making the pacing timer: %w", err)
	}
	return &run{spec: spec, target: target, alarm: alarm, observer: observer, descriptors: descriptors, slots: slots{onDemand: onDemand}}, nil
}

// freeDescriptors says how many sockets a load may open. Go's runtime has already raised the soft
// limit to the hard one.
func freeDescriptors() (int, error) {
	const reserve = 64 // for the rest of the process
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 0, err
	}
	open, _ := os.ReadDir("/dev/fd") // without it, the reserve has to do
	return max(1, int(min(limit.Cur, math.MaxInt32))-len(open)-reserve), nil
}
