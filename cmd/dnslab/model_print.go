package main

import (
	"fmt"
	"io"
	"math"

	"dnslab/internal/analysis/model"
	"dnslab/internal/sizing/need"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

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
