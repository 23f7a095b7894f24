package lesson

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"dnslab/internal/lesson/screen"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

// track is one scenario's load so far.
type track struct {
	scenario  plan.Scenario
	intervals []load.Interval
}

var (
	trackStyles = []screen.Style{screen.Cyan, screen.Magenta}
	eighths     = []rune(" ▁▂▃▄▅▆▇█")
)

const (
	axisWidth  = 10
	trackWidth = (screen.Width - axisWidth) / 2
)

func (t track) progress(latest load.Interval) string {
	if latest.Warmup {
		return "warming up"
	}
	l := t.scenario.Load
	length := l.Duration.Std().Seconds()
	return fmt.Sprintf("%.0f of %.0f s, %s answers/s", min(length, latest.EndSeconds-l.Warmup.Std().Seconds()), length, unit.Number(latest.QPS()))
}

// values spreads the measured time over a width. What has not happened yet, or had no answer, is zero.
func (t track) values(measure string, width int) []float64 {
	values, l := make([]float64, width), t.scenario.Load
	for column := range values {
		at := l.Warmup.Std().Seconds() + l.Duration.Std().Seconds()*(float64(column)+0.5)/float64(width)
		i := slices.IndexFunc(t.intervals, func(interval load.Interval) bool { return interval.EndSeconds >= at })
		if quantile := metric.Named(measure).Quantile; i >= 0 && quantile > 0 {
			values[column], _ = t.intervals[i].Latency.QuantileMS(quantile, 0)
		} else if i >= 0 {
			values[column] = t.intervals[i].QPS()
		}
	}
	return values
}

// charts draws the tracks side by side, once for each metric, in about so many lines.
func charts(tracks []track, metrics []string, height int) (lines []string) {
	if metrics == nil {
		metrics = []string{"qps"}
	}
	// Each has a heading and an axis. An even number of rows puts the middle mark on one.
	rows := min(16, max(2, (height-1)/len(metrics)-2)) &^ 1
	for _, metric := range metrics {
		lines = append(lines, chart(tracks, metric, rows)...)
	}
	names := strings.Repeat(" ", axisWidth)
	for i, t := range tracks {
		names += trackStyles[i].On(screen.Spread(name(t.scenario), " "+t.scenario.Load.Duration.String(), trackWidth-2)) + "  "
	}
	return append(lines, names)
}

// chart starts at zero, and has one scale for all tracks, so that areas can be compared.
func chart(tracks []track, measure string, rows int) []string {
	values, top := make([][]float64, len(tracks)), 0.0
	for i, t := range tracks {
		values[i] = t.values(measure, trackWidth-2)
		top = max(top, slices.Max(values[i]))
	}
	top = roundUp(top)
	m := metric.Named(measure)
	lines := []string{fmt.Sprintf("%s in each second, %s", m.Label, m.Unit)}
	for row := rows; row > 0; row-- {
		line := fmt.Sprintf("%*s│", axisWidth-1, "")
		if top > 0 && (row == rows || row == rows/2) {
			line = fmt.Sprintf("%*s┤", axisWidth-1, unit.Number(top*float64(row)/float64(rows)))
		}
		for i := range tracks {
			cells := make([]rune, len(values[i]))
			for column, v := range values[i] {
				if cells[column] = ' '; v > 0 {
					// Whatever is above zero shows, so that a gap means nothing at all.
					filled := max(1, int(math.Round(8*float64(rows)*v/top)))
					cells[column] = eighths[min(8, max(0, filled-8*(row-1)))]
				}
			}
			line += trackStyles[i].On(string(cells)) + "  "
		}
		lines = append(lines, line)
	}
	return append(lines, fmt.Sprintf("%*s└", axisWidth-1, "0")+strings.Repeat(strings.Repeat("─", trackWidth-2)+"  ", len(tracks)))
}

// roundUp gives a top for an axis, whose half is a round figure too.
func roundUp(v float64) float64 {
	if v <= 0 {
		return 0
	}
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8} {
		if v <= step*decade {
			return step * decade
		}
	}
	return 10 * decade
}
