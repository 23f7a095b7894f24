package echo

import (
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/servertest"
)

func TestAShareFollowsTheCores(t *testing.T) {
	config, err := Kind.Render([]byte(`{"cpu_share":0.5}`), server.Env{Cores: 4})
	if err != nil || config.CPULimit != 2 {
		t.Errorf("half of four cores is a cap of %v: %v", config.CPULimit, err)
	}
}

func TestSettingsReachTheLaunch(t *testing.T) {
	config, _ := servertest.Render(t, Kind, `{"idle_timeout":"19.5s","cpu_limit":0.5}`)
	if idle := config.Command[len(config.Command)-1]; idle != "20s" || config.CPULimit != 0.5 {
		t.Errorf("it is started as %q, with a cap of %v", config.Command, config.CPULimit)
	}
}

func TestCounters(t *testing.T) {
	servertest.Counts(t, Kind, counter.Values{counter.Queries: 8, counter.QueriesUDP: 5, counter.QueriesTCP: 3})
}
