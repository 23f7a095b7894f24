package report

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot/vg/draw"

	drawing "dnslab/internal/analysis/plot"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
)

func bandsFigure(wanted plan.Figure, subjects []subject) figure {
	f := figure{Key: "Each line is one trial.", Empty: "Its trials have none of these metrics by the second."}
	if slices.ContainsFunc(subjects, func(s subject) bool { return len(s.valid) > 1 }) {
		f.Key = "Lines are the mean of the trials, and bands run from the lowest to the highest."
	}
	moments := make([][]moment[metric.Slot], len(subjects))
	for i, s := range subjects {
		for _, trial := range s.Trials {
			moments[i] = aligned(moments[i], trial.Slots,
				func(slot metric.Slot) (float64, float64) { return slot.FromSeconds, slot.ToSeconds })
		}
	}
	var anyLost bool
	for _, name := range wanted.Metrics {
		drawn := metric.Named(name)
		ch := chart{title: labelled(drawn.Label, labelsOf(subjects, name)...), xLabel: "seconds since the load began",
			yLabel: drawn.Unit, phases: commonPhases(subjects)}
		for style, s := range subjects {
			l := line{label: s.labelFor(name), style: style}
			for _, m := range moments[style] {
				if p, ok := meanOf(m, name); ok {
					l.points, anyLost = append(l.points, p), anyLost || p.lost
				}
			}
			ch.lines = append(ch.lines, l)
		}
		ch.logY = drawn.Is(metric.Latency) && ch.isWide()
		f.add(ch, drawn)
	}
	if anyLost {
		f.Key += " × is a percentile that falls among lost queries in some trial. A loss counts one timeout after its query."
	}
	f.Key += notDrawn(subjects, false)
	return f
}

// add draws a metric's chart, or says that there is nothing to draw.
func (f *figure) add(ch chart, drawn metric.Metric) {
	panels := ch.panels()
	if f.Panels = append(f.Panels, panels...); panels == nil {
		f.Notes = append(f.Notes, drawn.Label+": not measured in this run.")
	}
}

func meanOf(m moment[metric.Slot], metric string) (point, bool) {
	var values []float64
	for _, slot := range m.trials {
		if v, ok := slot.Values[metric]; ok {
			values = append(values, v)
		} else if pooled(metric) && slot.Values["loss_percent"] > 0 {
			// The other trials alone would flatter it.
			return point{x: m.seconds, lost: true}, true
		}
	}
	return spread(m.seconds, stat.Mean(values, nil), values), values != nil
}

// commonPhases returns those that hold for every line, and lie within no other. One that lasts to the
// end of each scenario holds though their lengths differ.
func commonPhases(subjects []subject) []drawing.Span {
	var spans []drawing.Span
	for _, phase := range subjects[0].planned.Phases {
		span, same, toEnd := drawing.Span{From: phase.From.Std().Seconds(), Label: phase.Name}, true, true
		for _, s := range subjects {
			i := slices.IndexFunc(s.planned.Phases, func(p load.Phase) bool { return p.Name == phase.Name && p.From == phase.From })
			if i < 0 {
				same, toEnd = false, false
				break
			}
			to := s.planned.Phases[i].To
			same, toEnd = same && to == phase.To, toEnd && to == s.planned.End()
			span.To = max(span.To, to.Std().Seconds())
		}
		if (same || toEnd) && !slices.ContainsFunc(spans, func(o drawing.Span) bool { return o.From <= span.From && span.To <= o.To }) {
			spans = append(spans, span)
		}
	}
	return spans
}

