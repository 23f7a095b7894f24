package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"dnslab/internal/bench"

	"github.com/spf13/cobra"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/sizing"
	"dnslab/internal/study"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

type sizeFlags struct {
	demand           sizing.Demand
	server, mix, out string
	confirm, json    bool
	duration, idle   unit.Duration
	repeats          int
}

func sizeCommand() *cobra.Command {
	f := sizeFlags{
		demand: sizing.Demand{
			Lifetime: unit.Duration(30 * time.Second), P99: unit.Duration(50 * time.Millisecond), Headroom: 0.3,
			Misses: 0.1,
		},
		duration: unit.Duration(5 * time.Second),
	}
	cmd := &cobra.Command{
		Use:   "size [DIR] --qps N --mix SHARES",
		Short: "Work out the cores, memory and connection limits that a load needs",
		Long: `Work out what a server needs at its peak, from what a run measured it to pay for a query, a
handshake and a connection. DIR is a run of the study sizing or transports, and is results/latest
unless given. Only --confirm needs the lab.

Cores and memory are ranges: provide the top of each. Connections are closed after the server's stock
idle timeout, unless --idle-timeout gives another.

The exit status is 1 if no number of cores meets the p99 limit, or if the mixed trial does not confirm
the answer: it must hold its rate and the p99 limit, leave the headroom free, and match the prediction.`,
		Example: `  dnslab bench sizing --set server=bind-resolver
  dnslab size --qps 50k --mix udp=60%,dot=40% --clients 100000 --lifetime 30s --p99 20ms
  dnslab size results/latest --server dnsdist --qps 20k --mix dot --clients 5000 --confirm`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.size,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.server, "server", "", "the server's `NAME`, where the run measured several")
	flags.Var(&f.demand.QPS, "qps", "queries a second at the peak, as in 50k")
	flags.StringVar(&f.mix, "mix", "", "each transport's share of the queries and clients, as in udp=60%,dot=40%")
	flags.IntVar(&f.demand.Clients, "clients", 0,
		"clients at the peak; each holds up to one connection, unless it uses UDP")
	flags.Var(&f.demand.Lifetime, "lifetime", "how long a connection lasts; 0s is for ever")
	flags.Var(&f.idle, "idle-timeout",
		"when the server closes a quiet connection; 0s is never (default: its stock timeout)")
	flags.Lookup("idle-timeout").DefValue = ""
	flags.Var(&f.demand.Misses, "misses", "the share of queries that the server's cache does not have")
	flags.Var(&f.demand.P99, "p99", "the limit on the 99th percentile of latency, without the network")
	flags.Var(&f.demand.Headroom, "headroom", "the share of CPU, memory and connections to keep free")
	flags.BoolVar(&f.json, "json", false, "print the answer as JSON")
	flags.BoolVar(&f.confirm, "confirm", false, "run a mixed trial on the lab, and hold it against the answer")
	flags.Var(&f.duration, "duration", "how long each mixed trial measures")
	flags.IntVar(&f.repeats, "repeats", 3, "how many mixed trials to run")
	flags.StringVar(&f.out, "out", "", "the mixed trials' `folder` (default DIR/confirmations/TIME)")
	_ = errors.Join(cmd.MarkFlagRequired("qps"), cmd.MarkFlagRequired("mix")) // Only an unknown name fails.
	return cmd
}

func (f *sizeFlags) size(cmd *cobra.Command, args []string) error {
	if err := f.resolve(cmd.Flags().Changed); err != nil {
		return badInput(err)
	}
	dir := runFolder(args)
	run, err := record.Open(dir)
	if err != nil {
		const hint = `To measure a server's costs, run "dnslab bench sizing --set server=NAME"`
		return badInput(fmt.Errorf("%w\n%s", err, hint))
	}
	costs, err := sizing.Measure(run, f.server)
	if err != nil {
		return badInput(err)
	}
	answer, err := costs.Size(f.demand)
	if err != nil {
		return badInput(err)
	}
	if f.confirm {
		// The answer stands without its confirmation, so it is printed either way.
		answer.Confirmation, err = f.runTrial(cmd, answer, dir, run)
	}
	if f.json {
		err = errors.Join(err, indentedJSON(cmd.OutOrStdout()).Encode(answer))
	} else {
		err = errors.Join(err, printSize(cmd.OutOrStdout(), answer))
	}
	problems := check.Problems{err}
	problems.Require(answer.Latency.Met,
		"no number of cores gives a p99 of %s: raise --p99, or measure on a quieter machine", f.demand.P99)
	if c := answer.Confirmation; c != nil {
		problems.Require(c.Confirmed,
			"the mixed trial does not confirm the answer:\n  %s", strings.Join(c.Problems, "\n  "))
	}
	return problems.Err()
}

// resolve completes the demand, and reports all that is wrong with the flags.
func (f *sizeFlags) resolve(given func(flag string) bool) error {
	mix, err := sizing.ParseMix(f.mix)
	if err != nil {
		return fmt.Errorf("--mix: %w", err)
	}
	f.demand.Mix = mix
	if given("idle-timeout") {
		f.demand.IdleTimeout = &f.idle
	}
	problems := check.Problems{f.demand.Validate()}
	for _, name := range []string{"duration", "repeats", "out"} {
		problems.Require(f.confirm || !given(name), "--%s is for the mixed trial: add --confirm", name)
	}
	d := f.duration.Std()
	problems.Require(d >= time.Second && d <= time.Hour && f.repeats >= 1 && f.repeats <= 100,
		"--duration must be from 1s to 1h, and --repeats from 1 to 100")
	if f.out != "" {
		return problems.Err(record.CheckFree(f.out))
	}
	return problems.Err()
}

// runTrial keeps the trial inside the run that it confirms, so that results/latest stays that run.
func (f *sizeFlags) runTrial(cmd *cobra.Command, answer sizing.Answer, dir string, costs *record.Run) (*sizing.Confirmation, error) {
	trial := answer.Trial(f.duration, f.repeats, rand.Uint64N(1e9))
	if err := study.Adopt(&trial.Plan); err != nil {
		return nil, badInput(fmt.Errorf("planning the mixed trial from %s: %w", dir, err))
	}
	// The trial's own results are progress here.
	stdout := cmd.OutOrStdout()
	cmd.SetOut(cmd.ErrOrStderr())
	defer cmd.SetOut(stdout)
	b := bench.New(version, []plan.Plan{trial.Plan})
	b.Dir = f.out
	view := &benchView{bench: b, root: filepath.Join(dir, "confirmations")}
	err := withLab(true, view.run)(cmd, nil)
	if err != nil {
		return nil, fmt.Errorf("running the mixed trial: %w", err)
	}
	if name := answer.Costs.Server; b.Run.Host.CPU != costs.Host.CPU || b.Run.Versions[name] != costs.Versions[name] {
		fmt.Fprintf(cmd.ErrOrStderr(), "The costs are those of %q on %q, and the trial ran %q on %q.\n", costs.Versions[name], costs.Host.CPU, b.Run.Versions[name], b.Run.Host.CPU)
	}
	// A run under way keeps no trials in memory.
	stored, err := record.Open(b.Dir)
	if err != nil {
		return nil, err
	}
	confirmation, err := trial.Compare(stored)
	if err == nil {
		confirmation.Folder = b.Dir
	}
	return confirmation, err
}
