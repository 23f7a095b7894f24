// Package inagent is the part of the catalog that the agent runs. It is apart so that the agent, which
// shares each server's memory, holds neither the servers' code nor the embedded files.
package inagent

import (
	"dnslab/internal/actor"
	"dnslab/internal/actor/client"
	"dnslab/internal/actor/lookup"
	"dnslab/internal/actor/verify"
	"dnslab/internal/load"
	"dnslab/internal/load/dnsperf"
	"dnslab/internal/load/flame"
	"dnslab/internal/load/native"

	"dnslab/internal/record/acted"
)

// Engines holds every engine by the name that studies and flags use.
var Engines = map[string]load.Engine{
	"dnsperf": dnsperf.Engine{},
	"flame":   flame.Engine{},
	"native":  native.Engine{},
}

// Actors holds each actor under the name that studies and results use.
var Actors = map[string]actor.Actor{
	// Real clients.
	acted.ClientKind: client.Actor{},
	acted.LookupKind: lookup.Actor{},

	// Benchmarks.
	acted.VerifyKind: verify.Actor{},
}
