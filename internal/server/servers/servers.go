// Package servers lists the servers that a study can name.
package servers

import (
	"encoding/json"
	"slices"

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

// All holds each server under the name that studies and results use.
var All = map[string]server.Server{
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
	for ; All[name] != nil && !slices.Contains(path, name); name = All[name].Upstream(settings[name]) {
		path = append(path, name)
	}
	return path
}
