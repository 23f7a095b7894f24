// Package connections is the analysis that draws real clients' connections over time, and lists them.
package connections

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/metric"
	"dnslab/internal/record/acted"
)

// Kind is the analysis.
var Kind = derive.New(draw, func(s *Settings) { s.Rows = 8 })

// Settings are the keys under "with".
type Settings struct {
	Rows int `json:"rows" jsonschema:"minimum=1,maximum=1000" jsonschema_description:"The most connections listed for one program in one scenario. All are drawn."`
}

// shown is a program's session in the first valid round of a scenario.
type shown struct {
	scenario string
	acted.Session
}

func draw(settings *Settings, of []derive.Input) (derive.Result, error) {
	byProgram := map[string][]shown{}
	for _, input := range of {
		record, found := input.Trials[0].Actors[acted.ClientKind]
		if !found {
			return derive.Result{}, fmt.Errorf("%s runs no real client: give it actors.client, or leave it out", input.ID)
		}
		sessions, err := record.Sessions()
		if err != nil {
			return derive.Result{}, fmt.Errorf("%s: %w", input.ID, err)
		}
		for _, s := range sessions {
			byProgram[s.Program] = append(byProgram[s.Program], shown{cmp.Or(input.Title, input.ID), s})
		}
	}
	if len(byProgram) == 0 {
		return derive.Result{}, errors.New("no client was recorded: run the study again")
	}
	result := derive.Result{Notes: []string{"Each scenario is shown by its first valid round, in which the programs started one after another."}}
	uncounted := false
	for _, name := range acted.Programs {
		sessions := byProgram[name]
		if sessions == nil {
			continue
		}
		result.Plots = append(result.Plots, timeline(sessions))
		result.Tables = append(result.Tables, list(sessions, settings.Rows))
		result.Notes = append(result.Notes,
			fmt.Sprintf("%s gave its version as %q.", acted.Title(name), sessions[0].Version))
		uncounted = uncounted || slices.ContainsFunc(sessions, func(s shown) bool { return s.queries(0) == "" })
	}
	result.Tables = slices.Insert(result.Tables, 0, overview(byProgram))
	result.Notes = append(result.Notes, "A connection's queries include those that the program makes for itself, and a browser sends several for one look-up.")
	if uncounted {
		result.Notes = append(result.Notes, "Queries are counted only where dnsdist has trace on and sees the clients' own ports, which it does not under an rtt.")
	}
	return result, nil
}

// queries is the number on a connection, or empty where that is not known.
func (s shown) queries(connection int) string {
	if s.Seen == nil || connection >= len(s.Seen.Queries) {
		return ""
	}
	return strconv.Itoa(s.Seen.Queries[connection])
}

func timeline(sessions []shown) plot.Plot {
	panel := plot.Plot{Title: acted.Title(sessions[0].Program), X: plot.Axis{Label: "Time (s)"}}
	for _, s := range sessions {
		track := plot.Track{Name: s.scenario}
		for i, c := range s.Connections {
			span := plot.Span{From: c.FromSeconds, To: c.ToSeconds, Kind: "Still open at the end"}
			if c.ClosedBy != "" {
				span.Kind = fmt.Sprintf("Closed by the %s (%s)", c.ClosedBy, c.How)
			}
			if n := s.queries(i); n == "1" {
				span.Label = "1 query"
			} else if n != "" {
				span.Label = n + " queries"
			}
			track.Spans = append(track.Spans, span)
		}
		panel.Tracks = append(panel.Tracks, track)
	}
	return panel
}

const unknown = "–"

func overview(byProgram map[string][]shown) plot.Table {
	table := plot.Table{Title: "Look-ups and connections", Columns: []string{
		"Client and scenario", "Asked", "Arrived", "Answered", "Opened", "At the start", "Most at once", "Client closed", "Server closed",
	}}
	for _, name := range acted.Programs {
		for _, s := range byProgram[name] {
			row, values := []string{acted.Title(name) + ": " + s.scenario}, metric.OfSession(s.Session)
			for _, metric := range []string{
				"lookups_asked", "lookups_arrived", "lookups_answered", "opened", "opened_at_start", "most_open", "closed_by_client", "closed_by_server",
			} {
				cell := unknown
				if value, known := values[metric]; known {
					cell = strconv.Itoa(int(value))
				}
				row = append(row, cell)
			}
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

func list(sessions []shown, rows int) plot.Table {
	table := plot.Table{
		Title:   "The connections of " + acted.Title(sessions[0].Program),
		Columns: []string{"Scenario", "Start (s)", "End (s)", "Queries", "Closed by", "With"},
	}
	for _, s := range sessions {
		for _, i := range longest(s.Connections, rows) {
			c := s.Connections[i]
			table.Rows = append(table.Rows, []string{
				s.scenario, fmt.Sprintf("%.2f", c.FromSeconds), fmt.Sprintf("%.2f", c.ToSeconds),
				cmp.Or(s.queries(i), unknown), cmp.Or(string(c.ClosedBy), "still open"), cmp.Or(c.How, unknown),
			})
		}
		if more := len(s.Connections) - rows; more > 0 {
			table.Rows = append(table.Rows, []string{fmt.Sprintf("%s: %d shorter", s.scenario, more), "", "", "", "", ""})
		}
	}
	return table
}

// longest returns the indexes of the n connections that lasted longest, in order. The first n would
// be a browser's unused spares.
func longest(connections []acted.Connection, n int) []int {
	indexes := lo.Range(len(connections))
	seconds := func(i int) float64 { return connections[i].ToSeconds - connections[i].FromSeconds }
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(seconds(b), seconds(a)) })
	return slices.Sorted(slices.Values(indexes[:min(n, len(indexes))]))
}
