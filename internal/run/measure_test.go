package run

import (
	"context"
	"testing"

	"dnslab/internal/catalog"
	"dnslab/internal/lab"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// backlogged gets no more queries, and verifies one signature between readings until it has done five.
type backlogged struct {
	server.Server
	verified float64
}

func (b *backlogged) Counters(context.Context, server.Get) (counter.Values, error) {
	b.verified = min(b.verified+1, 5)
	return counter.Values{counter.Queries: 100, counter.Verifications: b.verified}, nil
}

func TestDrainWaitsForABacklogOfVerifications(t *testing.T) {
	catalog.Servers["backlogged"] = &backlogged{}
	defer delete(catalog.Servers, "backlogged")
	counters, err := drain(t.Context(), []party{{Party: &lab.Party{}, name: "backlogged"}})
	if err != nil || counters["backlogged"][counter.Verifications] != 5 {
		t.Errorf("got %v, %v", counters, err)
	}
}
