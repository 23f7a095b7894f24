package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	drawing "dnslab/internal/analysis/plot"
	"dnslab/internal/plan"
)

func analysisFigure(_ plan.Figure, subjects []subject) figure {
	var f figure
	var plots []drawing.Plot
	var captions []string
	for _, s := range subjects {
		title := func(own string) string {
			if own != "" && sharesTitle(subjects, s, own) {
				own = s.label() + ": " + own
			}
			return labelled(cmp.Or(own, s.label()), s.found.Label)
		}
		for _, p := range s.found.Plots {
			p.Title = title(p.Title)
			plots = append(plots, p)
		}
		for _, t := range s.found.Tables {
			if t.Title = title(t.Title); len(t.Rows) > 0 {
				f.Tables = append(f.Tables, plotTable(t))
			}
		}
		if t := allMetrics(s); len(s.found.Plots)+len(s.found.Tables) == 0 && len(t.Rows) > 0 {
			t.Title = title("")
			f.Tables = append(f.Tables, t)
		}
		captions = with(captions, s.found.Caption)
	}
	f.Panels, f.Caption, f.Key = plotPanels(plots), strings.TrimSpace(strings.Join(captions, " ")), notDrawn(subjects, false)
	return f
}

// sharesTitle reports whether another analysis has a drawing or table of this title.
func sharesTitle(subjects []subject, own subject, title string) bool {
	return slices.ContainsFunc(subjects, func(s subject) bool {
		return s.ID != own.ID && (slices.ContainsFunc(s.found.Plots, func(p drawing.Plot) bool { return p.Title == title }) ||
			slices.ContainsFunc(s.found.Tables, func(t drawing.Table) bool { return t.Title == title }))
	})
}

// plotPanels draws what analyses described.
func plotPanels(plots []drawing.Plot) (panels []panel) {
	var kinds []string
	for _, p := range plots {
		for _, track := range p.Tracks {
			for _, span := range track.Spans {
				kinds = with(kinds, span.Kind)
			}
		}
	}
	for _, p := range plots {
		if len(p.Tracks) > 0 {
			panels = append(panels, tracksPanel(p, kinds))
		} else {
			panels = append(panels, plotChart(p).panels()...)
		}
	}
	return panels
}

func plotChart(p drawing.Plot) chart {
	ch := chart{title: p.Title, xLabel: p.X.Label, yLabel: p.Y.Label, logX: p.X.Log, logY: p.Y.Log, rules: p.Rules}
	zeros := 0
	for _, series := range p.Series {
		l := line{label: series.Name, style: max(0, series.Colour), form: series.Style, solid: true}
		for _, at := range series.Points {
			if p.X.Log && at.X <= 0 || p.Y.Log && at.Y <= 0 {
				// A fit that starts at zero loses nothing by it, but a measurement does.
				if series.Style != drawing.Dashed {
					zeros++
				}
				continue
			}
			var ends []float64
			if at.Low < at.High {
				if ends = []float64{at.High, at.Low}; p.Y.Log && at.Low <= 0 {
					ends[1] = at.Y / 10
				}
			}
			l.points = append(l.points, spread(at.X, at.Y, ends))
		}
		ch.lines = append(ch.lines, l)
	}
	if zeros > 0 {
		ch.title += " (" + plural(zeros, "zero") + " not drawn)"
	}
	return ch
}

var startsAsNumber = regexp.MustCompile(`^([-−+<>≥≤≈] ?)?\d|^[–-]?$`)

// plotTable aligns the columns that hold figures, and fills up short rows.
func plotTable(from drawing.Table) table {
	t := table{Title: from.Title, Head: slices.Clone(from.Columns)}
	for _, row := range from.Rows {
		t.Head = append(t.Head, make([]string, max(0, len(row)-len(t.Head)))...)
	}
	for _, row := range from.Rows {
		cells := make([]cell, len(t.Head))
		for i, text := range row {
			cells[i].Text = text
		}
		t.Rows = append(t.Rows, cells)
	}
	for column := 1; column < len(t.Head); column++ {
		if !slices.ContainsFunc(t.Rows, func(row []cell) bool {
			return len(row[column].Text) > 36 || !startsAsNumber.MatchString(row[column].Text)
		}) {
			for _, row := range t.Rows {
				row[column].Class = "number"
			}
		}
	}
	return t
}
