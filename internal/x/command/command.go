// Package command runs other programs, and shows one that fails so that it can be pasted.
package command

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// New makes a command that is asked to stop, and only later killed, when the context ends.
func New(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Output runs a command and returns its standard output, unless the command has its own.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	if err := cmd.Run(); err != nil {
		said := strings.Join(append([]string{""}, Tail(stdout.String()+stderr.String(), 20)...), "\n    ")
		return "", fmt.Errorf("%s: %w%s", shellescape.QuoteCommand(cmd.Args), err, said)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Run is New, then Output.
func Run(ctx context.Context, name string, args ...string) (string, error) {
	return Output(New(ctx, name, args...))
}

// Tail returns the last lines of a text.
func Tail(text string, n int) []string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-n):]
}

// Self returns a command of dnslab's as this user would type it: "dnslab up" where it is installed,
// "make up" under the checkout's Makefile, and otherwise with the path that it was started by.
func Self(args ...string) string {
	program := os.Args[0]
	if program == "bin/dnslab" && os.Getenv("MAKELEVEL") != "" && len(args) == 1 &&
		slices.Contains([]string{"up", "bench", "down", "doctor", "status"}, args[0]) {
		program = "make"
	} else if found, _ := exec.LookPath(filepath.Base(program)); found == program {
		program = filepath.Base(program)
	}
	return shellescape.QuoteCommand(append([]string{program}, args...))
}
