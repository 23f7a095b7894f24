package agent

import (
	"context"
	"slices"
	"sync"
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

// Gate starts several loads at the same moment.
type Gate struct {
	mu      sync.Mutex
	missing int
	slowest time.Duration
	start   time.Time
	ready   chan struct{}
}

// NewGate opens when so many loads are ready.
func NewGate(loads int) *Gate { return &Gate{missing: loads, ready: make(chan struct{})} }

// held is the observer of a load behind a gate. It notes when the load started.
type held struct {
	load.Observer
	clock
	gate    *Gate
	started time.Time
}

// Run sends one of the gate's loads, and says when it started.
func (g *Gate) Run(ctx context.Context, share Share) (load.Outcome, time.Time, error) {
	c, err := share.readClock(ctx)
	if err != nil {
		return load.Outcome{}, time.Time{}, err
	}
	h := &held{Observer: share.Observer, clock: c, gate: g}
	outcome, err := share.Run(ctx, share.Spec, h)
	return outcome, h.started, err
}

// release waits for the other loads, and then tells the agent when to start.
func (h *held) release(ctx context.Context, c *Client) error {
	g := h.gate
	g.mu.Lock()
	g.slowest = max(g.slowest, h.roundTrip)
	if g.missing--; g.missing == 0 {
		// Long enough for the word to reach every agent.
		g.start = time.Now().Add(50*time.Millisecond + 4*g.slowest)
		close(g.ready)
	}
	g.mu.Unlock()
	if !await.Event(ctx, g.ready) {
		return context.Cause(ctx)
	}
	return c.do(ctx, "Release", g.start.Sub(h.zero))
}

// RunTogether sends the shares of one load from the same moment, and merges what they saw. When one
// fails, all stop.
func RunTogether(ctx context.Context, shares []Share) (load.Outcome, error) {
	gate, outcomes, starts := NewGate(len(shares)), make([]load.Outcome, len(shares)), make([]time.Time, len(shares))
	all, ctx := errgroup.WithContext(ctx)
	for i, share := range shares {
		all.Go(func() (err error) {
			outcomes[i], starts[i], err = gate.Run(ctx, share)
			return err
		})
	}
	err := all.Wait()
	merged := load.Combine(outcomes...)
	if err == nil {
		skew := slices.MaxFunc(starts, time.Time.Compare).Sub(slices.MinFunc(starts, time.Time.Compare))
		merged.Together = &load.Together{SkewMS: skew.Seconds() * 1000, WithinMS: gate.slowest.Seconds() * 1000}
		for _, o := range outcomes {
			merged.Together.Sent = append(merged.Together.Sent, o.Total.Sent)
		}
	}
	return merged, err
}
