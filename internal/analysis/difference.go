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

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// runDifferences lists what, apart from the thing under test, could explain a change between two runs.
func runDifferences(baseline, run *record.Run) []string {
	warnings := []string{}
	add := func(what string, changed []string) {
		if len(changed) > 0 {
			warnings = append(warnings, what+": "+strings.Join(changed, "; ")+".")
		}
	}
	add("The hosts differ, so a ratio compares the machines too", hostDifferences(baseline.Host, run.Host))
	if apart := baseline.LoadHost != (record.Host{}); apart != (run.LoadHost != record.Host{}) {
		warnings = append(warnings, "The load was apart from the servers in only one of the runs, so a ratio compares the paths too.")
	} else {
		add("The load's hosts differ, so a ratio compares the machines too", hostDifferences(baseline.LoadHost, run.LoadHost))
	}
	if was, is := baseline.Runner, run.Runner; was != is && was != "" && is != "" {
		add("The runners differ, so a ratio compares their networks too", []string{fmt.Sprintf("it was %s, is %s", was, is)})
	}
	if baseline.Own != nil && run.Own != nil {
		add("Your own server differs", differences(baseline.Own, run.Own))
	}
	add("The versions differ", differences(inBoth(baseline.Versions, run.Versions)))
	add("The images differ", differences(inBoth(baseline.Images, run.Images)))
	add("The edits to the built-in files differ", differences(baseline.EditedFiles, run.EditedFiles))
	for _, before := range baseline.Plans {
		after, ok := planOf(run, before.Study)
		if ok && before.Profile != after.Profile {
			add("The profiles differ", []string{fmt.Sprintf("%s was %s, is %s", before.Study, before.Profile, after.Profile)})
		}
		if was, is := baseline.Scales[before.Study].Factor, run.Scales[before.Study].Factor; was != is && min(was, is) > 0 {
			add("The rates were scaled differently, so the loads differ", []string{fmt.Sprintf("%s was %s%%, is %s%%", before.Study, Number(100*was), Number(100*is))})
		}
		add("The input files of "+before.Study+" differ", differences(inBoth(inputsOf(before), inputsOf(after))))
	}
	for i, r := range []*record.Run{baseline, run} {
		if r.Finished.IsZero() {
			warnings = append(warnings, []string{"The baseline", "This run"}[i]+" did not finish.")
		}
	}
	return warnings
}

func hostDifferences(a, b record.Host) []string {
	// One machine's usable memory moves a little from boot to boot.
	if math.Abs(unit.Fraction(a.MemoryBytes, b.MemoryBytes)-1) < 0.02 {
		a.MemoryBytes = b.MemoryBytes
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
	inA, inB = map[string]string{}, map[string]string{}
	for key, value := range a {
		if other, ok := b[key]; ok {
			inA[key], inB[key] = value, other
		}
	}
	return inA, inB
}

func settingDifferences(a, b plan.Scenario) []string {
	// These change how a scenario is shown or how well it is known, and not what it measures.
	a.Title, a.Group, a.Repeats = b.Title, b.Group, b.Repeats
	return differences(a, b)
}

// differences compares two values leaf by leaf, under the names that run.json gives them.
func differences(a, b any) []string {
	before, after := leaves(a), leaves(b)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changed []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if before[key] != after[key] {
			changed = append(changed, fmt.Sprintf("%s was %s, is %s", key, cmp.Or(before[key], "unset"), cmp.Or(after[key], "unset")))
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
