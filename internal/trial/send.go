package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

type observer struct {
	started  func()
	interval func(load.Interval)
}

// Quietly follows nothing of a load.
var Quietly load.Observer = observer{func() {}, func(load.Interval) {}}

func (o observer) Started()                 { o.started() }
func (o observer) Interval(i load.Interval) { o.interval(i) }

// send runs the main load, and from its start the further loads, the actors and the faults. When one fails, all stop.
func (up *Setup) send(ctx context.Context, spec load.Spec, t *record.Trial, watchers []*watcher, main observer) error {
	all, ctx := errgroup.WithContext(ctx)
	var recording sync.Mutex
	t.Loads, t.Actors = map[string]record.Load{}, map[string]json.RawMessage{}
	begin := func() {
		main.started()
		start := t.Started
		for _, f := range up.further {
			all.Go(func() error {
				record, err := f.send(ctx, start)
				recording.Lock()
				defer recording.Unlock()
				t.Loads[f.name] = record
				return err
			})
		}
		t.Faults = make([]record.Inflicted, len(up.faults))
		for i, f := range up.faults {
			struck, _ := lo.Find(watchers, func(w *watcher) bool { return w.ID.Kind == f.Server })
			all.Go(func() (err error) {
				t.Faults[i], err = f.strike(ctx, struck, start)
				return err
			})
		}
		for _, p := range up.actors {
			all.Go(func() error {
				record, err := p.Act(ctx, p.act)
				if err != nil {
					return fmt.Errorf("the actor %s: %w", p.act.Kind, err)
				}
				recording.Lock()
				defer recording.Unlock()
				t.Actors[p.act.Kind] = record
				return nil
			})
		}
	}
	all.Go(func() (err error) {
		if spec.Engine == plan.NoEngine {
			begin()
			return nil
		}
		t.Outcome, err = up.sendShared(ctx, spec, observer{begin, main.interval})
		return err
	})
	return all.Wait()
}

func (f further) send(ctx context.Context, start time.Time) (record.Load, error) {
	record := record.Load{StartSeconds: f.start.Seconds(), Spec: f.spec}
	err := Rest(ctx, time.Until(start.Add(f.start)))
	if err != nil {
		return record, err
	}
	record.Outcome, err = f.Run(ctx, f.spec, observer{func() { record.StartSeconds = time.Since(start).Seconds() }, func(load.Interval) {}})
	if err != nil {
		err = fmt.Errorf("the load %s: %w", f.name, err)
	}
	return record, err
}

// sendShared has the generators send one load between them. To the observer they are one.
func (up *Setup) sendShared(ctx context.Context, spec load.Spec, to observer) (load.Outcome, error) {
	if up.gate != nil {
		outcome, _, err := up.gate.Run(ctx, agent.Share{Client: up.Generators[0].Client, Spec: spec, Observer: to})
		return outcome, err
	}
	if len(up.Generators) == 1 {
		return up.Generators[0].Run(ctx, spec, to)
	}
	specs := load.Split(spec, len(up.Generators))
	shares, waiting := make([]agent.Share, len(specs)), make([][]load.Interval, len(specs))
	var telling sync.Mutex
	started := sync.OnceFunc(to.started)
	for i, part := range specs {
		if part.Sources.IsValid() {
			part.Sources = up.sources[i]
		}
		shares[i] = agent.Share{Client: up.Generators[i].Client, Spec: up.Endpoint.Aim(part), Observer: observer{started, func(interval load.Interval) {
			telling.Lock()
			defer telling.Unlock()
			waiting[i] = append(waiting[i], interval)
			if merged, ok := takeOldest(waiting); ok {
				to.interval(merged)
			}
		}}}
	}
	return agent.RunTogether(ctx, shares)
}

// takeOldest merges each generator's oldest interval, once they all have one.
func takeOldest(waiting [][]load.Interval) (load.Interval, bool) {
	oldest := make([]load.Outcome, len(waiting))
	for i, intervals := range waiting {
		if len(intervals) == 0 {
			return load.Interval{}, false
		}
		oldest[i].Intervals = intervals[:1]
	}
	for i := range waiting {
		waiting[i] = waiting[i][1:]
	}
	return load.Combine(oldest...).Intervals[0], true
}

// shiftPhases gives the parts of the phases that fall within a further load, on that load's clock.
func shiftPhases(phases []load.Phase, start, duration unit.Duration) (shifted []load.Phase) {
	for _, p := range phases {
		if p.From, p.To = max(0, p.From-start), min(duration, p.To-start); p.From < p.To {
			shifted = append(shifted, p)
		}
	}
	return shifted
}

// Rest waits for a time, unless the context ends first.
func Rest(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err()
}
