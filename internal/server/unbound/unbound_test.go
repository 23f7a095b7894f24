package unbound

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, ``, "forward-addr: 10.0.0.1")
	servertest.Writes(t, Kind, ``, "tcp-idle-timeout: 600000")
	servertest.Writes(t, Kind, `{"tcp_clients":500}`, "incoming-num-tcp: 1002")
	servertest.Writes(t, Kind, `{"cache_mb":64}`, "rrset-cache-size: 32768k")
	servertest.Writes(t, Kind, `{"rate_limit":50}`, "ratelimit: 50")
}

func TestConnectionLimitFollowsTheUsersLines(t *testing.T) {
	for settings, want := range map[string]int{
		``: 1000,
		`{"options":"incoming-num-tcp: 5\nincoming-num-tcp: 7\n# incoming-num-tcp: 9"}`: 7,
		`{"config":"server: incoming-num-tcp: 7"}`:                                      7,
	} {
		if config, _ := servertest.Render(t, Kind, settings); config.ConnectionLimit != want {
			t.Errorf("%s: the limit is %d, want %d", settings, config.ConnectionLimit, want)
		}
	}
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 11, counter.QueriesUDP: 5, counter.QueriesTCP: 6, counter.QueriesDoT: 2,
		counter.QueriesDoH: 1, counter.QueriesDoQ: -1, counter.QueriesDoH3: -1, counter.CacheHits: 10,
		counter.Forwarded: 1, counter.Handshakes: -1, counter.Verifications: -1,
	})
}
