// Package flame is the load engine that runs DNS-OARC's Flamethrower, 0.11 or later.
package flame

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/load/external"
)

const program = "flame"

// Engine runs the flame that is on the PATH.
type Engine struct{}

// Check implements load.Engine.
func (Engine) Check(s load.Shape) error {
	_, err := newPlan(s)
	return err
}

var flaws = load.Flaws{Program: "Flamethrower", TakesTruncated: true, CoarseConnections: true, Batches: true}

var versionLine = regexp.MustCompile(`(?m)^Flamethrower ((\d+)\.(\d+)\S*)`)

// Capabilities implements load.Engine.
func (Engine) Capabilities() load.Capabilities {
	return load.Capabilities{CommonTypesOnly: true, Pod: "flame"}
}

// Version implements load.Engine.
func (Engine) Version(ctx context.Context) (string, error) {
	const fix = "install DNS-OARC's Flamethrower 0.11 or later (Fedora has it; the Debian and PyPI packages of that name are other programs), or use another engine"
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("flame is not on the PATH: %s", fix)
	}
	output, err := external.Output(ctx, program, "--version")
	version := versionLine.FindStringSubmatch(output)
	switch {
	case version == nil && err != nil:
		return "", fmt.Errorf("asking %s for its version: %w: %s", path, external.Explain(err, output), fix)
	case version == nil:
		return "", fmt.Errorf("%s is not Flamethrower: %s", path, fix)
	}
	if minor, _ := strconv.Atoi(version[3]); version[2] == "0" && minor < 11 {
		return "", fmt.Errorf("%s is version %s: %s", path, version[1], fix)
	}
	return "Flamethrower " + version[1], nil
}

// Run implements load.Engine.
func (e Engine) Run(ctx context.Context, spec load.Spec, observer load.Observer) (load.Outcome, error) {
	p, err := newPlan(spec.Shape)
	if err := errors.Join(err, external.CheckPhases(program, spec)); err != nil {
		return load.Outcome{}, err
	}
	version, err := e.Version(ctx)
	if err != nil {
		return load.Outcome{}, err
	}
	p.old = strings.HasPrefix(version, "Flamethrower 0.11")
	command, err := p.commandLine(spec)
	if err != nil {
		return load.Outcome{}, err
	}
	f := follow(p, observer)
	stderr, err := external.Run(ctx, external.Deadline(p.Shape), command, f.line)
	outcome, err := f.conclude(stderr, err)
	outcome.Command, outcome.Flaws = command, flaws
	return outcome, err
}

// conclude judges a finished flame by what it printed: it exits with 0 whatever became of its queries.
func (f *follower) conclude(stderr string, exit error) (load.Outcome, error) {
	total := f.ledger.Seen().Plus(f.pending)
	if f.complete {
		// It has waited a whole timeout, but its last sweep can miss the youngest queries.
		total.Lost = max(0, total.Sent-total.Answered)
	}
	outcome := f.ledger.Close(f.ledger.Seen().Seconds, total)
	outcome.Ignored = f.ignored
	outcome.Warnings = f.plan.distortions()
	outcome.Connections = load.Connections{Opened: f.opened, Failed: f.failed}
	outcome.Burst = load.Burst{Mean: float64(f.plan.batch), Max: f.plan.batch}
	outcome.Window = f.plan.Connections * f.plan.batch
	if f.plan.Transport == load.UDP {
		outcome.Connections = load.Connections{Opened: int64(f.plan.Connections)}
		outcome.Burst.Mean = math.Max(1, f.plan.perMillisecond())
		outcome.Window = 0
	}
	warn := outcome.Warnings.If
	sent, intended := outcome.Total.Sent, outcome.Total.Intended
	warn(f.plan.batchEachSecond() && sent > intended, "Flamethrower exceeded the rate, with %d queries for %d: "+
		"when a connection breaks, it sends the next batch at once.", sent, intended)
	warn(f.ignored > 0, "Flamethrower got %d late or unreadable replies. They are not counted as answers, "+
		"and they spoil its mean latency, which is left out.", f.ignored)

	switch {
	case external.Cancelled(exit):
		return outcome, exit
	case f.err != nil:
		return outcome, f.err
	case exit == nil && !f.complete:
		exit = errors.New("it printed no totals")
	case exit == nil:
		seconds, planned := outcome.Total.Seconds, f.ledger.Planned()
		warn(seconds < 0.9*planned, "Flamethrower counts its own start-up as run time, and sent for %.1f s of %.0f s: "+
			"use fewer connections or a shorter query list.", seconds, planned)
		warn(total.Sent == 0, "Flamethrower could send nothing: check that the server speaks %s on that port.",
			f.plan.Transport)
		return outcome, nil
	}
	exit = external.Explain(exit, stderr)
	if strings.Contains(stderr, "unimplemented QTYPE") {
		exit = fmt.Errorf("%w; take that type out of the queries, or use another engine", exit)
	}
	return outcome, fmt.Errorf("running Flamethrower: %w", exit)
}
