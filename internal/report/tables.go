package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
)

func figureCell(text string) cell { return cell{Text: text, Class: "number"} }

// Absent reports whether the cell has no figure.
func (c cell) Absent() bool { return c.Text == absent }

func estimateCell(e analysis.Estimate) cell {
	return cell{Text: number(e.Median), Small: interval(e), Class: "number rate"}
}

func (s subject) cell() cell {
	c := cell{Text: s.label(), Anchor: s.anchor}
	if c.Text != s.planned.ID {
		c.Small = s.planned.ID
	}
	return c
}

// Numeric reports whether a column holds figures, so that its head is aligned with them.
func (t table) Numeric(column int) bool { return strings.HasPrefix(t.Rows[0][column].Class, "number") }

// Long reports whether an analysis's table is a listing, which would push the other figures away.
func (t table) Long() bool { return t.Title != "" && len(t.Rows) > 16 }

// Few keeps as many rows as an issue has room for, and counts the rest.
func (t table) Few() table {
	if rest := len(t.Rows) - manyScenarios; rest > 0 {
		last := make([]cell, len(t.Head))
		last[0].Text = "and " + count(rest) + " more, in report.html"
		t.Rows = append(slices.Clip(t.Rows[:manyScenarios]), last)
	}
	return t
}

// pruned drops the columns in which no row has a figure.
func (t table) pruned() table {
	for column := len(t.Head) - 1; column > 0; column-- {
		if !slices.ContainsFunc(t.Rows, func(row []cell) bool { return !row[column].Absent() }) {
			t.Head = slices.Delete(t.Head, column, column+1)
			for i := range t.Rows {
				t.Rows[i] = slices.Delete(t.Rows[i], column, column+1)
			}
		}
	}
	return t
}

func resultsTable(subjects []subject) table {
	t := table{Head: []string{"Scenario", "Capacity, queries/s", "Answers/s", "Answers per server CPU‑second",
		"Mean ms", "p50 ms", "p95 ms", "p99 ms", "Loss", "Valid trials", "Server CPU", "Limit"}}
	for _, s := range subjects {
		limit := cell{Text: limitWord(s.Scenario)}
		// A remark on the set-up would stand on every row, and hide the rows that have a doubt of their own.
		if own := lo.Without(s.WarningKinds, analysis.WarnSetup); len(own) > 0 {
			limit.Small = plural(len(own), "warning")
		}
		switch {
		case s.Repeats == 0:
			limit = cell{Text: "invalid", Class: "bad"}
		case !s.Valid:
			limit.Small, limit.Class = plural(len(s.Invalid), "invalid trial"), "bad"
		case understated(s.Scenario):
			limit.Class = "doubt"
		case s.Warned(analysis.WarnCache):
			limit.Small, limit.Class = "a cache answered", "doubt"
		}
		// The mean stands in where there are no percentiles.
		mean := absent
		if len(s.Histogram) == 0 {
			mean = number(s.Value("mean_ms"))
		}
		l, capacity := s.LatencyMS, estimateCell(s.Metrics["capacity_qps"].Estimate)
		capacity.Text = s.atLeast() + capacity.Text
		t.Rows = append(t.Rows, []cell{s.cell(), capacity, estimateCell(s.QPS), estimateCell(s.Metrics["answers_per_cpu_second"].Estimate),
			figureCell(mean), figureCell(latency(s.Scenario, l.P50)), figureCell(latency(s.Scenario, l.P95)), figureCell(latency(s.Scenario, l.P99)),
			figureCell(percent(s.LossPercent)), figureCell(fmt.Sprint(s.Repeats, " of ", s.PlannedRepeats)),
			figureCell(percent(s.Value("server_cpu_percent"))), limit})
	}
	return t.pruned()
}

