package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/trial"
)

// Watcher follows a run.
type Watcher interface {
	// Starting comes before each block, with the time that the rest of the run should take if no rounds are added
	// or left out.
	Starting(p *plan.Plan, block plan.Block, left time.Duration)
	// Stored comes after each trial or failed attempt. soFar reads a run of only its scenario's trials.
	Stored(t record.Trial, soFar func() (*record.Run, error))
	// Apart says what is being done beside the trials that are measured.
	Apart(what string)
	// Retrying comes before each attempt but the first.
	Retrying(attempt, of int)
	// Paused comes after each stretch of one study's trials but the last. With provisional set, every
	// study has just had its first round.
	Paused(provisional bool) error
}

// Execute runs the trials and stores them. One that is interrupted is not stored.
func (b *Bench) Execute(ctx context.Context, w Watcher) error {
	if err := b.Run.Save(b.Dir); err != nil {
		return err
	}
	passes := b.passes()
	b.eta = newETA(passes, b.profilingTime())
	for i, p := range passes {
		if err := b.open(ctx, p.plan); err != nil {
			return fmt.Errorf("starting %s: %w", p.plan.Study, err)
		}
		if err := b.compare(ctx, p.plan, w); err != nil {
			return err
		}
		b.allot(passes[i:])
		for _, block := range p.plan.Gather(p.slots) {
			if !b.affords(p.plan, block) {
				b.eta.drop(p.plan, block)
			} else if err := b.run(ctx, p, block, w); err != nil {
				return err
			}
		}
		if err := b.prolong(ctx, p, w); err != nil {
			return err
		}
		if i < len(passes)-1 {
			if err := w.Paused(p.provisional); err != nil {
				return err
			}
		}
	}
	for i := range b.Run.Plans {
		if err := b.profile(ctx, &b.Run.Plans[i], w); err != nil {
			return err
		}
	}
	return b.finish()
}

func (b *Bench) run(ctx context.Context, p pass, block plan.Block, w Watcher) error {
	w.Starting(p.plan, block, b.eta.left())
	defer func(start time.Time) {
		b.time.book(p.plan, block, start)
		b.eta.ran(p.plan, block, time.Since(start))
	}(time.Now())
	return b.fill(ctx, p, block, w)
}

func (b *Bench) finish() error {
	b.Run.Finished = time.Now()
	return b.Run.Save(b.Dir)
}

// Once runs one trial of the run's first plan, in place of Execute, and stores it even if it failed.
func (b *Bench) Once(ctx context.Context, slot plan.Slot) (record.Trial, error) {
	p := b.passes()[0]
	if err := b.open(ctx, p.plan); err != nil {
		return record.Trial{}, err
	}
	t := b.trials(ctx, p.plan, plan.Block{Way: plan.Alone, Arms: []string{slot.Scenario}, Round: slot.Round})[0]
	if ctx.Err() != nil {
		return t, ctx.Err()
	}
	if err := b.Run.Add(b.Dir, t); err != nil || slot != p.slots[len(p.slots)-1] {
		return t, err
	}
	return t, b.finish()
}

// open leaves running only what a study needs, and fits its rates to the host.
func (b *Bench) open(ctx context.Context, p *plan.Plan) error {
	if err := b.keep(ctx, p); err != nil {
		return err
	}
	// A run that is continued keeps its rates.
	if _, fitted := b.Run.Scales[p.Study]; !fitted {
		if err := b.fit(ctx, p); err != nil {
			return err
		}
	}
	return b.Run.Save(b.Dir)
}

func (b *Bench) fit(ctx context.Context, p *plan.Plan) (err error) {
	var scale record.Scale
	if p.Scale != nil {
		if scale, err = b.Series.Fit(ctx, p); err != nil {
			return err
		}
	}
	scale.Capacities = map[string]float64{}
	for _, id := range plan.FittedTo(b.scenarios(p)) {
		if s, runs := p.Scenario(id); !runs || s.Own() || b.Run.Skips(p.Study, id) {
			return fmt.Errorf("a load is fitted to %.100q, which cannot run here", id)
		}
		if scale.Capacities[id], err = b.capacity(ctx, p, id); err != nil {
			return err
		}
	}
	if scale.AskedQPS > 0 || len(scale.Capacities) > 0 {
		b.Run.Scales[p.Study] = scale
	}
	return nil
}

// capacity is the median throughput of a scenario that a load is fitted to.
func (b *Bench) capacity(ctx context.Context, p *plan.Plan, id string) (float64, error) {
	block, rates := plan.Block{Way: plan.Alone, Arms: []string{id}}, make([]float64, plan.FitTrials)
	for i := range rates {
		t := b.trials(ctx, p, block)[0]
		for attempt := 1; t.Error != "" && attempt < attempts && b.lab.Repair(ctx) == nil; attempt++ {
			t = b.trials(ctx, p, block)[0]
		}
		m := t.Outcome.Measured
		if t.Error != "" || m.QPS() == 0 || 2*m.Errors() > m.Answered {
			return 0, fmt.Errorf("measuring %s, which a load is fitted to: %s", id, cmp.Or(t.Error, "it got no good answers"))
		}
		rates[i] = m.QPS()
	}
	slices.Sort(rates)
	return rates[len(rates)/2], nil
}

func (b *Bench) trials(ctx context.Context, p *plan.Plan, block plan.Block) []record.Trial {
	jobs := lo.Map(p.Arms(block), func(s plan.Scenario, _ int) trial.Job { return b.Job(p.Study, s) })
	return b.Series.Run(ctx, block, jobs, p.Seed)
}
