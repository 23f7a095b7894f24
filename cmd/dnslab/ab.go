package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dnslab/internal/analysis"
	"dnslab/internal/bench"
	"dnslab/internal/lab"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report"
	"dnslab/internal/study"
	"dnslab/internal/unit"
	"dnslab/internal/x/source"
)

type abFlags struct {
	sides              [2]study.Side
	queries, server    string
	out                string
	failIfSlower       unit.Share
	within             time.Duration
	cpuProfile, asJSON bool
}

func abCommand() *cobra.Command {
	var f abFlags
	cmd := &cobra.Command{
		Use:   "ab A B --queries FILE",
		Short: "Say whether a change to a server's configuration is safe, and what it costs",
		Long: "Runs two configurations of BIND, Unbound or CoreDNS in the sealed lab. It compares their answers to your queries,\n" +
			"and then their capacity, CPU time, latency and memory. Each of A and B is in a copy of its folder, such as /etc/bind.\n" +
			"If no lab is up, it makes one and removes it again.",
		Example: `  dnslab ab old/named.conf new/named.conf --queries query.log
  dnslab ab old/Corefile new/Corefile --queries coredns.log --fail-if-slower 5%
  dnslab ab named.conf named.conf --queries query.log --image-b internetsystemsconsortium/bind9:9.21`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, p, err := f.plan(cmd, args)
			if err != nil {
				return badInput(err)
			}
			return withLab(true, func(cmd *cobra.Command, l *lab.Lab) (err error) {
				undo, err := l.Borrow(cmd.Context(), p.Scenarios)
				defer func() { err = errors.Join(err, undo(context.WithoutCancel(cmd.Context()))) }()
				if errors.Is(err, lab.ErrUnfit) {
					return badInput(err)
				} else if err != nil {
					return err
				}
				b := bench.New(version, []plan.Plan{p})
				b.Dir, b.Within, b.CPUProfile, b.Unsettled = f.out, f.within, f.cpuProfile, analysis.Unsettled
				view := &benchView{bench: b, root: record.Root, becomesLatest: true, quiet: true, study: text, show: f.show}
				return view.run(cmd, l)
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.queries, "queries", "", "your query log, capture or list, or - for standard input")
	flags.StringVar(&f.server, "server", "", "bind, unbound or coredns (default by the files' names)")
	flags.StringVar(&f.sides[0].Image, "image-a", "", "the container `image` that runs A (default the lab's)")
	flags.StringVar(&f.sides[1].Image, "image-b", "", "the container `image` that runs B (default the lab's)")
	flags.Var(&f.failIfSlower, "fail-if-slower", "exit 1 if the answers differ or B is slower by more than this, as in 5%, and 3 if that cannot be told")
	flags.Lookup("fail-if-slower").DefValue = ""
	flags.DurationVar(&f.within, "within", 0, "the run's budget, as in 5m (default until it is settled, or about two minutes)")
	flags.BoolVar(&f.cpuProfile, "cpu-profile", false, "draw each side's flame graph, and list the functions that grew most")
	flags.StringVar(&f.out, "out", "", "the run's `folder` (default results/TIME)")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	_ = cmd.MarkFlagRequired("queries") // The flag is just above.
	return cmd
}

// plan returns the study that the flags stand for.
func (f *abFlags) plan(cmd *cobra.Command, configs []string) (text []byte, p plan.Plan, err error) {
	switch {
	case cmd.Flags().Changed("within") && f.within <= 0:
		return nil, p, fmt.Errorf("--within %v: give a time above zero, as in 5m", f.within)
	case cmd.Flags().Changed("fail-if-slower") && (f.failIfSlower <= 0 || f.failIfSlower >= 1):
		return nil, p, errors.New("--fail-if-slower must be above 0% and below 100%")
	case f.server != "" && !slices.Contains([]string{"bind", "unbound", "coredns"}, f.server):
		return nil, p, fmt.Errorf("--server %s: choose bind, unbound or coredns. A study can describe any other, as examples/other-server.yaml does", f.server)
	case f.out != "":
		err = record.CheckFree(f.out, studyFile)
	}
	for i, name := range append(configs, f.queries) {
		path := []*string{&f.sides[0].Config, &f.sides[1].Config, &f.queries}[i]
		if err == nil && (i < 2 || name != source.Stdin) {
			if _, err = os.Stat(name); err == nil {
				*path, err = filepath.Abs(name)
			}
		}
	}
	if err != nil {
		return nil, p, err
	}
	f.sides[0].Program, f.sides[1].Program = f.server, f.server
	title := fmt.Sprintf("From %s to %s", cmp.Or(f.sides[0].Image, configs[0]), cmp.Or(f.sides[1].Image, configs[1]))
	if text, err = study.OfChange(title, f.sides[0], f.sides[1], f.queries, f.failIfSlower); err != nil {
		return nil, p, err
	}
	s, err := study.Parse("ab", text, ".")
	if err == nil {
		p, err = s.PlanContext(cmd.Context(), study.Options{Seed: rand.Uint64N(1e9)})
	}
	if problems, ok := errors.AsType[study.Problems](err); ok {
		// The user has not seen the study, so its lines would mean nothing.
		return nil, p, errors.New(strings.Replace(problems[0].Message, "set program to", "add --server with", 1))
	} else if err != nil {
		return nil, p, err
	}
	for _, warning := range s.Warnings() {
		fmt.Fprintln(cmd.ErrOrStderr(), warning.Message)
	}
	return text, p, nil
}

// show prints the verdict, in place of the run's tables.
func (f *abFlags) show(out io.Writer, dir string, _ *record.Run, summary analysis.Summary) error {
	if f.asJSON {
		return indentedJSON(out).Encode(struct {
			analysis.Change
			Dir string `json:"dir"`
		}{summary.Changes[0], dir})
	}
	err := report.Changes(out, summary, terminalWidth())
	fmt.Fprintf(out, "\nIn %s: report.html, change.md for a pull request, and study.yaml\n", dir)
	return err
}
