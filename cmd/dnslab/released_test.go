package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/result"
)

// TestRunsOfEarlierVersions holds this version to the real runs that earlier ones stored.
func TestRunsOfEarlierVersions(t *testing.T) {
	folders, _ := filepath.Glob("../../internal/result/testdata/runs/*")
	if len(folders) == 0 {
		t.Fatal("there is no stored run")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
				t.Fatal(err)
			}
			run, err := result.Open(dir)
			if err != nil {
				t.Fatal(err)
			}
			trials, _ := filepath.Glob(dir + "/trials/*.json")
			if len(trials) == 0 || len(run.Trials) != len(trials) {
				t.Fatalf("%d trials were read from %d files", len(run.Trials), len(trials))
			}
			stillHolds(t, dir+"/run.json", run, nil)
			for i, file := range trials {
				stillHolds(t, file, run.Trials[i], nil)
			}
			stillHolds(t, dir+"/summary.json", analysis.Summarize(run), isProse)

			for _, args := range [][]string{
				{"report", dir}, {"compare", dir, dir}, {"bench", "--from", dir, "--dry-run"}, {"validate", dir + "/study.yaml"},
			} {
				if output, err := exec.Command("dnslab", args...).CombinedOutput(); err != nil {
					t.Errorf("%v: %v\n%s", args, err, output)
				}
			}
		})
	}
}

// isProse reports whether a summary's text is a sentence, which may be reworded, and not a name or a verdict.
func isProse(text string) bool { return strings.Contains(text, " ") }

// stillHolds wants each field of a stored file to be in today's value, unchanged. Fields may be added.
func stillHolds(t *testing.T, file string, value any, mayChange func(string) bool) {
	t.Helper()
	decode := func(data []byte, err error) (tree any) {
		if err == nil {
			err = json.Unmarshal(data, &tree)
		}
		if err != nil {
			t.Fatal(err)
		}
		return tree
	}
	var walk func(place string, stored, now any)
	walk = func(place string, stored, now any) {
		same := true
		switch stored := stored.(type) {
		case map[string]any:
			fields, _ := now.(map[string]any)
			for key, field := range stored {
				walk(place+"."+key, field, fields[key])
			}
		case []any:
			items, _ := now.([]any)
			if same = len(items) == len(stored); same {
				for i, item := range stored {
					walk(fmt.Sprintf("%s[%d]", place, i), item, items[i])
				}
			}
		case float64:
			// Architectures round differently.
			number, ok := now.(float64)
			same = ok && math.Abs(number-stored) <= 1e-9*max(1, math.Abs(stored))
		case string:
			text, ok := now.(string)
			same = ok && (text == stored || mayChange != nil && mayChange(stored))
		default:
			same = stored == now
		}
		if !same {
			t.Errorf("%s was %v, and is now %v", place, stored, now)
		}
	}
	walk(filepath.Base(file), decode(os.ReadFile(file)), decode(json.Marshal(value)))
}
