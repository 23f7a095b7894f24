package server

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"text/template"
	"time"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/secret"
)

// Env is what the lab gives a server.
type Env struct {
	// Cores is the number of cores that the server runs on.
	Cores int
	// Address is the instance's own, and Loopback the one at which dnslab asks it from inside.
	Address, Loopback netip.Addr
	// Upstream is where it reaches the server behind it.
	Upstream Endpoint
	// Second is where a Redundant one reaches its other upstream.
	Second Endpoint
	// Zone is the zone under test.
	Zone zone.Zone
	// Standalone means that CoreDNS has no Kubernetes API to watch.
	Standalone bool
	// Profiled asks a program in Go to offer its own profiler.
	Profiled bool
}

// Config is a rendered configuration.
type Config struct {
	// Files are written to agent.Dir, and stored with each result.
	Files map[string]string
	// Data is written to agent.Dir too, but is too large to store, such as a zone.
	Data    map[string][]byte
	Command []string
	Env     []string
	// Folder is the command's working directory, if it needs one.
	Folder string
	// Program names the server, where the kind's name does not.
	Program string
	// VersionCommand prints the server's version on its first line.
	VersionCommand []string
	// ReadyZone is a zone whose SOA the server answers with no upstream once it is ready.
	ReadyZone string
	// Zones says when the others are served too.
	Zones Zones `json:"-"`
	// Image, if set, is run in place of the lab's own.
	Image string
	// LabImage is the folder in images/ that has the program, where the kind's own image does not.
	LabImage string
	// Enclosure is set for an Enclosed kind, and Adapted says what was done to its user's configuration.
	Enclosure *Enclosure
	Adapted   *record.Adapted
	// Sources holds the user's name for each path that the server has, for its messages.
	Sources map[string]string
	// Counters reads those that the server has beside its kind's.
	Counters func(ctx context.Context, get Get) (counter.Values, error) `json:"-"`
	// ProfilePort is where Go's profiler listens, if it does.
	ProfilePort int
	// CPULimit caps the server's CPU time, in cores. Zero is no cap.
	CPULimit float64
	// Replicas is how many pods run it behind its Service, each with that cap, and Sockets how many
	// each listens on. Zero is one.
	Replicas, Sockets int
	// Stock has Kubernetes run the replicas, with no agent in them. Nothing samples their CPU time or memory.
	Stock bool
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
	// Traced has the kind's Trace stored.
	Traced bool
	// Recursive means that it resolves from the root, and Validates that it checks signatures. The
	// zone's proofs then show that before any load.
	Recursive, Validates bool
}

// Enclosure is a network in which the lab answers for every address but the server's own.
type Enclosure struct {
	// Port is where the server takes queries, and OwnPorts where else loopback leads to it.
	Port     int
	OwnPorts []int
	// StandIn configures what answers.
	StandIn []byte
	// Kubernetes lets the server watch the lab's cluster.
	Kubernetes bool
}

// Fill fills in embedded configuration files, and returns them by their base names.
func Fill(values any, names ...string) (map[string]string, error) {
	files := make(map[string]string, len(names))
	for _, name := range names {
		t, err := template.ParseFS(dnslab.Files, name)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		var text strings.Builder
		if err := t.Option("missingkey=error").Execute(&text, values); err != nil {
			return nil, fmt.Errorf("filling in %s: %w", name, err)
		}
		files[path.Base(name)] = text.String()
	}
	return files, nil
}

// Redact hides the configuration's keys and passwords in a server's message, which may quote a line that it
// refuses. It gives the user's files their own names.
func (c Config) Redact(message string) string {
	texts := []string{message}
	for _, text := range c.Files {
		texts = append(texts, text)
	}
	// The longest first, since one path may begin with another.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(c.Sources))) {
		texts[0] = strings.ReplaceAll(texts[0], name, c.Sources[name])
		if data := c.Data[strings.TrimPrefix(name, agent.Dir+"/")]; len(data) < 1<<20 {
			texts = append(texts, string(data))
		}
	}
	// Strings always make JSON, and Hide changes only what is in them.
	document, _ := json.Marshal(texts)
	_ = json.Unmarshal(secret.Known{}.Hide(document), &texts)
	return texts[0]
}
