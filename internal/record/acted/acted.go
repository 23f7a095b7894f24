// Package acted holds what the actors store, as plain data.
package acted

import (
	"encoding/json"

	"dnslab/internal/load"
)

// The kinds of actor, as studies and records name them.
const (
	ClientKind = "client"
	LookupKind = "lookup"
	PauseKind  = "pause"
	VerifyKind = "verify"
)

// Record is what a trial stored about an actor.
type Record struct {
	// Own is what the actor returned.
	Own json.RawMessage
	// Target names the server under test.
	Target string
	// Counters and Traces are those of each server on the path.
	Counters map[string]map[string]float64
	Traces   map[string]json.RawMessage
}

// Pause is when the server really stood still, counted from the actor's start.
type Pause struct {
	FromSeconds float64 `json:"from_seconds"`
	ToSeconds   float64 `json:"to_seconds"`
}

// Lookups is what the actor lookup stores.
type Lookups struct {
	// Search and Options are those of resolv.conf, with the settings' own added.
	Search  []string `json:"search"`
	Options []string `json:"options"`
	// Intended is how many look-ups the rate called for, in Seconds.
	Intended int64   `json:"intended"`
	Seconds  float64 `json:"seconds"`
	// Latency holds those that found an address. Failure is the first error of those that did not.
	Latency load.Histogram `json:"latency"`
	Failed  int64          `json:"failed"`
	Failure string         `json:"failure,omitempty"`
}
