package agent

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"dnslab/internal/load"
	"dnslab/internal/x/await"
)

// Share is one agent's part of a load.
type Share struct {
	*Client
	Spec     load.Spec
	Observer load.Observer
}

// clock sets an agent's clock against ours. Machines' own clocks are never compared.
type clock struct {
	// zero is when it read zero, to within half of the round trip.
	zero      time.Time
	roundTrip time.Duration
}

func (c *Client) readClock(ctx context.Context) (best clock, _ error) {
	for i := range 5 {
		asked := time.Now()
		now, err := call[time.Duration](ctx, c, "Clock", None{}, callLimit)
		if err != nil {
			return best, err
		}
		if trip := time.Since(asked); i == 0 || trip < best.roundTrip {
			best = clock{asked.Add(trip/2 - now), trip}
		}
	}
	return best, nil
}

// gate holds one share until all are ready, and notes when it then started.
type gate struct {
	load.Observer
	clock
	// release waits for the others, and then tells the agent when to start.
	release func(ctx context.Context, c *Client, zero time.Time) error
	started time.Time
}

// RunTogether sends the shares of one load from the same moment, and merges what they saw. When one
// fails, all stop.
func RunTogether(ctx context.Context, shares []Share) (load.Outcome, error) {
	gates := make([]*gate, len(shares))
	var slowest time.Duration
	for i, share := range shares {
		c, err := share.readClock(ctx)
		if err != nil {
			return load.Outcome{}, err
		}
		gates[i], slowest = &gate{Observer: share.Observer, clock: c}, max(slowest, c.roundTrip)
	}
	var arrived atomic.Int64
	var start time.Time
	ready := make(chan struct{})
	release := func(ctx context.Context, c *Client, zero time.Time) error {
		if arrived.Add(1) == int64(len(shares)) {
			// Long enough for the word to reach every agent.
			start = time.Now().Add(50*time.Millisecond + 4*slowest)
			close(ready)
		}
		if !await.Event(ctx, ready) {
			return context.Cause(ctx)
		}
		return c.do(ctx, "Release", start.Sub(zero))
	}

	outcomes := make([]load.Outcome, len(shares))
	all, ctx := errgroup.WithContext(ctx)
	for i, share := range shares {
		gates[i].release = release
		all.Go(func() (err error) {
			outcomes[i], err = share.Run(ctx, share.Spec, gates[i])
			return err
		})
	}
	err := all.Wait()
	merged := load.Combine(outcomes...)
	if err == nil {
		byStart := func(a, b *gate) int { return a.started.Compare(b.started) }
		skew := slices.MaxFunc(gates, byStart).started.Sub(slices.MinFunc(gates, byStart).started)
		merged.Together = &load.Together{SkewMS: skew.Seconds() * 1000, WithinMS: slowest.Seconds() * 1000}
		for _, o := range outcomes {
			merged.Together.Sent = append(merged.Together.Sent, o.Total.Sent)
		}
	}
	return merged, err
}
