//go:build linux

package service

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

// shares gives each server an agent that loads it.
func shares(t *testing.T, length time.Duration, started onStart, servers ...*loadtest.Server) (all []agent.Share) {
	for _, server := range servers {
		c, _ := connect(t, t.TempDir())
		all = append(all, agent.Share{Client: c, Spec: steady(t, server, load.UDP, length), Observer: started})
	}
	return all
}

func TestRunTogetherMergesWhatEachShareSent(t *testing.T) {
	servers := []*loadtest.Server{loadtest.Start(t, loadtest.Options{}), loadtest.Start(t, loadtest.Options{})}
	var starts atomic.Int64
	all := shares(t, 500*time.Millisecond, func() { starts.Add(1) }, servers...)
	all[1].Spec.Rate *= 3
	outcome, err := agent.RunTogether(t.Context(), all)
	must(t, err)
	first, second := int64(servers[0].Seen().Queries), int64(servers[1].Seen().Queries)
	if sent := outcome.Together.Sent; sent[0] != first || sent[1] != second || first == 0 || second <= first {
		t.Errorf("%v were sent, and the servers saw %d and %d", sent, first, second)
	}
	if outcome.Total.Sent != first+second || starts.Load() != 2 || outcome.Together.WithinMS <= 0 {
		t.Errorf("%d were sent in all, after %d starts: %+v", outcome.Total.Sent, starts.Load(), outcome.Together)
	}
}

func TestRunTogetherSendsNothingUnlessEveryShareIsReady(t *testing.T) {
	server := loadtest.Start(t, loadtest.Options{})
	all := shares(t, time.Hour, func() {}, server, server)
	all[1].Spec.Queries += "-absent"
	_, err := agent.RunTogether(t.Context(), all)
	if err == nil || !strings.Contains(err.Error(), "queries-absent") || server.Seen().Queries > 0 {
		t.Errorf("the server saw %d queries: %v", server.Seen().Queries, err)
	}
}

func TestRunTogetherLeavesTheAgentsFreeWhenCancelled(t *testing.T) {
	server := loadtest.Start(t, loadtest.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	all := shares(t, time.Hour, onStart(cancel), server, server)
	if outcome, err := agent.RunTogether(ctx, all); !errors.Is(err, context.Canceled) || outcome.Together != nil {
		t.Errorf("got %+v, %v", outcome.Together, err)
	}
	for i := range all {
		all[i].Spec = steady(t, server, load.UDP, 100*time.Millisecond)
	}
	_, err := agent.RunTogether(t.Context(), all)
	must(t, err)
}
