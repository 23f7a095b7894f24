package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/lesson"
	"dnslab/internal/lesson/lessontest"
	"dnslab/internal/lesson/screen"
)

func TestDemo(t *testing.T) { runScripts(t, "testdata/demo", nil) }

// The end-to-end tests do the exercises.
func TestTheLessonsPagesAreInForm(t *testing.T) {
	index, script := manual(t)["docs/lessons/README.md"], "status 0 validate distance.yaml\n"
	for _, b := range lesson.Builtins() {
		page := lessontest.Read(t, root, b)
		l := page.Lesson
		if entry := fmt.Sprintf("[%s. %s](%s)", b.Number, l.Plan.Title, filepath.Base(l.Exercises)); !strings.Contains(index, entry) {
			t.Errorf("the index lacks %s", entry)
		}
		if l.Goal == "" || !strings.Contains(screen.Clean(page.Text), screen.Clean("**Goal:** "+l.Goal)) {
			t.Errorf("%s does not state the lesson's goal, %q", l.Exercises, l.Goal)
		}
		script += "status 0 validate " + b.File + "\n! stderr .\n"
		for _, exercise := range page.Exercises {
			for _, command := range exercise.Commands {
				args, isBench := strings.CutPrefix(command.Line, "bin/dnslab bench ")
				switch {
				case strings.HasPrefix(command.Line, "dnslab"):
					t.Errorf("%s: a checkout has only bin/dnslab", command.Line)
				case isBench && !strings.Contains(args, "--within "):
					t.Errorf("%s does not say how long it takes, with --within", command.Line)
				case isBench:
					script += "status 0 bench " + args + " --dry-run\n"
				}
			}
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
