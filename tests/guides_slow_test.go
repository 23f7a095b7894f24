//go:build e2e && slow

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"dnslab/internal/x/command"
)

// guideShows holds the words of each guide's quoted output that do not depend on the machine's speed.
var guideShows = map[string][]string{
	"reproduce": {"not-measurable", "DoT from CoreDNS to BIND costs no throughput", "results/cache/report.html"},
	"change": {
		"Both sides were asked 5 distinct questions.", "Grew most", "slower: The answers agree",
		"b: mail.shop.example. A 192.0.2.52", "different-answers: The answers to 2 of 5 questions differ.",
	},
	"teach": {"What happens to throughput?", "Reached the upstream", "nine tenths of BIND's core", "192.0.2.2"},
}

// guideStep is a command of a guide, with the output and the exit status that the page shows for it.
type guideStep struct {
	command, shown string
	status         int
}

// guideSteps reads a page's commands. One that the page follows with "echo $?" has that exit status.
func guideSteps(t *testing.T, page string) []guideStep {
	t.Helper()
	var steps []guideStep
	for _, block := range regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		showsStatus := false
		for line := range strings.Lines(block[2]) {
			line = strings.TrimSpace(line)
			typed, prompted := strings.CutPrefix(line, "$ ")
			switch {
			case typed == "echo $?":
				showsStatus = true
			case showsStatus:
				status, err := strconv.Atoi(line)
				must(t, err)
				steps[len(steps)-1].status, showsStatus = status, false
			case prompted || block[1] == "sh":
				steps = append(steps, guideStep{command: typed})
			default:
				steps[len(steps)-1].shown += line + "\n"
			}
		}
	}
	return steps
}

// guideFolder makes a folder with as much of a built checkout as the guides use.
func guideFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	sh(t, "cp", "-R", "../Makefile", "../examples", dir)
	must(t, os.Symlink(filepath.Dir(program), dir+"/bin"))
	return dir
}

// follow types a step's command, and returns all that it printed.
func (s guideStep) follow(t *testing.T, dir string) string {
	t.Helper()
	// The folder has no source to build.
	const built = `make() { command make --old-file build "$@"; }; `
	p := &process{Cmd: command.New(t.Context(), "sh", "-c", built+s.command)}
	p.Dir, p.Stdout, p.Stderr = dir, &p.stdout, &p.stderr
	// With AUTO a lesson waits for no key. Under "make test-full" the others would pass that command's variables on.
	p.Env = append(os.Environ(), "AUTO=1", "MAKEFLAGS=", "MAKELEVEL=")
	must(t, p.Start())
	return p.wait(t, s.status)
}

func TestGuides(t *testing.T) {
	pages, _ := filepath.Glob("../docs/guides/*.md")
	if len(pages) != len(guideShows) {
		t.Fatalf("the guides are %q, and guideShows has %d", pages, len(guideShows))
	}
	// A terminal's lines may break anywhere.
	has := func(text, words string) bool {
		return strings.Contains(strings.Join(strings.Fields(text), " "), words)
	}
	for name, shows := range guideShows {
		t.Run(name, func(t *testing.T) {
			page, err := os.ReadFile("../docs/guides/" + name + ".md")
			must(t, err)
			dir, seen := guideFolder(t), map[string]bool{}
			for _, step := range guideSteps(t, string(page)) {
				// All the tests share one lab, which TestMain makes and removes.
				if step.command == "make up" || step.command == "make down" {
					continue
				}
				printed := step.follow(t, dir)
				t.Logf("$ %s\n%s", step.command, printed)
				for _, words := range shows {
					seen[words] = seen[words] || has(step.shown, words) && has(printed, words)
				}
			}
			for _, words := range shows {
				if !seen[words] {
					t.Errorf("no command both printed %q and has it on the page", words)
				}
			}
		})
	}
}
