package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

const (
	// idleSpan is how long the host's idle power is measured before a load.
	idleSpan = 500 * time.Millisecond
	// idleKept is how long that figure serves the scenarios that are not there to measure energy.
	idleKept = time.Minute
)

// measure goes: drain, read counters, send the load, drain, read counters.
func (r *Series) measure(ctx context.Context, up *Setup, spec load.Spec, t *record.Trial) error {
	t.Spec, t.Servers = spec, map[string]record.Process{}
	before, err := drain(ctx, up.Servers)
	if err != nil {
		return err
	}
	if up.Scenario.Arm == nil {
		if t.IdleWatts, err = r.idleWatts(ctx, up.Servers, up.Scenario.Metered); err != nil {
			return err
		}
	}
	watchers := []*watcher{{Running: server.Running{Agents: up.Generators}, up: up, feed: r.Feed}}
	watchers[0].CPUs = up.cpusOf(up.Generators[0])
	for _, s := range up.Servers {
		watchers = append(watchers, &watcher{Running: s, up: up, base: before[s.Kind.Name], feed: r.Feed})
	}
	for _, w := range watchers {
		w.openEnded = spec.Duration == 0
		if err := w.readBefore(ctx); err != nil {
			return err
		}
	}

	live := r.Feed.Observe(t.Study, t.Scenario, spec.Transport)
	at, ended := moments(spec, up.further), make(chan struct{})
	var samplers sync.WaitGroup
	// An agent or a server that is gone ends the load, which may have minutes to go.
	loading, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t.Started = time.Now()
	err = up.send(loading, spec, t, watchers, observer{
		started: func() {
			t.Started = time.Now()
			// A share of the cores is nothing to show.
			if up.gate == nil {
				live.Started()
			}
			if up.alongside != nil {
				samplers.Go(func() { up.alongside(loading) })
			}
			if up.turns != nil {
				samplers.Go(func() { up.turns.join(&arm{Setup: up, watchers: watchers, moments: at, abort: abort}) })
				return
			}
			for _, w := range watchers {
				samplers.Go(func() {
					if err := w.follow(loading, ended, t.Started, at); err != nil {
						abort(err)
					}
				})
			}
		},
		interval: func(i load.Interval) {
			live.Interval(i)
			if up.gate == nil {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.OnInterval(i)
			}
		},
	})
	t.Ended = time.Now()
	live.End()
	close(ended)
	samplers.Wait()
	t.Warnings = slices.Concat(t.Warnings, r.Pods.Warnings(spec, t.Outcome, len(up.Generators)))
	var after map[string]counter.Values
	if err = cmp.Or(context.Cause(loading), err); err == nil {
		after, err = drain(ctx, up.Servers)
	}
	for i, w := range watchers {
		if err == nil {
			err = w.readAfter(ctx)
		}
		record := w.finish(t.Started)
		if i == 0 {
			t.Generator = record
			continue
		}
		if counters := after[w.ID.Kind]; counters != nil {
			record.Counters = counters.Since(w.base)
			r.Feed.Counters(t.Study, t.Scenario, w.ID.Kind, record.Counters)
		}
		if i == 1 && up.encrypted() {
			record.Key = w.KeyType
		}
		t.Servers[w.ID.Kind] = record
	}
	return err
}

// encrypted reports whether anything in the trial may meet the certificate of the server under test.
func (up *Setup) encrypted() bool {
	return slices.ContainsFunc(up.Scenario.AllLoads(), func(l plan.Load) bool {
		return l.Encrypts(l.Transport) || l.AsRecorded() || l.Replay != nil && len(l.Replay.Mix) > 0
	})
}

// idleWatts returns zero, at once, on a host that does not measure its energy.
func (r *Series) idleWatts(ctx context.Context, path []server.Running, fresh bool) (float64, error) {
	if len(path) == 0 || path[0].Agents[0].Meter == nil {
		return 0, nil
	}
	if !fresh && time.Since(r.idleAt) < idleKept {
		return r.idle, nil
	}
	p := path[0].Agents[0]
	first, firstErr := p.Probe(ctx, agent.Probe{})
	interrupted := Rest(ctx, idleSpan)
	last, lastErr := p.Probe(ctx, agent.Probe{})
	if err := cmp.Or(firstErr, interrupted, lastErr); err != nil {
		return 0, err
	}
	r.idle, r.idleAt = (last.Joules-first.Joules)/(last.AtSeconds-first.AtSeconds), time.Now()
	return r.idle, nil
}

// drain returns the servers' counters once no more queries are reaching them, and no resolver is still
// verifying a backlog. That would take the core from the next trial's server.
func drain(ctx context.Context, path []server.Running) (map[string]counter.Values, error) {
	counters := map[string]counter.Values{}
	err := await.Until(ctx, "the servers to drain", 15*time.Second, func(ctx context.Context) (busy error) {
		for _, s := range path {
			now, err := s.Counters(ctx, s.Agents...)
			if err != nil {
				return await.Final(fmt.Errorf("reading the counters of %s: %w", s.Kind.Name, err))
			}
			if last := counters[s.Kind.Name]; last == nil || last[counter.Queries] != now[counter.Queries] {
				busy = fmt.Errorf("queries still reach %s", s.Kind.Name)
			} else if last[counter.Verifications] != now[counter.Verifications] {
				busy = fmt.Errorf("%s is still verifying signatures", s.Kind.Name)
			}
			counters[s.Kind.Name] = now
		}
		return busy
	})
	return counters, err
}
