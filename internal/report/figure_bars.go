package report

import (
	"cmp"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
)

// bar lies on its side with its label above it, where a long label has room even on a phone. In a
// group the heading is above, and each bar has its label beside it.
type bar struct {
	// heading starts a group.
	heading, label string
	// figure is the value in words, and asides are what must be read with it.
	figure           string
	asides           []string
	value, low, high *float64
	trials           []float64
	colour           color.NRGBA
	pale             bool
	// parts are drawn end to end in its place.
	parts []bar
}

func (b bar) words() string { return labelled(b.figure, b.asides...) }

const (
	pooledKey = " Percentiles and loss are taken over the queries of all trials."
	paleKey   = " † The server can do more: the generator, its window, an upstream server or a busy host was the limit."
)

func barsFigure(wanted plan.Figure, subjects []subject) figure {
	var f figure
	var whiskers, dots, pale bool
	if len(wanted.Metrics) == 0 {
		wanted.Metrics = []string{"qps"}
	}
	for i, name := range wanted.Metrics {
		bars := groupedBars(wanted, subjects, name)
		grouped := bars != nil
		for _, s := range subjects {
			if b := newBar(s, name); !grouped {
				b.colour = okabeIto[i*2%6]
				bars = append(bars, b)
			}
		}
		for _, b := range bars {
			whiskers, dots, pale = whiskers || b.low != nil, dots || len(b.trials) > 0, pale || b.pale
		}
		f.Panels = append(f.Panels, barsPanel(metric.Named(name), bars, grouped))
	}
	switch {
	case whiskers:
		f.Key = "Bars are medians, whiskers 95% intervals and dots single trials."
	case dots:
		f.Key = "Bars are medians and dots single trials. There is no 95% interval."
	default:
		f.Key = "Each bar is one trial, so there is no interval."
	}
	if slices.ContainsFunc(wanted.Metrics, pooled) {
		f.Key += pooledKey
	}
	if pale {
		f.Key += paleKey
	}
	return f
}

// groupedBars has a group for each line, with a bar for each column.
func groupedBars(wanted plan.Figure, subjects []subject, metric string) (bars []bar) {
	for _, l := range wanted.Lines {
		heading := cmp.Or(l.Title, " ")
		for i, id := range l.Scenarios {
			s, planned := named(subjects, id)
			if !planned {
				continue
			}
			b := newBar(s, metric)
			if b.heading, b.colour, heading = heading, okabeIto[i%len(okabeIto)], ""; i < len(wanted.Columns) {
				b.label = wanted.Columns[i]
			}
			bars = append(bars, b)
		}
	}
	return bars
}

func newBar(s subject, name string) bar {
	b, m := bar{label: s.label(), value: s.Value(name)}, metric.Named(name)
	series, yielded := s.Metrics[name]
	switch {
	case b.value != nil && drawable(*b.value):
		b.figure = number(b.value)
		if m.Is(metric.Percent) {
			b.figure = percent(b.value)
		}
	case yielded:
		b.value, b.figure = nil, "among lost queries"
	default:
		return bar{label: b.label, figure: cmp.Or(s.missing, "not measured")}
	}
	if s.hasLossBeside(name) {
		b.asides = append(b.asides, "loss "+percent(s.LossPercent))
	}
	if series.Label != "" {
		b.asides = append(b.asides, series.Label)
	}
	if m.Is(metric.OfSearch) {
		b.figure = s.atLeast() + b.figure
	}
	if m.Is(metric.Throughput|metric.PerAnswer) && !m.Is(metric.OfSearch) && s.Warned(analysis.WarnCache) {
		b.asides = append(b.asides, "cached")
	}
	if m.Is(metric.Throughput) && understated(s.Scenario) {
		b.pale = true
		b.figure += " †"
	}
	if !s.Pools(name) && series.Low != nil && drawable(*series.Low) && drawable(*series.High) {
		b.low, b.high = series.Low, series.High
	}
	if values, _ := series.Values(); len(series.Rounds) > 1 {
		b.trials = slices.DeleteFunc(values, func(v float64) bool { return !drawable(v) })
	}
	return b
}

const thickness vg.Length = 13

