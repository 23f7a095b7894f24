package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/await"
)

// prime proves that the pod reaches the server, with a certificate that verifies, and fills any
// cache in between. dnsperf would check neither, and end without an error.
func (b *Bench) prime(ctx context.Context, st *stage, s plan.Scenario, t *record.Trial) error {
	if err := b.reach(ctx, st, s); err != nil || s.ColdStart {
		return err
	}
	return b.fillCache(ctx, st, s, t)
}

// fillCache asks each question of the loads once, and notes how many replies were truncated.
func (b *Bench) fillCache(ctx context.Context, st *stage, s plan.Scenario, t *record.Trial) error {
	if len(st.servers) == 1 || s.Load.Engine == plan.NoEngine {
		return nil
	}
	// A proxy that takes no UDP keeps no cache either.
	cache := slices.IndexFunc(st.servers, func(p party) bool { return b.Link.Question(p.name, load.UDP, "", 0).Transport == load.UDP })
	address := b.Link.Address(st.servers[cache].name, load.UDP)
	primed := map[string]bool{}
	for _, f := range append([]further{{Party: st.generators[0], spec: st.spec}}, st.further...) {
		// A cache may keep the same question apart by each of these.
		kind := fmt.Sprintln(f.spec.Queries, f.spec.Transport, f.spec.DNSSEC, f.spec.EDNSSize)
		if primed[kind] {
			continue
		}
		f.spec.Server, primed[kind] = address, true
		truncated, err := f.Prime(ctx, f.spec)
		if err != nil {
			return err
		}
		t.PrimedTruncated = max(t.PrimedTruncated, truncated)
	}
	return nil
}

// reach waits for the server under test to answer the first load pod.
func (b *Bench) reach(ctx context.Context, st *stage, s plan.Scenario) error {
	target := st.servers[0]
	question := b.Link.Question(target.name, s.Load.Transport, target.config.ReadyZone, dns.TypeSOA)
	// Room for the handshakes.
	question.Timeout += 5 * s.RTT.Std()
	return await.Until(ctx, target.name+" to answer the load pod", 10*time.Second+question.Timeout, func(ctx context.Context) error {
		_, err := st.generators[0].Ask(ctx, question)
		return err
	})
}

// prove shows that each resolver on the path validates, or does not, as its settings say. One that
// lacks an algorithm treats its zones as unsigned, and would be measured as if validation were free.
func (b *Bench) prove(ctx context.Context, st *stage) error {
	for _, p := range st.servers {
		if !p.config.Recursive {
			continue
		}
		if len(st.zone.Proofs) == 0 {
			return fmt.Errorf("%s resolves from the root, but there is no name to prove it with", p.name)
		}
		for _, proof := range st.zone.Proofs {
			question := b.Link.Question(p.name, load.UDP, proof.Name, dns.TypeA)
			question.Timeout = 5 * time.Second
			// A study may lose packets on purpose, and a resolver remembers a failure for some seconds.
			err := await.Until(ctx, "a proof of "+p.name, 12*time.Second, func(ctx context.Context) error {
				reply, err := st.generators[0].Ask(ctx, question)
				if err != nil {
					return err
				}
				if err = checkProof(proof, p.config.Validates, reply); reply.Rcode != dns.RcodeServerFailure && err != nil {
					return await.Final(err)
				}
				return err
			})
			if err != nil {
				return fmt.Errorf("%s is not set up as the scenario says, so nothing was measured: %w", p.name, err)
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
