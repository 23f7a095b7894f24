// Package nodelocal runs a cache on the node in front of the cluster's CoreDNS, as Kubernetes'
// NodeLocal DNSCache does. Like that, it is CoreDNS with a cache and a forwarder.
package nodelocal

import (
	"net/netip"
	"strconv"

	"dnslab/internal/agent"
	"dnslab/internal/server"
	"dnslab/internal/server/coredns"
)

// Kind is the node-local cache.
var Kind = &server.Kind{
	Name: "node-local", OnNode: true, Ports: coredns.Kind.Ports,
	Defaults: func() server.Settings { return &Settings{CacheEntries: 9984} },
	Counters: coredns.Kind.Counters, Reload: coredns.Kind.Reload,
	Idle: coredns.Kind.Idle,
}

// Settings are the keys under servers.node-local in a study.
type Settings struct {
	CacheEntries int    `json:"cache_entries" jsonschema:"minimum=1024,maximum=10000000" jsonschema_description:"How many answers the cache holds, and as many denials."`
	Plugins      string `json:"plugins,omitempty" jsonschema_description:"Your own Corefile lines."`
}

// Validate refuses a whole configuration.
func (s Settings) Validate() error { return server.RefuseWhole(s.Plugins) }

// Next implements server.Forwarder.
func (*Settings) Next() string { return "coredns" }

// NeedsCluster implements server.Clustered.
func (*Settings) NeedsCluster() string { return "a node-local cache" }

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	files, err := server.Fill(struct {
		*Settings
		Address, Loopback, CoreDNS netip.Addr
	}{s, env.Address, env.Loopback, env.Upstream.Host}, "kind/node-local.Corefile")
	return server.Config{
		Files:          files,
		Command:        []string{"/coredns", "-conf", agent.Dir + "/node-local.Corefile"},
		Env:            []string{"GOMAXPROCS=" + strconv.Itoa(env.Cores)},
		VersionCommand: []string{"/coredns", "-version"},
		// It has no zone of its own, but CoreDNS is started first.
		ReadyZone: "cluster.local",
		Zones:     coredns.Zones(s.Plugins),
	}, err
}
