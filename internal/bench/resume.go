package bench

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/x/secret"

	"github.com/samber/lo"
)

// earlier is a stored run that a bench repeats or continues.
type earlier struct {
	*record.Run
	// changedInputs names the files that differ from those that it had.
	changedInputs []string
	// completed holds its trials, if it is continued, and is false for those that failed.
	completed map[trialKey]bool
}

type trialKey struct {
	study string
	plan.Slot
}

// Repeat begins a new run of a stored one's plans, with their seeds.
func Repeat(version string, stored *record.Run) (*Bench, error) {
	b := New(version, stored.Plans)
	// Its trials would only take memory.
	before := *stored
	before.Trials = nil
	b.earlier = &earlier{Run: &before}
	for _, p := range stored.Plans {
		b.earlier.changedInputs = append(b.earlier.changedInputs, p.CheckInputs()...)
		if err := p.RefreshInputs(); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Resume continues the run that is stored in dir, with the trials that it lacks.
func Resume(version, dir string, stored *record.Run) (*Bench, error) {
	b, err := Repeat(version, stored)
	if err != nil {
		return nil, err
	}
	b.earlier.completed = map[trialKey]bool{}
	for _, t := range stored.Trials {
		b.earlier.completed[trialKey{t.Study, plan.Slot{Scenario: t.Scenario, Round: t.Round}}] = t.Error == ""
	}
	for i, p := range stored.Plans {
		var slots []plan.Slot
		for key := range b.earlier.completed {
			if key.study == p.Study {
				slots = append(slots, key.Slot)
			}
		}
		for _, block := range p.Gather(slots) {
			b.time.book(&stored.Plans[i], block, time.Now().Add(-p.Takes(block)))
		}
	}
	continued := *b.earlier.Run
	continued.Finished, continued.Versions = b.Run.Finished, b.Run.Versions
	if continued.Scales == nil {
		continued.Scales = b.Run.Scales
	}
	b.Run = &continued
	// Another run may move results/latest, while this one goes on or before it is resumed again.
	b.Dir, err = filepath.EvalSymlinks(dir)
	return b, err
}

// Changes says, after Rehearse, how the run differs from the one that it repeats. It is an error for one
// that is continued to differ at all.
func (b *Bench) Changes() ([]string, error) {
	if b.earlier == nil {
		return nil, nil
	}
	changes := append(b.Run.Changes(b.earlier.Run), b.earlier.changedInputs...)
	if b.earlier.completed != nil && len(changes) > 0 {
		return nil, fmt.Errorf("%s cannot be continued, since its trials would be unlike the new ones:\n  %s\n"+
			"To measure it anew, use --from", b.Dir, strings.Join(changes, "\n  "))
	}
	return changes, nil
}

// triedBefore reports whether an earlier command of this run had a trial, and whether it completed it.
func (b *Bench) triedBefore(study string, slot plan.Slot) (tried, completed bool) {
	if b.earlier != nil {
		completed, tried = b.earlier.completed[trialKey{study, slot}]
	}
	return tried, completed
}

// Slots returns the trials that a plan has still to run: not those of skipped scenarios, nor those
// that an earlier command completed. Arms at once all run again if one must, since each bears on the others.
func (b *Bench) Slots(p *plan.Plan) []plan.Slot {
	slots := slices.DeleteFunc(slices.Clone(p.Trials), func(slot plan.Slot) bool { return b.Run.Skips(p.Study, slot.Scenario) })
	lacking := map[plan.Slot]bool{}
	for _, slot := range slots {
		if _, completed := b.triedBefore(p.Study, slot); !completed {
			block := p.BlockOf(slot.Scenario)
			for _, arm := range lo.Ternary(block.Way == plan.AtOnce, block.Arms, []string{slot.Scenario}) {
				lacking[plan.Slot{Scenario: arm, Round: slot.Round}] = true
			}
		}
	}
	return slices.DeleteFunc(slots, func(slot plan.Slot) bool { return !lacking[slot] })
}

// digest notes the plans that a continued run must share with its first part, since run.json may be edited.
func (b *Bench) digest() error {
	sum := sha256.New()
	for _, p := range b.Run.Plans {
		text, err := json.Marshal([]any{p.Study, p.Seed, p.Scenarios})
		if err != nil {
			return err
		}
		// A digest of the secrets would let a reader of the run test guesses at them.
		fmt.Fprintf(sum, "%s\n", secret.Known{}.Hide(text))
	}
	b.Run.Digests = map[string]string{"plan": fmt.Sprintf("%x", sum.Sum(nil))}
	return nil
}
