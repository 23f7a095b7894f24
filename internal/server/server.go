// Package server is the contract between DNS servers and the code that runs trials on them.
package server

import (
	"context"
	"encoding/json"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/workload/zone"
)

// Server is one kind of DNS server.
type Server interface {
	// Settings returns a pointer to the server's settings at their defaults. A study's values are
	// decoded over it, by the json tags. The jsonschema tags give each key's limits and description.
	Settings() any
	// Ports says which transports the server listens on, and where.
	Ports() map[load.Transport]int
	// Upstream names the server that this one asks under these settings, or is empty.
	Upstream(settings json.RawMessage) string
	// Render turns settings into files and a command. It starts nothing.
	Render(settings json.RawMessage, env Env) (Config, error)
	// Counters reads the server's own counters.
	Counters(ctx context.Context, get Get) (counter.Values, error)
}

// Get fetches a URL from beside a server. Beside http, file:///PATH reads a file, and
// unix:///PATH?send=TEXT writes to a socket and reads until it is closed, or with &until=TEXT until
// the reply ends in that.
type Get = func(ctx context.Context, url string) ([]byte, error)

// Tracer is a server that can say more of its traffic than counters do.
type Tracer interface {
	// Trace returns JSON about what has happened since it was last called. It is called before and
	// after each load, if Config.Traced, and the second answer is stored.
	Trace(ctx context.Context, get Get) (json.RawMessage, error)
}

// Authority is a server at the end of a path, whose settings decide the zone under test.
type Authority interface {
	Zone(settings json.RawMessage) (zone.Zone, error)
}

// Env is what the lab gives a server.
type Env struct {
	// Cores is the number of cores that the server runs on.
	Cores int
	// Addresses holds each server's address, as this one reaches it.
	Addresses map[string]string
	// Zone is the zone under test.
	Zone zone.Zone
	// TLSName is the name in the lab's certificate.
	TLSName string
	// Standalone means that CoreDNS has no Kubernetes API to watch.
	Standalone bool
}

// Config is a rendered configuration.
type Config struct {
	// Files are written to agent.Dir, and stored with each result.
	Files map[string]string
	// Data is written to agent.Dir too, but is too large to store, such as a zone.
	Data    map[string][]byte
	Command []string
	Env     []string
	// VersionCommand prints the server's version on its first line.
	VersionCommand []string
	// ReadyZone is a zone whose SOA the server answers with no upstream once it is ready.
	ReadyZone string
	// Zones says when the others are served too.
	Zones Zones `json:"-"`
	// Image, if set, is run in place of the lab's own.
	Image string
	// CPULimit caps the server's CPU time, in cores. Zero is no cap.
	CPULimit float64
	// Replicas is how many pods run it behind its Service, each with that cap, and Sockets how many
	// each listens on. Zero is one.
	Replicas, Sockets int
	// Threads is how many cores each replica can use at once. A server that has replicas sets it.
	Threads int
	// Services are made in the cluster before it starts.
	Services []Service
	// Lists holds query lists of its own names, which a load chooses as it does the zone's.
	Lists map[string][]byte
	// ConnectionLimit is the most TCP and TLS connections that it accepts, or zero for no limit.
	ConnectionLimit int
	// Key is the kind of key in server.crt and server.key: "ecdsa" (P-256), which is also the default, or "rsa" (2048 bits).
	Key string
	// ReadyWithin is how long it may take to start. Zero is 20 seconds. One that is still at work gets longer.
	ReadyWithin time.Duration
	// Followed has its counters read every second of a load, and not only before and after.
	Followed bool
	// Traced has a Tracer's trace stored.
	Traced bool
	// Recursive means that it resolves from the root, and Validates that it checks signatures. The
	// zone's proofs then show that before any load.
	Recursive, Validates bool
}
