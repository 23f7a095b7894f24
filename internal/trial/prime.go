package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// prime proves that the pod reaches the server, with a certificate that verifies, and fills any
// cache in between. dnsperf would check neither, and end without an error.
func (up *Setup) prime(ctx context.Context, t *record.Trial) error {
	if err := up.reach(ctx); err != nil || up.Scenario.ColdStart {
		return err
	}
	return up.fillCache(ctx, t)
}

// fillCache asks each question of the loads once, and notes how many replies were truncated.
func (up *Setup) fillCache(ctx context.Context, t *record.Trial) error {
	if len(up.Servers) == 1 || up.Load.Engine == plan.NoEngine {
		return nil
	}
	// A proxy that takes no UDP keeps no cache either.
	cache := slices.IndexFunc(up.Servers, func(s server.Running) bool { return s.Kind.Ports[load.UDP] != 0 })
	primed := map[string]bool{}
	for _, f := range append([]further{{Agent: up.Generators[0], spec: up.Load}}, up.further...) {
		// A cache may keep the same question apart by each of these.
		kind := fmt.Sprintln(f.spec.Queries, f.spec.Transport, f.spec.DNSSEC, f.spec.EDNSSize)
		if primed[kind] {
			continue
		}
		f.spec.Server, primed[kind] = up.Servers[cache].FromPods.Address(load.UDP), true
		truncated, err := f.Prime(ctx, f.spec)
		if err != nil {
			return err
		}
		t.PrimedTruncated = max(t.PrimedTruncated, truncated)
	}
	return nil
}

// reach waits for the server under test to answer the first load pod.
func (up *Setup) reach(ctx context.Context) error {
	tested := up.Servers[0]
	question := up.Endpoint.Question(up.Load.Transport, tested.Config.ReadyZone, dns.TypeSOA)
	// Room for the handshakes.
	question.Timeout += 5 * up.Scenario.RTT.Std()
	what := tested.Kind.Name + " to answer the load pod"
	return await.Until(ctx, what, 10*time.Second+question.Timeout, func(ctx context.Context) error {
		_, err := up.Generators[0].Ask(ctx, question)
		return err
	})
}
