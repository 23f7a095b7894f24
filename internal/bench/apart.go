package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/trial"
	"dnslab/internal/unit"
)

// sides returns the three arms whose answers are compared, or none if the plan has no change that can run.
func (b *Bench) sides(p *plan.Plan) []plan.Scenario {
	if p.Change == nil {
		return nil
	}
	from, to := p.Change.Of[0], p.Change.Of[1]
	sides := b.arms(p, plan.Block{Way: plan.InTurns, Arms: []string{from, plan.Twin(from), to}})
	if len(sides) < 3 || sides[0].ID == "" || sides[2].ID == "" {
		return nil
	}
	return sides
}

// compare puts the same questions to both sides of a change, before any load.
func (b *Bench) compare(ctx context.Context, p *plan.Plan, w Watcher) error {
	var jobs []trial.Job
	for _, s := range b.sides(p) {
		jobs = append(jobs, b.Job(p.Study, s))
	}
	if _, done := b.compared[p.Study]; done || jobs == nil {
		return nil
	}
	w.Apart("Comparing the answers")
	found, err := b.Series.Compare(ctx, jobs, func(asked int) {
		w.Apart(fmt.Sprintf("Comparing the answers: %s so far", unit.Number(float64(asked))))
	})
	if err != nil {
		return fmt.Errorf("comparing the answers: %w", err)
	}
	if b.Run.Answers == nil {
		b.Run.Answers = map[string]record.Answers{}
	}
	b.compared[p.Study], b.Run.Answers[p.Study] = map[string]trial.Comparison{}, found.Answers
	for _, id := range slices.Concat(p.Change.Of[:], p.Change.LatencyOf[:]) {
		b.compared[p.Study][id] = found
	}
	return b.Run.Save(b.Dir)
}

// profileTime is about how long a trial with a profile takes.
const profileTime = 8 * time.Second

func (b *Bench) profilingTime() (total time.Duration) {
	for i := range b.Run.Plans {
		total += profileTime * time.Duration(len(b.profiled(&b.Run.Plans[i])))
	}
	return total
}

// profiled returns the scenarios that get a profile. A change needs only those of its two sides.
func (b *Bench) profiled(p *plan.Plan) (all []plan.Scenario) {
	for _, s := range b.scenarios(p) {
		wanted := p.Change == nil || s.ID == p.Change.Of[0] || s.ID == p.Change.Of[1]
		if b.CPUProfile && wanted && !s.Own() && s.Search == nil && s.Load.Engine != plan.NoEngine {
			s.ID = plan.Profiled(s.ID)
			all = append(all, s)
		}
	}
	return all
}

// profile gives each scenario one more trial, in which its server is sampled. One that fails spoils nothing.
func (b *Bench) profile(ctx context.Context, p *plan.Plan, w Watcher) error {
	for i, s := range b.profiled(p) {
		if i == 0 {
			if err := b.keep(ctx, p); err != nil {
				return err
			}
		}
		w.Apart("Taking a CPU profile of " + plan.Original(s.ID))
		job := b.Job(p.Study, s)
		job.Profiled = true
		t := b.Series.Run(ctx, plan.Block{Way: plan.Alone, Arms: []string{s.ID}, Round: 1}, []trial.Job{job}, p.Seed)[0]
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if t.Error != "" {
			t.Profile = &record.Profile{Problem: t.Error}
		}
		if err := b.Run.Add(b.Dir, t); err != nil {
			return err
		}
	}
	return nil
}
