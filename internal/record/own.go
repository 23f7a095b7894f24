package record

import (
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
)

// Own is the server outside the lab that a run's scenarios with the target "own" were sent to.
type Own struct {
	Address string                 `json:"address"`
	MaxRate int                    `json:"max_rate"`
	Ports   map[load.Transport]int `json:"ports"`
	Zone    string                 `json:"zone,omitempty"`
	TLSName string                 `json:"tls_name,omitempty"`
	// Exporter is empty where nothing was seen of the server's side.
	Exporter string `json:"exporter,omitempty"`
}

// Exported is what the exporter of such a server said of one trial.
type Exported struct {
	// Counters is how much they grew from just before the load until it was answered. They count every client.
	Counters counter.Values `json:"counters,omitempty"`
	// BackgroundQPS is the rate of other clients' queries in the second before the load.
	BackgroundQPS float64 `json:"background_qps"`
	// Unread says why there are no counters.
	Unread string `json:"unread,omitempty"`
}
