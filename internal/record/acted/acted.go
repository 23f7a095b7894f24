// Package acted holds what the actors store, as plain data.
package acted

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/load"
)

// The kinds of actor, as studies and records name them.
const (
	ClientKind = "client"
	LookupKind = "lookup"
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

// Algorithm is a DNSSEC signature algorithm.
type Algorithm struct {
	// Name is as in a study, and OpenSSL as "openssl speed" wants it.
	Name, Title, OpenSSL string
}

// Algorithms lists those that the miniature Internet signs with.
var Algorithms = []Algorithm{
	{"rsa1024", "RSA-1024", "rsa1024"}, {"rsa2048", "RSA-2048", "rsa2048"},
	{"p256", "P-256", "ecdsap256"}, {"p384", "P-384", "ecdsap384"},
	{"ed25519", "Ed25519", "ed25519"}, {"ed448", "Ed448", "ed448"},
}

// AlgorithmNamed finds an algorithm by its name or title, in any letter case.
func AlgorithmNamed(name string) (Algorithm, error) {
	var names []string
	for _, a := range Algorithms {
		if slices.Contains([]string{a.Name, strings.ToLower(a.Title), a.OpenSSL}, strings.ToLower(name)) {
			return a, nil
		}
		names = append(names, a.Name)
	}
	return Algorithm{}, fmt.Errorf("the algorithm %q is unknown: choose from %s", name, strings.Join(names, ", "))
}

// Benchmark is what the actor verify stores.
type Benchmark struct {
	Algorithm string `json:"algorithm"`
	// Library is OpenSSL's name and version.
	Library       string  `json:"library"`
	Verifications float64 `json:"verifications"`
	// CPUSeconds is user time, so other work on the core does not count.
	CPUSeconds float64 `json:"cpu_seconds"`
}

// PerSecond is the speed of one core.
func (r Benchmark) PerSecond() float64 { return r.Verifications / r.CPUSeconds }

// leastCPUSeconds is ten ticks of the clock that OpenSSL reads.
const leastCPUSeconds = 0.1

// ReadBenchmark reads a stored record, or says why it gives no speed.
func ReadBenchmark(stored json.RawMessage) (r Benchmark, err error) {
	if err := json.Unmarshal(stored, &r); err != nil {
		return r, fmt.Errorf("reading the benchmark's record: %w", err)
	}
	if r.CPUSeconds < leastCPUSeconds || r.Verifications <= 0 {
		return r, fmt.Errorf("the benchmark got only %g s of CPU time, too little to time: lengthen it, or free the server's core", r.CPUSeconds)
	}
	return r, nil
}
