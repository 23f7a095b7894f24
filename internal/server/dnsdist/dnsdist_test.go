package dnsdist

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server/servertest"
)

func TestSettingsReachTheConfiguration(t *testing.T) {
	servertest.Writes(t, Kind, ``, `address = "10.0.0.1:53"`)
	servertest.Writes(t, Kind, `{"idle_timeout":"0s"}`, `server.key", 65535`)
	servertest.Writes(t, Kind, `{"trace":true}`, "registerWebHandler")
}

func TestConnectionLimitFollowsTheUsersLines(t *testing.T) {
	for settings, want := range map[string]int{
		`{"config":"setMaxTCPConnectionsPerClient(7)\n-- setMaxTCPConnectionsPerClient(9)"}`: 7,
	} {
		if config, _ := servertest.Render(t, Kind, settings); config.ConnectionLimit != want {
			t.Errorf("%s: the limit is %d, want %d", settings, config.ConnectionLimit, want)
		}
	}
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{
		counter.Queries: 11, counter.QueriesUDP: 5, counter.QueriesTCP: 6, counter.QueriesDoT: 2,
		counter.QueriesDoH: 1, counter.QueriesDoQ: -1, counter.QueriesDoH3: -1, counter.CacheHits: 7,
		counter.Forwarded: 3, counter.Handshakes: 3, counter.Verifications: -1,
	})
}

func TestTrace(t *testing.T) {
	for reply, want := range map[string]string{
		"dropped 0\n": `{"queries":[]}`,
		"dropped 7\n1700000000.000250 4444 doh a\\032\"b.lab.\n1700000001.5 5 udp .\n": `{"queries":[` +
			`{"at":1700000000.00025,"port":4444,"transport":"doh","name":"a\\032\"b.lab"},` +
			`{"at":1700000001.5,"port":5,"transport":"udp","name":"."}],"dropped":7}`,
		"Unauthorized":     "",
		"dropped 0\n17 44": "",
	} {
		got, err := Kind.Trace(t.Context(), servertest.Replies([]byte(reply), nil))
		if string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %s, %v", reply, got, err)
		}
	}
}
