//go:build e2e && slow

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/lesson"
	"dnslab/internal/lesson/lessontest"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/x/command"
)

// TestExercises types each exercise as its page has it, and wants what its answer quotes.
func TestExercises(t *testing.T) {
	for _, b := range lesson.Builtins() {
		t.Run(b.Name, func(t *testing.T) {
			for i, exercise := range lessontest.Read(t, "..", b).Exercises {
				t.Run(fmt.Sprint(i+1), func(t *testing.T) {
					dir, printed := checkout(t), ""
					for _, c := range exercise.Commands {
						printed += typeIn(t, dir, c)
					}
					for _, want := range exercise.Quoted {
						if !strings.Contains(screen.Clean(printed), screen.Clean(want)) {
							t.Errorf("the answer quotes %q, which was not printed", want)
						}
					}
				})
			}
		})
	}
}

// checkout is a folder like the project's, but with results of its own.
func checkout(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"bin", "lessons", "studies", "examples"} {
		must(t, os.Symlink(filepath.Join(filepath.Dir(program), "..", name), filepath.Join(dir, name)))
	}
	return dir
}

// typeIn returns what a command printed. It wants every line to succeed, and a bench to measure something.
func typeIn(t *testing.T, dir string, c lessontest.Command) string {
	t.Helper()
	cmd := command.New(t.Context(), "sh", "-c", c.Line)
	cmd.Dir = dir
	if c.Typed != nil {
		cmd.Stdin = strings.NewReader("set -eo pipefail\n" + strings.Join(c.Typed, "\n") + "\n")
	}
	output, err := cmd.CombinedOutput()
	t.Logf("$ %s\n%s", c.Line, output)
	must(t, err)
	if strings.HasPrefix(c.Line, "bin/dnslab bench ") {
		o := open(t, filepath.Join(dir, "results", "latest"))
		if len(o.Scenarios) == 0 || len(o.run.Skipped) > 0 {
			t.Errorf("%d scenarios ran, and these were skipped: %v", len(o.Scenarios), o.run.Skipped)
		}
		for _, s := range o.Scenarios {
			if !s.Valid || s.Answered == 0 {
				t.Errorf("%s has no result", s.ID)
			}
		}
	}
	return string(output)
}
