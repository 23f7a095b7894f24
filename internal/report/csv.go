package report

import (
	"bytes"
	"encoding/csv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/report/finding"
)

// scenariosCSV has a row for each scenario, run or skipped, each part and each analysis.
// A cell with no figure is empty.
func scenariosCSV(summary analysis.Summary) []byte {
	servers := countingServers(summary.Scenarios)
	var listed []analysis.Scenario
	for _, s := range summary.Scenarios {
		listed = append(append(listed, s), s.Parts...)
	}
	for _, a := range summary.Analyses {
		s, _ := summary.Scenario(a.Study, a.ID)
		s.Warnings = append([]analysis.Finding{a.Problem}, a.Notes...)
		listed = append(listed, s)
	}
	// The columns of loads and servers are always there, so that the files of two runs line up.
	metrics := slices.DeleteFunc(slices.Clone(metric.All), func(m metric.Metric) bool {
		return m.Source != "" &&
			!slices.ContainsFunc(listed, func(s analysis.Scenario) bool { return s.Metrics[m.Name].Rounds != nil })
	})
	head := []string{"study", "id", "title", "status", "repeats", "sent", "answered", "lost"}
	for _, name := range servers {
		head = append(head, spreadsheetText("received_"+name))
	}
	for _, m := range metrics {
		if head = append(head, m.Name); !pooled(m.Name) {
			head = append(head, m.Name+"_low", m.Name+"_high")
		}
	}
	rows := [][]string{append(head, "limit", "labels", "notes")}

	for _, s := range listed {
		status := "valid"
		if !s.Valid {
			status = "invalid"
		} else if s.IsAnalysis {
			status = "analysis"
		}
		row := append(texts(s.Study, s.ID, s.Title, status), strconv.Itoa(s.Repeats))
		for _, n := range []int64{s.Sent, s.Answered, s.Lost} {
			row = append(row, whole(n, !s.IsAnalysis && !s.NoLoad))
		}
		for _, name := range servers {
			row = append(row, whole(s.Received[name], lo.HasKey(s.Received, name)))
		}
		var labels []string
		for _, m := range metrics {
			if label := s.Metrics[m.Name].Label; label != "" {
				labels = append(labels, m.Name+": "+label)
			}
			if row = append(row, exact(s.Value(m.Name))); !pooled(m.Name) {
				row = append(row, exact(s.Metrics[m.Name].Low), exact(s.Metrics[m.Name].High))
			}
		}
		rows = append(rows, append(row, texts(string(s.Limit.Kind), strings.Join(labels, "; "),
			finding.Join(s.Warnings...).String())...))
	}
	for _, skip := range summary.Skipped {
		row := make([]string, len(rows[0]))
		copy(row, texts(skip.Study, skip.ID, "", "skipped"))
		row[len(row)-1] = spreadsheetText(skip.Reason)
		rows = append(rows, row)
	}
	return encodeCSV(rows)
}

func claimsCSV(summary analysis.Summary) []byte {
	rows := [][]string{
		{"study", "id", "verdict", "claim", "metric", "published", "here", "why", "caveats", "labels", "part", "size"},
	}
	for _, whole := range summary.Claims {
		for i, c := range append([]analysis.Claim{whole}, whole.Parts...) {
			labels, part := c.Label, ""
			if whole.Synthetic || c.Synthetic {
				labels = strings.TrimSuffix("synthetic; "+labels, "; ")
			}
			if i > 0 {
				part = strconv.Itoa(i)
			}
			rows = append(rows, texts(whole.Study, whole.ID, string(c.Verdict), c.Text, c.Metric, c.Published,
				c.Here.String(), c.Why.String(), finding.Join(c.Caveats...).String(), labels, part, string(c.Size)))
		}
	}
	return encodeCSV(rows)
}

// countingServers names those that counted queries in any of the scenarios.
func countingServers(scenarios []analysis.Scenario) []string {
	counted := lo.Map(scenarios, func(s analysis.Scenario, _ int) map[string]int64 { return s.Received })
	return slices.Sorted(maps.Keys(lo.Assign(counted...)))
}

func texts(cells ...string) []string {
	return lo.Map(cells, func(cell string, _ int) string { return spreadsheetText(cell) })
}

func whole(n int64, known bool) string {
	if !known {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func exact(v *float64) string {
	if v == nil {
		return ""
	}
	return strconv.FormatFloat(*v, 'f', -1, 64)
}

func encodeCSV(rows [][]string) []byte {
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // A buffer takes all.
	return out.Bytes()
}
