package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
)

// pinned matches the fields of summary.json that keep their values: names, what the plan said, and counts.
// Verdicts, intervals and other statistics are free, so that a wrong one can be mended.
var pinned = regexp.MustCompile(`^\.format$` +
	`|\.(study|id|profile|no_load|planned_repeats|repeats|intended|sent|answered|lost)$` +
	`|\.(received|rcodes|counters|exported)\.` +
	`|^\.(claims|thresholds)\.(scenario|metric|relation|of|min|max)$`)

// remark matches the fields that come and go with a verdict or a doubt.
var remark = regexp.MustCompile(`\.(note|notes|label|caveats|problem|repeats_needed|warnings|warning_kinds)(\.|$)`)

func everything(string) bool { return true }

// TestRunsOfEarlierVersions holds this version to the real runs that earlier ones stored.
func TestRunsOfEarlierVersions(t *testing.T) {
	folders, _ := filepath.Glob("../../internal/record/testdata/runs/*")
	if len(folders) == 0 {
		t.Fatal("there is no stored run")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
				t.Fatal(err)
			}
			run, err := record.Open(dir)
			if err != nil {
				t.Fatal(err)
			}
			trials, _ := filepath.Glob(dir + "/trials/*.json")
			if len(trials) == 0 || len(run.Trials) != len(trials) {
				t.Fatalf("%d trials were read from %d files", len(run.Trials), len(trials))
			}
			stillHolds(t, dir+"/run.json", run, everything)
			for i, file := range trials {
				stillHolds(t, file, run.Trials[i], everything)
			}
			summary := analysis.Summarize(run)
			stillHolds(t, dir+"/summary.json", summary, pinned.MatchString)
			stillHasFields(t, dir+"/summary.json", summary)

			for _, args := range [][]string{
				{"report", dir}, {"compare", dir, dir}, {"bench", "--from", dir, "--dry-run"}, {"validate", dir + "/study.yaml"},
			} {
				cmd := exec.Command("dnslab", args...)
				cmd.Dir = dir
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%v: %v\n%s", args, err, output)
				}
			}
		})
	}
}

// stillHolds wants each chosen field of a stored file to be in today's value, unchanged. Fields may be added.
func stillHolds(t *testing.T, file string, value any, chosen func(field string) bool) {
	t.Helper()
	stored, now := fieldsOf(t, file, value)
	for _, field := range slices.Sorted(maps.Keys(stored)) {
		if chosen(field) && !slices.Equal(stored[field], now[field]) {
			t.Errorf("%s: %s was %v, and is now %v", filepath.Base(file), field, stored[field], now[field])
		}
	}
}

// stillHasFields wants each field of a stored file to be somewhere in today's value, if only as null.
func stillHasFields(t *testing.T, file string, value any) {
	t.Helper()
	stored, now := fieldsOf(t, file, value)
	for _, field := range slices.Sorted(maps.Keys(stored)) {
		_, kept := now[field]
		if !kept && !remark.MatchString(field) && !isNull(now, field) {
			t.Errorf("%s: %s is gone", filepath.Base(file), field)
		}
	}
}

// isNull reports whether a field lies within one that is null, as a figure that does not exist is.
func isNull(fields map[string][]any, field string) bool {
	for outer, values := range fields {
		if strings.HasPrefix(field, outer+".") && slices.Contains(values, nil) {
			return true
		}
	}
	return false
}

// fieldsOf gives the values of a stored file and of today's value by their field, such as ".scenarios.qps.median".
func fieldsOf(t *testing.T, file string, value any) (stored, now map[string][]any) {
	t.Helper()
	flatten := func(data []byte, err error) map[string][]any {
		var tree any
		if err == nil {
			err = json.Unmarshal(data, &tree)
		}
		if err != nil {
			t.Fatal(err)
		}
		fields := map[string][]any{}
		collect(fields, "", tree)
		return fields
	}
	return flatten(os.ReadFile(file)), flatten(json.Marshal(value))
}

func collect(fields map[string][]any, field string, value any) {
	// An object or a list is a field too, even when it is empty.
	if fields[field] == nil {
		fields[field] = []any{}
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			collect(fields, field+"."+key, inner)
		}
	case []any:
		for _, item := range value {
			collect(fields, field, item)
		}
	default:
		fields[field] = append(fields[field], value)
	}
}
