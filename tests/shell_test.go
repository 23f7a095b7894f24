//go:build e2e

package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/x/command"
)

func noLoadRuns(ctx context.Context) error {
	if loadRuns(ctx) == nil {
		return errors.New("dnsperf still runs")
	}
	return nil
}

// tryShell asks each server from a shell. It leaves a load running and fails, and wants the next
// shell to find that load gone.
func tryShell(t *testing.T, dnslab func(t *testing.T, status int, args ...string) string) {
	t.Helper()
	output := dnslab(t, 1, "shell", "--", "sh", "-c", `
		dnsperf -s $BIND -d $QUERIES -n 1 -q 10
		setsid dnsperf -s $BIND -d $QUERIES -Q 10 -l 60 >/dev/null 2>&1 </dev/null &
		dig @$COREDNS +short test-record-1.dnslab.test
		kdig @$BIND +tls-ca=$CA +tls-hostname=$TLS_NAME +short test-record-2.dnslab.test
		grep -qsx dnsperf /proc/[0-9]*/comm && echo "left one running"
		exit 3`)
	for _, want := range []string{"192.0.2.2\n", "192.0.2.3\n", "NOERROR 1000 ", "left one running"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
	dnslab(t, 0, "shell", "--", "sh", "-c", "! grep -sx dnsperf /proc/[0-9]*/comm")
}

func TestShell(t *testing.T) { tryShell(t, dnslab) }

func TestAShellHoldsTheLabAndLeavesNoLoadWhenKilled(t *testing.T) {
	must(t, noLoadRuns(t.Context()))
	p := start(t, "shell", "--", "sh", "-c", "dnsperf -s $BIND -d $QUERIES -Q 10 -l 120")
	eventually(t, "the load", loadRuns)
	if output := dnslab(t, 1, "bench", "bind-coredns", "--profile", "smoke"); !strings.Contains(output, "in use by") {
		t.Error(output)
	}
	must(t, p.Process.Kill())
	eventually(t, "the load to end", noLoadRuns)
	_ = p.Wait()
}

// student has a shell open.
type student struct {
	*process
	keyboard io.Writer
	// screen is a file with all that the shell has printed.
	screen string
}

func sitDown(t *testing.T, args ...string) student {
	t.Helper()
	s := student{process: &process{Cmd: command.New(t.Context(), program, args...)}, screen: filepath.Join(t.TempDir(), "screen")}
	screen, err := os.Create(s.screen)
	must(t, err)
	defer screen.Close()
	s.Dir, s.Stdout, s.Stderr = scratch, screen, screen
	s.keyboard, err = s.StdinPipe()
	must(t, errors.Join(err, s.Start()))
	return s
}

// types enters a line, and waits for a text.
func (s student) types(t *testing.T, line, want string) {
	t.Helper()
	fmt.Fprintln(s.keyboard, line)
	eventually(t, want, func(context.Context) error {
		if text, _ := os.ReadFile(s.screen); !strings.Contains(string(text), want) {
			return errors.New(string(text))
		}
		return nil
	})
}

func (s student) leaves(t *testing.T) {
	t.Helper()
	fmt.Fprintln(s.keyboard, "exit 0")
	s.wait(t, 0)
}

func TestShellsShareTheLab(t *testing.T) {
	args := []string{"shell", "--lesson", write(t, filepath.Join(t.TempDir(), "class.yaml"), `
study: class
scenarios: [{id: a, servers: {bind: {tcp_clients: 77}}}]
lesson: {steps: [{title: Look, wire: a}]}`)}
	named := func() string {
		return sh(t, inBIND("sh", "-c", "grep -lsx named /proc/[0-9]*/comm; grep tcp-clients /run/dnslab/named.conf")...)
	}
	first := sitDown(t, args...)
	first.types(t, "touch mine; echo seated", "seated")
	before := named()
	second, third := sitDown(t, args...), sitDown(t, args...)
	second.types(t, "ls mine", "No such file")
	second.types(t, "stdbuf -oL dnsperf -s $BIND -d $QUERIES -Q 10 -l 120", "Sending queries")
	third.types(t, "dnsperf -s $BIND -d $QUERIES -n 1 -q 10", "Another dnsperf is running")
	mentions(t, dnslab(t, 1, "shell", "--", "true"), "other servers", "--lesson")

	first.leaves(t)
	must(t, loadRuns(t.Context()))
	if text, _ := os.ReadFile(second.screen); strings.Contains(string(text), "Killed") {
		t.Errorf("another's exit ended the load:\n%s", text)
	}
	mentions(t, dnslab(t, 1, "bench", "bind-coredns", "--profile", "smoke"), "in use by", "and 1 more")
	must(t, second.Process.Kill())
	_ = second.Wait()
	third.types(t, "", "NOERROR 1000 ")
	if after := named(); after != before || !strings.Contains(after, "tcp-clients 77;") {
		t.Errorf("BIND was\n%s\nand is now\n%s", before, after)
	}
	third.leaves(t)
	mentions(t, named(), "tcp-clients 150;")
}
