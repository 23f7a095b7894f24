// Package nsd runs NSD as the authoritative server of the zone under test.
package nsd

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// Kind is NSD.
var Kind = &server.Kind{
	Name: "nsd", Image: "authorities", Ports: map[load.Transport]int{load.UDP: 53, load.TCP: 53, load.DoT: 853},
	Defaults: defaults, Counters: counters,
	Idle:  server.IdleRule{Stock: 120 * time.Second, Setting: "tcp-timeout: %d"},
	Limit: "tcp-count, which counts for each process",
}

// Settings are the keys under servers.nsd in a study.
type Settings struct {
	server.ZoneSettings
	server.KeySettings
	server.IdleSettings
	server.CPUSettings
	TCPClients int    `json:"tcp_clients" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"NSD's tcp-count: the most TCP and DoT connections that each of its processes holds."`
	Config     string `json:"config,omitempty" jsonschema_description:"Your own clauses, placed at the end of nsd.conf. A second server clause adds to the first."`
}

func defaults() server.Settings {
	return &Settings{KeySettings: server.DefaultKey, IdleSettings: server.DefaultIdle, TCPClients: 100_000}
}

var zoneError = regexp.MustCompile(`zone \S+ file \S+ read with \d+ errors|zonefile \S+ does not exist`)

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	files, err := server.Fill(struct {
		*Settings
		Dir, Origin string
		Cores       int
	}{s, agent.Dir, env.Zone.Origin, env.Cores}, "compose/nsd/nsd.conf")
	return server.Config{
		Files:           files,
		Data:            map[string][]byte{"test.zone": env.Zone.Text},
		Command:         []string{"nsd", "-d", "-4", "-c", agent.Dir + "/nsd.conf"},
		VersionCommand:  []string{"sh", "-c", "nsd -v 2>&1"},
		ReadyZone:       env.Zone.Origin,
		Zones:           server.Zones{Failure: zoneError, Pending: pending},
		Key:             s.Key,
		Followed:        true,
		ConnectionLimit: cmp.Or(server.LastNumber(s.Config, "tcp-count"), s.TCPClients) * env.Cores,
	}, err
}

// control is "nsd-control COMMAND".
func control(ctx context.Context, get server.Get, command string) ([]byte, error) {
	return get(ctx, "unix://"+agent.Dir+"/nsd.sock?send=NSDCT1%20"+command+"%0A")
}

var untransferred = regexp.MustCompile(`zone:\s+(\S+)\n(?:\t.*\n)*?\tserved-serial: none`)

// pending names the secondary zones that have no serial.
func pending(ctx context.Context, get server.Get, _ string) (zones []string, _ error) {
	body, err := control(ctx, get, "zonestatus")
	for _, found := range untransferred.FindAllSubmatch(body, -1) {
		zones = append(zones, string(found[1]))
	}
	return zones, err
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	body, err := control(ctx, get, "stats_noreset")
	if err != nil {
		return nil, err
	}
	c := counter.Values{}
	err = c.Rename(server.Assignments(body), map[string]string{
		"num.queries": counter.Queries, "num.udp": counter.QueriesUDP, "num.tcp": counter.QueriesTCP,
		"num.tls": counter.QueriesDoT, "num.truncated": counter.Truncated,
	})
	c[counter.QueriesTCP] += c[counter.QueriesDoT]
	return c, err
}
