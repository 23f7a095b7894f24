package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"dnslab/internal/workload"
)

// workloadOutput is where and in what form a command writes a workload.
type workloadOutput struct{ path, to string }

func (o *workloadOutput) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.path, "out", "o", "", "`file` to write (default: standard output)")
	cmd.Flags().StringVar(&o.to, "to", "", "`form` to write: list, capture, or flame for a list that Flamethrower can send (default: by --out's ending, .txt or .pcap)")
}

func (o *workloadOutput) form(fallback workload.Form) (workload.Form, error) {
	switch ending := strings.ToLower(filepath.Ext(o.path)); {
	case o.to != "":
		if !slices.Contains([]workload.Form{workload.List, workload.Capture, workload.FlameList}, workload.Form(o.to)) {
			return "", fmt.Errorf("--to takes list, capture or flame, not %q", o.to)
		}
		return workload.Form(o.to), nil
	case ending == ".pcap" || ending == ".cap":
		return workload.Capture, nil
	case ending == ".txt" || ending == ".list":
		return workload.List, nil
	case slices.Contains([]string{".gz", ".xz", ".zst", ".bz2", ".zip", ".pcapng", ".csv"}, ending):
		return "", fmt.Errorf("%s files are read but not written: end --out in .txt or .pcap", ending)
	}
	return fallback, nil
}

// write runs produce on the output, which must not be the file input, and prints what came of it.
func (o *workloadOutput) write(cmd *cobra.Command, input string, fallback workload.Form, produce func(io.Writer, workload.Form) (workload.Report, error)) error {
	form, err := o.form(fallback)
	if err != nil {
		return badInput(err)
	}
	var report workload.Report
	fill := func(dst io.Writer) (err error) {
		report, err = produce(dst, form)
		return err
	}
	where := o.path
	if o.path == "" || o.path == "-" {
		if form == workload.Capture && term.IsTerminal(int(os.Stdout.Fd())) {
			return badInput(errors.New("a capture cannot be shown on a terminal: give --out FILE.pcap, or --to list"))
		}
		where, err = "standard output", fill(os.Stdout)
	} else {
		err = workload.WriteFile(o.path, input, fill)
	}
	if err != nil {
		return workloadError(err)
	}
	printEach(cmd.ErrOrStderr(), "warning: ", report.Warnings())
	if unknown := report.FlameUnknown(); form == workload.List && len(unknown) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: Flamethrower cannot send %s; --to flame leaves those out\n", strings.Join(unknown, ", "))
	}
	from := ""
	if form == workload.Capture {
		from = fmt.Sprintf(" from %d clients", report.Clients)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %d queries%s to %s.\n", report.Queries, from, where)
	return nil
}
