// Package nodelocal runs a cache on the node in front of the cluster's CoreDNS, as Kubernetes'
// NodeLocal DNSCache does. Like that, it is CoreDNS with a cache and a forwarder.
package nodelocal

import (
	"context"
	"encoding/json"
	"strconv"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/coredns"
)

// Name is the server's name in studies and results.
const Name = "node-local"

// Server implements server.Server.
type Server struct{}

// Settings are the keys under servers.node-local in a study.
type Settings struct {
	CacheEntries int    `json:"cache_entries" jsonschema:"minimum=1024,maximum=10000000" jsonschema_description:"How many answers the cache holds, and as many denials."`
	Plugins      string `json:"plugins,omitempty" jsonschema_description:"Your own Corefile lines."`
}

// Validate refuses a whole configuration.
func (s Settings) Validate() error { return server.RefuseWhole(s.Plugins) }

// Settings implements server.Server.
func (Server) Settings() any { return &Settings{CacheEntries: 9984} }

// Ports implements server.Server.
func (Server) Ports() map[load.Transport]int { return coredns.Server{}.Ports() }

// Upstream implements server.Server.
func (Server) Upstream(json.RawMessage) string { return "coredns" }

// NeedsCluster implements server.Clustered.
func (Server) NeedsCluster(json.RawMessage) string { return "a node-local cache" }

// Render implements server.Server.
func (s Server) Render(settings json.RawMessage, env server.Env) (server.Config, error) {
	values, err := server.Decode[Settings](s, settings)
	if err != nil {
		return server.Config{}, err
	}
	files, err := server.Fill(struct {
		*Settings
		Address, CoreDNS string
	}{values, env.Addresses[Name], env.Addresses["coredns"]}, "kind/node-local.Corefile")
	return server.Config{
		Files:          files,
		Command:        []string{"/coredns", "-conf", agent.Dir + "/node-local.Corefile"},
		Env:            []string{"GOMAXPROCS=" + strconv.Itoa(env.Cores)},
		VersionCommand: []string{"/coredns", "-version"},
		// It has no zone of its own, but CoreDNS is started first.
		ReadyZone: "cluster.local",
		Zones:     coredns.Zones(values.Plugins),
	}, err
}

// Counters implements server.Server.
func (Server) Counters(ctx context.Context, get server.Get) (counter.Values, error) {
	return coredns.Server{}.Counters(ctx, get)
}
