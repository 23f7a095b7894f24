package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"dnslab/internal/plan"
	"dnslab/internal/study"
)

func listCommand() *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:     "list [STUDY|FILE]",
		Short:   "List the built-in studies, or one study's scenarios",
		Example: "  dnslab list\n  dnslab list bind-coredns --profile paper",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listStudies(cmd.OutOrStdout())
			}
			s, err := study.Open(args[0])
			if err != nil {
				return badInput(err)
			}
			plan, err := s.PlanContext(cmd.Context(), study.Options{Profile: profile})
			if err != nil {
				return badInput(err)
			}
			study.Describe(cmd.OutOrStdout(), plan)
			return nil
		},
	}
	cmd.Flags().StringVar(&profile, "profile", "quick", "the profile under which a study's scenarios are shown")
	return cmd
}

func listStudies(w io.Writer) error {
	table := newTable(w)
	fmt.Fprintln(table, "STUDY\tSCENARIOS\tSMOKE\tQUICK\tPAPER\tTITLE")
	for _, name := range study.Builtin() {
		s, err := study.Open(name)
		if err != nil {
			return err
		}
		plans, durations := map[string]plan.Plan{}, ""
		for _, profile := range []string{"smoke", "quick", "paper"} {
			plans[profile], err = s.Plan(study.Options{Profile: profile})
			if err != nil {
				return err
			}
			durations += plan.Roughly(plans[profile].Estimate()) + "\t"
		}
		fmt.Fprintf(table, "%s\t%d\t%s%s\n", name, len(plans["quick"].Scenarios), durations, plans["quick"].Title)
	}
	return table.Flush()
}
