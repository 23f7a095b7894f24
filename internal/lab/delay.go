package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"dnslab/internal/agent/delay"
	"dnslab/internal/lab/environment"
)

// CanDelay reports whether the runner can add a round-trip time.
func (l *Link) CanDelay() bool { return l.Environment.Load.Runner != environment.Cluster }

// Delay puts a round-trip time between the given pods and all that they ask. Their routers pass the
// packets on from the given cores.
func (l *Link) Delay(ctx context.Context, rtt time.Duration, cpus []int, pods ...*Party) (stop func() (warnings []string, err error), err error) {
	return l.delay(ctx, delay.Config{RTT: rtt, CPUs: cpus}, pods)
}

// DelayTo is Delay for what the pods send to one server alone.
func (l *Link) DelayTo(ctx context.Context, server string, rtt time.Duration, cpus []int, pods ...*Party) (stop func() (warnings []string, err error), err error) {
	to, err := netip.ParseAddr(l.Host(l.State, server))
	if err != nil {
		return nil, fmt.Errorf("reading the address of %s: %w", server, err)
	}
	return l.delay(ctx, delay.Config{RTT: rtt, CPUs: cpus, To: to}, pods)
}

func (l *Link) delay(ctx context.Context, config delay.Config, pods []*Party) (stop func() (warnings []string, err error), err error) {
	from := map[*Party][]netip.Addr{}
	for _, p := range pods {
		if p.router == nil {
			return nil, fmt.Errorf("this runner cannot add a round-trip time to %s", p.place.Name)
		}
		from[p.router] = slices.Concat(from[p.router], p.place.Further, []netip.Addr{p.place.Address})
	}
	var started []*Party
	stop = func() (_ []string, err error) {
		var all delay.Stats
		for _, router := range started {
			stats, stopErr := router.StopDelay(context.WithoutCancel(ctx))
			all, err = delay.Stats{Delayed: all.Delayed + stats.Delayed, Dropped: all.Dropped + stats.Dropped, Late: all.Late + stats.Late}, errors.Join(err, stopErr)
		}
		if err != nil {
			return nil, fmt.Errorf("the round-trip time may not have held for the whole trial: %w", err)
		}
		if all.Dropped > 0 {
			return nil, fmt.Errorf("the node had no room to delay %d of %d packets and dropped them: lower the rate or the round-trip time",
				all.Dropped, all.Dropped+all.Delayed)
		}
		return delayWarnings(all), nil
	}
	for router, addresses := range from {
		slices.SortFunc(addresses, netip.Addr.Compare)
		config.From = slices.Compact(addresses)
		if err := router.StartDelay(ctx, config); err != nil {
			_, _ = stop() // The first error says more.
			return nil, fmt.Errorf("adding a round-trip time of %s: %w", config.RTT, err)
		}
		started = append(started, router)
	}
	return stop, nil
}

func delayWarnings(s delay.Stats) (warnings []string) {
	if s.Late*20 > s.Delayed {
		warnings = append(warnings, fmt.Sprintf("The node held %d%% of the packets over a tenth longer than the round-trip time, for lack of CPU on the generator's cores.",
			100*s.Late/s.Delayed))
	}
	return warnings
}
