package study

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/metric"
	"dnslab/internal/plan"
)

func (p *planner) addFigures(entries []*node) {
	seen, drawn := map[string]*node{}, map[string]bool{}
	for _, n := range entries {
		file, schema := fileFigure{Kind: "bars"}, *property(fileSchema(), "figures").Items
		if !n.Has("lines") {
			schema.Required = append(slices.Clip(schema.Required), "scenarios")
		}
		if p.Decode(n, &schema, "a figure", &file) {
			p.checkFigureKeys(file, n)
		}
		p.checkUnique(seen, file.ID, n.Near("id"))
		figure := plan.Figure{
			ID: string(file.ID), Kind: file.Kind, Title: cmp.Or(file.Title, string(file.ID)), Caption: file.Caption,
			X: string(file.X), Columns: nilIfEmpty(file.Columns),
		}
		found := p.figureSubjects(&figure, n)
		if len(file.Metrics) == 0 && slices.Contains([]string{"bars", "bands", "lines", "table"}, file.Kind) {
			file.Metrics = []metricName{"qps"}
		}
		for _, name := range file.Metrics {
			// A table may have empty cells.
			if file.Kind != "table" || !slices.ContainsFunc(found, func(s subject) bool { return s.lacks(string(name)) == "" }) {
				p.checkMetric(name, found, n.Near("metrics"))
			}
			figure.Metrics = append(figure.Metrics, string(name))
		}
		p.checkMetric(file.X, found, n.Near("x"))
		for _, s := range found {
			switch {
			case s.scenario == nil && slices.Contains([]string{"timeline", "percentiles", "sweep", "bands"}, file.Kind):
				p.Add(n.Near("scenarios"), "%s is an analysis, which has no trials to draw as %s: use the kind analysis", s.id, file.Kind)
			case file.Kind == "sweep":
				drawn[s.scenario.SweepOf] = true
				if s.scenario.Load.Rate == 0 && !p.incomplete {
					p.Add(n.Near("scenarios"), "%s has no offered rate to draw: give it a sweep", s.id)
				}
			}
		}
		if slices.ContainsFunc(found, func(s subject) bool { return !s.absent }) {
			p.plan.Figures = append(p.plan.Figures, figure)
		}
	}

	// Sweeps that the file does not draw share one figure, where their curves can be compared.
	automatic := plan.Figure{ID: "sweep", Kind: "sweep", Title: "Latency against offered load"}
	for seen[automatic.ID] != nil {
		automatic.ID += "-more"
	}
	for _, s := range p.plan.Scenarios {
		if s.SweepOf != "" && !drawn[s.SweepOf] {
			automatic.Scenarios = append(automatic.Scenarios, s.ID)
		}
	}
	if automatic.Scenarios != nil {
		p.plan.Figures = append(p.plan.Figures, automatic)
	}
}

// checkFigureKeys refuses keys that the figure's kind would ignore, and asks for those that it needs.
func (p *planner) checkFigureKeys(file fileFigure, n *node) {
	grid := (file.Kind == "table" || file.Kind == "bars") && n.Has("lines")
	switch {
	case n.Has("lines") && file.Kind != "lines" && !grid:
		p.Add(n.Near("lines"), "only the kinds lines, bars and table have lines: set kind, or use scenarios")
	case n.Has("lines") && n.Has("scenarios"):
		p.Add(n.Near("scenarios"), "a figure has scenarios or lines, not both: remove one")
	case n.Has("x") && file.Kind != "lines":
		p.Add(n.Near("x"), "only the kind lines has an x: set kind, or remove x")
	case n.Has("columns") && !grid:
		p.Add(n.Near("columns"), "only bars or a table with lines have columns: remove them")
	case file.Kind == "lines" && !n.Has("x"):
		p.Add(n.Near("kind"), `the kind lines needs the metric along the bottom, as in "x: connections"`)
	case file.Kind == "stack" && len(lo.UniqBy(file.Metrics, func(m metricName) string { return metric.Named(string(m)).Unit })) != 1:
		p.Add(n.Near("metrics"), "the kind stack adds its metrics up, so give some that have the same unit")
	case grid && len(file.Columns) == 0:
		p.Add(n.Near("lines"), "the kind %s with lines needs columns: a heading for each scenario in a line", file.Kind)
	case grid && file.Kind == "table" && len(file.Metrics) > 1:
		p.Add(n.Near("metrics"), "a table with lines shows one metric: make a table for each")
	}
}

// figureSubjects fills in a figure's scenarios and lines.
func (p *planner) figureSubjects(f *plan.Figure, n *node) (found []subject) {
	expand := func(n *node) (own []subject) {
		if n.Has("scenarios") && len(n.Get("scenarios").Elements()) == 0 {
			p.Add(n.Near("scenarios"), "a figure needs at least one scenario")
		}
		if f.Columns == nil {
			return p.expand(n.Get("scenarios").Elements(), f.Kind == "analysis")
		}
		// Several cells may show the same scenario.
		for _, cell := range n.Get("scenarios").Elements() {
			own = append(own, p.expand([]*node{cell}, false)...)
		}
		return own
	}
	found = expand(n)
	if f.Kind == "lines" && found != nil {
		f.Lines = []plan.Line{{Scenarios: ids(found)}}
	}
	if n.Has("lines") && len(n.Get("lines").Elements()) == 0 {
		p.Add(n.Near("lines"), "a figure needs at least one line")
	}
	for _, line := range n.Get("lines").Elements() {
		before := len(p.Problems)
		own := expand(line)
		if f.Columns != nil && len(own) != len(f.Columns) && len(p.Problems) == before && !p.incomplete {
			p.Add(line.Near("scenarios"), "this line names %s for %s: give the id of each cell", count(len(own), "scenario"), count(len(f.Columns), "column"))
		}
		f.Lines = append(f.Lines, plan.Line{Title: line.Near("title").Text, Scenarios: ids(own)})
		for _, s := range own {
			if !slices.ContainsFunc(found, func(other subject) bool { return other.id == s.id }) {
				found = append(found, s)
			}
		}
	}
	f.Scenarios = ids(found)
	return found
}
