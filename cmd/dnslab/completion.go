package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dnslab/internal/lab/environment"
	"dnslab/internal/load"
	"dnslab/internal/study"
)

// addCompletions teaches the shell the values of flags and arguments. A flag's name means the same
// in every command, and the placeholders in a command's Use say what it takes.
func addCompletions(cmd *cobra.Command) {
	values := map[string]cobra.CompletionFunc{
		"profile":   fromStudies((*study.Study).Profiles),
		"only":      fromStudies(scenarioIDs),
		"lesson":    nameOrFile(lessonNames()),
		"engine":    oneOf(engineNames()),
		"runner":    oneOf([]string{environment.Kind, environment.Docker, environment.Cluster}),
		"transport": oneOf(load.Transports),
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete := values[flag.Name]; complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // A command's own comes first.
		} else if placeholder, _ := pflag.UnquoteUsage(flag); placeholder == "folder" {
			_ = cmd.MarkFlagDirname(flag.Name)
		}
	})
	switch {
	case cmd.ValidArgsFunction != nil || cmd.ValidArgs != nil || cmd.HasSubCommands():
	case strings.Contains(cmd.Use, "STUDY") || cmd.Name() == "validate":
		cmd.ValidArgsFunction = nameOrFile(study.Builtin())
	case cmd.Name() == "demo":
		cmd.ValidArgsFunction = values["lesson"]
	case cmd.Use == cmd.Name():
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

func oneOf[T any](values []T) cobra.CompletionFunc {
	var names []string
	for _, value := range values {
		names = append(names, fmt.Sprint(value))
	}
	return cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)
}

// nameOrFile offers the names that are not yet given. Where none fits, the shell offers files.
func nameOrFile(names []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(given, name)
		}), cobra.ShellCompDirectiveDefault
	}
}

// fromStudies offers what the studies on the command line hold, or with none the built-in ones.
func fromStudies(list func(*study.Study) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(given) == 0 {
			given = study.Builtin()
		}
		for _, name := range given {
			if s, _ := study.Open(name); s != nil {
				names = append(names, list(s)...)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func scenarioIDs(s *study.Study) (ids []string) {
	plan, _ := s.Plan(study.Options{Profile: "quick"})
	for _, scenario := range plan.Scenarios {
		ids = append(ids, scenario.ID)
	}
	return append(ids, plan.LeftOut...)
}
