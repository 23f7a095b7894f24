// Package unbound runs Unbound.
package unbound

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/resolver"
)

// Settings are the keys under servers.unbound in a study.
type Settings struct {
	resolver.Settings
	TCPClients int    `json:"tcp_clients,omitempty" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"The connections that each of TCP, DoT and DoH holds with the full idle timeout. Unbound takes memory for them as it starts, so the default is 1,000 in front of bind and 100 with upstream: internet."`
	Options    string `json:"options,omitempty" jsonschema_description:"Your own lines, placed at the end of the server clause."`
	Config     string `json:"config,omitempty" jsonschema_description:"Your own clauses, placed at the end of unbound.conf."`
}

// Validate refuses a whole configuration.
func (s Settings) Validate() error {
	return cmp.Or(server.RefuseWhole(s.Options, s.Config), s.Settings.Validate())
}

// Handlers is incoming-num-tcp. Unbound cuts the idle timeout once half of them are in use.
func (s Settings) Handlers() int { return 2*s.TCPClients + 2 }

// CacheKB is so many eighths of cache_mb.
func (s Settings) CacheKB(eighths int) int { return s.CacheMB * 1024 / 8 * eighths }

// Kind is Unbound.
var Kind = &server.Kind{
	Name: "unbound", Image: "resolvers", Ports: resolver.Ports,
	Defaults: func() server.Settings { return &Settings{Settings: resolver.Defaults()} },
	Counters: counters,
	Idle:     server.IdleRule{Stock: 30 * time.Second, Setting: "tcp-idle-timeout: %d000"},
	Limit:    "incoming-num-tcp, which counts for each thread and must allow twice this",
}

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	if s.TCPClients == 0 {
		// A thousand take 33 MB, which would hide what validation costs.
		s.TCPClients = 1000
		if s.Recursive() {
			s.TCPClients = 100
		}
	}
	config, err := s.Fill(env, s, "compose/unbound/unbound.conf")
	config.Command = Command(agent.Dir + "/unbound.conf")
	config.VersionCommand = []string{"unbound", "-V"}
	config.Zones = Zones
	// A later line overrides the lab's. It is for each thread.
	handlers := server.LastNumber(s.Options+"\n"+s.Config, "incoming-num-tcp")
	config.ConnectionLimit = cmp.Or(handlers*env.Cores, s.TCPClients)
	return config, err
}

// control is "unbound-control COMMAND".
func control(ctx context.Context, get server.Get, command string) ([]byte, error) {
	return get(ctx, "unix://"+agent.Dir+"/unbound.sock?send=UBCT1%20"+command+"%0A")
}

// Command starts Unbound in the foreground.
func Command(file string) []string { return []string{"unbound", "-d", "-p", "-c", file} }

// Zones covers auth-zones and policy zones.
var Zones = server.Zones{Failure: regexp.MustCompile(`(error parsing|cannot open|warning: no) zonefile`), Pending: pending}

// pending names the auth-zones and policy zones that have no SOA record.
func pending(ctx context.Context, get server.Get, _ string) (zones []string, _ error) {
	body, err := control(ctx, get, "list_auth_zones")
	for line := range strings.Lines(string(body)) {
		name, state, _ := strings.Cut(line, "\t")
		if !strings.HasPrefix(state, "serial") {
			zones = append(zones, name)
		}
	}
	return zones, err
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	c, err := Counters(ctx, get)
	if err != nil {
		return nil, err
	}
	return c, resolver.AddVerifications(ctx, get, c)
}

// Counters reads Unbound's own statistics.
func Counters(ctx context.Context, get server.Get) (counter.Values, error) {
	body, err := control(ctx, get, "stats_noreset")
	if err != nil {
		return nil, err
	}
	own, c := server.Assignments(body), counter.Values{}
	for name, value := range own {
		if rcode, ok := strings.CutPrefix(name, "num.answer.rcode."); ok && rcode != "nodata" && value > 0 {
			c["rcode_"+rcode] = value
		}
	}
	err = c.Rename(own, map[string]string{
		"total.num.queries": counter.Queries, "num.query.tcp": counter.QueriesTCP, "num.query.tls": counter.QueriesDoT, "num.query.https": counter.QueriesDoH,
		"total.num.cachehits": counter.CacheHits, "num.query.udpout": counter.Forwarded, "num.query.tcpout": counter.Forwarded,
		"total.tcpusage": counter.ConnectionsOpen, "num.valops": "valops",
		"num.query.ratelimited": counter.RateLimited, "total.num.queries_ip_ratelimited": counter.RateLimited,
		"total.requestlist.exceeded": counter.OverQuota, "total.requestlist.overwritten": counter.OverQuota,
		"total.num.queries_wait_limit": counter.OverQuota, "total.num.queries_replyaddr_limit": counter.OverQuota,
		"mem.cache.rrset": counter.CacheBytes, "mem.cache.message": counter.CacheBytes, "mem.mod.validator": counter.CacheBytes,
		// Answers that it dropped for taking over 1.9 s.
		"total.num.queries_discard_timeout": "discarded",
		// Queries on resumed sessions, not handshakes.
		"num.query.tls.resume": "queries_resumed",
	})
	// It takes whatever needed no recursion for a hit.
	c[counter.CacheHits] -= own["total.num.queries_ip_ratelimited"]
	c[counter.QueriesUDP] = c[counter.Queries] - c[counter.QueriesTCP]
	c[counter.QueriesDoT] -= c[counter.QueriesDoH]
	return c, err
}
