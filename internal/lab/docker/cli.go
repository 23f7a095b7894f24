package docker

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/term"

	"dnslab/internal/x/command"
)

// selectors are the variables by which the docker command chooses its engine.
var selectors = []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY"}

func environ(endpoint string) []string {
	if endpoint == "" {
		return os.Environ()
	}
	return append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(selectors, name)
	}), "DOCKER_HOST="+endpoint)
}

// Environ is the environment in which a docker command reaches this engine.
func (e *Engine) Environ() []string {
	if e.environ == nil {
		return os.Environ()
	}
	return slices.Clone(e.environ)
}

// Command makes a docker command for this engine.
func (e *Engine) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := command.New(ctx, "docker", args...)
	cmd.Env = e.Environ()
	return cmd
}

// Run runs a docker command on this engine, and returns its output.
func (e *Engine) Run(ctx context.Context, args ...string) (string, error) {
	return command.Output(e.Command(ctx, args...))
}

// Terminal runs a command in a container on the user's terminal, or standard streams.
func (e *Engine) Terminal(ctx context.Context, name string, argv ...string) error {
	args := []string{"exec", "--interactive"}
	if OnTerminal() {
		args = append(args, "--tty")
	}
	cmd := e.Command(ctx, slices.Concat(args, []string{name}, argv)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// OnTerminal reports whether the user's input and output are both a terminal.
func OnTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

// AsDefault points the whole process at this engine, for a library that runs docker itself. Engines
// that are already connected are not affected.
func (e *Engine) AsDefault() (undo func()) {
	set := func(from []string) {
		for _, name := range selectors {
			_ = os.Unsetenv(name)
		}
		for _, v := range from {
			if name, value, _ := strings.Cut(v, "="); slices.Contains(selectors, name) {
				_ = os.Setenv(name, value)
			}
		}
	}
	former := os.Environ()
	set(e.Environ())
	return func() { set(former) }
}

// Feed runs a docker command with some input.
func (e *Engine) Feed(ctx context.Context, input io.Reader, args ...string) error {
	cmd := e.Command(ctx, args...)
	cmd.Stdin = input
	_, err := command.Output(cmd)
	return err
}
