package bench

import (
	"context"
	"fmt"
	"syscall"

	"github.com/samber/lo"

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

// fill runs a block, and again if an arm cannot be completed. That arm's attempt is stored, unless it is
// interrupted. In the end the other arms run without it. An error ends the run.
//
// A block that was completed is never run again, valid or not: that would pick the lucky ones.
func (b *Bench) fill(ctx context.Context, p pass, block plan.Block, w Watcher) error {
	if len(block.Arms) == 0 || block.Way == plan.AtOnce && len(block.Arms) == 1 {
		return nil
	}
	var t record.Trial
	for attempt := 1; attempt <= attempts; attempt++ {
		if attempt > 1 {
			w.Retrying(attempt, attempts)
		}
		if err := b.inputs.check(p.plan); err != nil {
			return err
		}
		trials := b.trials(ctx, p.plan, block)
		if t = trials[0]; ctx.Err() != nil && t.Error != "" {
			return ctx.Err()
		}
		for _, t := range trials {
			if err := b.Run.Add(b.Dir, t); err != nil {
				return err
			}
		}
		for _, t := range trials {
			w.Stored(t, func() (*record.Run, error) { return b.read(p.plan, t.Scenario) })
		}
		if t.Error == "" {
			b.failures = 0
			return ctx.Err()
		}
		if t.Fault == record.FaultDisk {
			return fmt.Errorf("%w for a trial: %s", syscall.ENOSPC, t.Error)
		}
		err := b.lab.Repair(ctx)
		if err == nil {
			err = b.keep(ctx, p.plan)
		}
		if err != nil {
			return fmt.Errorf("the lab broke, and could not be repaired: %w\n%q repairs it", err, command.Self("up"))
		}
	}
	tried, _ := b.triedBefore(p.plan.Study, plan.Slot{Scenario: t.Scenario, Round: t.Round})
	switch {
	case tried:
		// A continued run meets its earlier failures one after another, so they say nothing of the lab.
	case t.Fault == record.FaultServer:
		// A server that its load kills is a finding, and no reason to leave the other scenarios unmeasured.
		b.failures = 0
	default:
		if b.failures++; b.failures == failuresInARow {
			return fmt.Errorf("stopped after %d trials in a row failed. The last: %s", b.failures, t.Error)
		}
	}
	block.Arms = lo.Without(block.Arms, t.Scenario)
	return b.fill(ctx, p, block, w)
}
