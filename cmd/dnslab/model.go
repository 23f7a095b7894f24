package main

import (
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"dnslab/internal/analysis/model"
	"dnslab/internal/sizing/need"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

func modelCommand() *cobra.Command {
	var deployment unit.Share
	var asJSON bool
	q := need.Question{Estimator: model.LeastSquares}
	cmd := &cobra.Command{
		Use:   "model RUN|CSV",
		Short: "Model how many cores DNSSEC validation needs",
		Long: `Fit the model Sv = aQ + b to a run of dnssec-ecc, or to a CSV of your own resolver, and say how many
cores resolving and verifying need. The result is modelled, not measured. No lab is needed.

The CSV has a row for each time slot, with these columns, each per second:

  Q   queries sent upstream     R  responses     Rs  responses with a signature
  S   signatures received       Sv signatures verified

A run has its own verification speeds. With a CSV, give --speed or --speed-from.`,
		Example: `  dnslab model results/latest --outgoing 20k --deployment 100%
  dnslab model mine.csv --deployment 100% --algorithm p384 --speed-from results/latest`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"outgoing", "speed", "slot"} {
				flag := cmd.Flag(name)
				if value := flag.Value.String(); flag.Changed && (value == "0" || value == "0s") {
					return badInput(fmt.Errorf("--%s must be above zero", name))
				}
			}
			if cmd.Flags().Changed("deployment") {
				q.Deployment = new(float64(deployment))
			}
			answers, err := q.Answer(args[0])
			if err != nil {
				return badInput(err)
			}
			return printModels(cmd.OutOrStdout(), answers, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.Var(&q.Outgoing, "outgoing", "outgoing queries per second (default: the highest measured)")
	flags.Var(&deployment, "deployment", "the share of domains that is signed, as in 50% (default: as measured)")
	flags.StringVar(&q.Algorithm, "algorithm", "",
		"rsa1024, rsa2048, p256, p384, ed25519 or ed448 (default: all with a known speed)")
	flags.Var(&q.Speed, "speed", "verifications per second on one of your cores, as \"openssl speed\" gives them")
	flags.StringVar(&q.SpeedFrom, "speed-from", "", "take the speeds from this `run` of dnssec-ecc")
	flags.Var(&q.Estimator, "estimator", "least-squares, or theil-sen for data with outliers")
	flags.StringVar(&q.Scenario, "scenario", "", "the run's scenario to fit (default: one for each resolver)")
	flags.Var(&q.Slot, "slot", "the CSV has counts for slots of this length, not rates")
	flags.StringVar(&q.Decimal, "decimal", "", "the CSV's decimal `mark`, . or , (default: as its numbers show)")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	for _, name := range []string{"outgoing", "deployment", "speed", "slot"} {
		flags.Lookup(name).DefValue = ""
	}
	cmd.MarkFlagsMutuallyExclusive("speed", "speed-from")
	return cmd
}

const modelNote = "Modelled, not measured. These cores are all busy: add headroom."

func printModels(w io.Writer, answers []need.Answer, asJSON bool) error {
	if asJSON {
		all := map[string]any{"format": 1, "label": "modelled", "note": modelNote, "models": answers}
		return indentedJSON(w).Encode(all)
	}
	table := newTable(w)
	var notes check.Notes
	for _, a := range answers {
		printModel(table, a)
		for _, c := range a.Cores {
			notes.Merge("Speed: " + c.From + ".")
		}
		if len(a.Cores) == 0 {
			notes.Merge("For the cores, give a verification speed with --speed or --speed-from.")
		}
		notes.Merge(a.Notes...)
	}
	printEach(table, "", append(notes, modelNote))
	return table.Flush()
}

func printModel(w io.Writer, a need.Answer) {
	n, variables := unit.Number, model.Variables
	equation := func(y, x int, l model.Line) string {
		sign := "+"
		if l.Intercept < 0 {
			sign = "-"
		}
		return fmt.Sprintf("  %-2s = %s %s %s %s",
			variables[y].Symbol, n(l.Slope), variables[x].Symbol, sign, n(math.Abs(l.Intercept)))
	}
	fmt.Fprintf(w, "%s: %s time slots, fitted by %s\n", a.Traffic, n(float64(a.Slots)), a.Estimator.Title())
	for from, line := range a.Lines {
		fmt.Fprintf(w, "%s\t%s from %s\n",
			equation(from+1, from, line), variables[from+1].Meaning, variables[from].Meaning)
	}
	fmt.Fprintf(w, "%s\tall four together", equation(model.Sv, model.Q, model.Line{Slope: a.A, Intercept: a.B}))
	if a.HeldOutR2 != nil {
		fmt.Fprintf(w, "; R² on held-out slots %.3f", *a.HeldOutR2)
	}
	deployment := "deployment as measured"
	if a.Deployment != nil {
		deployment = unit.Share(*a.Deployment).String() + " deployment"
	}
	fmt.Fprintf(w, "\n\nModelled at %s outgoing queries/s and %s (signed share %s%%): %s verifications/s\n",
		n(a.OutgoingQPS), deployment, n(100*a.SignedShare), n(a.Verifications))
	for i, c := range a.Cores {
		if i == 0 {
			fmt.Fprintln(w, "  algorithm\tverifications/s a core\tcores verifying\tresolving\tin all\toutgoing "+
				"queries/s that fill one")
		}
		full := "-"
		if c.FullAtQPS > 0 {
			full = n(c.FullAtQPS)
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%s\t%s\n",
			c.Algorithm, n(c.PerSecond), n(c.VerifyingCores), n(a.ResolvingCores), n(c.Cores), full)
	}
	printEach(w, "Warning: ", a.Warnings)
	fmt.Fprintln(w)
}
