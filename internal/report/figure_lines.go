package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"

	"dnslab/internal/analysis"
	drawing "dnslab/internal/analysis/plot"
	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
)

// moment holds the same stretch of each trial.
type moment[T any] struct {
	// seconds is its middle.
	seconds float64
	trials  []T
}

// aligned adds one trial's stretches, which are in order, to the moments whose middle they cover.
func aligned[T any](moments []moment[T], stretches []T, ends func(T) (from, to float64)) []moment[T] {
	next := 0
	for _, stretch := range stretches {
		from, to := ends(stretch)
		for next < len(moments) && moments[next].seconds < from {
			next++
		}
		if next == len(moments) || moments[next].seconds > to {
			moments = slices.Insert(moments, next, moment[T]{seconds: (from + to) / 2})
		}
		moments[next].trials = append(moments[next].trials, stretch)
		next++
	}
	return moments
}

// momentsOf counts from the end of the warm-up.
func momentsOf(s subject) []moment[load.Interval] {
	var moments []moment[load.Interval]
	shape := s.planned.Load.Shape
	ends := func(i load.Interval) (from, to float64) {
		to = i.EndSeconds - shape.Warmup.Std().Seconds()
		return to - i.Seconds, to
	}
	for _, trial := range s.Trials {
		// Scraps, and the wait for the last answers, would read as a collapse.
		moments = aligned(moments, slices.DeleteFunc(slices.Clone(trial.Intervals), func(i load.Interval) bool {
			from, to := ends(i)
			return s.NoLoad || i.Seconds < 0.2 || shape.Duration > 0 && (from+to)/2 > shape.Duration.Std().Seconds()
		}), ends)
	}
	return moments
}

func timelineFigure(_ plan.Figure, subjects []subject) figure {
	calm := func(s subject) bool { return s.valid != nil && !s.followsFaults() }
	if slices.ContainsFunc(subjects, subject.followsFaults) && !slices.ContainsFunc(subjects, calm) {
		return outageFigure(subjects)
	}
	const xLabel = "seconds since the warm-up ended"
	percentiles := []int{50, 95, 99}
	charts := []chart{{title: "Throughput", xLabel: xLabel, yLabel: "answers/s", warmup: true}}
	for _, p := range percentiles {
		charts = append(charts, chart{title: fmt.Sprintf("p%d latency of answered queries", p), xLabel: xLabel, yLabel: "ms", warmup: true})
	}
	means := chart{title: "Mean latency of answered queries", xLabel: xLabel, yLabel: "ms", warmup: true}
	for style, s := range subjects {
		lines := make([][]point, len(charts))
		var mean []point
		for _, m := range momentsOf(s) {
			tallies := lo.Map(m.trials, func(i load.Interval, _ int) load.Tally { return i.Tally })
			rates := lo.Map(tallies, func(t load.Tally, _ int) float64 { return t.QPS() })
			meansMS := lo.Compact(lo.Map(tallies, func(t load.Tally, _ int) float64 { return max(0, t.MeanLatencyMS) }))
			lines[0] = append(lines[0], spread(m.seconds, stats.Median(rates).Center, rates))
			if len(meansMS) > 0 && len(s.Histogram) == 0 {
				mean = append(mean, spread(m.seconds, stats.Median(meansMS).Center, meansMS))
			}
			merged := load.Merge(lo.Map(tallies, func(t load.Tally, _ int) load.Histogram { return t.Latency })...)
			for i, p := range percentiles {
				// A loss is seen a timeout later than its query, so it cannot be ranked within a second.
				if ms, ok := merged.QuantileMS(float64(p)/100, 0); ok {
					lines[i+1] = append(lines[i+1], spread(m.seconds, ms, eachQuantile(tallies, float64(p)/100, false)))
				}
			}
		}
		for i := range charts {
			label := s.labelWithLoss()
			if i == 0 {
				label = s.label()
			}
			charts[i].lines = append(charts[i].lines, line{label: label, style: style, points: lines[i]})
		}
		means.lines = append(means.lines, line{label: s.labelWithLoss(), style: style, points: mean})
	}
	f := figure{
		Key:   "Throughput is the median of the trials, and percentiles are of their merged histograms." + bandKey(subjects) + " The shaded warm-up counts in no result." + notDrawn(subjects, true),
		Empty: "The engine reported nothing by the second.",
	}
	for i, ch := range append(charts, means) {
		ch.logY = i > 0 && ch.isWide()
		f.Panels = append(f.Panels, ch.panels()...)
	}
	return f
}

