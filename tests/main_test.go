//go:build e2e

// Package tests runs bin/dnslab against a real lab, which all the tests share. They make it, and
// remove it. Only tests that -run picks may borrow a lab of the user's.
package tests

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/lab"
	"dnslab/internal/record"
	"dnslab/internal/x/await"
	"dnslab/internal/x/command"
	"dnslab/internal/x/progress"
)

var (
	program string
	scratch string
	// borrowed means that the lab is the user's.
	borrowed bool
)

// roles are what this test program does when a test runs it again elsewhere, such as in the node.
var roles = map[string]func(args []string) error{}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	status, err := runWithLab(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runWithLab(m *testing.M) (status int, err error) {
	if program, err = filepath.Abs("../bin/dnslab"); err != nil {
		return 0, err
	}
	if scratch, err = os.MkdirTemp("", "dnslab-tests-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	shown := func(verb string) error {
		cmd := exec.Command(program, verb)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		return cmd.Run()
	}
	l, err := lab.New(os.DirFS("../cmd/dnslab/agents"), progress.New(os.Stderr))
	if err != nil {
		return 0, err
	}
	if borrowed, err = l.UsersOwn(context.Background()); err != nil {
		return 0, err
	}
	flag.Parse()
	if borrowed && flag.Lookup("test.run").Value.String() == "" {
		return 0, errors.New(`there is a lab that the tests did not make, and they would remove it ` +
			`with its environment and Prometheus's data: run "make down" first, or pick tests with ` +
			`"go test -tags e2e -run NAME ./tests/"`)
	}
	if !borrowed {
		if err := os.Setenv(lab.TestsVariable, "1"); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, shown("down")) }()
	}
	if err := shown("up"); err != nil {
		return 0, fmt.Errorf("bringing the lab up: %w", err)
	}
	return m.Run(), nil
}

// remakesLab is called by a test that removes the lab, or its cluster.
func remakesLab(t *testing.T) {
	t.Helper()
	if borrowed {
		t.Skip(`it would remake your lab: run "make down" first`)
	}
}

// process is a dnslab that was started.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: command.New(t.Context(), program, args...)}
	p.Dir, p.Stdout, p.Stderr = scratch, &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// wait wants an exit status, and returns all that was printed.
func (p *process) wait(t *testing.T, status int) string {
	t.Helper()
	_ = p.Wait()
	output := p.stderr.String() + p.stdout.String()
	if got := p.ProcessState.ExitCode(); got != status {
		t.Fatalf("%v: exit status %d, want %d\n%s", p.Args, got, status, output)
	}
	return output
}

func dnslab(t *testing.T, status int, args ...string) string {
	t.Helper()
	return start(t, args...).wait(t, status)
}

// sh runs a command that must succeed. It works in a test's clean-up too.
func sh(t *testing.T, argv ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	output, err := command.Run(ctx, argv[0], argv[1:]...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func inNode(argv ...string) []string { return append([]string{"docker", "exec", lab.Node}, argv...) }

func inPod(argv ...string) []string {
	return inNode(append([]string{"kubectl", "exec", "deploy/load", "--"}, argv...)...)
}

func inBIND(argv ...string) []string {
	return append([]string{"docker", "exec", lab.Service("bind")}, argv...)
}

func eventually(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	if err := await.Until(t.Context(), what, time.Minute, check); err != nil {
		t.Fatal(err)
	}
}

// findLoad succeeds on a node while dnsperf sends load. One without a server is only being asked for its version.
const findLoad = `for name in $(grep -lsx dnsperf /proc/[0-9]*/comm); do
	grep -qszx -e -s "${name%comm}cmdline" && exit; done; exit 1`

func loadRuns(ctx context.Context) error {
	_, err := command.Run(ctx, "docker", "exec", lab.Node, "sh", "-c", findLoad)
	return err
}

func theLab(t *testing.T) (*lab.Lab, lab.State) {
	t.Helper()
	l, err := lab.New(os.DirFS("../cmd/dnslab/agents"), progress.New(t.Output()))
	if err != nil {
		t.Fatal(err)
	}
	state, err := l.State()
	if err != nil {
		t.Fatal(err)
	}
	return l, state
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// studyFile writes a study of short single trials, given its scenarios and whatever follows them.
func studyFile(t *testing.T, scenarios string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "study.yaml"), `
study: test
defaults:
  repeats: 1
  load: {warmup: 0s, duration: 2s}
scenarios:`+strings.ReplaceAll(scenarios, "\t", ""))
}

// outcome is a run's folder, read back.
type outcome struct {
	dir string
	run *record.Run
	analysis.Summary
}

func bench(t *testing.T, status int, args ...string) outcome {
	t.Helper()
	dir := t.TempDir()
	t.Log(dnslab(t, status, append([]string{"bench", "--out", dir}, args...)...))
	return open(t, dir)
}

func open(t *testing.T, dir string) outcome {
	t.Helper()
	run, err := record.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	o := outcome{dir: dir, run: run}
	data, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	if err == nil {
		err = json.Unmarshal(data, &o.Summary)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func (o outcome) scenario(t *testing.T, id string) analysis.Scenario {
	t.Helper()
	for _, s := range o.Scenarios {
		if s.ID == id {
			return s
		}
	}
	t.Fatalf("summary.json has no scenario %s; skipped: %v", id, o.Skipped)
	return analysis.Scenario{}
}

func (o outcome) trial(t *testing.T, id string) record.Trial {
	t.Helper()
	for _, trial := range o.run.Trials {
		if trial.Scenario == id {
			return trial
		}
	}
	t.Fatalf("the run has no trial of %s", id)
	return record.Trial{}
}

var smokeDir string

// smoke is the one smoke run of bind-coredns, in its default folder.
func smoke(t *testing.T) outcome {
	t.Helper()
	if smokeDir == "" {
		t.Log(dnslab(t, 0, "bench", "bind-coredns", "--profile", "smoke"))
		// Later runs move the link.
		dir, err := filepath.EvalSymlinks(filepath.Join(scratch, "results", "latest"))
		must(t, err)
		smokeDir = dir
	}
	return open(t, smokeDir)
}

// agrees wants a server's own count to be the generator's within 1%, loss aside.
func agrees(t *testing.T, s analysis.Scenario, server string) {
	t.Helper()
	if got := float64(s.Received[server]); s.Answered == 0 || got < 0.99*float64(s.Answered) || got > 1.01*float64(s.Sent) {
		t.Errorf("%s: %s counted %.0f, with %d sent and %d answered", s.ID, server, got, s.Sent, s.Answered)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
