package nsd

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, ``, "rrl-ratelimit: 0")
	servertest.Writes(t, Kind, `{"idle_timeout":"20s"}`, "tcp-timeout: 20")
	servertest.Writes(t, Kind, `{"tcp_clients":7}`, "tcp-count: 7")
	if config, _ := servertest.Render(t, Kind, `{"config":"server:\n  tcp-count: 9"}`); config.ConnectionLimit != 9 {
		t.Errorf("the limit is %d, and the user's line says 9", config.ConnectionLimit)
	}
}

// NSD speaks neither DoH nor DoQ.
func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 10, counter.QueriesUDP: 5, counter.QueriesTCP: 5, counter.QueriesDoT: 2, counter.RateLimited: -1,
	})
}
