package analysis

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// runDifferences lists what, apart from the thing under test, could explain a change between two runs.
func runDifferences(baseline, run *record.Run) []Finding {
	warnings := []Finding{}
	add := func(applies bool, kind finding.Kind, values ...any) {
		if applies {
			warnings = append(warnings, kind.Of(values...))
		}
	}
	differ := func(kind finding.Kind, changed []Finding) { add(changed != nil, kind, changed) }
	differ(finding.HostsDiffer, hostDifferences(baseline.Host, run.Host))
	if apart := baseline.LoadHost != (record.Host{}); apart != (run.LoadHost != record.Host{}) {
		add(true, finding.ApartInOne)
	} else {
		differ(finding.LoadHostsDiffer, hostDifferences(baseline.LoadHost, run.LoadHost))
	}
	was, is := baseline.Runner, run.Runner
	add(was != is && was != "" && is != "", finding.RunnersDiffer, was, is)
	if baseline.Own != nil && run.Own != nil {
		differ(finding.OwnDiffers, differences(baseline.Own, run.Own))
	}
	differ(finding.VersionsDiffer, differences(inBoth(baseline.Versions, run.Versions)))
	differ(finding.ImagesDiffer, differences(inBoth(baseline.Images, run.Images)))
	differ(finding.EditsDiffer, differences(baseline.EditedFiles, run.EditedFiles))
	for _, before := range baseline.Plans {
		name := before.Study
		after, ok := planOf(run, name)
		add(ok && before.Profile != after.Profile, finding.ProfilesDiffer, name, before.Profile, after.Profile)
		was, is := baseline.Scales[name].Factor, run.Scales[name].Factor
		add(was != is && min(was, is) > 0, finding.ScalesDiffer, name, 100*was, 100*is)
		changed := differences(inBoth(inputsOf(before), inputsOf(after)))
		add(changed != nil, finding.InputsDiffer, name, changed)
	}
	add(baseline.Finished.IsZero(), finding.BaselineStopped)
	add(run.Finished.IsZero(), finding.RunStopped)
	return warnings
}

func hostDifferences(a, b record.Host) []Finding {
	// One machine's usable memory moves a little from boot to boot.
	if math.Abs(unit.Fraction(a.MemoryBytes, b.MemoryBytes)-1) < 0.02 {
		a.MemoryBytes = b.MemoryBytes
	}
	// What a run did not record is no difference.
	if a.Tuning == (record.Tuning{}) || b.Tuning == (record.Tuning{}) {
		a.Tuning = b.Tuning
	}
	return differences(a, b)
}

// inputsOf goes by the files' names, since a CI job's folder changes from run to run.
func inputsOf(plan plan.Plan) map[string]string {
	sums := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(plan.Inputs)) {
		sums[filepath.Base(string(path))] += fmt.Sprintf("%.12s", plan.Inputs[path])
	}
	return sums
}

// inBoth drops what only one run used.
func inBoth(a, b map[string]string) (inA, inB map[string]string) {
	return lo.PickByKeys(a, lo.Keys(b)), lo.PickByKeys(b, lo.Keys(a))
}

func settingDifferences(a, b plan.Scenario) []Finding {
	// These change how a scenario is shown or how well it is known, and not what it measures.
	a.Title, a.Group, a.Repeats, a.Open = b.Title, b.Group, b.Repeats, b.Open
	// The path follows from the target and the servers, and a run may have been stored without it.
	a.Hops = b.Hops
	return differences(a, b)
}

// differences compares two values leaf by leaf, under the names that run.json gives them.
func differences(a, b any) []Finding {
	before, after := leaves(a), leaves(b)
	var changed []Finding
	for _, key := range slices.Sorted(maps.Keys(lo.Assign(before, after))) {
		if before[key] != after[key] {
			was, is := cmp.Or(before[key], finding.Unset), cmp.Or(after[key], finding.Unset)
			changed = append(changed, finding.Changed.Of(key, was, is))
		}
	}
	return changed
}

func leaves(value any) map[string]string {
	found := map[string]string{}
	var walk func(path string, text json.RawMessage)
	walk = func(path string, text json.RawMessage) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(text, &fields) != nil {
			found[strings.TrimPrefix(path, ".")] = string(text)
		}
		for name, field := range fields {
			walk(path+"."+name, field)
		}
	}
	text, _ := json.Marshal(value) // It was read from JSON.
	walk("", text)
	return found
}
