package report

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A panel is narrow for its type size, so that it stays legible when scaled to a phone.
const (
	panelWidth vg.Length = 380
	inset      vg.Length = 8
	lineHeight vg.Length = 16
)

var (
	ink   = color.NRGBA{0x1c, 0x22, 0x2b, 0xff}
	muted = color.NRGBA{0x56, 0x60, 0x6d, 0xff}
	faint = color.NRGBA{0xe2, 0xe5, 0xea, 0xff}
	paper = color.NRGBA{0xff, 0xff, 0xff, 0xff}
	// okabeIto is Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white.
	okabeIto = []color.NRGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x00, 0x00, 0x00, 0xff},
	}
)

// panel is one pair of axes, with its title and legend.
type panel struct {
	// Alt describes it for a reader who cannot see it.
	Alt    string
	height vg.Length
	paint  func(draw.Canvas)
	data   []datum
}

func (p panel) svg() []byte { return drawSVG(panelWidth, p.height, p.paint) }

// svg sets the panels in two columns between the title and the key, so that the file stands alone.
func (f figure) svg() []byte {
	width := panelWidth * vg.Length(min(2, len(f.Panels)))
	title, key := bold(14), lettering(10.5, muted)
	lines := func(style text.Style, s string) []string {
		return wrap(s, func(line string) bool { return style.Width(line) <= width-2*inset })
	}
	head, foot := lines(title, f.Title), lines(key, f.footer())
	tallest := func(row []panel) vg.Length { return max(row[0].height, row[len(row)-1].height) }
	height := vg.Length(len(head)+len(foot)+2) * lineHeight
	for row := range slices.Chunk(f.Panels, 2) {
		height += tallest(row)
	}
	return drawSVG(width, height, func(c draw.Canvas) {
		y := height - inset
		write := func(style text.Style, lines []string) {
			for _, line := range lines {
				y -= lineHeight
				c.FillText(style, vg.Point{X: inset, Y: y}, line)
			}
		}
		write(title, head)
		y -= inset
		for row := range slices.Chunk(f.Panels, 2) {
			for i, p := range row {
				x := panelWidth * vg.Length(i)
				p.paint(draw.Canvas{Canvas: c.Canvas, Rectangle: box(x, y-p.height, x+panelWidth, y)})
			}
			y -= tallest(row)
		}
		write(key, foot)
	})
}

// measuring notes the width of each text, in the order in which they are written.
type measuring struct {
	*vgsvg.Canvas
	widths []vg.Length
}

// FillString implements vg.Canvas.
func (m *measuring) FillString(face font.Face, at vg.Point, s string) {
	m.widths = append(m.widths, face.Width(s))
	m.Canvas.FillString(face, at, s)
}

func drawSVG(width, height vg.Length, paint func(draw.Canvas)) []byte {
	svg := &measuring{Canvas: vgsvg.New(width, height)}
	c := draw.New(svg)
	fill(c, paper, c.Rectangle)
	paint(c)
	var out bytes.Buffer
	_, _ = svg.WriteTo(&out) // A buffer takes all.
	// A machine without the named fonts may use a wider one, whose last digits would be cut off.
	parts := bytes.SplitAfter(compact(out.Bytes()), []byte("<text "))
	for i, width := range svg.widths {
		parts[i] = fmt.Appendf(slices.Clip(parts[i]), `textLength="%.1f" lengthAdjust="spacingAndGlyphs" `, width)
	}
	return bytes.Join(parts, nil)
}

func box(left, bottom, right, top vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: right, Y: top}}
}

func fill(c draw.Canvas, colour color.Color, r vg.Rectangle) {
	c.SetColor(colour)
	c.Fill(r.Path())
}

