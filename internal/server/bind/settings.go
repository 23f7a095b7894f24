package bind

import (
	"cmp"

	"dnslab/internal/server"
)

// Settings are the keys under servers.bind in a study.
type Settings struct {
	QueryLog       string `json:"query_log" jsonschema:"enum=off,enum=file,enum=null,enum=notice" jsonschema_description:"Where each query is logged: not at all, to a file, to the null channel, or to a file whose severity (notice) drops it."`
	TCPClients     int    `json:"tcp_clients" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"BIND's tcp-clients: the most TCP and DoT connections at once."`
	TCPListenQueue int    `json:"tcp_listen_queue" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"BIND's tcp-listen-queue."`
	Options        string `json:"options,omitempty" jsonschema_description:"Your own lines, placed inside the options block."`
	Config         string `json:"config,omitempty" jsonschema_description:"Your own top-level statements, placed at the end of named.conf."`
	server.ZoneSettings
	server.KeySettings
	Image    string  `json:"image,omitempty" jsonschema_description:"A container image with named on its PATH, run in place of the lab's."`
	CPULimit float64 `json:"cpu_limit,omitempty" jsonschema:"minimum=0.01,maximum=1024" jsonschema_description:"A cap on CPU time, in cores."`
}

// Validate refuses a whole configuration, and two zones.
func (s Settings) Validate() error {
	return cmp.Or(server.RefuseWhole(s.Options, s.Config), s.ZoneSettings.Validate())
}

// defaults are BIND's own.
func defaults() server.Settings {
	return &Settings{QueryLog: "off", TCPClients: 150, TCPListenQueue: 10, KeySettings: server.DefaultKey}
}
