package bench

import (
	"context"
	"fmt"
	"syscall"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/x/command"
)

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
