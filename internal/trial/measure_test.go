package trial

import (
	"context"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"testing"

	"dnslab/internal/agent"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

func TestDrainWaitsForABacklogOfVerifications(t *testing.T) {
	// It gets no more queries, and verifies one signature between readings until it has done five.
	var verified float64
	kind := &server.Kind{Name: "backlogged", Counters: func(context.Context, server.Get) (counter.Values, error) {
		verified = min(verified+1, 5)
		return counter.Values{counter.Queries: 100, counter.Verifications: verified}, nil
	}}
	counters, err := drain(t.Context(), []server.Running{{Instance: server.Instance{Kind: kind}, Agents: []*agent.Agent{{}}}})
	if err != nil || counters["backlogged"][counter.Verifications] != 5 {
		t.Errorf("got %v, %v", counters, err)
	}
}

// meter is an agent on a host that draws 7 W, and on which a second passes between two readings.
type meter struct{ seconds float64 }

func (m *meter) Probe(_ agent.Probe, s *record.Sample) error {
	m.seconds++
	s.AtSeconds = m.seconds
	return nil
}

func (m *meter) Joules(_ agent.None, joules *float64) error {
	*joules = 7 * m.seconds
	return nil
}

func TestOnlyMeteredLoadsWaitForIdlePowerEachTime(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	service, host := rpc.NewServer(), new(meter)
	if err := service.RegisterName("Agent", host); err != nil {
		t.Fatal(err)
	}
	go service.ServeCodec(jsonrpc.NewServerCodec(theirs))
	a := &agent.Agent{Client: agent.NewClient("bind", ours)}
	a.Meter = a
	var r Series
	for _, metered := range []bool{false, false, false, true} {
		if watts, err := r.idleWatts(t.Context(), []server.Running{{Agents: []*agent.Agent{a}}}, metered); err != nil || watts != 7 {
			t.Errorf("%v W, %v", watts, err)
		}
	}
	if host.seconds != 4 {
		t.Errorf("four loads, of which one is metered, took %v readings", host.seconds)
	}
}
