package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"dnslab/internal/record/recordtest"
)

const root = "../.."

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	inline   = regexp.MustCompile("`((?:make|dnslab|bin/dnslab) [^`]+)`")
	fileName = regexp.MustCompile(`^# ([\w-]+\.yaml)\n`)
)

// manual returns each page's text, by its path in the project.
func manual(t *testing.T) map[string]string {
	t.Helper()
	project, pages := os.DirFS(root), map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "docs/*/*.md"} {
		paths, _ := fs.Glob(project, pattern)
		for _, path := range paths {
			text, err := fs.ReadFile(project, path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

// reader is a folder with what the manual takes a reader to have. Its bin/dnslab only prints its arguments.
type reader struct {
	*testing.T
	dir, makefile string
}

func newReader(t *testing.T) reader {
	t.Helper()
	r := reader{T: t, dir: t.TempDir()}
	makefile, err := os.ReadFile(root + "/Makefile")
	r.makefile = string(makefile)
	run := recordtest.Lab{Noise: 0.1}.Run(recordtest.Plan(1, 6, recordtest.Scenario("a")))
	r.check(err, os.CopyFS(r.dir+"/examples", os.DirFS(root+"/examples")), os.Mkdir(r.dir+"/bin", 0o755))
	for _, folder := range []string{"latest", "before", "lessons/latest"} {
		r.check(recordtest.Store(run, r.dir+"/results/"+folder))
	}
	r.write("Makefile", r.makefile)
	r.write("bin/dnslab", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
	r.write("names.txt", "example.com A\nexample.org AAAA\n")
	for _, name := range []string{"mine.yaml", "study.yaml"} {
		r.write(name, "study: mine\nscenarios: [{id: a}]\n")
	}
	r.run("workload", "synth", "--rate", "300", "--duration", "20s", "--out", "office.pcap")
	r.check(os.Link(r.dir+"/office.pcap", r.dir+"/my.pcap"))
	return r
}

func (r reader) check(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r reader) write(name, text string) {
	r.Helper()
	r.check(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o755))
}

func (r reader) output(argv ...string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), argv[0], argv[1:]...)
	// Under "make test" these would pass that command's own variables on.
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "MAKEFLAGS=", "MAKELEVEL=")
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Errorf("%q: %v\n%s", argv, err, output)
	}
	return string(output)
}

func (r reader) run(args ...string) {
	r.Helper()
	r.output(append([]string{"dnslab"}, args...)...)
}

// throughMake returns the arguments that a make command gives dnslab, if it runs it.
func (r reader) throughMake(args []string) []string {
	r.Helper()
	var targets []string
	for _, arg := range args {
		name, _, isVariable := strings.Cut(arg, "=")
		if !isVariable {
			targets = append(targets, name)
		} else if !regexp.MustCompile(`\b` + name + `\b`).MatchString(r.makefile) {
			r.Errorf("the Makefile has no variable %s", name)
		}
	}
	for _, target := range targets {
		if !strings.Contains(r.makefile, "\n"+target+":") {
			r.Errorf("the Makefile has no target %s", target)
		}
	}
	if len(targets) != 1 || !slices.Contains([]string{"up", "bench", "demo", "report", "doctor"}, targets[0]) {
		return nil
	}
	return strings.Split(strings.TrimSpace(r.output(append([]string{"make", "--silent", "--old-file", "build"}, args...)...)), "\n")
}

