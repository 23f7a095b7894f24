package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dnslab/internal/lesson"
)

func TestDemo(t *testing.T) { runScripts(t, "testdata/demo", nil) }

// The end-to-end tests run what the exercises type in the shell.
func TestTheLessonsPagesHoldValidCommands(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join("../..", path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	index, script := read("docs/lessons/README.md"), "status 0 validate distance.yaml\n"
	for _, b := range lesson.Builtins() {
		l, err := lesson.Open(t.Context(), b.Name)
		if err != nil {
			t.Fatal(err)
		}
		if entry := fmt.Sprintf("[%s. %s](%s)", b.Number, l.Plan.Title, filepath.Base(l.Exercises)); !strings.Contains(index, entry) {
			t.Errorf("the index lacks %s", entry)
		}
		commands := regexp.MustCompile(`(?m)^\$ dnslab (bench .*)`).FindAllStringSubmatch(read(l.Exercises), -1)
		if commands == nil {
			t.Errorf("%s runs no bench", l.Exercises)
		}
		script += "status 0 validate " + b.File + "\n! stderr .\n"
		for _, command := range commands {
			script += "status 0 " + command[1] + " --dry-run\n"
		}
	}
	_, example, _ := strings.Cut(index, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "pages.txtar"), []byte(script+"-- distance.yaml --\n"+example), 0o644); err != nil {
		t.Fatal(err)
	}
	runScripts(t, dir, nil)
}
