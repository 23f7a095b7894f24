package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
)

// scheduled is a fault that is ready.
type scheduled struct {
	plan.Fault
	inflict server.Inflict
}

func (r *Series) readyFaults(ctx context.Context, up *Setup) error {
	for _, f := range up.Scenario.Faults {
		i := slices.IndexFunc(up.Servers, func(s server.Running) bool { return s.Kind.Name == f.Server })
		if i < 0 {
			return fmt.Errorf("a fault can strike only a server that dnslab runs, and not %s", f.Server)
		}
		inflict, err := r.Servers.Fault(ctx, up.Servers[i], f)
		if err != nil {
			return fmt.Errorf("getting ready to %s: %w", f, err)
		}
		up.faults = append(up.faults, scheduled{f, inflict})
	}
	return nil
}

// strike waits for a fault's time, inflicts it, and says how it went. w watches its server.
func (f scheduled) strike(ctx context.Context, w *watcher, start time.Time) (record.Inflicted, error) {
	done := record.Inflicted{Fault: f.Fault}
	if err := Rest(ctx, time.Until(start.Add(f.At.Std()))); err != nil {
		return done, err
	}
	if f.EndsProcess() && !w.Config.Stock {
		w.counting.Lock()
		defer w.counting.Unlock()
		if err := w.carryCounters(ctx); err != nil {
			return done, err
		}
	}
	defer w.feed.Mark(w.up.Study, w.up.Scenario.ID, f.String())()
	span, err := f.inflict(ctx)
	if err != nil {
		return done, fmt.Errorf("the fault %q: %w", f, err)
	}
	since := func(t time.Time) float64 { return t.Sub(start).Round(time.Millisecond).Seconds() }
	done.FromSeconds, done.ToSeconds, done.Packets = since(span.From), since(span.To), span.Packets
	// Its figures would leave a part of it out. Its end is noticed a moment late.
	if end := w.up.Scenario.End(); done.ToSeconds > end.Std().Seconds()+0.5 {
		return done, fmt.Errorf("the fault %q lasted until %.1f s, and the load ended at %s: lengthen load.duration", f, done.ToSeconds, end)
	}
	return done, nil
}

// carryCounters keeps what a server has counted, which its next process starts without.
func (w *watcher) carryCounters(ctx context.Context) error {
	last, err := w.Counters(ctx, w.Agents...)
	if err != nil {
		return fmt.Errorf("reading the counters of %s: %w", w.Kind.Name, err)
	}
	for name, value := range last {
		w.base[name] -= value
	}
	return nil
}
