package bench

import (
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
	// run and dir take the trials. Shortened ones are a run of their own.
	run *record.Run
	dir string
	// provisional marks the pass after which every scenario has run once.
	provisional bool
}

// passes orders the trials. With FirstPass, every scenario of every study runs once before any is
// repeated: shortened where the study has such a plan, and otherwise as its first round.
func (b *Bench) passes() []pass {
	var first, rest []pass
	shortened := b.Run.Shortened(b.FirstPass)
	for i := range b.Run.Plans {
		whole := pass{plan: &b.Run.Plans[i], slots: b.Slots(&b.Run.Plans[i]), run: b.Run, dir: b.Dir}
		if j := slices.IndexFunc(b.FirstPass, func(p plan.Plan) bool { return p.Study == whole.plan.Study }); j >= 0 {
			short := &b.FirstPass[j]
			first = append(first, pass{plan: short, slots: b.Slots(short), run: shortened, dir: filepath.Join(b.Dir, record.FirstPass)})
		} else if len(b.FirstPass) > 0 {
			round := whole
			round.slots = slices.DeleteFunc(slices.Clone(whole.slots), func(slot plan.Slot) bool { return slot.Round > 1 })
			first, whole.slots = append(first, round), whole.slots[len(round.slots):]
		}
		rest = append(rest, whole)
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

// Forecast estimates the run. Before Admit, it counts the scenarios that will be skipped as well.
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
