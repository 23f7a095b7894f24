package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dnslab/internal/lab/environment"
	"dnslab/internal/lesson"
	"dnslab/internal/plan"
	"dnslab/internal/study"
)

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check study, lesson and environment files, and report every problem",
		Long: `Check study and lesson files under every profile, with the zone and query files that they name, and
environment files. Each problem is reported as file:line:column. Nothing is run, and no lab is needed.`,
		Example: "  dnslab validate my-study.yaml cloud.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			found := 0
			for _, file := range files {
				contents, err := validate(cmd, file)
				if err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s\n", file, contents)
					continue
				}
				if cmd.Context().Err() != nil {
					return err
				}
				var problems study.Problems
				errors.As(err, &problems)
				found += max(1, len(problems))
				fmt.Fprintln(cmd.ErrOrStderr(), err)
			}
			switch found {
			case 0:
				return nil
			case 1:
				return badInput(errors.New("found 1 problem"))
			}
			return badInput(fmt.Errorf("found %d problems", found))
		},
	}
}

// validate says what a valid file holds.
func validate(cmd *cobra.Command, file string) (string, error) {
	if environment.Resembles(file) {
		e, err := environment.Read(file, "")
		return e.Describe(), err
	}
	s, err := study.Open(file)
	if err != nil {
		return "", err
	}
	err = s.Validate(cmd.Context())
	printEach(cmd.ErrOrStderr(), "", s.Warnings())
	if s.Lesson() != nil {
		// That reports the study's problems under the usual profile too.
		if _, lessonErr := lesson.Read(cmd.Context(), s); lessonErr != nil {
			err = lessonErr
		}
	}
	if err != nil {
		return "", err
	}
	p, err := s.Plan(study.Options{})
	return fmt.Sprintf("%s, about %s under %s", study.Contents(p), plan.Roughly(p.Estimate()), p.Profile), err
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of study files, for editors",
		Example: "  dnslab schema > study.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := study.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
}
