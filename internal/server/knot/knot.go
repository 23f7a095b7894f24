// Package knot runs Knot DNS as the authoritative server of the zone under test.
package knot

import (
	"context"
	"regexp"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// Settings are the keys under servers.knot in a study.
type Settings struct {
	server.ZoneSettings
	server.KeySettings
	server.IdleSettings
	server.CPUSettings
	Config string `json:"config,omitempty" jsonschema_description:"Your own sections, placed at the end of knot.conf. A second server section adds to the first."`
}

var zoneError = regexp.MustCompile(`zone event 'load' failed`)

// Kind is Knot DNS.
var Kind = &server.Kind{
	Name: "knot", Image: "authorities",
	Ports:    map[load.Transport]int{load.UDP: 53, load.TCP: 53, load.DoT: 853, load.DoQ: 853},
	Defaults: defaults, Counters: counters,
	Idle: server.IdleRule{Stock: 10 * time.Second, Setting: "tcp-idle-timeout: %d"},
	IdleOver: map[load.Transport]server.IdleRule{
		load.DoQ: {Stock: 4 * time.Second, Setting: "quic-idle-close-timeout: %d"},
	},
	Limit: "tcp-max-clients and quic-max-clients",
}

func defaults() server.Settings {
	return &Settings{KeySettings: server.DefaultKey, IdleSettings: server.DefaultIdle}
}

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	files, err := server.Fill(struct {
		*Settings
		Dir, Origin string
		Cores       int
	}{s, agent.Dir, env.Zone.Origin, env.Cores}, "compose/knot/knot.conf")
	return server.Config{
		Files: files,
		Data:  map[string][]byte{"test.zone": env.Zone.Text},
		// A killed knotd leaves its PID file, and the next refuses to start if any process has that number.
		Command: []string{
			"sh", "-c", "rm -f " + agent.Dir + "/knot.pid; exec knotd --config " + agent.Dir + "/knot.conf",
		},
		VersionCommand:  []string{"knotd", "--version"},
		ReadyZone:       env.Zone.Origin,
		Zones:           server.Zones{Failure: zoneError, Pending: pending},
		Key:             s.Key,
		Followed:        true,
		ConnectionLimit: server.LastNumber(s.Config, "tcp-max-clients"),
	}, err
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	own, err := readStats(ctx, get, "stats")
	if err != nil {
		return nil, err
	}
	ofZones, err := readStats(ctx, get, "zone-stats")
	if err != nil {
		return nil, err
	}
	c := counter.Values{}
	err = c.Rename(own, map[string]string{
		"request-protocol.udp4": counter.QueriesUDP, "request-protocol.tcp4": counter.QueriesTCP,
		"request-protocol.tls4": counter.QueriesDoT, "request-protocol.quic4": counter.QueriesDoQ,
		"flag-presence.TC": counter.Truncated,
	})
	// These are mod-rrl's, which may be loaded for the server or for a zone.
	c[counter.RateLimited] = own["slipped."] + own["dropped."] + ofZones["slipped."] + ofZones["dropped."]
	c[counter.QueriesTCP] += c[counter.QueriesDoT]
	c[counter.Queries] = c[counter.QueriesUDP] + c[counter.QueriesTCP] + c[counter.QueriesDoQ]
	return c, err
}
