// Package bind runs BIND 9 as the authoritative server of the zone under test.
package bind

import (
	"cmp"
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
	Reload: server.Reload{Signal: "SIGHUP", Begins: "received SIGHUP", Ends: "all zones loaded"},
	Idle:   server.IdleRule{Stock: 30 * time.Second, Most: 2 * time.Minute, Setting: "tcp-idle-timeout %d0;"},
	Limit:  "tcp-clients, and http-listener-clients for DoH",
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
		Command:         Command(env.Cores, agent.Dir+"/named.conf"),
		VersionCommand:  []string{"named", "-v"},
		ReadyZone:       env.Zone.Origin,
		Zones:           Zones,
		Image:           s.Image,
		ConnectionLimit: s.TCPClients,
		Key:             s.Key,
	}, err
}

// Command starts named with a worker for each core.
func Command(cores int, file string) []string {
	// -f, not -g: that one overrides the logging block. -L catches what is said before the block is read.
	return []string{"named", "-f", "-4", "-n", strconv.Itoa(cores), "-L", agent.Log, "-c", file}
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	stats, err := ReadStatistics(ctx, get)
	if err != nil {
		return nil, err
	}
	return stats.Counters(), nil
}

// Settings are the keys under servers.bind in a study.
type Settings struct {
	QueryLog       string `json:"query_log" jsonschema:"enum=off,enum=file,enum=null,enum=notice" jsonschema_description:"Where each query is logged: not at all, to a file, to the null channel, or to a file whose severity (notice) drops it."`
	TCPClients     int    `json:"tcp_clients" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"BIND's tcp-clients: the most TCP and DoT connections at once."`
	TCPListenQueue int    `json:"tcp_listen_queue" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"BIND's tcp-listen-queue."`
	Options        string `json:"options,omitempty" jsonschema_description:"Your own lines, placed inside the options block."`
	Config         string `json:"config,omitempty" jsonschema_description:"Your own top-level statements, placed at the end of named.conf."`
	server.ZoneSettings
	server.KeySettings
	Image string `json:"image,omitempty" jsonschema_description:"A container image with named on its PATH, run in place of the lab's."`
	server.CPUSettings
}

// Validate refuses a whole configuration, and two zones.
func (s Settings) Validate() error {
	return cmp.Or(server.RefuseWhole(s.Options, s.Config), s.ZoneSettings.Validate())
}

// defaults are BIND's own.
func defaults() server.Settings {
	return &Settings{QueryLog: "off", TCPClients: 150, TCPListenQueue: 10, KeySettings: server.DefaultKey}
}
