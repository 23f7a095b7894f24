package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dnslab/internal/workload"
	"dnslab/internal/workload/list"
)

func inspectWorkloadCommand() *cobra.Command {
	var options workload.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Count a file's queries and clients, and say what is skipped",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := options.Inspect(cmd.Context(), args[0])
			if err != nil {
				return workloadError(err)
			}
			defer printEach(cmd.ErrOrStderr(), "warning: ", report.AllWarnings())
			if asJSON {
				return printWorkloadJSON(cmd.OutOrStdout(), report)
			}
			return printWorkload(cmd.OutOrStdout(), report)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addPortFlag(cmd, &options)
	addColumnFlags(cmd, &options.Columns)
	return cmd
}

func queriesByType(r workload.Report) map[string]int {
	types := map[string]int{}
	for t, n := range r.Types {
		types[list.TypeName(t)] = n
	}
	return types
}

func printWorkloadJSON(w io.Writer, r workload.Report) error {
	out := struct {
		Queries         int            `json:"queries"`
		Clients         *int           `json:"clients"`
		Skipped         int            `json:"skipped"`
		Form            workload.Form  `json:"form"`
		Compression     string         `json:"compression,omitempty"`
		DurationS       *float64       `json:"duration_s"`
		LongestSilenceS *float64       `json:"longest_silence_s"`
		Types           map[string]int `json:"types"`
		Responses       map[string]int `json:"responses,omitempty"`
		OtherPackets    int            `json:"other_packets,omitempty"`
		Problems        []list.Problem `json:"problems,omitempty"`
		Warnings        []string       `json:"warnings"`
	}{
		Queries: r.Queries, Skipped: r.Skipped, Form: r.Form, Compression: r.Compression,
		Types: queriesByType(r), Responses: r.Responses, OtherPackets: r.OtherPackets,
		Problems: r.Problems, Warnings: r.Warnings(),
	}
	if r.Form == workload.Capture {
		out.Clients, out.DurationS, out.LongestSilenceS = &r.Clients, new(r.Duration.Seconds()), new(r.LongestSilence.Seconds())
	}
	return indentedJSON(w).Encode(out)
}

func printWorkload(w io.Writer, r workload.Report) error {
	table := newTable(w)
	form := string(r.Form)
	if r.Compression != "" {
		form += ", " + r.Compression
	}
	if r.HeaderLine > 0 {
		form += fmt.Sprintf(", with a header on line %d", r.HeaderLine)
	}
	row := rowsOf(table)
	fmt.Fprintf(table, "Form\t%s\nQueries\t%d\nSkipped\t%d\n", form, r.Queries, r.Skipped)
	row(true, "Types", "%s", largestCounts(queriesByType(r)))
	row(r.Form == workload.Capture, "Clients", "%d", r.Clients)
	if r.Duration > 0 {
		rate := float64(r.Queries-1) / r.Duration.Seconds()
		row(true, "Duration", "%v", r.Duration.Round(time.Microsecond))
		row(true, "Longest silence", "%v", r.LongestSilence.Round(time.Microsecond))
		row(rate >= 100, "Mean rate", "%.0f QPS", rate)
		row(rate < 100, "Mean rate", "%.2g QPS", rate)
	}
	row(len(r.Responses) > 0, "Responses", "%s", largestCounts(r.Responses))
	row(r.OtherPackets > 0, "Other packets", "%d", r.OtherPackets)
	return table.Flush()
}

func largestCounts(counts map[string]int) string {
	const shown = 10
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d", name, counts[name])
	}
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(names, ", ")
}
