package report

import (
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"dnslab/internal/metric"
	"dnslab/internal/plan"
)

func stackFigure(wanted plan.Figure, subjects []subject) figure {
	var key legend
	var sum metric.Metric
	for i, name := range wanted.Metrics {
		sum = metric.Metric{Label: "Total", Unit: metric.Named(name).Unit}
		key.add(metric.Named(name).Label, func(c draw.Canvas, at vg.Point) {
			fill(c, okabeIto[i%len(okabeIto)], box(at.X-12, at.Y-5, at.X+12, at.Y+5))
		})
	}
	p := barsPanel(sum, lo.Map(subjects, func(s subject, _ int) bar { return stackedBar(s, wanted.Metrics) }), false)
	paintBars := p.paint
	p.height, p.paint = p.height+key.height(), func(c draw.Canvas) {
		paintBars(draw.Crop(c, 0, 0, key.height(), 0))
		key.paint(c)
	}
	return figure{Panels: []panel{p}, Key: "Each part is the median of its trials, and the total is their sum. No interval is drawn."}
}

// stackedBar has no total if a part is missing.
func stackedBar(s subject, metrics []string) bar {
	whole := bar{label: s.label(), value: new(0.0)}
	for i, name := range metrics {
		part := newBar(s, name)
		if part.value == nil {
			return part
		}
		part.label, part.colour = metric.Named(name).Label, okabeIto[i%len(okabeIto)]
		whole.parts, whole.asides = append(whole.parts, part), with(whole.asides, part.asides...)
		*whole.value += *part.value
	}
	whole.figure = strings.Join(lo.Map(whole.parts, func(part bar, _ int) string { return part.figure }), " + ") + " = " + number(whole.value)
	return whole
}