func bandKey(subjects []subject) string {
	if slices.ContainsFunc(subjects, func(s subject) bool { return len(s.valid) > 1 }) {
		return " Bands run from the lowest trial to the highest."
	}
	return " Each line is one trial."
}

// isWide reports whether a linear axis would flatten the lower values.
func (ch chart) isWide() bool {
	low, high := math.Inf(1), 0.0
	for _, l := range ch.lines {
		for _, p := range l.points {
			if !p.lost {
				low, high = min(low, p.y), max(high, p.high)
			}
		}
	}
	return high > 20*low
}

// eachQuantile returns the quantile of each tally that has it.
func eachQuantile(tallies []load.Tally, q float64, rankLost bool) (values []float64) {
	for _, t := range tallies {
		var unanswered int64
		if rankLost {
			unanswered = t.Unanswered()
		}
		if ms, ok := t.Latency.QuantileMS(q, unanswered); ok {
			values = append(values, ms)
		}
	}
	return values
}

var nines = plot.ConstantTicks{
	{Value: 0, Label: "0"}, {Value: math.Log10(2), Label: "50"}, {Value: 1, Label: "90"}, {Value: 2, Label: "99"},
	{Value: 3, Label: "99.9"}, {Value: 4, Label: "99.99"},
}

func percentilesFigure(_ plan.Figure, subjects []subject) figure {
	ch := chart{title: "Latency by percentile", xLabel: "percentile of the queries sent", yLabel: "ms", logY: true, xTicks: nines}
	ch.xValue = func(x float64) float64 { return 100 * (1 - math.Pow(10, -x)) }
	f := figure{
		Table: table{Head: []string{"Scenario", "p50 ms", "p90 ms", "p99 ms", "p99.9 ms", "Loss"}},
		Empty: "There are no percentiles: the engine kept no latency histogram, or would distort it.",
	}
	for style, s := range subjects {
		if len(s.Histogram) == 0 {
			continue
		}
		tallies := lo.FilterMap(s.Trials, func(f analysis.Trial, _ int) (load.Tally, bool) {
			return f.Measured, f.Valid
		})
		timeout := s.load.Timeout
		if rule := (drawing.Rule{Label: "timeout, " + timeout.String(), At: 1000 * timeout.Std().Seconds()}); timeout > 0 && !slices.Contains(ch.rules, rule) {
			ch.rules = append(ch.rules, rule)
		}
		l, all := line{label: s.labelWithLoss(), style: style}, float64(s.Histogram.Count()+s.Measured.Lost)
		// A curve stops where fewer than ten queries lie beyond it.
		end := min(4, math.Log10(all/10))
		for step := 0; step == 0 || float64(step)/20 <= end; step++ {
			// The first point is the fastest twentieth or so: the single fastest answer would stretch the axis.
			x := max(0.02, float64(step)/20)
			q := 1 - math.Pow(10, -x)
			ms, ok := s.Histogram.QuantileMS(q, s.Measured.Lost)
			if !ok {
				l.points = append(l.points, point{x: math.Log10(all / float64(s.Measured.Lost)), lost: true})
				break
			}
			l.points = append(l.points, spread(x, ms, eachQuantile(tallies, q, true)))
		}
		ch.lines = append(ch.lines, l)
		row := []cell{{Text: s.label()}}
		for _, q := range []float64{0.5, 0.9, 0.99, 0.999} {
			c := figureCell("lost")
			if ms, ok := s.Histogram.QuantileMS(q, s.Measured.Lost); ok {
				c.Text = number(&ms)
			}
			row = append(row, c)
		}
		f.Table.Rows = append(f.Table.Rows, append(row, figureCell(percent(s.LossPercent))))
	}
	f.Panels = ch.panels()
	f.Key = "Curves are of the trials' merged histograms." + bandKey(subjects) +
		" Lost queries rank as the slowest, and × marks where they begin." + notDrawn(subjects, true)
	return f
}

