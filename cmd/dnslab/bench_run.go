package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"dnslab/internal/analysis"
	"dnslab/internal/bench"
	"dnslab/internal/lab"
	"dnslab/internal/lab/instance"
	"dnslab/internal/load"
	"dnslab/internal/monitor"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report"
	"dnslab/internal/study"
	"dnslab/internal/trial"
	"dnslab/internal/trial/own"
	"dnslab/internal/unit"
	"dnslab/internal/workload"
	"dnslab/internal/x/progress"
)

// benchView shows a run as it goes: after each trial, its scenario's figures so far.
type benchView struct {
	progress *progress.Printer
	bench    *bench.Bench
	// root is where a run that has no folder yet gets one.
	root string
	// repeats is set for a run of a stored plan.
	repeats bool
	// becomesLatest has results/latest point at the run, once that has measured something.
	becomesLatest bool
	// begun and total count this command's trials.
	begun, total int
	// round and status describe the trial under way.
	round, status string
}

// dryRun shows the trials that are left to run.
func (v *benchView) dryRun(out io.Writer, withForecast bool) {
	for _, p := range v.bench.Run.Plans {
		p.Trials = v.bench.Slots(&p)
		study.Describe(out, p)
	}
	if withForecast {
		v.progress = progress.New(out)
		v.forecast()
	}
}

// forecast comes first of all, since building images and trying configurations take minutes.
func (v *benchView) forecast() {
	if f := v.bench.Forecast(); len(v.bench.Run.Plans) > 1 {
		v.progress.Say("%d studies, which take about %s.", len(v.bench.Run.Plans), plan.Roughly(f.Duration))
		if f.FirstPass > 0 {
			v.progress.Say("A first pass runs every scenario once, for a provisional report after about %s.", plan.Roughly(f.FirstPass))
		}
	}
}

func (v *benchView) open(changes []string) {
	if v.repeats && len(changes) == 0 {
		v.progress.Say("No version, image or input has changed since that run.")
	}
	for _, change := range changes {
		v.progress.Say("Changed since that run: %s", change)
	}
	for _, skip := range v.bench.Run.Skipped {
		v.progress.Say("Skipping %s: %s.", skip.ID, skip.Reason)
	}
	f := v.bench.Forecast()
	v.total = f.Trials
	v.progress.Say("Trials: %d, which take about %s. Ctrl-C stops, and keeps what was measured.", v.total, plan.Roughly(f.Duration))
}

func (v *benchView) Starting(p *plan.Plan, slot plan.Slot, left time.Duration) {
	round := fmt.Sprintf("%s, round %d of %d", p.Study, slot.Round, p.Trials[len(p.Trials)-1].Round)
	if p.Profile == plan.FirstPassProfile {
		round = p.Study + ", first pass of shortened trials"
	}
	if round != v.round {
		v.round = round
		v.progress.Say("\n%s (%s left)\n%s", round, plan.Roughly(left), report.Header())
	}
	v.begun++
	v.status = fmt.Sprintf("[%d/%d, %s left] %s", v.begun, v.total, plan.Roughly(left), slot.Scenario)
	v.progress.Status(v.status)
}

func (v *benchView) interval(i load.Interval) {
	phase := ""
	if i.Warmup {
		phase = ", warming up"
	}
	v.progress.Status(fmt.Sprintf("%s: %s QPS%s", v.status, unit.Number(i.QPS()), phase))
}

func (v *benchView) Stored(t record.Trial, soFar func() (*record.Run, error)) {
	// Only this scenario's trials, so that the pause between trials does not grow with the run.
	own, err := soFar()
	if err != nil {
		v.progress.Say("%s: %v", t.Scenario, err)
	}
	for _, s := range analysis.Summarize(own).Scenarios {
		v.progress.Say("%s", report.Row(s))
		if s.Repeats > 0 && v.becomesLatest {
			v.becomesLatest = false
			// The run does not depend on that link.
			if err := record.PointLatest(record.Root, v.bench.Dir); err != nil {
				v.progress.Say("Note: %v.", err)
			}
		}
		for _, invalid := range s.Invalid {
			if invalid.Round == t.Round && !invalid.Retried {
				v.progress.Say("  invalid: %q", invalid.Reason)
			}
		}
	}
}

