package report

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	drawing "dnslab/internal/analysis/plot"
)

// chart is a panel of lines with bands.
type chart struct {
	title, xLabel, yLabel string
	lines                 []line
	// logX and logY ask for logarithmic axes, and get them if no value is zero. A linear one includes zero.
	logX, logY bool
	// xTicks, if set, also give the axis its ends.
	xTicks plot.ConstantTicks
	// xValue, if set, says what a place along such an axis stands for.
	xValue func(float64) float64
	// warmup shades all that is left of zero.
	warmup bool
	rules  []drawing.Rule
	// phases are named above the axes.
	phases []drawing.Span
}

type line struct {
	label string
	// style chooses colour, dashes and shape, each of which tells lines apart by itself.
	style  int
	points []point
	form   drawing.Style
	// solid keeps dashes for what was not measured.
	solid bool
}

type point struct {
	x, y float64
	// low and high bound the band. They are equal where there is none.
	low, high float64
	// lost marks a percentile that falls among lost queries: it has no y, and a cross at the top.
	lost bool
	// mark replaces the line's shape.
	mark draw.GlyphDrawer
}

// spread is a point at y, with a band over the values.
func spread(x, y float64, values []float64) point {
	values = append(slices.Clone(values), y)
	return point{x: x, y: y, low: slices.Min(values), high: slices.Max(values)}
}

var (
	dashes = [][]vg.Length{nil, {7, 3}, {2, 2}, {7, 2, 2, 2}}
	shapes = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{},
		polygon{{Y: 1.4}, {X: 1.1}, {Y: -1.4}, {X: -1.1}}, polygon{{X: -1.1, Y: 0.7}, {X: 1.1, Y: 0.7}, {Y: -1.2}}}
)

func (l line) pen() (draw.LineStyle, draw.GlyphStyle) {
	colour := okabeIto[l.style%len(okabeIto)]
	pen := draw.LineStyle{Color: colour, Width: 1.8, Dashes: dashes[l.style%len(dashes)]}
	glyph := draw.GlyphStyle{Color: colour, Radius: 3.2, Shape: shapes[l.style%len(shapes)]}
	switch {
	case l.form == drawing.Dashed:
		pen.Width, pen.Dashes = 1.5, []vg.Length{5, 3}
	case l.form == drawing.Scatter && len(l.points) > 16:
		glyph.Color, glyph.Radius = translucent(colour, 0x90), 2.2
	case l.solid:
		pen.Dashes = nil
	}
	return pen, glyph
}

// polygon is a filled shape, with corners in units of its radius.
type polygon []vg.Point

// DrawGlyph implements draw.GlyphDrawer.
func (p polygon) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	var path vg.Path
	path.Move(at.Add(p[0].Scale(style.Radius)))
	for _, corner := range p[1:] {
		path.Line(at.Add(corner.Scale(style.Radius)))
	}
	path.Close()
	c.Fill(path)
}

// boldCross is draw.CrossGlyph with a line that shows on a projector.
type boldCross struct{}

// DrawGlyph implements draw.GlyphDrawer.
func (boldCross) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	pen, r := draw.LineStyle{Color: style.Color, Width: 2}, style.Radius+1
	c.StrokeLine2(pen, at.X-r, at.Y-r, at.X+r, at.Y+r)
	c.StrokeLine2(pen, at.X-r, at.Y+r, at.X+r, at.Y-r)
}

// extent is the range of the values along an axis.
type extent struct{ low, high float64 }

func noExtent() extent { return extent{math.Inf(1), math.Inf(-1)} }

func (e *extent) cover(values ...float64) {
	e.low, e.high = min(e.low, slices.Min(values)), max(e.high, slices.Max(values))
}

// set gives the axis its scale, and reports whether that is logarithmic.
func (e extent) set(axis *plot.Axis, log bool) bool {
	if !log || e.low < 1e-9 || e.low > e.high {
		linearAxis(axis, e.low, e.high)
		return false
	}
	logAxis(axis, e.low, e.high)
	axis.Label.Text += ", log scale"
	return true
}

