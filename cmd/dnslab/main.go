// Command dnslab brings up the lab, runs studies on it and reports on them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"dnslab/internal/analysis"
	"dnslab/internal/x/printable"
)

// version is set by the build.
var version = "devel"

// inputError is wrong usage or input, which exits with status 2.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// badInput marks an error as the user's to mend.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

func commands() []*cobra.Command {
	return []*cobra.Command{
		upCommand(), downCommand(), statusCommand(), doctorCommand(), // the lab
		abCommand(), benchCommand(), listCommand(), validateCommand(), schemaCommand(), // studies
		demoCommand(), shellCommand(), // teaching
		reportCommand(), compareCommand(), modelCommand(), sizeCommand(), // results
		loadCommand(), workloadCommand(), // load with no lab
		initCommand(), imagesCommand(), // an installed dnslab
	}
}

func main() { os.Exit(execute()) }

func execute() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// A closed terminal stops a run as tidily as Ctrl-C, unless the run was started with nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// A second Ctrl-C ends the program at once.
	context.AfterFunc(ctx, stop)

	notes, editsErr := useEdits()
	started := false
	root := &cobra.Command{
		Use:           "dnslab",
		Short:         "A DNS performance testbed",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			started = true
			return announceEdits(cmd, notes, editsErr)
		},
	}
	root.AddCommand(commands()...)
	addCompletions(root)
	readCounts(root)
	root.SetOut(printable.Writer{To: os.Stdout})
	root.SetErr(printable.Writer{To: os.Stderr})
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		fmt.Fprintf(root.ErrOrStderr(), "dnslab: %v\nSee \"%s --help\".\n", err, cmd.CommandPath())
		return 2
	}
	fmt.Fprintln(root.ErrOrStderr(), "dnslab:", err)
	if errors.As(err, new(inputError)) {
		return 2
	} else if errors.As(err, new(analysis.CannotTell)) {
		return 3
	}
	return 1
}