func barsPanel(m metric.Metric, bars []bar, grouped bool) panel {
	const headingHeight = lineHeight + 5
	label, words := lettering(12, ink), bold(12)
	rowHeight, values := vg.Length(37), extent{}
	if grouped {
		label, words, rowHeight = lettering(11.5, muted), bold(11.5), thickness+4
	}
	var alt []string
	var data []datum
	var group string
	// left and right are the room beside grouped bars.
	var height, left, right vg.Length
	for _, b := range bars {
		values.cover(append([]float64{*cmp.Or(b.value, new(0.0))}, b.trials...)...)
		alt = append(alt, oneLine(b.heading+" "+b.label)+": "+b.words())
		group = cmp.Or(b.heading, group)
		data = append(data, datum{panel: m.Label, series: oneLine(group + " " + b.label), unit: m.Unit,
			value: b.value, low: b.low, high: b.high, note: b.words()})
		for _, part := range b.parts {
			data = append(data, datum{panel: part.label, series: b.label, unit: m.Unit, value: part.value, low: part.low, high: part.high})
		}
		if height += rowHeight; b.heading != "" {
			height += headingHeight
		}
		if grouped {
			left, right = max(left, min(110, label.Width(oneLine(b.label))+inset)), max(right, words.Width(b.words())+inset)
		}
	}
	if m.Unit == "% of its cores" {
		values.high = max(values.high, 100)
	}
	p := newPlot(m.Unit, "")
	p.HideY()
	p.Y.Min, p.Y.Max = 0, 1
	values.set(&p.X, false)
	// A full bar must look full, also where a count is a little over 100%.
	if m.Is(metric.Percent) && values.high > 100 {
		p.X.Max = values.high
	}
	p.Add(plotter(func(c draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&c)
		base := c.Max.Y + 5
		for _, b := range bars {
			if b.heading != "" {
				base -= headingHeight
				c.FillText(bold(12), vg.Point{X: c.Min.X - left, Y: base + 1}, shortened(bold(12), b.heading, legendWidth))
			}
			base -= rowHeight
			words := words
			if b.value == nil {
				words = lettering(label.Font.Size, muted)
			}
			words.XAlign = text.XRight
			y, room := base+thickness+3, c.Size().X-words.Width(b.words())-inset
			if grouped {
				y, room = base+1, left-inset+1
			}
			c.FillText(words, vg.Point{X: c.Max.X + right, Y: y}, b.words())
			c.FillText(label, vg.Point{X: c.Min.X - left, Y: y}, shortened(label, b.label, room))
			b.plot(c, x, base)
		}
	}))
	return panel{
		Alt:    m.Label + " in " + m.Unit + ". " + strings.Join(alt, "; "),
		height: height + 74,
		data:   data,
		paint:  func(c draw.Canvas) { p.Draw(draw.Crop(titled(c, m.Label), left, -right, 0, 0)) },
	}
}

func (b bar) plot(c draw.Canvas, x func(float64) vg.Length, base vg.Length) {
	middle := base + thickness/2
	fill(c, translucent(faint, 0x80), box(c.Min.X, base, c.Max.X, base+thickness))
	var end float64
	for _, part := range b.parts {
		fill(c, part.colour, box(x(end), base, x(end+*part.value), base+thickness))
		end += *part.value
	}
	if b.value != nil && b.parts == nil {
		alpha := uint8(0xb0)
		if b.pale {
			alpha = 0x50
		}
		fill(c, translucent(b.colour, alpha), box(x(0), base, x(*b.value), base+thickness))
	}
	for _, v := range b.trials {
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: translucent(ink, 0xb0), Radius: 1.8, Shape: draw.CircleGlyph{}}, vg.Point{X: x(v), Y: middle})
	}
	if b.low != nil {
		whisker := draw.LineStyle{Color: ink, Width: 1}
		c.StrokeLine2(whisker, x(*b.low), middle, x(*b.high), middle)
		c.StrokeLine2(whisker, x(*b.low), middle-5, x(*b.low), middle+5)
		c.StrokeLine2(whisker, x(*b.high), middle-5, x(*b.high), middle+5)
	}
}
