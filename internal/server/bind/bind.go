// Package bind runs BIND 9 as the authoritative server of the zone under test.
package bind

import (
	"context"
	"encoding/json"
	"strconv"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// Server implements server.Server.
type Server struct{}

// Ports implements server.Server.
func (Server) Ports() map[load.Transport]int {
	return map[load.Transport]int{load.UDP: 53, load.TCP: 53, load.DoT: 853, load.DoH: 443}
}

// Upstream implements server.Server.
func (Server) Upstream(json.RawMessage) string { return "" }

// Zone implements server.Authority.
func (s Server) Zone(settings json.RawMessage) (zone.Zone, error) {
	values, err := server.Decode[Settings](s, settings)
	if err != nil {
		return zone.Zone{}, err
	}
	return values.Load()
}

// Render implements server.Server.
func (s Server) Render(settings json.RawMessage, env server.Env) (server.Config, error) {
	values, err := server.Decode[Settings](s, settings)
	if err != nil {
		return server.Config{}, err
	}
	files, err := server.Fill(struct {
		*Settings
		Dir, Origin string
	}{values, agent.Dir, env.Zone.Origin},
		"compose/bind/named.conf", "compose/bind/dot.conf", "compose/bind/logging.conf", "compose/bind/nowhere.hints")
	return server.Config{
		Files:           files,
		Data:            map[string][]byte{"test.zone": env.Zone.Text},
		Command:         Command(env.Cores),
		VersionCommand:  []string{"named", "-v"},
		ReadyZone:       env.Zone.Origin,
		Zones:           Zones,
		Image:           values.Image,
		CPULimit:        values.CPULimit,
		ConnectionLimit: values.TCPClients,
		Key:             values.Key,
	}, err
}

// Command starts named with a worker for each core.
func Command(cores int) []string {
	// -f, not -g: that one overrides the logging block. -L catches what is said before the block is read.
	return []string{"named", "-f", "-4", "-n", strconv.Itoa(cores), "-L", agent.Log, "-c", agent.Dir + "/named.conf"}
}

// Counters implements server.Server.
func (Server) Counters(ctx context.Context, get server.Get) (counter.Values, error) {
	stats, err := ReadStatistics(ctx, get)
	if err != nil {
		return nil, err
	}
	return stats.Counters(), nil
}