// panels is the chart's one panel, or none if it has nothing to draw.
func (ch chart) panels() []panel {
	xs, ys := noExtent(), noExtent()
	var lines []line
	var key legend
	anyLost := false
	for _, l := range ch.lines {
		l.points = slices.DeleteFunc(slices.Clone(l.points), func(p point) bool {
			return !drawable(p.x) || !p.lost && !(drawable(p.y) && drawable(p.low) && drawable(p.high))
		})
		for _, p := range l.points {
			if xs.cover(p.x); !p.lost {
				ys.cover(p.low, p.high)
			}
			anyLost = anyLost || p.lost
		}
		if len(l.points) > 0 {
			lines = append(lines, l)
			key.add(l.label, l.sample)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	ch.lines, ch.rules = lines, slices.DeleteFunc(slices.Clone(ch.rules), func(r drawing.Rule) bool { return !drawable(r.At) })
	for _, r := range ch.rules {
		if r.Upright {
			xs.cover(r.At)
		} else {
			ys.cover(r.At)
		}
	}
	p := newPlot(ch.xLabel, ch.yLabel)
	if ch.warmup {
		xs.low = math.Floor(xs.low)
	}
	if xs.set(&p.X, ch.logX); ch.xTicks != nil {
		p.X.Tick.Marker, p.X.Min, p.X.Max = ch.xTicks, max(0, ch.xTicks[0].Value-0.5), ch.xTicks[len(ch.xTicks)-1].Value
	}
	log := ys.set(&p.Y, ch.logY)
	// Crosses get a row above the scale, so that nobody reads a latency off them.
	if anyLost {
		aboveScale := p.Y.Max * 1.15
		if log {
			aboveScale = p.Y.Max * math.Pow(p.Y.Max/p.Y.Min, 0.15)
		}
		p.Y.Tick.Marker = plot.ConstantTicks(append(p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max), plot.Tick{Value: aboveScale, Label: "lost"}))
		p.Y.Max = aboveScale
	}
	p.Add(plotter(ch.plot))
	alt := ch.title + ": " + ch.yLabel + " against " + ch.xLabel
	if len(key.labels) > 0 {
		alt += ", for " + strings.Join(key.labels, "; ")
	}
	height := 240 + key.height()
	if log && p.Y.Max > 2000*p.Y.Min {
		height += 50
	}
	return []panel{{Alt: alt, height: height, data: ch.data(), paint: func(c draw.Canvas) {
		c = titled(c, ch.title)
		drawPlot(*p, draw.Crop(c, 0, 0, key.height(), -11))
		key.paint(c)
	}}}
}

func (ch chart) data() (rows []datum) {
	for _, l := range ch.lines {
		for _, p := range l.points {
			d := datum{panel: ch.title, series: l.label, xUnit: ch.xLabel, unit: ch.yLabel, x: &p.x, value: &p.y, note: p.markNote()}
			if ch.xValue != nil {
				d.x = new(ch.xValue(p.x))
			}
			switch {
			case p.lost:
				d.value, d.note = nil, "among lost queries"
			case l.form == drawing.Dashed:
				d.note = "not measured"
			case p.low < p.high:
				d.low, d.high = &p.low, &p.high
			}
			rows = append(rows, d)
		}
	}
	return rows
}

// markNote says in words what a point's own mark does.
func (p point) markNote() string {
	switch p.mark.(type) {
	case draw.RingGlyph:
		return "the server can do more"
	case boldCross:
		return "failed"
	case draw.BoxGlyph:
		return "confirmed"
	}
	return ""
}

func (l line) sample(c draw.Canvas, at vg.Point) {
	pen, glyph := l.pen()
	if l.form != drawing.Scatter {
		c.StrokeLine2(pen, at.X-15, at.Y, at.X+15, at.Y)
	}
	if l.form == drawing.Joined || l.points[0].mark == nil && (l.form != drawing.Dashed || len(l.points) == 1) {
		c.DrawGlyphNoClip(glyph, at)
	}
}

func (ch chart) plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	if ch.warmup && p.X.Min < 0 {
		shade := box(c.Min.X, c.Min.Y, x(0), c.Max.Y+13)
		fill(c, translucent(faint, 0xb0), shade)
		if style := lettering(10.5, muted); style.Width("warm-up")+4 < shade.Size().X {
			c.FillText(style, vg.Point{X: c.Min.X + 4, Y: c.Max.Y + 2}, "warm-up")
		}
	}
	for i, phase := range ch.phases {
		style := lettering(10.5, muted)
		shade := box(max(c.Min.X, x(phase.From)), c.Min.Y, min(c.Max.X, x(phase.To)), c.Max.Y+15)
		if shade.Size().X > 0 {
			fill(c, translucent(faint, uint8(0x48+i%2*0x58)), shade)
			if style.XAlign = text.XCenter; style.Width(oneLine(phase.Label)) < shade.Size().X+inset {
				c.FillText(style, vg.Point{X: (shade.Min.X + shade.Max.X) / 2, Y: c.Max.Y + 4}, oneLine(phase.Label))
			}
		}
	}
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		c.StrokeLine2(draw.LineStyle{Color: faint, Width: 0.6}, c.Min.X, y(tick.Value), c.Max.X, y(tick.Value))
	}
	for _, l := range ch.lines {
		l.plot(c, x, y)
	}
	plotRules(c, ch.rules, x, y)
}

