package run

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// pass is some of one study's trials, which run with only that study's servers up.
type pass struct {
	plan  *plan.Plan
	slots []plan.Slot
	// shortened marks a plan of FirstPass, and provisional the pass that completes the first one.
	shortened, provisional bool
}

// passes orders the trials. With FirstPass, every scenario of every study runs once before any is
// repeated: shortened where the study has such a plan, and otherwise as its first round.
func (b *Bench) passes() []pass {
	var first, rest []pass
	for i := range b.Run.Plans {
		planned := &b.Run.Plans[i]
		slots := b.Slots(planned)
		if short := slices.IndexFunc(b.FirstPass, func(p plan.Plan) bool { return p.Study == planned.Study }); short >= 0 {
			first = append(first, pass{plan: &b.FirstPass[short], slots: b.Slots(&b.FirstPass[short]), shortened: true})
		} else if len(b.FirstPass) > 0 {
			later := slices.IndexFunc(slots, func(slot plan.Slot) bool { return slot.Round > 1 })
			if later < 0 {
				later = len(slots)
			}
			first, slots = append(first, pass{plan: planned, slots: slots[:later]}), slots[later:]
		}
		rest = append(rest, pass{plan: planned, slots: slots})
	}
	empty := func(p pass) bool { return len(p.slots) == 0 }
	if first = slices.DeleteFunc(first, empty); len(first) > 0 {
		first[len(first)-1].provisional = true
	}
	return append(first, slices.DeleteFunc(rest, empty)...)
}

// Forecast is what a run has still to do.
type Forecast struct {
	Trials int
	// Duration is that of all trials, and FirstPass of those up to the provisional report, if there is one.
	Duration, FirstPass time.Duration
}

// Forecast estimates the run. Before Prepare, it counts the scenarios that will be skipped as well.
func (b *Bench) Forecast() (f Forecast) {
	for _, p := range b.passes() {
		f.Trials += len(p.slots)
		for _, slot := range p.slots {
			f.Duration += estimate(p.plan, slot)
		}
		if p.provisional {
			f.FirstPass = f.Duration
		}
	}
	return f
}

func estimate(plan *plan.Plan, slot plan.Slot) time.Duration {
	s, _ := plan.Scenario(slot.Scenario)
	return s.Estimate()
}

// Execute runs the trials, after Prepare, and stores them in dir. One that is interrupted is not stored.
func (b *Bench) Execute(ctx context.Context, dir string) error {
	if err := b.Run.Save(dir); err != nil {
		return err
	}
	whole, shortened := b.Run, b.Run.Shortened(b.FirstPass)
	defer func() { b.Run = whole }()
	passes, total, start := b.passes(), b.Forecast().Duration, time.Now()
	var done time.Duration
	for i, p := range passes {
		if b.Run, b.dir = whole, dir; p.shortened {
			b.Run, b.dir = shortened, filepath.Join(dir, record.FirstPass)
		}
		if err := b.open(ctx, p.plan, b.dir); err != nil {
			return fmt.Errorf("starting %s: %w", p.plan.Study, err)
		}
		for _, slot := range p.slots {
			// The pace so far corrects the estimate, more as there is more of it.
			pace := float64(time.Since(start)+20*time.Second) / float64(done+20*time.Second)
			b.OnStart(p.plan, slot, time.Duration(pace*float64(total-done)))
			if err := b.fill(ctx, p.plan, slot, b.dir); err != nil {
				return err
			}
			done += estimate(p.plan, slot)
		}
		if i < len(passes)-1 {
			if err := b.OnStudy(); err != nil {
				return err
			}
		}
		if p.provisional && b.OnFirstPass != nil {
			b.OnFirstPass()
		}
	}
	whole.Finished = time.Now()
	return whole.Save(dir)
}

// SoFar returns a run of only the stored trials of a trial's scenario. It is for OnTrial.
func (b *Bench) SoFar(t record.Trial) (*record.Run, error) {
	trials, err := b.Run.TrialsOf(b.dir, t.Study, t.Scenario)
	return &record.Run{Plans: b.Run.Plans, Trials: trials}, err
}
