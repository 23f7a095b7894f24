package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// figure is a set of panels. The HTML page shows them one by one, so that a phone can stack them,
// and the figure's own file has them side by side.
type figure struct {
	Title, Caption string
	// Key says how to read the marks.
	Key string
	// Name is that of its files, less their endings.
	Name string
	// origin says which run it is of, for where it stands alone.
	origin string
	Panels []panel
	// Table gives the figures behind the drawing, where it has no labels for them.
	Table table
	// Tables take the page's whole width.
	Tables []table
	// Notes are what analyses and labelled metrics have to say.
	Notes []string
	// Empty says why there is nothing to show.
	Empty string
}

var figureKinds = map[string]func(plan.Figure, []subject) figure{
	"bars": barsFigure, "timeline": timelineFigure, "percentiles": percentilesFigure, "sweep": sweepFigure, "search": searchFigure,
	"bands": bandsFigure, "lines": linesFigure, "table": tableFigure, "stack": stackFigure, "analysis": analysisFigure,
}

// figuresOf returns the study's figures, and those that are folded away: one for each analysis whose drawings
// none of them shows, and where claims give the answer, the tables.
func figuresOf(p *plan.Plan, subjects []subject, files names) (figures, further []figure) {
	var shown []string
	for _, wanted := range withImpliedFigures(p) {
		if f, ok := newFigure(p.Study, wanted, subjects, files); ok && len(f.Panels) == 0 && len(p.Claims) > 0 {
			further = append(further, f)
		} else if ok {
			figures = append(figures, f)
		}
		if wanted.Kind == "analysis" {
			shown = append(shown, wanted.Scenarios...)
		}
	}
	for _, a := range p.Analyses {
		if slices.Contains(shown, a.ID) {
			continue
		}
		if f, ok := newFigure(p.Study, plan.Figure{ID: a.ID, Kind: "analysis", Title: a.Title, Scenarios: []string{a.ID}}, subjects, files); ok {
			s, _ := named(subjects, a.ID)
			if f.Title = labelled(f.Title, s.found.Label, s.missing); len(f.Tables) == 0 && len(s.Metrics) > 0 {
				f.Tables = []table{allMetrics(s)}
			}
			further = append(further, f)
		}
	}
	return figures, further
}

// newFigure reports false where the run has nothing that the figure names.
func newFigure(studyName string, wanted plan.Figure, subjects []subject, files names) (figure, bool) {
	shown := lo.FilterMap(wanted.Scenarios, func(id string, _ int) (subject, bool) { return named(subjects, id) })
	draw, known := figureKinds[wanted.Kind]
	if !known || !slices.ContainsFunc(shown,
		func(s subject) bool { return s.missing == "" || s.found.Problem != nil }) {
		return figure{}, false
	}
	f := draw(wanted, shown)
	f.Title, f.Caption = cmp.Or(wanted.Title, wanted.ID), cmp.Or(wanted.Caption, f.Caption)
	f.Key, f.Notes = strings.TrimSpace(f.Key), append(f.Notes, notesOf(shown, append([]string{wanted.X}, wanted.Metrics...))...)
	if f.Name = files.take(studyName, wanted.ID); len(f.Panels)+len(f.Tables) == 0 {
		f.Key = f.Empty
	}
	return f, true
}

// notesOf gives each note once. One that only some of several analyses made names them.
func notesOf(subjects []subject, metrics []string) []string {
	var notes []string
	by := map[string][]string{}
	analyses := lo.CountBy(subjects, func(s subject) bool { return s.IsAnalysis && s.missing != notRun })
	for _, s := range subjects {
		for _, name := range metrics {
			notes = with(notes, s.Metrics[name].Note.String())
		}
		notes = with(with(notes, s.found.Problem.String()), finding.Strings(s.found.Notes...)...)
		for _, note := range finding.Strings(s.found.Notes...) {
			by[note] = with(by[note], s.label())
		}
	}
	for i, note := range notes {
		if n := len(by[note]); n > 0 && n < analyses {
			notes[i] = someOf(by[note]) + ": " + note
		}
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// withImpliedFigures draws every search, and gives a study that names no figure the usual ones.
func withImpliedFigures(p *plan.Plan) []plan.Figure {
	var plain, searched, acted, struck []string
	for _, s := range p.Scenarios {
		if len(s.Actors) > 0 {
			acted = append(acted, s.ID)
		}
		if len(s.Faults) > 0 {
			struck = append(struck, s.ID)
		}
		if s.Search != nil {
			searched = append(searched, s.ID)
		} else if s.SweepOf == "" && s.Load.Engine != plan.NoEngine {
			plain = append(plain, s.ID)
		}
	}
	var usual []plan.Figure
	// A plan has a figure for each sweep even if the study names none.
	if !slices.ContainsFunc(p.Figures, func(f plan.Figure) bool { return f.Kind != "sweep" }) {
		usual = []plan.Figure{
			{ID: "faults", Kind: "table", Title: "What the faults cost", Scenarios: struck,
				Metrics: []string{"failed_queries", "stalled_queries", "outage_seconds", "recovery_seconds", "fault_seconds"}},
			{ID: "throughput", Kind: "bars", Title: "Throughput", Scenarios: plain, Metrics: []string{"qps", "answers_per_cpu_second"}},
			{ID: "over-time", Kind: "timeline", Title: "Over time", Scenarios: plain},
			{ID: "latency", Kind: "percentiles", Title: "Latency", Scenarios: plain},
			{ID: "capacity", Kind: "bars", Title: "Capacity", Scenarios: searched, Metrics: []string{"capacity_qps", "p99_ms"}},
			{ID: "actors", Kind: "table", Title: "Actors", Scenarios: acted,
				Metrics: metric.Names(metric.All[len(metric.From("")):])},
		}
	}
	return slices.Concat(p.Figures, usual, []plan.Figure{{ID: "search", Kind: "search", Title: "The steps of the capacity search", Scenarios: searched}})
}

// notDrawn is a sentence for a figure's key that names the scenarios which it lacks.
func notDrawn(subjects []subject, needsHistogram bool) string {
	var lacking []string
	for _, s := range subjects {
		switch {
		case s.missing != "":
			lacking = append(lacking, s.label()+" ("+s.missing+")")
		case needsHistogram && s.NoLoad:
			lacking = append(lacking, s.label()+" (no load)")
		case needsHistogram && len(s.Absent) > 0:
			lacking = append(lacking, "latency of "+s.label()+" (the engine distorts it)")
		case needsHistogram && len(s.Histogram) == 0:
			lacking = append(lacking, "percentiles of "+s.label()+" (the engine kept no histogram)")
		}
	}
	if len(lacking) == 0 {
		return ""
	}
	return " Not drawn: " + someOf(lacking) + "."
}

// labelWithLoss is a legend's entry for a latency.
func (s subject) labelWithLoss() string { return s.label() + " (loss " + percent(s.LossPercent) + ")" }

func (s subject) labelFor(metric string) string {
	if s.hasLossBeside(metric) {
		return s.labelWithLoss()
	}
	return s.label()
}

// hasLossBeside reports whether the metric is a latency of queries, which loss would flatter.
func (s subject) hasLossBeside(name string) bool {
	return s.LossPercent != nil && metric.Named(name).OfQueries()
}
