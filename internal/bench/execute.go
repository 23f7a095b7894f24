package bench

import (
	"context"
	"fmt"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// Watcher follows a run.
type Watcher interface {
	// Starting comes before each trial, with the time that the rest of the run should take.
	Starting(p *plan.Plan, slot plan.Slot, left time.Duration)
	// Stored comes after each attempt. soFar reads a run of only its scenario's trials.
	Stored(t record.Trial, soFar func() (*record.Run, error))
	// Retrying comes before each attempt but the first.
	Retrying(attempt, of int)
	// Paused comes after each stretch of one study's trials but the last. With provisional set, every
	// scenario has just run once.
	Paused(provisional bool) error
}

// Execute runs the trials and stores them. One that is interrupted is not stored.
func (b *Bench) Execute(ctx context.Context, w Watcher) error {
	if err := b.Run.Save(b.Dir); err != nil {
		return err
	}
	passes, total, start := b.passes(), b.Forecast().Duration, time.Now()
	var done time.Duration
	for i, p := range passes {
		if err := b.open(ctx, p); err != nil {
			return fmt.Errorf("starting %s: %w", p.plan.Study, err)
		}
		for _, slot := range p.slots {
			// The pace so far corrects the estimate, more as there is more of it.
			pace := float64(time.Since(start)+20*time.Second) / float64(done+20*time.Second)
			w.Starting(p.plan, slot, time.Duration(pace*float64(total-done)))
			if err := b.fill(ctx, p, slot, w); err != nil {
				return err
			}
			done += estimate(p.plan, slot)
		}
		if i < len(passes)-1 {
			if err := w.Paused(p.provisional); err != nil {
				return err
			}
		}
	}
	return b.finish()
}

func (b *Bench) finish() error {
	b.Run.Finished = time.Now()
	return b.Run.Save(b.Dir)
}

// Once runs one trial of the run's first plan, in place of Execute, and stores it even if it failed.
func (b *Bench) Once(ctx context.Context, slot plan.Slot) (record.Trial, error) {
	p := b.passes()[0]
	if err := b.open(ctx, p); err != nil {
		return record.Trial{}, err
	}
	t := b.trial(ctx, p, slot)
	if ctx.Err() != nil {
		return t, ctx.Err()
	}
	if err := b.Run.Add(b.Dir, t); err != nil || slot != p.slots[len(p.slots)-1] {
		return t, err
	}
	return t, b.finish()
}

// open leaves running only what a study needs, and fits its rates to the host.
func (b *Bench) open(ctx context.Context, p pass) error {
	if err := b.lab.Keep(ctx, b.scenarios(p.plan)); err != nil {
		return err
	}
	// A run that is continued keeps its rates.
	if _, fitted := p.run.Scales[p.plan.Study]; !fitted && p.plan.Scale != nil {
		scale, err := b.Series.Fit(ctx, p.plan)
		if err != nil {
			return err
		}
		if scale.AskedQPS > 0 {
			p.run.Scales[p.plan.Study] = scale
		}
	}
	return p.run.Save(p.dir)
}

func (b *Bench) trial(ctx context.Context, p pass, slot plan.Slot) record.Trial {
	s, _ := p.plan.Scenario(slot.Scenario)
	job := b.Job(p.plan.Study, s)
	job.Factor = p.run.Scales[p.plan.Study].Factor
	return b.Series.Run(ctx, job, slot.Round, p.plan.Seed)
}
