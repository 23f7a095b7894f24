package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"dnslab/internal/bench"
	"dnslab/internal/lab"
	"dnslab/internal/lab/instance"
	"dnslab/internal/monitor"
	"dnslab/internal/record"
	"dnslab/internal/trial"
	"dnslab/internal/trial/own"
	"dnslab/internal/workload"
)

// withBench readies the lab for a run, and afterwards leaves it as "up" does.
func withBench(ctx context.Context, l *lab.Lab, b *bench.Bench, use func(*lab.Link) error) error {
	link, err := l.Link(ctx)
	if err != nil {
		return err
	}
	feed := monitor.New(link.State.Prometheus)
	defer tidyUp(ctx, l, link, feed)
	if err := ready(ctx, l, b, link, feed); err != nil {
		return err
	}
	return use(link)
}

// ready gets what a run needs, and tries each of its configurations.
func ready(ctx context.Context, l *lab.Lab, b *bench.Bench, link *lab.Link, feed *monitor.Feed) error {
	err := b.Admit(ctx, link, trial.NewSeries(link.Servers, link.Pods, l, feed), l.Environment.Own)
	if err == nil {
		err = l.Progress.Step("Trying each configuration", func() error { return b.Rehearse(ctx) })
	}
	switch {
	case err == nil:
		return nil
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
		if v.study != nil {
			if err := record.WriteFile(filepath.Join(b.Dir, studyFile), v.study); err != nil {
				return err
			}
		}
		v.begin(changes)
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
	show := v.show
	if show == nil {
		show = showResults
	}
	err = writeReport(cmd.OutOrStdout(), show, v.bench.Dir, stored)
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
