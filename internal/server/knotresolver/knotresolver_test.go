package knotresolver

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, ``, "policy.FORWARD('10.0.0.1')")
	servertest.Writes(t, Kind, `{"idle_timeout":"1500ms"}`, "net.tcp_in_idle(2 * sec)")
	servertest.Writes(t, Kind, `{"prefetch":true}`, "modules.load('predict')")
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 11, counter.QueriesUDP: 5, counter.QueriesTCP: 6, counter.QueriesDoT: 2,
		counter.QueriesDoH: 1, counter.QueriesDoQ: -1, counter.QueriesDoH3: -1, counter.CacheHits: 9,
		counter.Forwarded: 1, counter.Handshakes: -1, counter.Verifications: -1,
	})
}