func (l line) plot(c draw.Canvas, x, y func(float64) vg.Length) {
	pen, glyph := l.pen()
	n, single := len(l.points), l.form == drawing.Scatter || l.form == drawing.Joined
	var middle, band []vg.Point
	flush := func() {
		if len(middle) > 1 && !single {
			c.FillPolygon(translucent(okabeIto[l.style%len(okabeIto)], 0x28), band)
		}
		if len(middle) > 1 && l.form != drawing.Scatter {
			c.StrokeLines(pen, middle)
		}
		middle, band = nil, nil
	}
	var marked vg.Point
	seen := map[[2]int]bool{}
	for i, point := range l.points {
		if point.lost {
			top := vg.Point{X: x(point.x), Y: c.Max.Y}
			if len(middle) > 0 {
				last := middle[len(middle)-1]
				c.StrokeLine2(draw.LineStyle{Color: pen.Color, Width: 0.8, Dashes: []vg.Length{1, 2}}, top.X, last.Y, top.X, top.Y)
			}
			boldCross{}.DrawGlyph(&c, glyph, top)
			flush()
			continue
		}
		at, low, high := vg.Point{X: x(point.x), Y: y(point.y)}, y(point.low), y(point.high)
		// Of thousands of points, most fall on another, and would only swell the file.
		pixel := [2]int{int(at.X), int(at.Y)}
		if n > 200 && seen[pixel] {
			continue
		}
		seen[pixel], middle = true, append(middle, at)
		band = append(slices.Insert(band, 0, vg.Point{X: at.X, Y: low}), vg.Point{X: at.X, Y: high})
		if (single || n == 1) && high > low {
			c.StrokeLines(draw.LineStyle{Color: glyph.Color, Width: 1}, []vg.Point{{X: at.X, Y: low}, {X: at.X, Y: high}},
				[]vg.Point{{X: at.X - 3, Y: low}, {X: at.X + 3, Y: low}}, []vg.Point{{X: at.X - 3, Y: high}, {X: at.X + 3, Y: high}})
		}
		switch mark := glyph; {
		case point.mark != nil:
			if mark.Shape = point.mark; point.mark == (draw.RingGlyph{}) {
				// A ring with a line as bold as the other shapes, and nothing showing through.
				mark.Shape, mark.Radius = draw.CircleGlyph{}, 4
				c.DrawGlyphNoClip(mark, at)
				mark.Color, mark.Radius = paper, 2.6
			}
			c.DrawGlyphNoClip(mark, at)
		case l.form == drawing.Dashed && n > 1:
		// A long line has a few shapes, offset from those of the others.
		case single || n <= 16 || i%(n/6) == l.style*3%(n/6) && at.X-marked.X > 12:
			marked = at
			c.DrawGlyphNoClip(mark, at)
		}
	}
	flush()
}

// plotRules writes each label where it covers no other.
func plotRules(c draw.Canvas, rules []drawing.Rule, x, y func(float64) vg.Length) {
	pen, style := draw.LineStyle{Color: muted, Width: 0.9, Dashes: []vg.Length{1.5, 2}}, lettering(10.5, ink)
	var taken []vg.Rectangle
	for _, r := range rules {
		label := shortened(style, r.Label, c.Size().X-inset)
		size := vg.Point{X: style.Width(label) + 4, Y: 12}
		var at, step vg.Point
		if r.Upright {
			c.StrokeLine2(pen, x(r.At), c.Min.Y, x(r.At), c.Max.Y)
			if at, step = (vg.Point{X: x(r.At) + 1, Y: c.Max.Y - size.Y}), (vg.Point{Y: -2}); at.X+size.X > c.Max.X {
				at.X = max(c.Min.X, at.X-size.X-2)
			}
		} else {
			c.StrokeLine2(pen, c.Min.X, y(r.At), c.Max.X, y(r.At))
			at, step = vg.Point{X: c.Min.X + 2, Y: y(r.At) + 1}, vg.Point{X: 8}
		}
		for slices.ContainsFunc(taken, func(t vg.Rectangle) bool {
			return at.X < t.Max.X && t.Min.X < at.X+size.X && at.Y < t.Max.Y && t.Min.Y < at.Y+size.Y
		}) {
			at = at.Add(step)
		}
		taken = append(taken, vg.Rectangle{Min: at, Max: at.Add(size)})
		fill(c, translucent(paper, 0xc0), taken[len(taken)-1])
		c.FillText(style, at.Add(vg.Point{X: 2}), label)
	}
}