// countsTable sets the generator's counts beside each server's own.
func countsTable(subjects []subject) table {
	servers := countingServers(lo.Map(subjects, func(s subject, _ int) analysis.Scenario { return s.Scenario }))
	t := table{Head: []string{"Scenario", "Sent", "Answered", "Lost"}}
	for _, name := range servers {
		t.Head = append(t.Head, "Counted by "+name)
	}
	for _, s := range subjects {
		if s.Repeats == 0 || s.NoLoad {
			continue
		}
		row := []cell{s.cell(), figureCell(count(s.Sent)), figureCell(count(s.Answered)), figureCell(count(s.Lost))}
		for _, name := range servers {
			c := cell{Text: absent, Class: "number rate"}
			if n, ok := s.Received[name]; ok {
				if c.Text = count(n); s.Answered > 0 {
					c.Small = percent(new(100*float64(n)/float64(s.Answered))) + " of answered"
				}
				if s.Warned(analysis.WarnCache) && name != s.planned.Load.Target {
					c.Class += " doubt"
				}
			}
			row = append(row, c)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func setupTable(plan *plan.Plan) table {
	t := table{Head: []string{"Part", "In the paper", "Here"}}
	for _, row := range plan.Setup {
		t.Rows = append(t.Rows, []cell{{Text: row.What}, {Text: row.Paper}, {Text: row.Here}})
	}
	return t
}

func thresholdTable(studyName string, summary analysis.Summary) table {
	t := table{Head: []string{"Scenario", "Threshold", "Outcome"}}
	// Those that failed come first, where a table that is cut short keeps them.
	held, failed := lo.FilterReject(summary.Thresholds, func(t analysis.Threshold, _ int) bool { return t.Status == analysis.Held })
	for _, threshold := range append(failed, held...) {
		status := cell{Text: string(threshold.Status)}
		if threshold.Status != analysis.Held {
			status.Class = "bad"
		}
		if threshold.Study == studyName {
			t.Rows = append(t.Rows, []cell{{Text: threshold.Scenario}, {Text: threshold.Text.String()}, status})
		}
	}
	return t
}

// unmeasuredTable has one row for each reason.
func unmeasuredTable(studyName string, summary analysis.Summary) table {
	t := table{Head: []string{"Scenario", "Left out", "Why"}}
	for _, s := range summary.Scenarios {
		if s.Study == studyName && len(s.Invalid) > 0 {
			first := s.Invalid[0]
			why := cell{Text: fmt.Sprintf("Round %d: %s", first.Round, first.Reason)}
			if len(s.Invalid) > 1 {
				why.Small = "The scenario's own section gives the reason for each."
			} else if first.Retried {
				why.Small = "The round was run again."
			}
			t.Rows = append(t.Rows, []cell{{Text: s.ID}, {Text: fmt.Sprintf("invalid in %d of %s", len(s.Invalid), plural(len(s.Trials), "trial")), Class: "bad"}, why})
		}
	}
	for _, skip := range summary.Skipped {
		if skip.Study != studyName {
			continue
		}
		if i := slices.IndexFunc(t.Rows, func(row []cell) bool { return row[2].Text == skip.Reason }); i >= 0 {
			t.Rows[i][0].Text += ", " + skip.ID
		} else {
			t.Rows = append(t.Rows, []cell{{Text: skip.ID}, {Text: "skipped"}, {Text: skip.Reason}})
		}
	}
	return t
}

// warningGroup is the warnings of one kind, so that a doubt which touches every scenario takes one line.
type warningGroup struct {
	kind                  analysis.WarningKind
	Head, Touches, Anchor string
	// Items name the scenarios that share a sentence.
	Items []fact
}

// warningHeads are in order of weight.
var warningHeads = []warningGroup{
	{kind: analysis.WarnDistorted, Head: "Figures that the engine would distort are left out"},
	{kind: analysis.WarnGeneratorBound, Head: "The generator was the limit"},
	{kind: analysis.WarnUnsaturated, Head: "The server was not saturated under churn"},
	{kind: analysis.WarnCache, Head: "A cache answered"},
	{kind: analysis.WarnCacheMissed, Head: "The cache was not warm"},
	{kind: analysis.WarnCountMismatch, Head: "The server and the generator counted differently"},
	{kind: analysis.WarnRateMissed, Head: "The offered rate was missed"},
	{kind: analysis.WarnRateCapped, Head: "The rate cap held queries back"},
	{kind: analysis.WarnOtherTraffic, Head: "The server had other clients"},
	{kind: analysis.WarnUncounted, Head: "The exporter gave no count"},
	{kind: analysis.WarnLoss, Head: "More was lost than expected"},
	{kind: analysis.WarnServfail, Head: "Some answers were SERVFAIL"},
	{kind: analysis.WarnFewerConnections, Head: "Fewer connections than asked for"},
	{kind: analysis.WarnStartSkew, Head: "The pods did not start together"},
	{kind: analysis.WarnConntrack, Head: "The conntrack table was nearly full"},
	{kind: analysis.WarnSearchRange, Head: "The capacity lies outside the search's range"},
	{kind: analysis.WarnNoisyHost, Head: "The host was noisy"},
	{kind: analysis.WarnQueueLatency, Head: "Latency is mostly queueing"},
	{kind: analysis.WarnNoPercentile, Head: "Some percentiles are missing"},
	{kind: analysis.WarnFewRepeats, Head: "Too few repeats for an interval"},
	{kind: analysis.WarnSetup, Head: "About the set-up"},
	{kind: analysis.WarnEngine, Head: "About the load engine"},
}

func groupWarnings(subjects []subject, studyName string, anchors names) []warningGroup {
	groups := slices.Clone(warningHeads)
	touched := map[analysis.WarningKind][]string{}
	for _, s := range subjects {
		for i, kind := range s.WarningKinds {
			if kind == analysis.WarnInvalid {
				continue // They have a table of their own.
			}
			at := slices.IndexFunc(groups, func(g warningGroup) bool { return g.kind == kind })
			if at < 0 {
				at, groups = len(groups), append(groups, warningGroup{kind: kind})
			}
			g := &groups[at]
			text := s.Warnings[i].String()
			if same := slices.IndexFunc(g.Items, func(f fact) bool { return f.Value == text }); same >= 0 {
				g.Items[same].Name += ", " + s.ID
			} else {
				g.Items = append(g.Items, fact{s.ID, text})
			}
			touched[kind] = slices.Compact(append(touched[kind], s.ID))
		}
	}
	for i := range groups {
		g := &groups[i]
		g.Head, g.Touches = cmp.Or(g.Head, string(g.kind)), strings.Join(touched[g.kind], ", ")
		g.Anchor = anchors.take("warning", studyName, string(g.kind))
		if n := len(touched[g.kind]); n > 3 {
			g.Touches = fmt.Sprintf("%d of %d scenarios", n, len(subjects))
		}
	}
	return slices.DeleteFunc(groups, func(g warningGroup) bool { return len(g.Items) == 0 })
}
