package bindresolver

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, ``, "forwarders { 10.0.0.1; };")
	servertest.Writes(t, Kind, ``, "prefetch 0;")
	servertest.Writes(t, Kind, `{"idle_timeout":"20s"}`, "tcp-idle-timeout 200;")
	servertest.Writes(t, Kind, `{"rate_limit":10}`, "fetches-per-zone 10;")
	servertest.Writes(t, Kind, `{"cache_mb":64}`, "max-cache-size 64m;")
	servertest.Writes(t, Kind, `{"aggressive_nsec":false}`, "synth-from-dnssec no;")
	servertest.Writes(t, Kind, `{"options":"mine;"}`, "mine;\n};")
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 11, counter.QueriesUDP: 5, counter.QueriesTCP: 6, counter.QueriesDoT: -1,
		counter.QueriesDoH: -1, counter.QueriesDoQ: -1, counter.QueriesDoH3: -1, counter.CacheHits: 10,
		counter.Forwarded: 1, counter.Handshakes: -1, counter.Verifications: -1,
	})
}
