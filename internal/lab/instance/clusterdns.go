package instance

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// podName leaves a dash and a number to replicas.
func podName(id server.ID) string {
	if id.Further == 0 {
		return id.Kind
	}
	return fmt.Sprint(id.Kind, id.Further+1)
}

func (s *Servers) providePod(ctx context.Context, id server.ID) (server.Instance, *agent.Agent, error) {
	located := server.Instance{Kind: catalog.Servers[id.Kind], ID: id, Standalone: s.cluster() == nil}
	pod := runner.Pod{Name: podName(id), OnDemand: id != CoreDNS}
	if located.Kind.OnNode {
		// Inside the seal, and in no node's range of pods.
		address := netip.AddrFrom4([4]byte{10, 244, 255, byte(10 + id.Further)})
		pod = runner.Pod{Name: podName(id), CopyOf: runner.CoreDNS, OnNode: address}
		located.Loopback = netip.AddrFrom4([4]byte{127, 0, 0, byte(1 + id.Further)})
	}
	home, err := s.pods.provide(ctx, pod)
	located.Direct = server.Endpoint{Host: s.containers[home].Service, Ports: located.Kind.Ports}
	located.FromPods = located.Direct
	return located, home, err
}

// replicas returns an instance's home, and the further pods that its configuration asks for.
func (s *Servers) replicas(ctx context.Context, in *instance) ([]*agent.Agent, error) {
	all := []*agent.Agent{in.Home}
	for i := 2; i <= in.Config.Replicas && !in.Config.Stock; i++ {
		a, err := s.pods.provide(ctx, runner.Pod{Name: fmt.Sprint(podName(in.ID), "-", i), CopyOf: runner.CoreDNS})
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

// services is what a command knows of the Services that studies add to the cluster.
type services struct {
	all []server.Service
	// listed means that the cluster has just those, and proved that they have all been answered for.
	listed, proved bool
}

func (s *Servers) isClusterDNS(id server.ID) bool {
	return id.Kind == CoreDNS.Kind && s.cluster() != nil
}

func (s *Servers) setServices(ctx context.Context, id server.ID, wanted []server.Service) error {
	if !s.isClusterDNS(id) || s.services.listed && slices.Equal(s.services.all, wanted) {
		return nil
	}
	err := s.cluster().SetServices(ctx, wanted)
	s.services = services{all: wanted, listed: err == nil}
	return err
}

// settleClusterDNS waits until a CoreDNS knows the Services, and until its own leads to its replicas.
func (s *Servers) settleClusterDNS(ctx context.Context, in *instance, fresh bool) error {
	if !s.isClusterDNS(in.ID) || !fresh && s.services.proved {
		return nil
	}
	var further []netip.Addr
	for _, a := range in.Agents[1:] {
		further = append(further, s.containers[a].Address)
	}
	if err := s.cluster().SetReplicas(ctx, podName(in.ID), further); err != nil {
		return err
	}
	for _, a := range in.Agents {
		if err := s.proveServices(ctx, in, a); err != nil {
			return err
		}
	}
	return s.proveRouting(ctx, in.FromPods, len(in.Agents), func(ctx context.Context) ([]int, error) { return queriesAt(ctx, in) })
}

// proveServices asks for every Service once they are made. A later CoreDNS lists them all at once, so
// the last stands for them.
func (s *Servers) proveServices(ctx context.Context, in *instance, a *agent.Agent) error {
	all := s.services.all
	if s.services.proved {
		all = all[max(0, len(all)-1):]
	}
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(8)
	for _, service := range all {
		question := in.Inside().Question(load.UDP, service.Domain(), dns.TypeA)
		known := func(ctx context.Context) error {
			reply, err := a.Ask(ctx, question)
			if want := max(1, service.Endpoints); err == nil && reply.Records != want {
				return fmt.Errorf("it answers %s with %d of the %d addresses", dns.RcodeToString[reply.Rcode], reply.Records, want)
			}
			return err
		}
		asking.Go(func() error { return await.Until(ctx, "CoreDNS to know "+service.Domain(), 30*time.Second, known) })
	}
	err := asking.Wait()
	s.services.proved = err == nil
	return err
}

// proveRouting waits until queries to the Service reach each of the replicas, and nothing else.
func (s *Servers) proveRouting(
	ctx context.Context, service server.Endpoint, replicas int, queries func(context.Context) ([]int, error),
) error {
	generator, err := s.pods.First(ctx)
	if err != nil {
		return err
	}
	// Each has a socket of its own. The chance that they all miss a further pod is about one in a million, or less.
	asked := 20 * replicas
	return await.Until(ctx, "the DNS Service to reach its replicas", 2*time.Minute, func(ctx context.Context) error {
		before, err := queries(ctx)
		for i := 0; i < asked && err == nil; i++ {
			_, err = generator.Ask(ctx, service.Question(load.UDP, "cluster.local", dns.TypeSOA))
		}
		grown, afterErr := queries(ctx)
		if err = errors.Join(err, afterErr); err != nil {
			return err
		}
		total := 0
		for i := range grown {
			grown[i] -= before[i]
			total += grown[i]
		}
		if total < asked || slices.Min(grown) == 0 {
			return fmt.Errorf("of %d queries they counted %v", asked, grown)
		}
		return nil
	})
}

func queriesAt(ctx context.Context, in *instance) (counts []int, err error) {
	for _, a := range in.Agents {
		counters, err := in.Counters(ctx, a)
		if err != nil {
			return nil, err
		}
		counts = append(counts, int(counters[counter.Queries]))
	}
	return counts, nil
}