// command checks a command line's words. A whole one is run too, as far as that needs no lab and sends no query.
func (r reader) command(line string, whole bool) {
	r.Helper()
	line, _, _ = strings.Cut(line, " #")
	for part := range strings.SplitSeq(line, "&&") {
		if !inline.MatchString("`" + strings.TrimSpace(part) + "`") {
			continue
		}
		if !whole {
			// Text may go on with alternatives or optional words.
			part = part[:strings.IndexAny(part+"[", `[|\`)]
		}
		words, err := shell.Fields(part[:strings.IndexAny(part+">", ">|")], func(string) string { return "x" })
		r.check(err)
		args := words[1:]
		if words[0] == "make" {
			if args = r.throughMake(args); args == nil {
				continue
			}
		}
		tree := &cobra.Command{Use: "dnslab", Version: version}
		tree.AddCommand(commands()...)
		readCounts(tree)
		tree.InitDefaultCompletionCmd()
		tree.InitDefaultVersionFlag()
		cmd, rest, err := tree.Find(args)
		if !whole {
			for _, word := range rest {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && name != "" && name != "help" && err == nil && cmd.Flag(name) == nil {
					err = errors.New("there is no flag " + word)
				}
			}
		} else if err == nil {
			err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		}
		switch {
		case err != nil:
			r.Errorf("%s: %v", part, err)
		case !whole:
		case args[0] == "bench":
			r.run(append(args, "--dry-run")...)
		case slices.Contains([]string{"validate", "list", "schema", "workload", "report", "compare"}, args[0]):
			r.run(args...)
		case cmd.Flag("env") != nil && cmd.Flag("env").Changed:
			r.run("validate", cmd.Flag("env").Value.String())
		}
	}
}

// example validates a YAML block, as a whole file or as the part of a study that it begins with.
func (r reader) example(text string) {
	r.Helper()
	name := "example.yaml"
	if named := fileName.FindStringSubmatch(text); named != nil {
		name = named[1]
	}
	if strings.HasPrefix(text, "- id:") {
		text = "scenarios:\n" + text
	}
	if strings.HasPrefix(text, "scenarios:") {
		text = "study: example\n" + text
	}
	r.write(name, text)
	r.run("validate", name)
}

func TestTheManualsCommandsAndExamples(t *testing.T) {
	for path, text := range manual(t) {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			for _, block := range fenced.FindAllStringSubmatch(text, -1) {
				// That page's examples continue one another, and the study package's tests check them so.
				if block[1] == "yaml" && path != "docs/writing-a-study.md" {
					r.example(block[2])
				}
			}
			for _, block := range fenced.FindAllStringSubmatch(text, -1) {
				for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", "")) {
					typed, prompted := strings.CutPrefix(line, "$ ")
					if block[1] == "sh" || prompted {
						r.command(typed, true)
					}
				}
			}
			for _, span := range inline.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
				r.command(span[1], false)
			}
		})
	}
}

func TestTheManualsLinks(t *testing.T) {
	pages, linked := manual(t), map[string]bool{"README.md": true}
	link, heading, dropped := regexp.MustCompile(`\]\(([^):]+)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\pL\d _-]`)
	for path, text := range pages {
		for _, found := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, found[1])
			}
			linked[target] = linked[target] || target != path
			if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s links to %s, which has no such heading", path, found[1])
			}
		}
	}
	for path := range pages {
		if !linked[path] {
			t.Errorf("no page links to %s", path)
		}
	}
}

// Messages, comments and examples send their readers to pages too.
func TestPagesThatTheCodeNames(t *testing.T) {
	pages, named := manual(t), regexp.MustCompile(`\bdocs/[\w/-]+\.md`)
	project := os.DirFS(root)
	for _, folder := range []string{"cmd", "internal", "examples", "studies", "lessons", "scripts", "cluster", "compose", "kind"} {
		err := fs.WalkDir(project, folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !slices.Contains([]string{".go", ".yaml", ".sh"}, filepath.Ext(path)) {
				return err
			}
			text, err := fs.ReadFile(project, path)
			for _, page := range named.FindAllString(string(text), -1) {
				if pages[page] == "" {
					t.Errorf("%s names %s, which does not exist", path, page)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Scripts match on these names, and the manual is their only list.
func TestTheManualListsEveryWarningAndLimit(t *testing.T) {
	page := manual(t)["docs/method.md"]
	declared := regexp.MustCompile(`(?:WarningKind|LimitKind) += "([^"]+)"`)
	for _, file := range []string{"warning.go", "limit.go"} {
		source, err := os.ReadFile(root + "/internal/analysis/" + file)
		kinds := declared.FindAllStringSubmatch(string(source), -1)
		if len(kinds) == 0 {
			t.Fatalf("found no kinds in %s: %v", file, err)
		}
		for _, kind := range kinds {
			if !strings.Contains(page, "`"+kind[1]+"`") {
				t.Errorf("docs/method.md does not list %s", kind[1])
			}
		}
	}
}

func TestTheManualStaysShort(t *testing.T) {
	pages, words := manual(t), 0
	for path, text := range pages {
		// The scoreboard is a run's output.
		if strings.HasPrefix(path, "docs/") && path != "docs/results.md" {
			words += len(strings.Fields(text))
		}
	}
	if words > 32_000 {
		t.Errorf("docs/ has %d words, and may have 32,000", words)
	}
	if words := len(strings.Fields(pages["README.md"])); words > 800 {
		t.Errorf("the README has %d words, and may have 800", words)
	}
}
