package trial

import (
	"context"
	"testing"

	"dnslab/internal/agent"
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
