// Package pause is the actor that stops the server under test for a while, as a long garbage
// collection or a virtual machine's migration would. The kernel goes on queueing its queries.
package pause

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"syscall"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
	"dnslab/internal/x/await"
)

// Settings are the keys under actors.pause.
type Settings struct {
	At  unit.Duration `json:"at" jsonschema_description:"When the server is stopped, from the start of the load, warm-up included."`
	For unit.Duration `json:"for" jsonschema_description:"How long it stays stopped."`
}

// Fits says why the pause would not be over within a load of some length.
func (s Settings) Fits(length time.Duration) error {
	if s.For <= 0 {
		return errors.New(`the pause has no length: give one, as in "for: 1s"`)
	}
	if end := s.At + s.For; end.Std() >= length {
		return fmt.Errorf("the pause ends at %s, and the load at %s with its warm-up: the server must be back before that", end, unit.Duration(length))
	}
	return nil
}

// Actor implements actor.Actor.
type Actor struct{}

// Settings implements actor.Actor.
func (Actor) Settings() any {
	return &Settings{At: unit.Duration(2 * time.Second), For: unit.Duration(500 * time.Millisecond)}
}

// Pod implements actor.Actor. Only a neighbour of the server can signal it.
func (Actor) Pod() string { return "" }

// Run implements actor.Actor. The server goes on however it ends.
func (Actor) Run(ctx context.Context, spec actor.Spec) (json.RawMessage, error) {
	var s Settings
	if err := json.Unmarshal(spec.Settings, &s); err != nil {
		return nil, fmt.Errorf("reading the settings of the pause: %w", err)
	}
	if err := s.Fits(spec.Duration); err != nil {
		return nil, err
	}
	if len(spec.ServerPIDs) == 0 {
		return nil, errors.New("there is no process to pause: only a server that dnslab runs can be")
	}
	start := time.Now()
	// signal waits for a time, or for the context's end, and returns when it sent.
	signal := func(after unit.Duration, sig syscall.Signal) (seconds float64, err error) {
		await.Event(ctx, time.After(after.Std()))
		for _, pid := range spec.ServerPIDs {
			err = errors.Join(err, syscall.Kill(pid, sig))
		}
		return time.Since(start).Seconds(), err
	}
	from, stopErr := signal(s.At, syscall.SIGSTOP)
	to, resumeErr := signal(s.For, syscall.SIGCONT)
	if err := errors.Join(ctx.Err(), stopErr, resumeErr); err != nil {
		return nil, fmt.Errorf("pausing the server: %w", err)
	}
	return json.Marshal(acted.Pause{FromSeconds: from, ToSeconds: to})
}
