package trial

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// armError is an error with the position of the arm that met it.
type armError struct {
	error
	arm int
}

func (e armError) Unwrap() error { return e.error }

func ofArm(arm int, err error) error {
	if err == nil {
		return nil
	}
	return armError{err, arm}
}

// Run runs one round of a block, with a job for each arm, and returns their trials. If an arm fails, all
// stop, and it returns only that one's. What went wrong is in the record, so that the run can go on.
func (r *Series) Run(ctx context.Context, block plan.Block, jobs []Job, seed uint64) []record.Trial {
	trials := make([]record.Trial, len(jobs))
	for i, job := range jobs {
		// The scenarios of a round get the same random choices, so that they differ only as they were meant to.
		jobs[i].seed = seed + uint64(block.Round)
		trials[i] = record.Trial{
			Study: job.Study, Scenario: job.Scenario.ID, Round: block.Round, Started: time.Now(), Ended: time.Now(),
			Servers: map[string]record.Process{}, Fault: record.FaultSetup,
		}
		if block.Way != plan.Alone {
			trials[i].Block = &block
		}
	}
	err := r.run(ctx, block.Way, jobs, trials)
	if err != nil {
		r.Servers.Reset()
	}
	r.host = nil
	if err = errors.Join(err, r.Host.RestoreHost(context.WithoutCancel(ctx))); err == nil {
		for i := range trials {
			trials[i].Fault = ""
		}
		return trials
	}
	first, _ := errors.AsType[armError](err)
	t := trials[first.arm]
	t.Error = err.Error()
	if DiskFull(err) {
		t.Fault = record.FaultDisk
	}
	return []record.Trial{t}
}

func (r *Series) run(ctx context.Context, way plan.Way, jobs []Job, trials []record.Trial) error {
	r.host = jobs[0].Scenario.Host
	if err := r.Host.SetHost(ctx, r.host); err != nil {
		return err
	}
	arms, err := r.setUpAll(ctx, jobs)
	if err != nil {
		return err
	}
	all, ctx := errgroup.WithContext(ctx)
	var gate *agent.Gate
	var turns *turns
	switch way {
	case plan.AtOnce:
		gate = agent.NewGate(len(arms))
	case plan.InTurns:
		turns = newTurns(len(arms))
		all.Go(func() error {
			turns.give(ctx)
			return nil
		})
	}
	for i, up := range arms {
		t := &trials[i]
		t.Warnings, up.gate, up.turns, up.Load.InTurns = up.warnings, gate, turns, turns != nil
		up.sow(up.seed, t.Scenario)
		all.Go(func() error {
			return ofArm(i, r.guard(ctx, up, t, func() error {
				return up.Target.Around(ctx, up, t, func() error { return r.delayed(ctx, up, t) })
			}))
		})
	}
	return all.Wait()
}
