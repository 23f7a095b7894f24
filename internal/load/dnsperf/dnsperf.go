// Package dnsperf is the load engine that runs DNS-OARC's dnsperf.
package dnsperf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/load/external"
	"dnslab/internal/x/check"
)

const program = "dnsperf"

// Engine runs the dnsperf that is on the PATH.
type Engine struct{}

// Check implements load.Engine.
func (Engine) Check(s load.Shape) error {
	rate := float64(s.Rate)
	var refusals check.Notes
	refusals.If(s.QueriesPerConnection != 0,
		"adds up to 100 ms of false latency when it reopens connections (queries_per_connection)")
	refusals.If(s.EDNSSize != 0 && s.EDNSSize != ednsSize, "advertises no edns_size but %d", ednsSize)
	refusals.If(math.Abs(math.Round(rate)-rate) > rate/100, "takes only a whole number of queries a second as its rate")
	return external.Check(program, s, refusals)
}

var flaws = load.Flaws{
	Program: program, TakesTruncated: true, CoarseConnections: true,
	AcknowledgesLate: true, ConnectionsPerThread: connectionsPerThread,
}

var versionLine = regexp.MustCompile(`(?m)^Version (\S+)`)

// Capabilities implements load.Engine.
func (Engine) Capabilities() load.Capabilities { return load.Capabilities{} }

// Version implements load.Engine.
func (Engine) Version(ctx context.Context) (string, error) {
	const fix = "install dnsperf 2.14 or later (Debian 13 and Homebrew have it), or use the native engine"
	if _, err := exec.LookPath(program); err != nil {
		return "", fmt.Errorf("dnsperf is not on the PATH: %s", fix)
	}
	// Only -H lists the long options. A dnsperf that is too old to know it still prints its version.
	help, err := external.Output(ctx, program, "-H")
	version := versionLine.FindStringSubmatch(help)
	if version == nil {
		return "", fmt.Errorf("asking dnsperf for its version: %w", external.Explain(errors.Join(err, errors.New("it gave none")), help))
	}
	for _, option := range []string{"latency-histogram", "verbose-interval-stats", "qps-threshold-wait", "tls-sni"} {
		if !strings.Contains(help, option) {
			return "", fmt.Errorf("dnsperf %s lacks the option %s: %s", version[1], option, fix)
		}
	}
	return "dnsperf " + version[1], nil
}

// Run implements load.Engine.
func (e Engine) Run(ctx context.Context, spec load.Spec, observer load.Observer) (load.Outcome, error) {
	if err := errors.Join(e.Check(spec.Shape), external.CheckPhases(program, spec)); err != nil {
		return load.Outcome{}, err
	}
	shape, warnings := fit(spec.Shape)
	command, err := e.Command(spec)
	if err != nil {
		return load.Outcome{}, err
	}
	if _, err := e.Version(ctx); err != nil {
		return load.Outcome{}, err
	}

	load.Await(observer)
	output := parser{ledger: &external.Ledger{Shape: shape, Observer: observer}}
	argv := command
	if _, err := exec.LookPath("stdbuf"); err == nil {
		argv = append([]string{"stdbuf", "-oL"}, command...)
		output.started = observer.Started
	} else {
		// In a pipe the banner waits for the first interval, so now is the better guess.
		observer.Started()
	}
	stderr, err := external.Run(ctx, external.Deadline(shape), argv, output.line)

	outcome, err := output.conclude(stderr, err)
	outcome.Command, outcome.Flaws = command, flaws
	outcome.Warnings = append(warnings, outcome.Warnings...)
	return outcome, err
}

// serverGone matches the fatal errors that say no more than that the server is not there.
var serverGone = regexp.MustCompile(`all sockets reported failure|failed to receive packet`)

// conclude judges a finished dnsperf by what it printed: its exit status says little.
func (p *parser) conclude(stderr string, exit error) (load.Outcome, error) {
	ledger := p.ledger
	cancelled := external.Cancelled(exit)
	gone := errors.Is(exit, external.ErrOverran) || serverGone.MatchString(stderr)
	var outcome load.Outcome
	switch {
	case p.final != nil:
		// Late answers stretch dnsperf's run time, and the ledger cuts it back to the sending time.
		outcome = ledger.Close(p.final.Seconds, *p.final)
	case gone && !cancelled:
		outcome = ledger.Close(ledger.Planned(), ledger.Seen())
	default:
		outcome = ledger.Close(ledger.Seen().Seconds, ledger.Seen())
	}
	shape, total := ledger.Shape, outcome.Total
	outcome.Window = shape.InFlight
	outcome.Burst = load.Burst{Mean: 1, Max: 1}
	warn := outcome.Warnings.If

	switch {
	case shape.Transport == load.UDP:
		outcome.Connections.Opened = int64(shape.Connections)
	case shape.Transport == load.TCP && total.Answered == 0 && p.attempts > int64(shape.Connections):
		// dnsperf calls some refused TCP connections successful.
		outcome.Connections.Failed = p.attempts
	default:
		outcome.Connections = load.Connections{Opened: p.connected, Failed: max(0, p.attempts-p.connected)}
		again := p.attempts - int64(shape.Connections)
		warn(again > 0 && total.Answered > 0, "dnsperf had to connect again %d times. It counts queries on a closed "+
			"connection as lost, and its connection counts may be too high.", again)
	}
	warn(shape.Warmup > 0 && p.connectedInWarmup < min(p.connected, int64(shape.Connections)) && total.Answered > 0,
		"Only %d of %d connections were set up in the warm-up, so the measurement includes handshakes: "+
			"lengthen the warm-up.", p.connectedInWarmup, shape.Connections)
	outcome.Ignored = max(0, p.httpOK-total.Answered)
	warn(outcome.Ignored > 0, "dnsperf counts as lost %d DoH responses that did arrive. They were late, or came "+
		"together with another, which it cannot handle: check with the native engine.", outcome.Ignored)
	warn(p.refusals != "", "The DoH server answered with HTTP status other than 200 (status: count): %s.", p.refusals)
	warn(total.Aborted > 0, "dnsperf stopped with %d queries outstanding, which count as aborted.", total.Aborted)

	switch {
	case cancelled:
		return outcome, exit
	case p.err != nil:
		return outcome, p.err
	case exit == nil && p.final == nil:
		exit = errors.New("it printed no summary")
	case exit == nil:
		warn(total.Sent == 0, "dnsperf could send nothing: check that the server speaks %s on that port.",
			shape.Transport)
		return outcome, nil
	}
	exit = external.Explain(exit, stderr)
	// With answers but no summary, the counts lack their end and must not pass for a measurement.
	if gone && (total.Answered == 0 || p.final != nil) {
		outcome.Warnings.Add("dnsperf gave up on the server (%v).", exit)
		return outcome, nil
	}
	if shape.Transport == load.DoH && strings.Contains(stderr, "_http2_") {
		exit = fmt.Errorf("%w; check the DoH path, or use the native engine", exit)
	}
	return outcome, fmt.Errorf("running dnsperf: %w", exit)
}
