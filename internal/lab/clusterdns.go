package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/catalog"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// clusterDNS is what a link knows of the changes that studies make to the cluster.
type clusterDNS struct {
	// services are those that it has, once listed is set. proved means that they have all been answered for.
	services       []server.Service
	listed, proved bool
	// rerouted means that the DNS Service's pods changed, and that packets have yet to be seen to follow.
	rerouted bool
}

// OwnsCluster reports whether the pods are in a Kubernetes cluster that studies may change.
func (l *Link) OwnsCluster() bool {
	_, ok := l.runner.(runner.Changeable)
	return ok
}

// ApplicationPod returns a pod whose resolv.conf names a server, which is CoreDNS or the node-local cache.
func (l *Link) ApplicationPod(ctx context.Context, target string) (*Party, error) {
	name := "application"
	if target == runner.NodeLocal {
		name = runner.NodeLocalClient
	}
	return l.pod(ctx, runner.Pod{Name: name, CopyOf: loadPod("native")})
}

func (l *Link) providePod(ctx context.Context, pod runner.Pod) (runner.Container, error) {
	if pod.CopyOf == "" {
		return l.runner.Provide(ctx, l.wired, pod)
	}
	if cluster, ok := l.runner.(runner.Changeable); ok {
		return cluster.Copy(ctx, pod)
	}
	return runner.Container{}, fmt.Errorf("the %s pod needs the runner kind", pod.Name)
}

func (l *Link) setServices(ctx context.Context, cluster runner.Changeable, services []server.Service) error {
	if l.dns.listed && slices.Equal(l.dns.services, services) {
		return nil
	}
	err := cluster.SetServices(ctx, services)
	l.dns.services, l.dns.listed, l.dns.proved = services, err == nil, false
	return err
}

func (l *Link) setReplicas(ctx context.Context, cluster runner.Changeable, replicas []*Party) error {
	var addresses []netip.Addr
	for _, p := range replicas {
		addresses = append(addresses, p.place.Address)
	}
	changed, err := cluster.SetReplicas(ctx, addresses)
	l.dns.rerouted = l.dns.rerouted || changed
	return err
}

// startCoreDNS is Link.run for the cluster's DNS, with its Services and its further replicas.
func (l *Link) startCoreDNS(ctx context.Context, cluster runner.Changeable, first *Party, config server.Config, cpus []int, fresh bool) (bool, error) {
	if err := l.setServices(ctx, cluster, config.Services); err != nil {
		return false, err
	}
	all := []*Party{first}
	for i := 2; i <= config.Replicas; i++ {
		name := fmt.Sprint(runner.CoreDNS, "-", i)
		p, err := l.pod(ctx, runner.Pod{Name: name, CopyOf: runner.CoreDNS})
		if err != nil {
			return false, err
		}
		all, l.active[name] = append(all, p), p
	}
	// First, so that kube-proxy works while the servers start.
	first.Replicas = all[1:]
	if err := l.setReplicas(ctx, cluster, first.Replicas); err != nil {
		return false, err
	}
	for _, p := range all {
		var err error
		if fresh, err = l.run(ctx, runner.CoreDNS, p, config, cpus, fresh); err == nil && (fresh || !l.dns.proved) {
			err = l.proveServices(ctx, p)
		}
		if err != nil {
			return false, err
		}
	}
	return fresh, l.proveRouting(ctx, all)
}

// proveServices asks for every Service once they are made. A later CoreDNS lists them all at once, so the last stands for them.
func (l *Link) proveServices(ctx context.Context, p *Party) error {
	services := l.dns.services
	if l.dns.proved {
		services = services[max(0, len(services)-1):]
	}
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(8)
	for _, s := range services {
		question := l.Question(runner.CoreDNS, load.UDP, s.Domain(), dns.TypeA)
		question.Server = "127.0.0.1:53"
		asking.Go(func() error {
			return await.Until(ctx, "CoreDNS to know "+s.Domain(), 30*time.Second, func(ctx context.Context) error {
				reply, err := p.Ask(ctx, question)
				if want := max(1, s.Endpoints); err == nil && reply.Records != want {
					return fmt.Errorf("it answers %s with %d of the %d addresses", dns.RcodeToString[reply.Rcode], reply.Records, want)
				}
				return err
			})
		})
	}
	err := asking.Wait()
	l.dns.proved = err == nil
	return err
}

// proveRouting waits until queries to the Service reach each of the replicas, and nothing else.
func (l *Link) proveRouting(ctx context.Context, replicas []*Party) error {
	if !l.dns.rerouted {
		return nil
	}
	generator, err := l.Generator(ctx, "native")
	if err != nil {
		return err
	}
	// Each has a socket of its own. The chance that they all miss a further pod is about one in a million, or less.
	asked := 20 * len(replicas)
	err = await.Until(ctx, "the DNS Service to reach its replicas", 45*time.Second, func(ctx context.Context) error {
		before, err := queriesAt(ctx, replicas)
		for i := 0; i < asked && err == nil; i++ {
			_, err = generator.Ask(ctx, l.Question(runner.CoreDNS, load.UDP, "cluster.local", dns.TypeSOA))
		}
		grown, afterErr := queriesAt(ctx, replicas)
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
	l.dns.rerouted = err != nil
	return err
}

func queriesAt(ctx context.Context, replicas []*Party) (counts []int, err error) {
	for _, p := range replicas {
		counters, err := catalog.Servers[runner.CoreDNS].Counters(ctx, p.Get)
		if err != nil {
			return nil, err
		}
		counts = append(counts, int(counters[counter.Queries]))
	}
	return counts, nil
}

// restoreCluster removes what studies added to the cluster, or an interrupted command left there.
func (l *Link) restoreCluster(ctx context.Context) error {
	cluster, ok := l.runner.(runner.Changeable)
	if !ok {
		return nil
	}
	// Before the pods go, or their share of the queries would be lost.
	if err := l.setReplicas(ctx, cluster, nil); err != nil {
		return err
	}
	for pod, place := range l.pods {
		if pod.CopyOf != "" {
			l.forget(place.Name)
			delete(l.pods, pod)
		}
	}
	return errors.Join(cluster.RemoveCopies(ctx), l.setServices(ctx, cluster, nil))
}