func sweepFigure(_ plan.Figure, subjects []subject) figure {
	subjects = slices.Clone(subjects)
	sweepOf := func(s subject, _ int) string { return cmp.Or(s.planned.SweepOf, s.planned.ID) }
	sweeps := lo.Uniq(lo.Map(subjects, sweepOf))
	slices.SortStableFunc(subjects, func(a, b subject) int { return cmp.Compare(a.planned.Load.Rate, b.planned.Load.Rate) })
	metrics := []string{"p50_ms", "p99_ms", "qps", "loss_percent"}
	if slices.ContainsFunc(subjects, func(s subject) bool { return s.Repeats > 0 && len(s.Histogram) == 0 }) {
		metrics = slices.Insert(metrics, 0, "mean_ms")
	}
	f := figure{
		Key:   "Each point is a scenario's result." + bandKey(subjects) + " × is a percentile that falls among lost queries." + notDrawn(subjects, true),
		Empty: "None of its scenarios has an offered rate.",
	}
	for _, name := range metrics {
		drawn := metric.Named(name)
		ch := chart{title: drawn.Label, xLabel: "offered queries/s", yLabel: drawn.Unit}
		for style, sweep := range sweeps {
			l := line{label: sweep, style: style}
			for _, s := range subjects {
				series, yielded := s.Metrics[name]
				if !yielded || s.planned.Load.Rate <= 0 || sweepOf(s, 0) != sweep {
					continue
				}
				trials, _ := series.Values()
				if rate, v := float64(s.planned.Load.Rate), s.Value(name); v != nil {
					l.points = append(l.points, spread(rate, *v, trials))
				} else {
					l.points = append(l.points, point{x: rate, lost: true})
				}
			}
			ch.lines = append(ch.lines, l)
		}
		ch.logY = drawn.Is(metric.Latency) && ch.isWide()
		f.Panels = append(f.Panels, ch.panels()...)
	}
	// Latency at a rate that was never offered, or behind a queue that still grew, would flatter the server.
	var backlogged []string
	for _, s := range subjects {
		if s.Limit.Kind == analysis.LimitBacklog {
			backlogged = append(backlogged, s.ID)
		}
		if m := s.Measured; m.Intended > 0 && float64(m.Sent) < 0.99*float64(m.Intended) {
			f.Key += fmt.Sprintf(" Only %s of the offered load was sent in %s.", percent(new(100*float64(m.Sent)/float64(m.Intended))), s.ID)
		}
	}
	if backlogged != nil {
		f.Key += " A backlog grew, so the rate did not hold, in " + someOf(backlogged) + "."
	}
	return f
}

func searchFigure(_ plan.Figure, subjects []subject) figure {
	f := figure{
		Key:   "A dot is a short load that held the limits, a square a long one that confirmed it, and × a load that failed." + notDrawn(subjects, false),
		Empty: "No step was recorded.",
	}
	for _, s := range subjects {
		ch := chart{title: s.label(), xLabel: "step", yLabel: "offered queries/s"}
		steps := 1
		for style, t := range s.valid {
			if t.Search == nil {
				continue
			}
			l := line{label: fmt.Sprintf("Round %d: %s", t.Round, count(t.Search.CapacityQPS)), style: style}
			for i, step := range t.Search.Steps {
				p := spread(float64(i+1), step.Rate, nil)
				if p.mark = (draw.CircleGlyph{}); !step.Held {
					p.mark = boldCross{}
				} else if step.Confirm {
					p.mark = draw.BoxGlyph{}
				}
				l.points = append(l.points, p)
			}
			ch.lines, steps = append(ch.lines, l), max(steps, len(l.points))
		}
		for i, every := 1, 1+steps/12; i < steps+every; i += every {
			ch.xTicks = append(ch.xTicks, plot.Tick{Value: float64(i), Label: count(i)})
		}
		f.Panels = append(f.Panels, ch.panels()...)
	}
	return f
}
