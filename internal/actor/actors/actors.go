// Package actors lists the actors that a study can name.
package actors

import (
	"dnslab/internal/actor"
	"dnslab/internal/actor/client"
	"dnslab/internal/actor/lookup"
	"dnslab/internal/actor/pause"
	"dnslab/internal/actor/verify"
)

// All holds each actor under the name that studies and results use.
var All = map[string]actor.Actor{
	// Real clients.
	client.Kind: client.Actor{},
	lookup.Kind: lookup.Actor{},

	// Benchmarks.
	verify.Name: verify.Actor{},

	// Faults.
	pause.Name: pause.Actor{},
}
