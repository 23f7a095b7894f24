package record

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dnslab/internal/plan"
)

// FirstPass is a folder of shortened trials, which a run of format 1 may have within its own. They are a run
// of their own, and are never pooled with trials of full length.
const FirstPass = "first-pass"

// OpenProvisional is Open, but each study whose first round is not yet whole is given as its first
// pass left it, if that is whole or the study has no trial of its own.
func OpenProvisional(dir string) (*Run, error) {
	r, err := Open(dir)
	if err != nil || !r.Finished.IsZero() {
		return r, err
	}
	if _, err := os.Stat(filepath.Join(dir, FirstPass, "run.json")); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	short, err := Open(filepath.Join(dir, FirstPass))
	if err != nil {
		return nil, err
	}
	for _, planned := range short.Plans {
		i := slices.IndexFunc(r.Plans, func(p plan.Plan) bool { return p.Study == planned.Study })
		if i < 0 || r.lacks(r.Plans[i]) <= short.lacks(planned) {
			continue
		}
		r.Plans[i] = planned
		own := func(t Trial) bool { return t.Study == planned.Study }
		r.Trials = append(slices.DeleteFunc(r.Trials, own), slices.DeleteFunc(slices.Clone(short.Trials), func(t Trial) bool { return !own(t) })...)
		r.Scales = maps.Collect(maps.All(r.Scales))
		if delete(r.Scales, planned.Study); short.Scales[planned.Study].AskedQPS > 0 {
			r.Scales[planned.Study] = short.Scales[planned.Study]
		}
	}
	return r, nil
}

// lacks counts the scenarios of a plan that were not skipped and have no trial.
func (r *Run) lacks(plan plan.Plan) int {
	lacking := map[string]bool{}
	for _, slot := range plan.OwnTrials() {
		if !r.Skips(plan.Study, slot.Scenario) {
			lacking[slot.Scenario] = true
		}
	}
	for _, t := range r.Trials {
		if t.Study == plan.Study {
			delete(lacking, t.Scenario)
		}
	}
	return len(lacking)
}
