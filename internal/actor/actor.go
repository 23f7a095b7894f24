// Package actor is the contract of what runs in a trial beside its loads, such as a browser or a
// benchmark. Actors run in the agent, so they must not import the embedded files.
package actor

import (
	"context"
	"encoding/json"
	"time"

	"dnslab/internal/load"
)

// Actor is one kind of actor.
type Actor interface {
	// Settings returns a pointer to its settings at their defaults, as a server's does.
	Settings() any
	// Pod names the pod that it runs in, which is made from images/POD when first needed. With none,
	// it runs beside the server under test, on that server's cores.
	Pod() string
	// Run acts for about spec.Duration and returns its record. It ends within a second of the
	// context's end, and leaves no process behind.
	Run(ctx context.Context, spec Spec) (json.RawMessage, error)
}

// ApplicationPod is, as an actor's Pod, a load pod whose resolv.conf names the server under test.
const ApplicationPod = "application"

// Spec is an actor that is ready to run.
type Spec struct {
	Settings json.RawMessage
	Duration time.Duration
	// Address and Ports locate the server under test. Its certificate names ServerName and Address.
	Address            string
	Ports              map[load.Transport]int
	CAFile, ServerName string
	// Origin is the zone under test.
	Origin string
	Seed   uint64
}
