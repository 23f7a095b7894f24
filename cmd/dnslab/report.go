package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
	"dnslab/internal/report"
)

func reportCommand() *cobra.Command {
	var beside []string
	cmd := &cobra.Command{
		Use:   "report [DIR]",
		Short: "Rebuild a run's report from its stored trials",
		Long: `Rebuild report.html, report.md, scoreboard.md, summary.json, the CSV files and the figures from a run's stored
trials, and print its results. DIR is results/latest unless given. Docker is not needed.

As with bench, the exit status is 1 if a trial was invalid or a threshold was broken, and 3 if a
threshold could not be checked. The files are written all the same.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := runFolder(args)
			run, err := record.OpenProvisional(dir)
			if err != nil {
				return badInput(err)
			}
			others := make([]*record.Run, len(beside))
			for i, other := range beside {
				if others[i], err = record.Open(other); err != nil {
					return badInput(err)
				}
			}
			return writeReport(cmd.OutOrStdout(), showResults, dir, run, others...)
		},
	}
	cmd.Flags().StringArrayVar(&beside, "beside", nil, "mark the verdicts that the run in this `folder` does not share")
	return cmd
}

// runFolder is the run that a command's one optional argument names.
func runFolder(args []string) string { return append(args, filepath.Join(record.Root, "latest"))[0] }

// shower prints what a run found.
type shower func(out io.Writer, dir string, run *record.Run, summary analysis.Summary) error

func showResults(out io.Writer, dir string, run *record.Run, summary analysis.Summary) error {
	err := report.Results(out, run, summary, terminalWidth())
	fmt.Fprintf(out, "\nReport: %s\n", filepath.Join(dir, "report.html"))
	return err
}

// terminalWidth is zero when the output is no terminal.
func terminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return width
}

// writeReport writes a run's report, prints its results, and fails if the run does.
func writeReport(out io.Writer, show shower, dir string, run *record.Run, others ...*record.Run) error {
	if err := report.Write(dir, run, others...); err != nil {
		return err
	}
	summary := analysis.Summarize(run)
	return cmp.Or(show(out, dir, run, summary), summary.Failure())
}
