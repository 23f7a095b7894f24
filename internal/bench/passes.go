package bench

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// pass is some of one study's trials, which run with only that study's servers up.
type pass struct {
	plan  *plan.Plan
	slots []plan.Slot
	// provisional marks the pass after which every study has had its first round.
	provisional bool
	// open marks the one that further rounds may follow.
	open bool
}

// read returns a run of only the stored trials of some of the plan's arms.
func (b *Bench) read(p *plan.Plan, ids ...string) (*record.Run, error) {
	run := &record.Run{Plans: []plan.Plan{*p}, Answers: b.Run.Answers}
	for _, id := range ids {
		trials, err := b.Run.TrialsOf(b.Dir, p.Study, id)
		if err != nil {
			return run, err
		}
		run.Trials = append(run.Trials, trials...)
	}
	return run, nil
}

// SoFar returns a run of only one study's stored trials.
func (b *Bench) SoFar(p *plan.Plan) (*record.Run, error) {
	return b.read(p, lo.Uniq(lo.Map(p.Trials, func(slot plan.Slot, _ int) string { return slot.Scenario }))...)
}

// passes orders the trials. A first pass leaves for later the scenarios that run only once, since no verdict
// rests on them, and arms at once, since one round of those shows nothing.
func (b *Bench) passes() []pass {
	var first, rest []pass
	for i := range b.Run.Plans {
		whole := pass{plan: &b.Run.Plans[i], slots: b.Slots(&b.Run.Plans[i])}
		if b.FirstPass {
			round := whole
			round.slots, whole.slots = lo.FilterReject(whole.slots, func(slot plan.Slot, _ int) bool {
				s, _ := whole.plan.Scenario(slot.Scenario)
				return slot.Round == 1 && s.Repeats > 1 && whole.plan.BlockOf(slot.Scenario).Way != plan.AtOnce
			})
			first = append(first, round)
		}
		// A run that had come to its end has had its further rounds, unless it is given more time.
		ended := b.earlier != nil && b.earlier.completed != nil && !b.earlier.Finished.IsZero() && b.Within == 0
		whole.open = (!ended || len(whole.slots) > 0) &&
			slices.ContainsFunc(b.scenarios(whole.plan), func(s plan.Scenario) bool { return s.Open })
		rest = append(rest, whole)
	}
	empty := func(p pass) bool { return len(p.slots) == 0 && !p.open }
	if first = slices.DeleteFunc(first, empty); len(first) > 0 {
		first[len(first)-1].provisional = true
	}
	return append(first, slices.DeleteFunc(rest, empty)...)
}

// Forecast is what a run has still to do.
type Forecast struct {
	Trials int
	// Duration is that of all trials, and FirstPass of those up to the provisional report, if there is one.
	// Fixed is that of those which no budget leaves out.
	Duration, FirstPass, Fixed time.Duration
	// Open is set where rounds may be added or left out.
	Open bool
}

// Forecast estimates the run. Before Admit, it counts the scenarios that will be skipped as well.
func (b *Bench) Forecast() (f Forecast) {
	for _, p := range b.passes() {
		f.Trials, f.Open = f.Trials+len(p.slots), f.Open || p.open
		fixed, open := p.takes()
		f.Duration, f.Fixed = f.Duration+fixed+open, f.Fixed+fixed
		if p.provisional {
			f.FirstPass = f.Duration
		}
	}
	if f.Duration += b.profilingTime(); b.Within > 0 {
		f.Duration = min(f.Duration, max(b.Within, f.Fixed+b.profilingTime()))
	}
	return f
}

// takes estimates the blocks that must run, and those that a budget may leave out.
func (p pass) takes() (fixed, open time.Duration) {
	for _, block := range p.plan.Gather(p.slots) {
		if mustRun(p.plan, block) {
			fixed += p.plan.Takes(block)
		} else {
			open += p.plan.Takes(block)
		}
	}
	return fixed, open
}
