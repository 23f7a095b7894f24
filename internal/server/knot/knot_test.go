package knot

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, `{"idle_timeout":"20s"}`, "quic-idle-close-timeout: 20")
}

func TestConnectionLimitFollowsTheUsersLines(t *testing.T) {
	for settings, want := range map[string]int{
		``: 0,
		`{"config":"server:\n  tcp-max-clients: 7"}`: 7,
	} {
		if config, _ := servertest.Render(t, Kind, settings); config.ConnectionLimit != want {
			t.Errorf("%s: the limit is %d, want %d", settings, config.ConnectionLimit, want)
		}
	}
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 11, counter.QueriesUDP: 5, counter.QueriesTCP: 5, counter.QueriesDoT: 2,
		counter.QueriesDoH: -1, counter.QueriesDoQ: 1, counter.QueriesDoH3: -1, counter.CacheHits: -1,
		counter.Forwarded: -1, counter.Handshakes: -1, counter.Verifications: -1,
	})
}
