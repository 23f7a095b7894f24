// Package knotresolver runs Knot Resolver 5.
package knotresolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/resolver"
)

// Settings are the keys under servers.knot-resolver in a study.
type Settings struct {
	resolver.Settings
	Config string `json:"config,omitempty" jsonschema_description:"Your own Lua, placed in kresd.conf before the rules that choose the upstream."`
}

// Validate refuses the shared settings that Knot Resolver lacks.
func (s Settings) Validate() error {
	switch {
	case s.RateLimit > 0:
		return errors.New("knot-resolver cannot limit its upstream queries: remove rate_limit, or use unbound or bind-resolver")
	case !s.AggressiveNSEC:
		return errors.New("knot-resolver always answers from cached proofs: remove aggressive_nsec, or use unbound or bind-resolver")
	}
	return s.Settings.Validate()
}

// zoneError is a line of a policy zone that is left out, which one with a "warning" is not, or a file of hints
// that cannot be read.
var zoneError = regexp.MustCompile(`\[policy\] RPZ \S+:\d+: [^w]|\[hint *\].*(failed|invalid)`)

// Kind is Knot Resolver.
var Kind = &server.Kind{
	Name: "knot-resolver", Image: "resolvers", Ports: resolver.Ports,
	Defaults: func() server.Settings { return &Settings{Settings: resolver.Defaults()} },
	Counters: counters,
	Idle:     server.IdleRule{Stock: 10 * time.Second, Setting: "net.tcp_in_idle(%d * sec)"},
}

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	if env.Cores > 1 {
		return server.Config{}, fmt.Errorf("knot-resolver has one thread and cannot use %d cores: set server_cores to 1", env.Cores)
	}
	config, err := s.Fill(env, s, "compose/knot-resolver/kresd.conf")
	config.Command = []string{"kresd", "--noninteractive", "--config", agent.Dir + "/kresd.conf", agent.Dir}
	config.VersionCommand = []string{"kresd", "--version"}
	config.Zones.Failure = zoneError
	return config, err
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	samples, err := server.Scrape(ctx, get, "http://127.0.0.1:8453/metrics")
	if err != nil {
		return nil, err
	}
	own := map[string]float64{}
	for _, s := range samples {
		own[s.Name] = s.Value
	}
	c := counter.Values{}
	err = c.Rename(own, map[string]string{
		"request_udp": counter.QueriesUDP, "request_tcp": counter.QueriesTCP, "request_dot": counter.QueriesDoT, "request_doh": counter.QueriesDoH,
		"answer_cached": counter.CacheHits, "worker_ipv4": counter.Forwarded,
		"answer_servfail": "rcode_SERVFAIL", "answer_nxdomain": "rcode_NXDOMAIN", "answer_tc": counter.Truncated,
	})
	c[counter.QueriesTCP] += c[counter.QueriesDoT] + c[counter.QueriesDoH]
	// Its own total includes the requests that it makes of itself.
	c[counter.Queries] = c[counter.QueriesUDP] + c[counter.QueriesTCP]
	return c, cmp.Or(err, resolver.AddVerifications(ctx, get, c))
}
