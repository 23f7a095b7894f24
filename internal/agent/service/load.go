//go:build linux

package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/catalog/inagent"
	"dnslab/internal/load"
)

// running is a load under way.
type running struct {
	events chan agent.Event
	cancel context.CancelFunc
	ended  chan struct{}
	// released gets the time to start at. It is nil unless the load is held.
	released chan time.Duration
	// turns gets the time until which to send, and turnEnds how that went.
	turns    chan time.Duration
	turnEnds chan load.Turn
	inTurn   bool
	stopping <-chan struct{}
}

func (r *running) Ready() {
	if r.released == nil {
		return
	}
	r.events <- agent.Event{Ready: true}
	select {
	case <-r.stopping:
	case at := <-r.released:
		time.Sleep(at - time.Since(epoch))
	}
}

func (r *running) NextTurn(last load.Turn) time.Duration {
	if r.inTurn {
		r.inTurn = false
		r.turnEnds <- last
	}
	select {
	case <-r.stopping:
		return 0
	case until := <-r.turns:
		r.inTurn = true
		return until
	}
}

func (r *running) Started() { r.events <- agent.Event{Started: true, At: time.Since(epoch)} }

// Interval drops what the client is too slow to take, so that an engine never waits. The outcome
// has every interval.
func (r *running) Interval(i load.Interval) {
	if len(r.events) < cap(r.events)-1 {
		r.events <- agent.Event{Interval: &i}
	}
}

func engine(name string) (load.Engine, error) {
	e, ok := inagent.Engines[name]
	if !ok {
		return nil, fmt.Errorf("the lab has no engine %q: run \"dnslab up\" to update it", name)
	}
	return e, nil
}

// EngineVersion names an engine's program.
func (a *Agent) EngineVersion(name string, version *string) error {
	e, err := engine(name)
	if err == nil {
		*version, err = e.Version(a.ctx)
	}
	return err
}

// StartLoad starts a load, whose events NextEvent then gives.
func (a *Agent) StartLoad(spec load.Spec, _ *agent.None) error { return a.startLoad(spec, nil) }

// HoldLoad is StartLoad, but the first query waits for Release.
func (a *Agent) HoldLoad(spec load.Spec, _ *agent.None) error {
	return a.startLoad(spec, make(chan time.Duration, 1))
}

// Clock reads the agent's clock.
func (a *Agent) Clock(_ agent.None, now *time.Duration) error {
	*now = time.Since(epoch)
	return nil
}

// Release lets a held load start at a time on that clock.
func (a *Agent) Release(at time.Duration, _ *agent.None) error {
	r := a.load.Load()
	if r == nil || r.released == nil || len(r.released) > 0 {
		return errors.New("no load is held")
	}
	r.released <- at
	return nil
}

// Turn lets a load send until a time on its own clock, and waits for that turn to end, or the load.
func (a *Agent) Turn(until time.Duration, turn *load.Turn) error {
	turn.At = load.LastTurn
	r := a.load.Load()
	if r == nil {
		return nil
	}
	select {
	case r.turns <- until:
	case <-r.ended:
	}
	select {
	case *turn = <-r.turnEnds:
	case <-r.ended:
	}
	return nil
}

func (a *Agent) startLoad(spec load.Spec, released chan time.Duration) error {
	e, err := engine(spec.Engine)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(a.ctx)
	r := &running{events: make(chan agent.Event, 64), cancel: cancel, ended: make(chan struct{}),
		released: released, turns: make(chan time.Duration, 1), turnEnds: make(chan load.Turn, 1), stopping: ctx.Done()}
	if !a.load.CompareAndSwap(nil, r) {
		cancel()
		return errors.New("a load is already running")
	}
	go func() {
		defer close(r.ended)
		defer close(r.events)
		outcome, err := e.Run(ctx, spec, r)
		last := agent.Event{Outcome: &outcome}
		if err != nil {
			last.Error = err.Error()
		}
		r.events <- last
	}()
	return nil
}

// NextEvent waits for the load's next event.
func (a *Agent) NextEvent(_ agent.None, event *agent.Event) error {
	ok := false
	if r := a.load.Load(); r != nil {
		*event, ok = <-r.events
	}
	if !ok {
		return errors.New("no load is running")
	}
	return nil
}

// EndLoad stops the load, if it has not ended by itself, and waits for that.
func (a *Agent) EndLoad(agent.None, *agent.None) error {
	if r := a.load.Swap(nil); r != nil {
		r.cancel()
		<-r.ended
	}
	return nil
}
