package bench

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
	"dnslab/internal/x/command"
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

const (
	// attempts is how often one command tries a trial that cannot be completed.
	attempts = 3
	// A lab that fails every attempt at this many trials in a row needs its user.
	failuresInARow = 5
)

// fill runs a slot's trial, and again if it cannot be completed. Every attempt is stored, unless it
// is interrupted. An error ends the run.
//
// A trial that was completed is never run again, valid or not: that would pick the lucky ones.
func (b *Bench) fill(ctx context.Context, p pass, slot plan.Slot, w Watcher) error {
	soFar := func() (*record.Run, error) {
		trials, err := p.run.TrialsOf(p.dir, p.plan.Study, slot.Scenario)
		return &record.Run{Plans: p.run.Plans, Trials: trials}, err
	}
	var t record.Trial
	for attempt := 1; attempt <= attempts; attempt++ {
		if attempt > 1 {
			w.Retrying(attempt, attempts)
		}
		if err := b.inputs.check(p.plan); err != nil {
			return err
		}
		t = b.trial(ctx, p, slot)
		if ctx.Err() != nil && t.Error != "" {
			return ctx.Err()
		}
		if err := p.run.Add(p.dir, t); err != nil {
			return err
		}
		w.Stored(t, soFar)
		if t.Error == "" {
			b.failures = 0
			return ctx.Err()
		}
		if t.Fault == record.FaultDisk {
			return fmt.Errorf("%w for a trial: %s", syscall.ENOSPC, t.Error)
		}
		err := b.lab.Repair(ctx)
		if err == nil {
			err = b.lab.Keep(ctx, b.scenarios(p.plan))
		}
		if err != nil {
			return fmt.Errorf("the lab broke, and could not be repaired: %w\n%q repairs it", err, command.Self("up"))
		}
	}
	// A continued run meets its earlier failures one after another, so they say nothing of the lab.
	if tried, _ := b.triedBefore(p.plan.Study, slot); tried {
		return nil
	}
	// A server that its load kills is a finding, and no reason to leave the other scenarios unmeasured.
	b.failures++
	if t.Fault == record.FaultServer {
		b.failures = 0
	} else if b.failures == failuresInARow {
		return fmt.Errorf("stopped after %d trials in a row failed. The last: %s", b.failures, t.Error)
	}
	return nil
}

// stamps holds the size and time that each input file had when its hash was last found right.
type stamps map[unit.File]string

// check fails if one of a plan's files has been edited. Zones and query lists are read again during
// a run, so later trials would be pooled with unlike ones.
func (s stamps) check(plan *plan.Plan) error {
	now, touched := stamps{}, false
	for file := range plan.Inputs {
		if info, err := os.Stat(string(file)); err == nil {
			now[file] = fmt.Sprint(info.Size(), info.ModTime())
		}
		touched = touched || now[file] == "" || now[file] != s[file]
	}
	if !touched {
		return nil
	}
	if changes := plan.CheckInputs(); len(changes) > 0 {
		return fmt.Errorf("%s since the run began: put back what it was", strings.Join(changes, ", and "))
	}
	maps.Copy(s, now)
	return nil
}