func (v *benchView) Retrying(attempt, of int) {
	v.progress.Say("  Trying it again: attempt %d of %d.", attempt, of)
}

func (v *benchView) Paused(provisional bool) error {
	stored, err := record.OpenProvisional(v.bench.Dir)
	if err == nil {
		err = report.Write(v.bench.Dir, stored)
	}
	if err == nil && provisional {
		v.progress.Say("\nEvery scenario has run once. The provisional report: %s\nThe repeats that give verdicts follow.",
			filepath.Join(v.bench.Dir, "report.html"))
	}
	return err
}

// withBench readies the lab for a run, and afterwards leaves it as "up" does.
func withBench(ctx context.Context, l *lab.Lab, b *bench.Bench, use func(*lab.Link) error) error {
	link, err := l.Link(ctx)
	if err != nil {
		return err
	}
	feed := monitor.New(link.State.Prometheus)
	defer tidyUp(ctx, l, link, feed)
	err = b.Admit(ctx, link, trial.NewSeries(link.Servers, link.Pods, l, feed), l.Environment.Own)
	if err == nil {
		err = l.Progress.Step("Trying each configuration", func() error { return b.Rehearse(ctx) })
	}
	switch {
	case err == nil:
		return use(link)
	case ctx.Err() != nil:
		return errors.New("stopped before any trial")
	case trial.DiskFull(err):
		return diskFull(err)
	case errors.Is(err, instance.ErrRejected), errors.Is(err, instance.ErrUnsealed), errors.Is(err, trial.ErrNoList),
		errors.Is(err, own.ErrRefused), errors.As(err, new(*workload.InputError)):
		return badInput(err)
	}
	return err
}

// tidyUp cannot spoil what was measured, so it never fails the command.
func tidyUp(ctx context.Context, l *lab.Lab, link *lab.Link, feed *monitor.Feed) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	defer link.Close()
	if _, _, err := link.Defaults(ctx); err != nil {
		l.Progress.Say("The servers could not be put back to their defaults: %v", err)
	}
	// A Prometheus that hangs would take all the time there is.
	ctx, cancel = context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err := feed.Close(ctx); err != nil {
		l.Progress.Say("Note: %v", err)
	}
}

// run carries the bench out on the lab, and reports on it.
func (v *benchView) run(cmd *cobra.Command, l *lab.Lab) error {
	// Ctrl-C also ends a "tee" that reads the output, and the report must still be written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	b := v.bench
	v.progress = l.Progress
	v.forecast()
	return withBench(cmd.Context(), l, b, func(*lab.Link) error {
		changes, err := b.Changes()
		if err != nil {
			return badInput(err)
		}
		if b.Dir == "" {
			if b.Dir, err = record.NewFolder(v.root, b.Run.Started); err != nil {
				return err
			}
		}
		v.open(changes)
		b.Series.OnInterval = v.interval
		err = b.Execute(cmd.Context(), v)
		v.progress.Say("")
		return v.conclude(cmd, err)
	})
}

// conclude reports on what was stored, and if the run was cut short, says why and how to go on.
func (v *benchView) conclude(cmd *cobra.Command, cut error) error {
	stored, err := record.OpenProvisional(v.bench.Dir)
	if err != nil {
		return diskFull(cmp.Or(cut, err))
	}
	err = writeReport(cmd.OutOrStdout(), v.bench.Dir, stored)
	switch {
	case trial.DiskFull(err) && (cut == nil || trial.DiskFull(cut)):
		cut, err = cmp.Or(cut, err), nil
	case cut == nil:
		return err
	case cmd.Context().Err() != nil:
		cut = fmt.Errorf("stopped: the report holds the %d trials that had ended", len(stored.Trials))
	}
	again := []string{os.Args[0], "bench", "--resume", v.bench.Dir}
	if v.bench.HostSettings {
		again = append(again, "--host-settings")
	}
	return errors.Join(err, fmt.Errorf("%w\nTo go on: %s", diskFull(cut), shellescape.QuoteCommand(again)))
}

// diskFull explains an error that comes from a full disk, and leaves any other as it is.
func diskFull(err error) error {
	if !trial.DiskFull(err) {
		return err
	}
	return fmt.Errorf("a disk is full: %w\nWhat was stored is whole. Make room: for the engine's disk, \"docker system df\" shows what takes it", err)
}