func translucent(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

func lettering(size vg.Length, colour color.Color) text.Style {
	return text.Style{Color: colour, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func bold(size vg.Length) text.Style {
	style := lettering(size, ink)
	style.Font.Weight = xfont.WeightBold
	return style
}

// shortened cuts the middle out of a text that is too wide, since labels often differ at their ends.
func shortened(style text.Style, s string, width vg.Length) string {
	s = oneLine(s)
	runes := []rune(s)
	for keep := min(len(runes)/2, 60); keep > 0 && style.Width(s) > width; keep-- {
		s = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return s
}

// titled writes a panel's title, and returns the room below it.
func titled(c draw.Canvas, title string) draw.Canvas {
	c = draw.Crop(c, inset, -2*inset, inset, -inset-lineHeight-4)
	style := bold(13)
	for style.Font.Size > 10.5 && style.Width(title) > c.Size().X {
		style.Font.Size -= 0.5
	}
	c.FillText(style, vg.Point{X: c.Min.X, Y: c.Max.Y + 4}, shortened(style, title, c.Size().X))
	return c
}

func newPlot(xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = lettering(11.5, muted).Font, muted, 4
		axis.Tick.Label.Font, axis.Tick.Label.Color = lettering(11.5, muted).Font, muted
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = muted, muted, 4, 0
	}
	return p
}

// drawPlot centres the axes' labels itself. On a logarithmic axis gonum makes room for the label
// near the upper end, which shrinks the drawing.
func drawPlot(p plot.Plot, c draw.Canvas) {
	x, y := p.X.Label, p.Y.Label
	p.X.Label.Text, p.Y.Label.Text = " ", " "
	p.Draw(c)
	middle, style := p.DataCanvas(c), x.TextStyle
	style.XAlign, style.YAlign = text.XCenter, text.YBottom
	c.FillText(style, vg.Point{X: middle.Center().X, Y: c.Min.Y}, shortened(style, x.Text, c.Size().X-5*inset))
	for style.Font.Size > 9 && style.Width(y.Text) > c.Size().Y {
		style.Font.Size -= 0.5
	}
	style.Rotation, style.YAlign = math.Pi/2, text.YTop
	c.FillText(style, vg.Point{X: c.Min.X - 3, Y: middle.Center().Y}, shortened(style, y.Text, c.Size().Y+2*inset))
}

// drawable keeps what a damaged record might hold away from the axes.
func drawable(v float64) bool { return math.Abs(v) < 1e15 }

// linearAxis spans zero and the values with round ticks.
func linearAxis(axis *plot.Axis, low, high float64) {
	low, high = min(low, 0), max(high, 0)
	if high-low < 1e-9 {
		high = low + 1
	}
	magnitude := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	step := magnitude
	for _, multiple := range []float64{2, 5, 10} {
		if (high-low)/step > 6 {
			step = magnitude * multiple
		}
	}
	axis.Min, axis.Max = low, math.Ceil(high/step-1e-9)*step
	var ticks plot.ConstantTicks
	for i := math.Ceil(low / step); i*step <= axis.Max+step/2; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: tickLabel(i * step)})
	}
	axis.Tick.Marker = ticks
}

// logAxis spans positive values with ticks at 1, 2 and 5, or over a wide range at powers of ten.
func logAxis(axis *plot.Axis, low, high float64) {
	multiples := []float64{1, 2, 5}
	if high/low > 300 {
		multiples = multiples[:1]
	}
	var ticks plot.ConstantTicks
	short := func() bool { return len(ticks) < 2 || ticks[len(ticks)-1].Value < high }
	for power := math.Floor(math.Log10(low)) - 1; short(); power++ {
		for _, multiple := range multiples {
			switch v := multiple * math.Pow(10, power); {
			case v <= low || len(ticks) == 0:
				ticks = plot.ConstantTicks{{Value: v, Label: tickLabel(v)}}
			case short():
				ticks = append(ticks, plot.Tick{Value: v, Label: tickLabel(v)})
			}
		}
	}
	for i := range ticks {
		if i%(1+len(ticks)/11) != 0 {
			ticks[i].Label = ""
		}
	}
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, ticks
	axis.Min, axis.Max = ticks[0].Value, ticks[len(ticks)-1].Value
}

func tickLabel(v float64) string {
	switch {
	case v == 0:
		return "0"
	case v < 0:
		return "−" + tickLabel(-v)
	case v >= 1e9:
		return strconv.FormatFloat(v/1e9, 'g', 4, 64) + "G"
	case v >= 1e6:
		return strconv.FormatFloat(v/1e6, 'g', 4, 64) + "M"
	case v >= 1e3:
		return strconv.FormatFloat(v/1e3, 'g', 4, 64) + "k"
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

// plotter lets a function draw inside a plot's axes.
type plotter func(draw.Canvas, *plot.Plot)

// Plot implements plot.Plotter.
func (f plotter) Plot(c draw.Canvas, p *plot.Plot) { f(c, p) }

const (
	swatch      vg.Length = 34
	legendWidth           = panelWidth - 3*inset
)

// legend flows its entries into rows below the axes, where they can hide no line.
type legend struct {
	entries []entry
	labels  []string
	next    vg.Point
}

type entry struct {
	label string
	at    vg.Point
	// sample draws the mark, around a point.
	sample func(draw.Canvas, vg.Point)
}

func (l *legend) add(label string, sample func(draw.Canvas, vg.Point)) {
	if label == "" {
		return
	}
	l.labels = append(l.labels, label)
	label = shortened(lettering(11.5, ink), label, legendWidth-swatch)
	width := swatch + lettering(11.5, ink).Width(label)
	if l.next.X == 0 || l.next.X+width > legendWidth {
		l.next = vg.Point{Y: l.next.Y + lineHeight}
	}
	l.entries = append(l.entries, entry{label, l.next, sample})
	l.next.X += width + 12
}

func (l *legend) height() vg.Length { return l.next.Y + 4 }

// paint fills the bottom of a canvas.
func (l *legend) paint(c draw.Canvas) {
	for _, e := range l.entries {
		x, y := c.Min.X+e.at.X, c.Min.Y+l.next.Y-e.at.Y
		e.sample(c, vg.Point{X: x + swatch/2 - 2, Y: y + 7})
		c.FillText(lettering(11.5, ink), vg.Point{X: x + swatch, Y: y + 2}, e.label)
	}
}
