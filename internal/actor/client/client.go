// Package client is the actor that runs real DoH clients, has them look names up at a steady pace,
// and records what becomes of their connections.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"dnslab/internal/actor"
	"dnslab/internal/load"
	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
	"dnslab/internal/x/await"
	"dnslab/internal/x/command"
)

// Actor implements actor.Actor.
type Actor struct{}

// Settings are the keys under actors.client in a study.
type Settings struct {
	Programs  []string      `json:"programs" jsonschema:"enum=chromium,enum=firefox,enum=dnscrypt-proxy" jsonschema_description:"The clients to run side by side. Each starts when the one before it is ready."`
	Every     unit.Duration `json:"every" jsonschema_description:"The time between one client's look-ups."`
	Quiet     unit.Duration `json:"quiet,omitempty" jsonschema_description:"The last part of the trial, in which nothing is asked, so that idle closes are seen."`
	SiteDelay unit.Duration `json:"site_delay,omitempty" jsonschema_description:"How long each site keeps a browser waiting for its page."`
}

// Settings implements actor.Actor.
func (Actor) Settings() any {
	return &Settings{Programs: slices.Clone(acted.Programs), Every: unit.Duration(time.Second)}
}

// Pod implements actor.Actor.
func (Actor) Pod() string { return "clients" }

// A browser that is asked faster than this only builds a queue.
const fastestPace = 10 * time.Millisecond

// Validate refuses settings that cannot be run.
func (s *Settings) Validate() error {
	if len(s.Programs) == 0 {
		return errors.New("programs is empty: name chromium, firefox or dnscrypt-proxy")
	}
	for i, name := range s.Programs {
		if !slices.Contains(acted.Programs, name) {
			return fmt.Errorf("%q is not a program that dnslab has: name chromium, firefox or dnscrypt-proxy", name)
		} else if slices.Index(s.Programs, name) < i {
			return fmt.Errorf("programs has %s twice: name it once", name)
		}
	}
	if s.Every.Std() < fastestPace {
		return fmt.Errorf("every is %v, which is faster than a browser fetches: give %v or more, or use a load", s.Every, fastestPace)
	}
	return nil
}

const (
	// proxyAddress is free, since the pod runs one trial at a time.
	proxyAddress = "127.0.0.1:5300"
	// startLimit is for all the programs together.
	startLimit = time.Minute
	// leastQuiet lets the last look-up be answered.
	leastQuiet = 500 * time.Millisecond
)

// trial is what a trial's sessions share.
type trial struct {
	actor.Spec
	settings Settings
	started  time.Time
	// quiet is closed when the look-ups are to stop, and over when the watching is.
	quiet, over chan struct{}
}

func (t trial) seconds() float64 { return float64(time.Since(t.started).Microseconds()) / 1e6 }

