// Package coredns runs the cluster's CoreDNS, for the cluster's names and as a forwarder in front of BIND.
package coredns

import (
	"context"
	"encoding/json"
	"math"
	"strconv"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// Server implements server.Server.
type Server struct{}

// Ports implements server.Server.
func (Server) Ports() map[load.Transport]int {
	return map[load.Transport]int{load.UDP: 53, load.TCP: 53}
}

// Upstream implements server.Server.
func (Server) Upstream(json.RawMessage) string { return "bind" }

// Render implements server.Server.
func (s Server) Render(settings json.RawMessage, env server.Env) (server.Config, error) {
	values, err := server.Decode[Settings](s, settings)
	if err != nil {
		return server.Config{}, err
	}
	files, err := server.Fill(struct {
		*Settings
		Dir, Zone, BIND, TLSName string
		Standalone               bool
	}{values, agent.Dir, env.Zone.Origin, env.Addresses[s.Upstream(settings)], env.TLSName, env.Standalone}, "kind/Corefile")
	// Go would otherwise size itself by all the cores that the replicas share.
	threads := max(1, env.Cores/max(1, values.Replicas))
	if values.CPULimit > 0 {
		threads = min(threads, int(math.Ceil(values.CPULimit)))
	}
	services, lists := values.services(env.Zone)
	return server.Config{
		Files:          files,
		Command:        []string{"/coredns", "-conf", agent.Dir + "/Corefile"},
		Env:            []string{"GOMAXPROCS=" + strconv.Itoa(threads)},
		VersionCommand: []string{"/coredns", "-version"},
		ReadyZone:      "cluster.local",
		Zones:          Zones(values.Plugins),
		CPULimit:       values.CPULimit,
		Replicas:       values.Replicas,
		Threads:        threads,
		Sockets:        values.Sockets,
		Services:       services,
		Lists:          lists,
	}, err
}

// Counters implements server.Server.
func (Server) Counters(ctx context.Context, get func(context.Context, string) ([]byte, error)) (counter.Values, error) {
	samples, err := server.Scrape(ctx, get, "http://127.0.0.1:9153/metrics")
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
