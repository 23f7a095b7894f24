//go:build e2e

package tests

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// Two paths of CoreDNS and BIND are asked at the same time. Only the first caches, and only the second's zone has 7 names.
func TestInstancesAreUpAtOnceAndCountApart(t *testing.T) {
	link, ctx := linkToLab(t), t.Context()
	t.Cleanup(func() {
		_, _, err := link.Defaults(context.WithoutCancel(ctx))
		must(t, err)
	})
	start := func(id server.ID, settings string, z zone.Zone, behind server.Running) server.Running {
		in, err := link.Servers.Locate(ctx, id)
		must(t, err)
		config, err := in.Kind.Render([]byte(settings), in.Env(behind.Instance, z, 1))
		must(t, err)
		running, err := link.Servers.Start(ctx, id, server.Launch{Config: config, CPUs: in.Machine.Cores[0]}, true)
		must(t, err)
		return running
	}
	small := zone.OfEqualNames(7)
	bind1 := start(server.ID{Kind: "bind"}, `{}`, zone.Generate(), server.Running{})
	bind2 := start(server.ID{Kind: "bind", Further: 1}, `{"tcp_clients": 9}`, small, server.Running{})
	coreDNS1 := start(server.ID{Kind: "coredns"}, `{}`, zone.Generate(), bind1)
	coreDNS2 := start(server.ID{Kind: "coredns", Further: 1}, `{"cache": "off", "upstream": "dot"}`, small, bind2)
	all := []server.Running{bind1, bind2, coreDNS1, coreDNS2}
	read := func() (counts []counter.Values) {
		for _, s := range all {
			now, err := s.Counters(ctx, s.Agents...)
			must(t, err)
			counts = append(counts, now)
		}
		return counts
	}
	pod, err := link.Pods.First(ctx)
	must(t, err)

	before := read()
	usual := "test-record-1." + zone.Origin
	ofSmall, _, _ := strings.Cut(string(small.Queries), " ")
	var asking errgroup.Group
	for _, c := range []struct {
		to           server.Running
		name         string
		times, rcode int
	}{
		{bind1, usual, 11, dns.RcodeSuccess}, {bind2, usual, 23, dns.RcodeNameError},
		{coreDNS1, usual, 47, dns.RcodeSuccess}, {coreDNS2, ofSmall, 101, dns.RcodeSuccess},
	} {
		asking.Go(func() error {
			question := c.to.FromPods.Question(load.UDP, c.name, dns.TypeA)
			question.Timeout *= 10
			for range c.times {
				if reply, err := pod.Ask(ctx, question); err != nil || reply.Rcode != c.rcode {
					return fmt.Errorf("%v gave %+v: %w", c.to.ID, reply, err)
				}
			}
			return nil
		})
	}
	must(t, asking.Wait())
	for i, want := range []counter.Values{
		{counter.Queries: 11 + 1, counter.QueriesTCP: 0},
		{counter.Queries: 23 + 101, counter.QueriesTCP: 101},
		{counter.Queries: 47, counter.CacheHits: 46, counter.Forwarded: 1},
		{counter.Queries: 101, counter.CacheHits: 0, counter.Forwarded: 101},
	} {
		grown := read()[i].Since(before[i])
		for key, count := range want {
			if grown[key] != count {
				t.Errorf("%v: %s grew by %v, want %v", all[i].ID, key, grown[key], count)
			}
		}
	}
}

func TestScenariosKeepTheirOwnInstances(t *testing.T) {
	keepsInstancesApart(t, bench)
	if left := sh(t, "docker", "ps", "--all", "--format", "{{.Names}}"); strings.Contains(left, "dnslab-bind-2") {
		t.Errorf("further instances were left behind:\n%s", left)
	}
}

// keepsInstancesApart runs three paths. The first BIND counts nothing, since its CoreDNS has the answers cached.
func keepsInstancesApart(t *testing.T, bench func(*testing.T, int, ...string) outcome) {
	t.Helper()
	const short = "rate: 100, warmup: 0s, duration: 500ms, timeout: 5s"
	o := bench(t, 0, studyFile(t, `
	- {id: first, repeats: 2, load: {target: coredns, `+short+`}, servers: {bind: {names: 5}}}
	- {id: second, repeats: 2, instance: 2, load: {target: coredns, `+short+`}, servers: {bind: {names: 9}, coredns: {cache: "off"}}}
	- {id: third, repeats: 2, instance: 3, load: {transport: dot, `+short+`}, servers: {bind: {key: rsa}}}`))
	addresses := map[string]bool{}
	for _, trial := range o.run.Trials {
		addresses[trial.Spec.Server] = true
		sent, bind := float64(trial.Outcome.Total.Sent), trial.Servers["bind"]
		if want := map[string]float64{"second": sent, "third": sent}[trial.Scenario]; bind.Counters[counter.Queries] != want || sent == 0 {
			t.Errorf("%s: its BIND counted %v of %v queries, want %v", trial.Scenario, bind.Counters[counter.Queries], sent, want)
		}
	}
	if len(addresses) != 3 {
		t.Errorf("the loads went to %v", addresses)
	}
}
