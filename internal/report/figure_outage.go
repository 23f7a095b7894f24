package report

import (
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/plot"
	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
)

// followsFaults reports whether a scenario's trials have a course through some faults.
func (s subject) followsFaults() bool {
	return len(s.valid) > 0 && len(s.valid[0].Faults) > 0 && s.ID == s.planned.ID && s.valid[0].Outcome.Course != nil
}

// outageFigure is the timeline of scenarios with faults. It goes by when each query was sent.
func outageFigure(subjects []subject) figure {
	charts := []struct {
		chart
		of func(step load.Step, seconds float64) (float64, bool)
	}{
		{chart{title: "Answered", yLabel: "queries/s"}, func(s load.Step, seconds float64) (float64, bool) {
			return float64(s.Good) / seconds, true
		}},
		{chart{title: "Failed: lost, or answered with an error", yLabel: "queries/s"}, func(s load.Step, seconds float64) (float64, bool) {
			return float64(s.Failed) / seconds, true
		}},
		{chart{title: "Answered, but after a second or more", yLabel: "queries/s"}, func(s load.Step, seconds float64) (float64, bool) {
			return float64(s.Stalled) / seconds, true
		}},
		{chart{title: "The slowest answer", yLabel: "ms", logY: true}, func(s load.Step, _ float64) (float64, bool) {
			return s.SlowestMS, s.SlowestMS > 0
		}},
	}
	f := figure{Key: "Each point is of the queries that were sent at that time, as the median of the trials." + bandKey(subjects) +
		" A fault is marked from its earliest start to its latest end." + notDrawn(subjects, false)}
	for _, ch := range charts {
		ch.xLabel = "seconds since the load started"
		ch.phases, ch.rules = faultMarks(subjects)
		for style, s := range subjects {
			ch.lines = append(ch.lines, line{label: s.label(), style: style, points: courseOf(s, ch.of)})
		}
		f.Panels = append(f.Panels, ch.panels()...)
	}
	return f
}

func courseOf(s subject, of func(load.Step, float64) (float64, bool)) (points []point) {
	var steps [][]float64
	var seconds float64
	for _, t := range s.valid {
		course := lo.FromPtr(t.Outcome.Course)
		steps, seconds = append(steps, make([][]float64, max(0, len(course.Steps)-len(steps)))...), course.StepSeconds
		for i, step := range course.Steps {
			if value, known := of(step, seconds); known {
				steps[i] = append(steps[i], value)
			}
		}
	}
	for i, values := range steps {
		if values != nil {
			points = append(points, spread((float64(i)+0.5)*seconds, stats.Median(values).Center, values))
		}
	}
	return points
}

// faultMarks shades each fault, and draws one that took only a moment as a line.
func faultMarks(subjects []subject) (spans []plot.Span, rules []plot.Rule) {
	for _, s := range subjects {
		for _, t := range s.valid {
			for _, f := range t.Faults {
				span := plot.Span{Label: f.String(), From: f.FromSeconds, To: f.ToSeconds}
				const moment = 0.2
				i := slices.IndexFunc(spans, func(o plot.Span) bool {
					return o.Label == span.Label && o.From < span.To+moment && span.From < o.To+moment
				})
				if i < 0 {
					spans = append(spans, span)
				} else {
					spans[i].From, spans[i].To = min(spans[i].From, span.From), max(spans[i].To, span.To)
				}
			}
		}
	}
	brief, spans := lo.FilterReject(spans, func(s plot.Span, _ int) bool { return s.To-s.From < 0.3 })
	return spans, lo.Map(brief, func(s plot.Span, _ int) plot.Rule { return plot.Rule{Label: s.Label, At: s.From, Upright: true} })
}