// Run implements actor.Actor. The duration counts from when the last program is ready, so that a
// slow machine does not shorten what is watched.
func (a Actor) Run(ctx context.Context, spec actor.Spec) (json.RawMessage, error) {
	t := trial{spec, *a.Settings().(*Settings), time.Now(), make(chan struct{}), make(chan struct{})}
	if err := errors.Join(json.Unmarshal(spec.Settings, &t.settings), t.settings.Validate()); err != nil {
		return nil, fmt.Errorf("the client's settings: %w", err)
	}
	if spec.Ports[load.DoH] == 0 {
		return nil, errors.New("real clients need DoH, which the server under test lacks: choose another load.target")
	}
	quiet := max(t.settings.Quiet.Std(), leastQuiet)
	if quiet >= spec.Duration {
		return nil, fmt.Errorf("a trial of %v that ends with %v of quiet has no time for look-ups: raise load.duration", spec.Duration, quiet)
	}
	record := acted.Clients{Started: t.started, Sessions: make([]acted.Session, len(t.settings.Programs))}
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range t.settings.Programs {
		ready := make(chan struct{})
		group.Go(func() (err error) {
			if record.Sessions[i], err = t.session(ctx, name, ready); err != nil {
				return fmt.Errorf("running %s: %w", name, err)
			}
			return nil
		})
		// Programs that start together starve each other, and one that is starved opens spare connections.
		if !await.Event(ctx, ready) {
			break
		}
	}
	if await.Event(ctx, time.After(spec.Duration-quiet)) {
		close(t.quiet)
	}
	if await.Event(ctx, time.After(quiet)) {
		close(t.over)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return json.Marshal(record)
}

// session runs one program to the end of the trial. It closes ready at the first look-up.
func (t trial) session(ctx context.Context, name string, ready chan<- struct{}) (s acted.Session, err error) {
	p := programs[name]
	s = acted.Session{
		Program: name, EverySeconds: t.settings.Every.Std().Seconds(),
		// The time keeps the names of one trial out of the caches of the next.
		Suffix: strings.ToLower(fmt.Sprintf("-%s-%s.w.%s", name, strconv.FormatInt(t.started.UnixMilli(), 36), t.Origin)),
	}
	home, err := os.MkdirTemp("", "dnslab-"+name+"-")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(home)
	relay, err := newRelay(ctx, net.JoinHostPort(t.Address, strconv.Itoa(t.Ports[load.DoH])), t.seconds)
	if err != nil {
		return s, err
	}
	defer relay.close()
	var ask asker = &stub{proxy: proxyAddress}
	if p.browser {
		if ask, err = newPage(t.settings.SiteDelay.Std()); err != nil {
			return s, err
		}
	}
	defer ask.close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	at := setup{home: home, caFile: t.CAFile, server: relay.listener.Addr().String(), local: ask.address()}
	args, err := p.configure(ctx, at)
	if err != nil {
		return s, err
	}
	if s.Version, err = command.Output(at.command(ctx, p.binary, "--version")); err != nil {
		return s, err
	}
	log, err := os.Create(filepath.Join(home, "output"))
	if err != nil {
		return s, err
	}
	defer log.Close()
	output := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	cmd := at.command(ctx, p.binary, args...)
	cmd.Stdout, cmd.Stderr = log, log
	stop, err := start(cmd, cancel)
	if err != nil {
		return s, err
	}
	defer stop()

	err = await.Until(ctx, "it to start", startLimit-time.Since(t.started), func(context.Context) error {
		if !ask.ready(output()) {
			return errors.New("it takes no look-ups yet: see whether the machine is short of memory or CPU")
		}
		return nil
	})
	if err == nil {
		close(ready)
		err = t.pace(ctx, &s, ask)
	}
	// The snapshot comes before the program is stopped, which is no close of its own.
	var relayErr error
	s.Connections, s.EndSeconds, relayErr = relay.snapshot()
	s.Answered = ask.answered()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err = errors.Join(relayErr, err); err != nil {
		return s, fmt.Errorf("%w%s", err, strings.Join(append([]string{""}, command.Tail(output(), 3)...), "\n    "))
	}
	return s, nil
}

// pace asks for a new name at each tick, then sits out the quiet time.
func (t trial) pace(ctx context.Context, s *acted.Session, ask asker) error {
	s.AskFromSeconds = t.seconds()
	for due := time.Now(); ; {
		if err := ask.ask(ctx, strconv.Itoa(s.Asked)+s.Suffix); err != nil {
			return err
		}
		s.Asked++
		due = due.Add(t.settings.Every.Std())
		select {
		case <-time.After(time.Until(due)):
		case <-t.quiet:
			s.AskToSeconds = t.seconds()
			await.Event(ctx, t.over)
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// command makes a command that writes only in its home, and whose helpers end with it.
func (s setup) command(ctx context.Context, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(os.Environ(), "HOME="+s.home, "TMPDIR="+s.home, "SSL_CERT_FILE="+s.caFile)
	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// start starts a program, and tells ended when it ends.
func start(cmd *exec.Cmd, ended func(error)) (stop func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // ProcessState has the outcome.
		ended(fmt.Errorf("it ended before the trial did (%v)", cmd.ProcessState))
	}()
	return func() {
		_ = cmd.Cancel() // The group may be gone already.
		<-done
	}, nil
}
