// Package catalog is the one list of the servers, engines and actors that a study can name.
package catalog

import (
	"encoding/json"
	"slices"

	"dnslab/internal/actor"
	"dnslab/internal/actor/client"
	"dnslab/internal/actor/lookup"
	"dnslab/internal/actor/pause"
	"dnslab/internal/actor/verify"
	"dnslab/internal/load"
	"dnslab/internal/load/dnsperf"
	"dnslab/internal/load/flame"
	"dnslab/internal/load/native"

	"dnslab/internal/record/acted"
	"dnslab/internal/server"
	"dnslab/internal/server/bind"
	"dnslab/internal/server/bindresolver"
	"dnslab/internal/server/coredns"
	"dnslab/internal/server/dnsdist"
	"dnslab/internal/server/haproxy"
	"dnslab/internal/server/internet"
	"dnslab/internal/server/knot"
	"dnslab/internal/server/knotresolver"
	"dnslab/internal/server/nodelocal"
	"dnslab/internal/server/unbound"
)

// Servers holds each server under the name that studies and results use.
var Servers = map[string]server.Server{
	"bind":          bind.Server{},
	"coredns":       coredns.Server{},
	"bind-resolver": bindresolver.Server{},
	"dnsdist":       dnsdist.Server{},
	"haproxy":       haproxy.Server{},
	"internet":      internet.Server{},
	"knot":          knot.Server{},
	"knot-resolver": knotresolver.Server{},
	nodelocal.Name:  nodelocal.Server{},
	"unbound":       unbound.Server{},
}

// Path returns a server's name, then the names of those behind it.
func Path(name string, settings map[string]json.RawMessage) []string {
	var path []string
	// A stored plan may lead in a circle.
	for ; Servers[name] != nil && !slices.Contains(path, name); name = Servers[name].Upstream(settings[name]) {
		path = append(path, name)
	}
	return path
}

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

	// Faults.
	acted.PauseKind: pause.Actor{},
}

// Can says what an engine can do. One that is not listed can do nothing.
func Can(engine string) load.Capabilities {
	if known := Engines[engine]; known != nil {
		return known.Capabilities()
	}
	return load.Capabilities{}
}
