package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

const driftNote = "Figures are geometric means over the trials. The 95% intervals of their ratios cover the noise within each run,\n" +
	"not drift between the runs. To be sure of a small change, make both sides scenarios of one study."

// comparedRun is one later run in the output.
type comparedRun struct {
	Dir string `json:"dir"`
	analysis.Comparison
	Regressions []analysis.Finding `json:"regressions"`
	// Undecided lists what the intervals are too wide for.
	Undecided []analysis.Finding `json:"undecided"`
}

func compareCommand() *cobra.Command {
	const gate = "fail-on-regression"
	var (
		asJSON    bool
		metrics   []string
		tolerance = unit.Share(0.05)
	)
	cmd := &cobra.Command{
		Use:   "compare BASELINE RUN...",
		Short: "Compare runs with a baseline",
		Long:  "Compare each later run's folder with the first, scenario by scenario. No lab is needed.\n\n" + driftNote,
		Example: `  dnslab compare results/before results/latest
  dnslab compare baseline results/latest --fail-on-regression=10% --metric answers_per_cpu_second`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			known := metric.Names(metric.All)
			for _, name := range metrics {
				if !slices.Contains(known, name) {
					return badInput(fmt.Errorf("--metric %s is unknown: choose from %s",
						name, strings.Join(known, ", ")))
				}
			}
			runs := make([]*record.Run, len(dirs))
			for i, dir := range dirs {
				run, err := record.Open(dir)
				if err != nil {
					if _, notShare := unit.ParseShare(dir); notShare == nil {
						err = fmt.Errorf("%s is not a run's folder: write --%s=%s, with the equals sign", dir, gate, dir)
					}
					return badInput(err)
				}
				runs[i] = run
			}
			var compared []comparedRun
			var regressions, undecided []analysis.Finding
			var unrelated []string
			for i, run := range runs[1:] {
				c := comparedRun{Dir: dirs[i+1], Comparison: analysis.Compare(runs[0], run, metrics...)}
				c.Regressions, c.Undecided = c.Comparison.Regressions(float64(tolerance))
				for _, r := range c.Regressions {
					regressions = append(regressions, finding.InRun.Of(c.Dir, r))
				}
				for _, u := range c.Undecided {
					undecided = append(undecided, finding.InRun.Of(c.Dir, u))
				}
				if len(c.Scenarios) == 0 {
					unrelated = append(unrelated, c.Dir)
				}
				compared = append(compared, c)
			}
			if err := printComparisons(cmd.OutOrStdout(), dirs[0], compared, tolerance, asJSON); err != nil {
				return err
			}
			switch gated := cmd.Flags().Changed(gate); {
			case gated && len(regressions) > 0:
				return fmt.Errorf("the check for regressions beyond %s failed: %w", tolerance, analysis.Gate(regressions, nil))
			case gated && len(undecided) > 0:
				return fmt.Errorf("the check for regressions beyond %s cannot tell: %w\n"+
					"Run more repeats, name the metrics that matter with --metric, or widen the tolerance", tolerance, analysis.Gate(nil, undecided))
			case len(unrelated) > 0:
				return badInput(fmt.Errorf("%s has no scenario in common with %s: compare runs of one study", dirs[0], strings.Join(unrelated, " or ")))
			case gated:
				fmt.Fprintf(cmd.ErrOrStderr(), "No significant regression beyond %s.\n", tolerance)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringSliceVar(&metrics, "metric", nil, "compare only these metrics (default: throughput, capacity, answers per CPU-second and latency)")
	cmd.Flags().Var(&tolerance, gate, "exit 1 if a metric is worse by more than this, a scenario is missing or invalid, "+
		"or loss or the response codes changed; exit 3 if the intervals are too wide to tell")
	flag := cmd.Flags().Lookup(gate)
	flag.NoOptDefVal, flag.DefValue = tolerance.String(), ""
	return cmd
}

func printComparisons(w io.Writer, baseline string, runs []comparedRun, tolerance unit.Share, asJSON bool) error {
	if asJSON {
		return indentedJSON(w).Encode(map[string]any{
			"format": analysis.Format, "baseline": baseline, "runs": runs,
			"tolerance": float64(tolerance), "note": strings.ReplaceAll(driftNote, "\n", " "),
		})
	}
	table := newTable(w)
	for _, c := range runs {
		fmt.Fprintf(table, "%s against the baseline %s\n", c.Dir, baseline)
		printEach(table, "Warning: ", c.Warnings)
		for _, s := range c.Scenarios {
			printSharedScenario(table, s)
		}
		fmt.Fprintln(table)
		if len(c.OnlyBaseline) > 0 {
			fmt.Fprintf(table, "Only in %s: %s\n\n", baseline, strings.Join(c.OnlyBaseline, ", "))
		}
		if len(c.OnlyRun) > 0 {
			fmt.Fprintf(table, "Only in %s: %s\n\n", c.Dir, strings.Join(c.OnlyRun, ", "))
		}
	}
	fmt.Fprintln(table, driftNote)
	return table.Flush()
}

func printSharedScenario(table io.Writer, s analysis.SharedScenario) {
	figure := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return unit.Number(*v)
	}
	fmt.Fprintf(table, "\n%s/%s\n  \tbaseline\tthis run\tratio (95%% interval)\tchange\n", s.Study, s.ID)
	for _, c := range s.Changes {
		outcome := strings.ReplaceAll(string(c.Direction), "-", " ")
		if c.Note != nil {
			outcome += ": " + c.Note.String()
		}
		if c.Label != "" {
			c.Metric += " (" + c.Label + ")"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", c.Metric, figure(c.Baseline), figure(c.Run), c.Ratio.Times(), outcome)
	}
	if !slices.ContainsFunc(s.Changes, func(c analysis.Shift) bool { return c.Metric == "loss_percent" }) {
		fmt.Fprintf(table, "  loss_percent\t%s\t%s\n", figure(s.Baseline.LossPercent), figure(s.Run.LossPercent))
	}
	fmt.Fprintf(table, "  valid repeats\t%d\t%d\n", s.Baseline.Repeats, s.Run.Repeats)
	printEach(table, "  Warning: ", s.Warnings)
}
