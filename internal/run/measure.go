package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/x/await"
)

// idleSpan is how long the host's idle power is measured before a load.
const idleSpan = 500 * time.Millisecond

// measure goes: drain, read counters, send the load, drain, read counters.
func (b *Bench) measure(ctx context.Context, st *stage, spec load.Spec, t *record.Trial) error {
	t.Spec, t.Servers = spec, map[string]record.Process{}
	before, err := drain(ctx, st.servers)
	if err != nil {
		return err
	}
	if t.IdleWatts, err = b.idleWatts(ctx, st.servers); err != nil {
		return err
	}
	watchers := []*watcher{{party: party{Party: st.generators[0], cpus: st.generatorCPUs}, others: st.generators[1:], stage: st}}
	for _, p := range st.servers {
		watchers = append(watchers, &watcher{party: p, others: p.replicas, stage: st, paused: st.pauses(p.name), base: before[p.name], feed: b.Feed, trial: t})
	}
	for _, w := range watchers {
		w.openEnded = spec.Duration == 0
		if err := w.readBefore(ctx); err != nil {
			return err
		}
	}

	live := b.Feed.Observe(t.Study, t.Scenario, spec.Transport)
	at, ended := moments(spec, st.further), make(chan struct{})
	var samplers sync.WaitGroup
	// A party that is gone ends the load, which may have minutes to go.
	loading, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t.Started = time.Now()
	err = st.send(loading, spec, t, observer{
		started: func() {
			t.Started = time.Now()
			live.Started()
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
			b.OnInterval(i)
		},
	})
	t.Ended = time.Now()
	live.End()
	close(ended)
	samplers.Wait()
	if !b.reusesPorts() {
		t.Warnings = slices.Concat(t.Warnings, churnWarnings(spec, t.Outcome, len(st.generators)))
	}

	var after map[string]counter.Values
	if err = cmp.Or(context.Cause(loading), err); err == nil {
		after, err = drain(ctx, st.servers)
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
		if counters := after[w.name]; counters != nil {
			record.Counters = counters.Since(w.base)
			b.Feed.Counters(t.Study, t.Scenario, w.name, record.Counters)
		}
		if i == 1 && st.encrypted() {
			record.Key = b.Link.KeyType(w.config)
		}
		t.Servers[w.name] = record
	}
	return err
}

// encrypted reports whether anything in the trial may meet the certificate of the server under test.
func (st *stage) encrypted() bool {
	shapes := []load.Shape{st.spec.Shape}
	for _, f := range st.further {
		shapes = append(shapes, f.spec.Shape)
	}
	for _, shape := range shapes {
		if shape.Transport.Encrypted() || shape.Replay != nil && len(shape.Replay.Mix) > 0 {
			return true
		}
	}
	return false
}

// idleWatts returns zero, at once, on a host that does not measure its energy.
func (b *Bench) idleWatts(ctx context.Context, path []party) (float64, error) {
	if !b.Link.Metered() || len(path) == 0 {
		return 0, nil
	}
	p := path[0]
	first, err := p.Probe(ctx, agent.Probe{})
	if err != nil {
		return 0, err
	}
	select {
	case <-ctx.Done():
	case <-time.After(idleSpan):
	}
	last, err := p.Probe(ctx, agent.Probe{})
	if err != nil {
		return 0, err
	}
	return (last.Joules - first.Joules) / (last.AtSeconds - first.AtSeconds), nil
}

// drain returns the servers' counters once no more queries are reaching them, and no resolver is still
// verifying a backlog. That would take the core from the next trial's server.
func drain(ctx context.Context, path []party) (map[string]counter.Values, error) {
	counters := map[string]counter.Values{}
	err := await.Until(ctx, "the servers to drain", 15*time.Second, func(ctx context.Context) (busy error) {
		for _, p := range path {
			now, err := p.counters(ctx)
			if err != nil {
				return await.Final(fmt.Errorf("reading the counters of %s: %w", p.name, err))
			}
			if last := counters[p.name]; last == nil || last[counter.Queries] != now[counter.Queries] {
				busy = fmt.Errorf("queries still reach %s", p.name)
			} else if last[counter.Verifications] != now[counter.Verifications] {
				busy = fmt.Errorf("%s is still verifying signatures", p.name)
			}
			counters[p.name] = now
		}
		return busy
	})
	return counters, err
}
