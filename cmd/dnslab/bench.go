package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"dnslab/internal/analysis"
	"dnslab/internal/lab"
	"dnslab/internal/monitor"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report"
	"dnslab/internal/run"
	"dnslab/internal/study"
	"dnslab/internal/workload"
	"dnslab/internal/x/progress"
)

type benchFlags struct {
	study.Options
	out, from, resume    string
	set                  []string
	dryRun, hostSettings bool

	// changedInputs names the files that differ from those of the run in --from.
	changedInputs []string
	firstPass     []plan.Plan
	// becomesLatest has results/latest point at the run, once that has measured something.
	becomesLatest bool
}

func benchCommand() *cobra.Command {
	f := benchFlags{becomesLatest: true}
	cmd := &cobra.Command{
		Use:   "bench [STUDY|FILE]...",
		Short: "Run studies on the lab and write their report",
		Long: "Runs the named studies, or every built-in one that reproduces a publication, and writes the run's folder.\n" +
			"With no study named, a first pass runs every scenario once, for a provisional report.",
		Example: `  dnslab bench bind-coredns --profile smoke
  dnslab bench bind-coredns --only 'coredns-*' --set repeats=10
  dnslab bench my-study.yaml --dry-run
  dnslab bench --from results/latest
  dnslab bench --resume results/latest`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("seed") {
				// Small enough to survive any JSON reader, and to be typed.
				f.Seed = rand.Uint64N(1e9)
			}
			plans, earlier, err := f.plans(cmd, args)
			if err != nil {
				return badInput(err)
			}
			if f.dryRun {
				for _, p := range plans {
					if f.resume != "" {
						p.Trials = slices.DeleteFunc(p.Trials, func(slot plan.Slot) bool { return earlier.Completed(p.Study, slot) })
					}
					study.Describe(cmd.OutOrStdout(), p)
				}
				if f.resume == "" {
					(&benchView{progress: progress.New(cmd.OutOrStdout()), bench: &run.Bench{Run: &record.Run{Plans: plans}, FirstPass: f.firstPass}}).forecast()
				}
				return nil
			}
			if f.resume != "" {
				// Another run may move results/latest, while this one goes on or before it is resumed again.
				f.out, err = filepath.EvalSymlinks(f.resume)
				if err != nil {
					return badInput(err)
				}
				record := *earlier
				record.Finished, record.Versions = time.Time{}, map[string]string{"dnslab": version}
				return withLab(true, func(cmd *cobra.Command, l *lab.Lab) error { return f.bench(cmd, l, &record, earlier) })(cmd, args)
			}
			if f.out != "" {
				if err := record.CheckFree(f.out); err != nil {
					return badInput(err)
				}
			}
			record := &record.Run{Format: record.Format, Started: time.Now(), Command: os.Args, Plans: plans, Versions: map[string]string{"dnslab": version}}
			return withLab(true, func(cmd *cobra.Command, l *lab.Lab) error { return f.bench(cmd, l, record, earlier) })(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Profile, "profile", "quick", "smoke (proves that it runs), quick, or paper (the paper's scale)")
	flags.StringSliceVar(&f.Only, "only", nil, "run only the scenarios whose id matches this `glob`")
	flags.StringVar(&f.Engine, "engine", "", "send every load with this engine: dnsperf, flame or native")
	flags.StringArrayVar(&f.set, "set", nil, "override a study's parameter, as `name=value`")
	flags.Uint64Var(&f.Seed, "seed", 0, "the seed of the order of trials (default random)")
	flags.StringVar(&f.out, "out", "", "the run's `folder` (default results/TIME)")
	flags.StringVar(&f.from, "from", "", "repeat the plan stored in this run's `folder`, with its seeds")
	flags.StringVar(&f.resume, "resume", "", "continue the run in this `folder` with the trials that it lacks")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the plan and its duration, and run nothing")
	flags.BoolVar(&f.hostSettings, "host-settings", false, "let scenarios change machine-wide kernel settings while they run")
	for _, name := range []string{"profile", "only", "engine", "set", "seed"} {
		cmd.MarkFlagsMutuallyExclusive("from", "resume", name)
	}
	cmd.MarkFlagsMutuallyExclusive("resume", "out")
	return cmd
}

func (f *benchFlags) plans(cmd *cobra.Command, args []string) (plans []plan.Plan, earlier *record.Run, err error) {
	if stored := f.from + f.resume; stored != "" {
		if len(args) > 0 {
			return nil, nil, errors.New("--from and --resume take a stored plan, so name no study with them")
		}
		if earlier, err = record.Open(stored); err != nil {
			return nil, nil, err
		}
		if earlier.Plans, err = study.PlansToRun(stored); err != nil {
			return nil, nil, err
		}
		for _, plan := range earlier.Plans {
			f.changedInputs = append(f.changedInputs, plan.CheckInputs()...)
			err = errors.Join(err, plan.RefreshInputs())
		}
		return earlier.Plans, earlier, err
	}
	f.Set = map[string]string{}
	for _, pair := range f.set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, nil, fmt.Errorf("--set %s: write it as name=value", pair)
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
	if err == nil && len(args)+len(f.Only)+len(f.Set) == 0 && f.Profile != "smoke" {
		f.firstPass, err = study.FirstPass(cmd.Context(), plans, f.Options)
	}
	return plans, nil, err
}

func (f *benchFlags) bench(cmd *cobra.Command, l *lab.Lab, kept, earlier *record.Run) error {
	// Ctrl-C also ends a "tee" that reads the output, and the report must still be written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx := cmd.Context()
	link, err := l.Link(ctx)
	if err != nil {
		return err
	}
	view := &benchView{progress: l.Progress}
	b := &run.Bench{
		Link: link, Feed: monitor.New(link.State.Prometheus), Run: kept, HostSettings: f.hostSettings,
		OnStart: view.start, OnInterval: view.interval,
		OnStudy: func() error {
			stored, err := record.OpenProvisional(f.out)
			if err != nil {
				return err
			}
			return report.Write(f.out, stored)
		},
	}
	view.bench, b.FirstPass, b.OnFirstPass = b, f.firstPass, func() {
		l.Progress.Say("\nEvery scenario has run once. The provisional report: %s\nThe repeats that give verdicts follow.", filepath.Join(f.out, "report.html"))
	}
	b.OnTrial = func(t record.Trial) {
		view.trial(t)
		f.followLatest(b, t)
	}
	defer tidyUp(ctx, b)

	view.forecast()
	if err := prepare(ctx, b); err != nil {
		return err
	}
	if earlier != nil {
		changes := append(kept.Changes(earlier), f.changedInputs...)
		if f.resume != "" && len(changes) > 0 {
			return badInput(fmt.Errorf("%s cannot be continued, since its trials would be unlike the new ones:\n  %s\nTo measure its plan anew, use --from",
				f.resume, strings.Join(changes, "\n  ")))
		}
		view.changes(changes)
	}
	if f.out == "" {
		if f.out, err = record.NewFolder(record.Root, kept.Started); err != nil {
			return err
		}
	}
	if earlier != nil {
		earlier.Trials = nil
	}
	view.open()
	err = b.Execute(ctx, f.out)
	l.Progress.Say("")
	return f.conclude(cmd, err)
}

// followLatest moves results/latest at the first valid trial. The run does not depend on that link.
func (f *benchFlags) followLatest(b *run.Bench, t record.Trial) {
	if !f.becomesLatest {
		return
	}
	own, err := b.SoFar(t)
	measured := func(s analysis.Scenario) bool { return s.Repeats > 0 }
	if err != nil || !slices.ContainsFunc(analysis.Summarize(own).Scenarios, measured) {
		return
	}
	f.becomesLatest = false
	if err := record.PointLatest(record.Root, f.out); err != nil {
		b.Link.Progress.Say("Note: %v.", err)
	}
}

// conclude reports on what was stored, and if the run was cut short, says why and how to go on.
func (f *benchFlags) conclude(cmd *cobra.Command, cut error) error {
	stored, err := record.OpenProvisional(f.out)
	if err != nil {
		return diskFull(cmp.Or(cut, err))
	}
	err = writeReport(cmd.OutOrStdout(), f.out, stored)
	switch {
	case run.DiskFull(err) && (cut == nil || run.DiskFull(cut)):
		cut, err = cmp.Or(cut, err), nil
	case cut == nil:
		return err
	case cmd.Context().Err() != nil:
		cut = fmt.Errorf("stopped: the report holds the %d trials that had ended", len(stored.Trials))
	}
	again := []string{os.Args[0], "bench", "--resume", f.out}
	if f.hostSettings {
		again = append(again, "--host-settings")
	}
	return errors.Join(err, fmt.Errorf("%w\nTo go on: %s", diskFull(cut), shellescape.QuoteCommand(again)))
}

// diskFull explains an error that comes from a full disk, and leaves any other as it is.
func diskFull(err error) error {
	if !run.DiskFull(err) {
		return err
	}
	return fmt.Errorf("a disk is full: %w\nWhat was stored is whole. Make room: for the engine's disk, \"docker system df\" shows what takes it", err)
}

// prepare gets the images and tries each configuration. One that a server refuses is the user's to mend.
func prepare(ctx context.Context, b *run.Bench) error {
	if err := b.BuildImages(ctx); err != nil {
		return err
	}
	err := b.Link.Progress.Step("Trying each configuration", func() error { return b.Prepare(ctx) })
	if err != nil && ctx.Err() != nil {
		return errors.New("stopped before any trial")
	} else if run.DiskFull(err) {
		return diskFull(err)
	} else if errors.Is(err, lab.ErrRejected) || errors.Is(err, lab.ErrUnsealed) || errors.Is(err, run.ErrNoList) ||
		errors.Is(err, run.ErrOwn) || errors.As(err, new(*workload.InputError)) {
		return badInput(err)
	}
	return err
}

// tidyUp leaves the servers as "up" does. Neither step can spoil what was measured, so neither fails the command.
func tidyUp(ctx context.Context, b *run.Bench) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	defer b.Link.Close()
	if err := b.Link.Defaults(ctx); err != nil {
		b.Link.Progress.Say("The servers could not be put back to their defaults: %v", err)
	}
	// A Prometheus that hangs would take all the time there is.
	ctx, cancel = context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err := b.Feed.Close(ctx); err != nil {
		b.Link.Progress.Say("Note: %v", err)
	}
}
