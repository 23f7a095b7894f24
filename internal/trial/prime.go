package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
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
	if up.Compared.loaded != nil {
		_, err := askAll(ctx, []*Setup{up}, up.Compared.loaded)
		return err
	}
	if len(up.Servers) == 1 || up.Load.Engine == plan.NoEngine {
		return nil
	}
	// A proxy that takes no UDP keeps no cache either.
	cache := slices.IndexFunc(up.Servers, func(s server.Running) bool { return s.Kind.Ports[load.UDP] != 0 })
	primed := map[string]bool{}
	for _, f := range append([]further{{Agent: up.Generators[0], spec: up.Load}}, up.further...) {
		// A cache may keep the same question apart by each of these.
		s := f.spec
		text, _ := json.Marshal([]any{s.Queries, s.Transport, s.DNSSEC, s.EDNSSize, s.RD, s.CD, s.Subnet, s.Cookies})
		kind := string(text)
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

// proveResolvers shows that each resolver on the path validates, or does not, as its settings say. One
// that lacks an algorithm treats its zones as unsigned, and would be measured as if validation were free.
func (up *Setup) proveResolvers(ctx context.Context) error {
	for _, s := range up.Servers {
		if !s.Config.Recursive {
			continue
		}
		if len(up.Zone.Proofs) == 0 {
			return fmt.Errorf("%s resolves from the root, but there is no name to prove it with", s.Kind.Name)
		}
		for _, proof := range up.Zone.Proofs {
			question := s.FromPods.Question(load.UDP, proof.Name, dns.TypeA)
			question.Timeout = 5 * time.Second
			// A study may lose packets on purpose, and a resolver remembers a failure for some seconds.
			err := await.Until(ctx, "a proof of "+s.Kind.Name, 12*time.Second, func(ctx context.Context) error {
				reply, err := up.Generators[0].Ask(ctx, question)
				if err != nil {
					return err
				}
				if err = checkProof(proof, s.Config.Validates, reply); reply.Rcode != dns.RcodeServerFailure && err != nil {
					return await.Final(err)
				}
				return err
			})
			if err != nil {
				return fmt.Errorf("%s is not set up as the scenario says, so nothing was measured: %w", s.Kind.Name, err)
			}
		}
	}
	return nil
}

func checkProof(proof zone.Proof, validates bool, reply agent.Reply) error {
	describe := func(rcode int, authentic, answered bool) string {
		switch {
		case authentic:
			return dns.RcodeToString[rcode] + " with the AD bit"
		case rcode != dns.RcodeSuccess:
			return dns.RcodeToString[rcode]
		case !answered:
			return "no record"
		}
		return "NOERROR without the AD bit"
	}
	kind, want := "unsigned", describe(dns.RcodeSuccess, validates && proof.Signed, true)
	if proof.Signed {
		kind = "signed"
	}
	if proof.Broken {
		if kind = "wrongly signed"; validates {
			want = describe(dns.RcodeServerFailure, false, false)
		}
	}
	if got := describe(reply.Rcode, reply.Authentic, reply.Records > 0); got != want {
		return fmt.Errorf("the %s name %s gave %s, in place of %s", kind, proof.Name, got, want)
	}
	return nil
}
