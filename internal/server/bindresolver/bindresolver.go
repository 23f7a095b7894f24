// Package bindresolver runs BIND 9 as a resolver.
package bindresolver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/bind"
	"dnslab/internal/server/resolver"
	"dnslab/internal/unit"
)

// BIND lowers a longer tcp-idle-timeout to this, with only a line in its log.
const longestIdle = unit.Duration(120 * time.Second)

// Settings are the keys under servers.bind-resolver in a study.
type Settings struct {
	resolver.Settings
	TCPClients int `json:"tcp_clients" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"BIND's tcp-clients and http-listener-clients: the most connections at once."`
	// StockLimits is for floods, which are about what BIND does once it is full.
	StockLimits bool   `json:"stock_limits,omitempty" jsonschema_description:"Keep recursive-clients and clients-per-query as BIND ships them."`
	Options     string `json:"options,omitempty" jsonschema_description:"Your own lines, placed inside the options block."`
	Config      string `json:"config,omitempty" jsonschema_description:"Your own top-level statements, placed at the end of named.conf."`
}

// Validate refuses a timeout that BIND would not keep, and a whole configuration.
func (s Settings) Validate() error {
	if s.IdleTimeout == 0 || s.IdleTimeout > longestIdle {
		return fmt.Errorf("bind-resolver keeps no idle connection for more than %s: set idle_timeout to that or less", longestIdle)
	}
	return cmp.Or(server.RefuseWhole(s.Options, s.Config), s.Settings.Validate())
}

// Kind is BIND as a resolver.
var Kind = &server.Kind{
	Name: "bind-resolver", Image: "resolvers", Ports: resolver.Ports,
	Defaults: defaults, Counters: counters, Reload: bind.Kind.Reload,
	Idle: bind.Kind.Idle, Limit: bind.Kind.Limit,
}

func defaults() server.Settings {
	s := &Settings{Settings: resolver.Defaults(), TCPClients: 100_000}
	s.IdleTimeout = longestIdle
	return s
}

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	config, err := s.Fill(env, s,
		"compose/bind-resolver/named.conf", "compose/bind-resolver/root.zone", "compose/bind/dot.conf")
	if s.Recursive() {
		delete(config.Files, "root.zone")
	}
	config.Command, config.VersionCommand = bind.Command(env.Cores, agent.Dir+"/named.conf"), []string{"named", "-v"}
	config.ConnectionLimit, config.Zones = s.TCPClients, bind.Zones
	return config, err
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	stats, err := bind.ReadStatistics(ctx, get)
	if err != nil {
		return nil, err
	}
	c := stats.Counters()
	// BIND's own CacheHits counts look-ups inside the cache, several for a query.
	c[counter.CacheHits] = c[counter.Queries] - stats.NSStats["QryRecursion"]
	c[counter.Forwarded] = stats.Resolver("Queryv4")
	for _, view := range stats.Views {
		c[counter.CacheBytes] += view.Resolver.CacheStats["TreeMemInUse"] + view.Resolver.CacheStats["HeapMemInUse"]
	}
	// This is no count of verifications: it takes in unsigned answers, and one may verify four signatures.
	c["validation_attempts"] = stats.Resolver("ValAttempt")
	// That key is an authority's.
	delete(c, counter.Responses)
	return c, resolver.AddVerifications(ctx, get, c)
}
