// Package coredns runs the cluster's CoreDNS, for the cluster's names and as a forwarder in front of BIND.
package coredns

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// Kind is CoreDNS.
var Kind = &server.Kind{
	Name: "coredns", Ports: map[load.Transport]int{load.UDP: 53, load.TCP: 53},
	Defaults: defaults, Counters: counters,
	Reload: server.Reload{Signal: "SIGUSR1", Begins: "SIGUSR1: Reloading", Ends: "Reloading complete"},
	Idle:   server.IdleRule{Stock: 10 * time.Second, Setting: "idle %ds, in the plugin timeouts"},
}

// ProfilePort is where the lab has the plugin pprof listen.
const ProfilePort = 6053

// Next implements server.Forwarder.
func (*Settings) Next() string { return "bind" }

// Second implements server.Redundant.
func (s *Settings) Second() string { return lo.Ternary(s.Fallback, "nsd", "") }

// Pods implements server.Replicated.
func (s *Settings) Pods() (replicas int, stock bool) { return max(1, s.Replicas), s.Stock }

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	transport := lo.Ternary(s.Upstream == "dot", load.DoT, load.UDP)
	port := env.Upstream.Ports[transport]
	profilePort := 0
	if env.Profiled {
		s.Plugins, profilePort = fmt.Sprintf("%s\npprof 127.0.0.1:%d", s.Plugins, ProfilePort), ProfilePort
	}
	files, err := server.Fill(struct {
		*Settings
		Dir, Zone, BIND, NSD, TLSName string
		Port                          int
		Standalone                    bool
	}{s, agent.Dir, env.Zone.Origin, env.Upstream.Host.String(), env.Second.Address(transport), server.TLSName, port, env.Standalone}, "kind/Corefile")
	// Behind the gateway only the port tells one BIND from another.
	if port > 1000 && err == nil && !strings.Contains(files["Corefile"], env.Upstream.Host.String()+fmt.Sprint(":", port)) {
		err = errors.New("your kind/Corefile would forward to the first BIND: write {{.BIND}}:{{.Port}} in its forward lines")
	}
	if err == nil && (s.Fallback && !strings.Contains(files["Corefile"], env.Second.Address(transport)) ||
		s.Stock && !strings.Contains(files["Corefile"], "ready")) {
		err = errors.New("your kind/Corefile lacks the lines for fallback and stock: copy them from the built-in one")
	}
	// Go would otherwise size itself by all the cores that the replicas share.
	threads := max(1, env.Cores/max(1, s.Replicas))
	if s.CPULimit > 0 {
		threads = min(threads, int(math.Ceil(s.CPULimit)))
	}
	services, lists := s.services(env.Zone)
	return server.Config{
		Files:          files,
		Command:        []string{"/coredns", "-conf", agent.Dir + "/Corefile"},
		Env:            []string{"GOMAXPROCS=" + strconv.Itoa(threads)},
		VersionCommand: []string{"/coredns", "-version"},
		ReadyZone:      "cluster.local",
		Zones:          Zones(s.Plugins),
		CPULimit:       s.CPULimit,
		Replicas:       s.Replicas,
		Stock:          s.Stock,
		Threads:        threads,
		Sockets:        s.Sockets,
		Services:       services,
		Lists:          lists,
		ProfilePort:    profilePort,
	}, err
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	return CountersAt(ctx, get, 9153)
}

// CountersAt reads the plugin prometheus.
func CountersAt(ctx context.Context, get server.Get, port int) (counter.Values, error) {
	samples, err := server.Scrape(ctx, get, fmt.Sprintf("http://127.0.0.1:%d/metrics", port))
	if err != nil {
		return nil, err
	}
	counters := counter.Values{counter.Queries: 0, counter.CacheHits: 0, counter.Forwarded: 0, counter.UpstreamConnections + "tcp-tls": 0}
	for _, s := range samples {
		switch s.Name {
		case "coredns_dns_requests_total":
			counters[counter.Queries] += s.Value
			counters[counter.Queries+"_"+s.Labels["proto"]] += s.Value
		case "coredns_dns_responses_total":
			counters["rcode_"+s.Labels["rcode"]] += s.Value
		case "coredns_cache_hits_total":
			counters[counter.CacheHits] += s.Value
		case "coredns_forward_max_concurrent_rejects_total":
			counters[counter.OverQuota] += s.Value
		case "coredns_proxy_request_duration_seconds":
			counters[counter.Forwarded] += s.Value
		case "coredns_proxy_conn_cache_misses_total":
			// proto is udp, tcp or tcp-tls.
			counters[counter.UpstreamConnections+s.Labels["proto"]] += s.Value
		}
	}
	return counters, nil
}

var (
	zoneError = regexp.MustCompile(`\[WARNING\] plugin/(file|auto|hosts|secondary): `)
	// loaded holds what a plugin logs once it has a zone. The first says nothing of a folder that holds none,
	// and the second transfers its zone while CoreDNS already answers.
	loaded = []struct{ plugin, says string }{{"auto", "Inserting zone"}, {"secondary", "Transferred: "}}
)

// Zones is for a CoreDNS that has the user's own lines.
func Zones(plugins string) server.Zones {
	pending := func(_ context.Context, _ server.Get, log string) (zones []string, _ error) {
		for _, l := range loaded {
			uses := regexp.MustCompile(`(?m)^\s*`+l.plugin+`\s`).FindAllString(plugins, -1)
			if strings.Count(log, l.says) < len(uses) {
				zones = append(zones, "a zone for the plugin "+l.plugin)
			}
		}
		return zones, nil
	}
	return server.Zones{Failure: zoneError, Pending: pending}
}
