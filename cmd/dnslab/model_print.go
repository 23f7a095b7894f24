package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"dnslab/internal/analysis/model"
	"dnslab/internal/sizing/need"
	"dnslab/internal/unit"
)

const modelNote = "Modelled, not measured. These cores are all busy: add headroom."

func printModels(w io.Writer, answers []need.Answer, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(map[string]any{"format": 1, "label": "modelled", "note": modelNote, "models": answers})
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var notes []string
	note := func(text string) {
		if !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, a := range answers {
		printModel(table, a)
		for _, c := range a.Cores {
			note("Speed: " + c.From + ".")
		}
		if len(a.Cores) == 0 {
			note("For the cores, give a verification speed with --speed or --speed-from.")
		}
		for _, text := range a.Notes {
			note(text)
		}
	}
	for _, text := range append(notes, modelNote) {
		fmt.Fprintln(table, text)
	}
	return table.Flush()
}

func printModel(w io.Writer, a need.Answer) {
	equation := func(y, x int, l model.Line) string {
		sign := "+"
		if l.Intercept < 0 {
			sign = "-"
		}
		return fmt.Sprintf("  %-2s = %s %s %s %s", model.Variables[y].Symbol, unit.Number(l.Slope), model.Variables[x].Symbol, sign, unit.Number(math.Abs(l.Intercept)))
	}
	fmt.Fprintf(w, "%s: %s time slots, fitted by %s\n", a.Traffic, unit.Number(float64(a.Slots)), a.Estimator.Title())
	for from, stage := range a.Stages {
		fmt.Fprintf(w, "%s\t%s from %s\n", equation(from+1, from, stage), model.Variables[from+1].Meaning, model.Variables[from].Meaning)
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
		unit.Number(a.OutgoingQPS), deployment, unit.Number(100*a.SignedShare), unit.Number(a.Verifications))
	for i, c := range a.Cores {
		if i == 0 {
			fmt.Fprintln(w, "  algorithm\tverifications/s a core\tcores verifying\tresolving\tin all\toutgoing "+
				"queries/s that fill one")
		}
		full := "-"
		if c.FullAtQPS > 0 {
			full = unit.Number(c.FullAtQPS)
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%s\t%s\n", c.Algorithm, unit.Number(c.PerSecond),
			unit.Number(c.VerifyingCores), unit.Number(a.ResolvingCores), unit.Number(c.Cores), full)
	}
	for _, warning := range a.Warnings {
		fmt.Fprintln(w, "Warning:", warning)
	}
	fmt.Fprintln(w)
}
