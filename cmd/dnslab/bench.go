package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/bench"

	"github.com/spf13/cobra"

	"dnslab/internal/lab"
	"dnslab/internal/record"
	"dnslab/internal/study"
)

type benchFlags struct {
	study.Options
	out, from, resume    string
	set                  []string
	dryRun, hostSettings bool
	cpuProfile           bool
	within               time.Duration
}

func benchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench [STUDY|FILE]...",
		Short: "Run studies on the lab and write their report",
		Long: "Runs the named studies, or every built-in one that reproduces a publication, and writes the run's folder.\n" +
			"With no study named, each has its first round before any has its second, for an early report.",
		Example: `  dnslab bench bind-coredns --profile smoke
  dnslab bench bind-coredns --only 'coredns-*' --set repeats=10
  dnslab bench my-study.yaml --dry-run
  dnslab bench my-study.yaml --within 5m
  dnslab bench --from results/latest
  dnslab bench --resume results/latest`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("seed") {
				// Small enough to survive any JSON reader, and to be typed.
				f.Seed = rand.Uint64N(1e9)
			}
			b, err := f.bench(cmd, args)
			if err != nil {
				return badInput(err)
			}
			if cmd.Flags().Changed("within") && f.within <= 0 {
				return badInput(fmt.Errorf("--within %v: give a time above zero, as in 5m", f.within))
			}
			b.HostSettings, b.CPUProfile, b.Within, b.Unsettled = f.hostSettings, f.cpuProfile, f.within, analysis.Unsettled
			view := &benchView{bench: b, root: record.Root, repeats: f.from+f.resume != "", becomesLatest: true}
			if f.dryRun {
				view.dryRun(cmd.OutOrStdout(), f.resume == "")
				return nil
			}
			if f.out != "" {
				b.Dir = f.out
				if err := record.CheckFree(f.out); err != nil {
					return badInput(err)
				}
			}
			return withLab(true, view.run)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Profile, "profile", "quick", "smoke (proves that it runs), quick, or paper (the paper's scale)")
	flags.StringSliceVar(&f.Only, "only", nil, "run only the scenarios whose id matches this `glob`")
	flags.StringVar(&f.Engine, "engine", "", "send every load with this engine: dnsperf, flame or native")
	flags.StringArrayVar(&f.set, "set", nil, "override a study's parameter, as `name=value`")
	flags.Uint64Var(&f.Seed, "seed", 0, "the seed of the order of trials (default random)")
	flags.StringVar(&f.out, "out", "", "the run's `folder` (default results/TIME)")
	flags.StringVar(&f.from, "from", "", "repeat the run in this `folder`, with its settings and seeds")
	flags.StringVar(&f.resume, "resume", "", "continue the run in this `folder` with the trials that it lacks")
	flags.DurationVar(&f.within, "within", 0, "the run's budget, as in 5m (default about a minute for each comparison)")
	flags.BoolVar(&f.cpuProfile, "cpu-profile", false, "draw a flame graph of each scenario's server, from one more trial")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would run and for how long, and run nothing")
	flags.BoolVar(&f.hostSettings, "host-settings", false, "let scenarios change machine-wide kernel settings while they run")
	for _, name := range []string{"profile", "only", "engine", "set", "seed"} {
		cmd.MarkFlagsMutuallyExclusive("from", "resume", name)
	}
	cmd.MarkFlagsMutuallyExclusive("resume", "out")
	return cmd
}

func (f *benchFlags) bench(cmd *cobra.Command, args []string) (*bench.Bench, error) {
	if dir := f.from + f.resume; dir != "" {
		if len(args) > 0 {
			return nil, errors.New("--from and --resume take their studies from the stored run, so name no study with them")
		}
		stored, err := record.Open(dir)
		if err == nil {
			stored.Plans, err = study.PlansToRun(dir)
		}
		switch {
		case err != nil:
			return nil, err
		case f.resume != "":
			return bench.Resume(version, dir, stored)
		}
		return bench.Repeat(version, stored)
	}
	f.Set = map[string]string{}
	for _, pair := range f.set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--set %s: write it as name=value", pair)
		}
		f.Set[name] = value
	}
	// If the lab's state cannot be read, that is reported once the lab is needed.
	if l, err := lab.New(nil, nil); err == nil && l.Environment.Own != nil {
		f.OwnMaxRate = l.Environment.Own.MaxRate
	}
	plans, warnings, err := study.PlanAll(cmd.Context(), args, f.Options)
	if len(warnings) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), warnings)
	}
	b := bench.New(version, plans)
	b.FirstPass = len(args)+len(f.Only)+len(f.Set) == 0 && f.Profile != "smoke"
	return b, err
}
