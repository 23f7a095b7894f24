// Package catalog is the one list of the servers, engines and actors that a study can name.
package catalog

import (
	"encoding/json"
	"slices"

	"dnslab/internal/catalog/inagent"
	"dnslab/internal/load"

	"dnslab/internal/server"
	"dnslab/internal/server/bind"
	"dnslab/internal/server/bindresolver"
	"dnslab/internal/server/coredns"
	"dnslab/internal/server/custom"
	"dnslab/internal/server/dnsdist"
	"dnslab/internal/server/echo"
	"dnslab/internal/server/haproxy"
	"dnslab/internal/server/internet"
	"dnslab/internal/server/knot"
	"dnslab/internal/server/knotresolver"
	"dnslab/internal/server/nodelocal"
	"dnslab/internal/server/nsd"
	"dnslab/internal/server/unbound"
)

// Kinds lists the servers. Their first instances get addresses in this order, and on two hosts the
// ports in docs/elsewhere.md, so a new one goes at the end.
var Kinds = []*server.Kind{
	bind.Kind,
	coredns.Kind,
	nodelocal.Kind,
	knotresolver.Kind,
	dnsdist.Kind,
	unbound.Kind,
	bindresolver.Kind,
	haproxy.Kind,
	knot.Kind,
	internet.Kind,
	nsd.Kind,
	echo.Kind,
	custom.Kind,
}

// Servers holds the kinds by name.
var Servers = func() map[string]*server.Kind {
	byName := map[string]*server.Kind{}
	for _, kind := range Kinds {
		byName[kind.Name] = kind
	}
	return byName
}()

// The engines and the actors, by name.
var (
	Engines = inagent.Engines
	Actors  = inagent.Actors
)

// Path returns a server's name, then the names of those behind it.
func Path(name string, settings map[string]json.RawMessage) []string {
	var path []string
	// A stored plan may lead in a circle.
	for Servers[name] != nil && !slices.Contains(path, name) {
		path = append(path, name)
		decoded, _ := Servers[name].Decode(settings[name]) // Whoever uses them reports a mistake.
		forwarder, ok := decoded.(server.Forwarder)
		if !ok {
			break
		}
		if r, ok := decoded.(server.Redundant); ok && r.Second() != "" {
			path = append(path, r.Second())
		}
		name = forwarder.Next()
	}
	return path
}

// Can says what an engine can do. One that is not listed can do nothing.
func Can(engine string) load.Capabilities {
	if known := Engines[engine]; known != nil {
		return known.Capabilities()
	}
	return load.Capabilities{}
}
