// Package client is the actor that runs real DoH clients, has them look names up at a steady pace,
// and records what becomes of their connections.
package client

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
)

// Actor implements actor.Actor.
type Actor struct{}

// Settings are the keys under actors.client in a study.
type Settings struct {
	Programs []string      `json:"programs" jsonschema:"enum=chromium,enum=firefox,enum=dnscrypt-proxy" jsonschema_description:"The clients to run side by side. Each starts when the one before it is ready."`
	Every    unit.Duration `json:"every" jsonschema_description:"The time between one client's look-ups."`
	Quiet    unit.Duration `json:"quiet,omitempty" jsonschema_description:"The last part of the trial, in which nothing is asked, so that idle closes are seen."`
}

// Settings implements actor.Actor.
func (Actor) Settings() any {
	return &Settings{Programs: slices.Clone(acted.Programs), Every: unit.Duration(time.Second)}
}

// Pod implements actor.Actor.
func (Actor) Pod() string { return "clients" }

// A browser that is asked faster than this only builds a queue.
const fastestPace = 10 * time.Millisecond

// Validate refuses settings that cannot be run.
func (s *Settings) Validate() error {
	if len(s.Programs) == 0 {
		return errors.New("programs is empty: name chromium, firefox or dnscrypt-proxy")
	}
	for i, name := range s.Programs {
		if !slices.Contains(acted.Programs, name) {
			return fmt.Errorf("%q is not a program that dnslab has: name chromium, firefox or dnscrypt-proxy", name)
		} else if slices.Index(s.Programs, name) < i {
			return fmt.Errorf("programs has %s twice: name it once", name)
		}
	}
	if s.Every.Std() < fastestPace {
		return fmt.Errorf("every is %v, which is faster than a browser fetches: give %v or more, or use a load", s.Every, fastestPace)
	}
	return nil
}
