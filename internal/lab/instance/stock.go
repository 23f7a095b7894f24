package instance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/lab/runner"
	"dnslab/internal/plan"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// stock is a CoreDNS whose pods Kubernetes starts and ends. No agent is in them: the instance's own pod, which has
// proved the Corefile, reads their counters, and their node sends them signals.
type stock struct {
	runner.Deployment
	home   server.Running
	wanted int
	// striking is held through each fault.
	striking sync.Mutex
	// pods are those that it last settled on, and counted holds the last counters of all that it has had.
	pods    []runner.Replica
	counted map[runner.Replica]counter.Values
}

// deploy replaces the instance's stock Deployment, or only removes it if its configuration has none.
func (s *Servers) deploy(ctx context.Context, in *instance) error {
	if in.stock == nil && !in.Config.Stock {
		return nil
	}
	in.stock = nil
	if err := s.cluster().Undeploy(ctx, podName(in.ID)); err != nil || !in.Config.Stock {
		return err
	}
	d := &stock{home: in.Running, wanted: max(1, in.Config.Replicas), counted: map[runner.Replica]counter.Values{}}
	var err error
	d.Deployment, err = s.cluster().Deploy(ctx, podName(in.ID), d.wanted, in.Config.Files["Corefile"], string(s.Certs.CA))
	if err == nil {
		err = d.settle(ctx, nil)
	}
	if err != nil {
		return err
	}
	in.stock = d
	return s.proveRouting(ctx, in.running().FromPods, d.wanted, func(ctx context.Context) ([]int, error) {
		err := d.read(ctx, d.pods)
		return lo.Map(d.pods, func(p runner.Replica, _ int) int { return int(d.counted[p][counter.Queries]) }), err
	})
}

// running is the instance as a trial meets it.
func (in *instance) running() server.Running {
	r := in.Running
	if in.stock != nil {
		r.Direct.Host, r.FromPods.Host, r.Count = in.stock.Service(), in.stock.Service(), in.stock.count
	}
	return r
}

// read takes the counters of the pods that answer.
func (d *stock) read(ctx context.Context, pods []runner.Replica) (err error) {
	for _, pod := range pods {
		counters, unread := d.home.Kind.Counters(ctx, func(ctx context.Context, url string) ([]byte, error) {
			// An address that has just lost its pod gives no refusal.
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			return d.home.Home.Get(ctx, strings.Replace(url, "127.0.0.1", pod.Address.String(), 1))
		})
		// A container that was started again has its former address.
		if err = errors.Join(err, unread); unread == nil && counters[counter.Queries] >= d.counted[pod][counter.Queries] {
			d.counted[pod] = counters
		}
	}
	return err
}

// count adds up all its pods, past and present. One that ended may have counted a little more since it was last read.
func (d *stock) count(ctx context.Context) (counter.Values, error) {
	d.striking.Lock()
	defer d.striking.Unlock()
	err := d.unchanged(ctx)
	all := counter.Values{}
	for counters := range maps.Values(d.counted) {
		for name, value := range counters {
			all[name] += value
		}
	}
	return all, err
}

// unchanged reads its pods, and fails if they are not those that it settled on.
func (d *stock) unchanged(ctx context.Context) error {
	pods, _, err := d.Replicas(ctx)
	if err == nil && !slices.Equal(pods, d.pods) {
		return errors.New("a pod of CoreDNS ended or started with no fault scheduled")
	}
	return cmp.Or(err, d.read(ctx, pods))
}

// settle waits until all its pods are ready, and some former ones are gone.
func (d *stock) settle(ctx context.Context, former []runner.Replica) error {
	return await.Until(ctx, "the Deployment of CoreDNS", 3*time.Minute, func(ctx context.Context) error {
		pods, unsettled, err := d.Replicas(ctx)
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		_ = d.read(brief, pods) // They come and go.
		if d.pods = pods; lo.Some(pods, former) {
			unsettled = "a former pod still runs"
		}
		if unsettled != "" {
			return errors.New(unsettled)
		}
		return nil
	})
}

// inflict lasts until Kubernetes has put everything back.
func (d *stock) inflict(ctx context.Context, f plan.Fault, blow agent.Blow) (span agent.Span, err error) {
	d.striking.Lock()
	defer d.striking.Unlock()
	if err := d.unchanged(ctx); err != nil {
		return span, err
	}
	struck := chosen(d.pods, f.Replica)
	span.From = time.Now()
	switch f.Do {
	case plan.Rollout:
		err = d.Roll(ctx)
	case plan.Resize:
		struck, err = nil, d.scale(ctx, *f.Replicas, f.For.Std())
	case plan.Restart:
		for _, pod := range struck {
			err = errors.Join(err, d.Delete(ctx, pod))
		}
	default:
		if span, err = d.signal(ctx, struck, blow); f.Do != plan.Kill {
			// The probes may have had a frozen container replaced.
			return span, cmp.Or(err, d.settle(ctx, nil))
		}
	}
	if err == nil {
		err = d.settle(ctx, struck)
	}
	span.To = time.Now()
	return span, err
}

func (d *stock) scale(ctx context.Context, replicas int, length time.Duration) error {
	meanwhile, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	if err := d.Scale(ctx, replicas); err != nil {
		return err
	}
	_ = d.settle(meanwhile, nil) // It need not get there, but the pods that end must be read.
	<-meanwhile.Done()
	_ = d.read(ctx, d.pods)
	return d.Scale(context.WithoutCancel(ctx), d.wanted)
}

func (d *stock) signal(ctx context.Context, pods []runner.Replica, blow agent.Blow) (agent.Span, error) {
	spans := make([]agent.Span, len(pods))
	var striking errgroup.Group
	for i, pod := range pods {
		striking.Go(func() (err error) {
			spans[i], err = d.home.Home.Router.Strike(ctx, agent.Blow{Signal: blow.Signal, For: blow.For, Container: pod.Container})
			return err
		})
	}
	err := striking.Wait()
	return agent.Cover(spans), err
}
