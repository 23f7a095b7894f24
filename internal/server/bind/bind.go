// Package bind runs BIND 9 as the authoritative server of the zone under test.
package bind

import (
	"context"
	"strconv"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// Kind is BIND as an authority.
var Kind = &server.Kind{
	Name: "bind", Image: "bind",
	Ports:    map[load.Transport]int{load.UDP: 53, load.TCP: 53, load.DoT: 853, load.DoH: 443},
	Defaults: defaults, Counters: counters,
	Idle:  server.IdleRule{Stock: 30 * time.Second, Most: 2 * time.Minute, Setting: "tcp-idle-timeout %d0;"},
	Limit: "tcp-clients, and http-listener-clients for DoH",
}

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	files, err := server.Fill(struct {
		*Settings
		Dir, Origin string
	}{s, agent.Dir, env.Zone.Origin},
		"compose/bind/named.conf", "compose/bind/dot.conf", "compose/bind/logging.conf", "compose/bind/nowhere.hints")
	return server.Config{
		Files:           files,
		Data:            map[string][]byte{"test.zone": env.Zone.Text},
		Command:         Command(env.Cores),
		VersionCommand:  []string{"named", "-v"},
		ReadyZone:       env.Zone.Origin,
		Zones:           Zones,
		Image:           s.Image,
		CPULimit:        s.CPULimit,
		ConnectionLimit: s.TCPClients,
		Key:             s.Key,
	}, err
}

// Command starts named with a worker for each core.
func Command(cores int) []string {
	// -f, not -g: that one overrides the logging block. -L catches what is said before the block is read.
	return []string{"named", "-f", "-4", "-n", strconv.Itoa(cores), "-L", agent.Log, "-c", agent.Dir + "/named.conf"}
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	stats, err := ReadStatistics(ctx, get)
	if err != nil {
		return nil, err
	}
	return stats.Counters(), nil
}
