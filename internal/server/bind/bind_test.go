package bind

import (
	"testing"

	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, `{"tcp_clients":5000}`, "http-listener-clients 5000;")
}

func TestConnectionLimitFollowsTheUsersLines(t *testing.T) {
	for settings, want := range map[string]int{
		`{"tcp_clients":7}`: 7,
	} {
		if config, _ := servertest.Render(t, Kind, settings); config.ConnectionLimit != want {
			t.Errorf("%s: the limit is %d, want %d", settings, config.ConnectionLimit, want)
		}
	}
}
