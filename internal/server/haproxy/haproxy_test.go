package haproxy

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, ``, "10.0.0.1:8080 proto h2")
	servertest.Writes(t, Kind, `{"requests_per_connection":10000}`, "max-total-streams 10000")
}

func TestConnectionLimitFollowsTheUsersLines(t *testing.T) {
	for settings, want := range map[string]int{
		`{"global":"maxconn 7"}`:                      7,
		`{"global":"maxconn 9","config":"maxconn 7"}`: 7,
	} {
		if config, _ := servertest.Render(t, Kind, settings); config.ConnectionLimit != want {
			t.Errorf("%s: the limit is %d, want %d", settings, config.ConnectionLimit, want)
		}
	}
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 1, counter.QueriesUDP: -1, counter.QueriesTCP: 1, counter.QueriesDoT: -1,
		counter.QueriesDoH: 1, counter.QueriesDoQ: -1, counter.QueriesDoH3: 0, counter.CacheHits: -1,
		counter.Forwarded: 1, counter.Handshakes: 1, counter.Verifications: -1,
	})
}