func linesFigure(wanted plan.Figure, subjects []subject) figure {
	f, along := figure{Empty: "Its scenarios do not have these metrics."}, metric.Named(wanted.X)
	var bars []string
	var anyPale, anyLost bool
	for _, name := range wanted.Metrics {
		drawn, xs := metric.Named(name), noExtent()
		ch := chart{title: labelled(drawn.Label, labelsOf(subjects, name)...), yLabel: drawn.Unit,
			xLabel: labelled(axisLabel(along), labelsOf(subjects, wanted.X)...)}
		for style, curve := range wanted.Lines {
			l := line{label: curve.Title, style: style, form: drawing.Joined, solid: true}
			for _, id := range curve.Scenarios {
				s, _ := named(subjects, id)
				x, b := s.Value(wanted.X), newBar(s, name)
				if _, yielded := s.Metrics[name]; x == nil || !yielded {
					continue
				}
				p := point{x: *x, lost: true}
				switch {
				case b.value == nil:
					anyLost = true
				case b.low != nil:
					p, bars = spread(*x, *b.value, []float64{*b.low, *b.high}), with(bars, "95% intervals")
				default:
					if p = spread(*x, *b.value, b.trials); p.low < p.high {
						bars = with(bars, "the range of the trials")
					}
				}
				if b.pale {
					p.mark, anyPale = draw.RingGlyph{}, true
				}
				l.points = append(l.points, p)
				xs.cover(*x)
			}
			slices.SortStableFunc(l.points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
			ch.lines = append(ch.lines, l)
		}
		ch.logX, ch.logY = xs.high >= 50*xs.low, drawn.Is(metric.Latency) && ch.isWide()
		f.add(ch, drawn)
	}
	f.Key = "Each point is a scenario's result, with no interval."
	if slices.Sort(bars); len(bars) > 0 {
		f.Key = "Each point is a scenario's result. Whiskers are " + strings.Join(bars, ", or where there is none, ") + "."
	}
	if anyPale {
		f.Key += " At a hollow point the server can do more: something else was the limit."
	}
	if anyLost {
		f.Key += " × is a percentile that falls among lost queries."
	}
	f.Key += notDrawn(subjects, false)
	return f
}

// axisLabel leaves out a unit that would only repeat the label.
func axisLabel(m metric.Metric) string {
	if strings.Contains(strings.ToLower(m.Label), m.Unit) && len(m.Unit) > 2 || m.Unit == "" {
		return m.Label
	}
	return m.Label + " (" + m.Unit + ")"
}

func tableFigure(wanted plan.Figure, subjects []subject) figure {
	f := figure{Key: "Each figure is the median of its trials, with the 95% interval where there is one."}
	t := metricsTable("Scenario", subjects, wanted.Metrics)
	if len(wanted.Columns) > 0 && len(wanted.Metrics) > 0 {
		name := wanted.Metrics[0]
		t = table{Title: axisLabel(metric.Named(name)), Head: append([]string{""}, wanted.Columns...)}
		for _, l := range wanted.Lines {
			row := append([]cell{{Text: l.Title}}, slices.Repeat([]cell{figureCell(absent)}, len(wanted.Columns))...)
			for i, id := range l.Scenarios[:min(len(l.Scenarios), len(wanted.Columns))] {
				s, _ := named(subjects, id)
				row[i+1] = metricCell(s, name)
			}
			t.Rows = append(t.Rows, row)
		}
	}
	if slices.ContainsFunc(wanted.Metrics, pooled) {
		f.Key += pooledKey
	}
	if slices.ContainsFunc(slices.Concat(t.Rows...), func(c cell) bool { return strings.HasSuffix(c.Text, "†") }) {
		f.Key += paleKey
	}
	f.Tables = []table{t}
	return f
}

// metricsTable has a row for each subject, and a column for each metric that any of them has.
func metricsTable(first string, subjects []subject, metrics []string) table {
	t := table{Head: []string{first}}
	for _, name := range metrics {
		t.Head = append(t.Head, axisLabel(metric.Named(name)))
	}
	for _, s := range subjects {
		row := []cell{{Text: s.label(), Small: s.missing}}
		if s.trials != nil {
			row[0].Anchor = s.anchor
		}
		for _, name := range metrics {
			row = append(row, metricCell(s, name))
		}
		t.Rows = append(t.Rows, row)
	}
	return t.pruned()
}

func metricCell(s subject, metric string) cell {
	series, yielded := s.Metrics[metric]
	if !yielded {
		return figureCell(absent)
	}
	b := newBar(s, metric)
	if b.low != nil {
		b.asides = slices.Insert(b.asides, 0, interval(series.Estimate))
	}
	return cell{Text: b.figure, Small: strings.Join(b.asides, ", "), Class: "number"}
}

// allMetrics lists every metric of one subject, in the usual order.
func allMetrics(s subject) table {
	t := table{Head: []string{"Metric", "Median", "Unit"}, Plain: true}
	for _, m := range metric.All {
		if c := metricCell(s, m.Name); !c.Absent() {
			t.Rows = append(t.Rows, []cell{{Text: m.Label, Small: m.Name}, c, {Text: m.Unit}})
		}
	}
	return t
}
