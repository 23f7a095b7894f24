package report

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
)

// effectsKey says how to read the chart of the claims, on the page and in its own file.
const effectsKey = "A dot is the ratio that this run measured, with its 95% interval as a line. A ring is the paper's ratio, " +
	"and the shading the side or the margin that is claimed. An arrow lies beyond the scale. " +
	"A claim of several parts has a dot for each, and the verdict of the weakest. " +
	"Where the figure has a unit, the verdict rests on that difference or level, and not on the ratio."

// place is where a ratio lies on the chart's logarithmic scale, as a percentage of its length.
type place float64

func placeOf(ratio float64) place {
	at := 50 + 11.5*math.Log2(max(ratio, 1e-9))
	return place(math.Round(10*min(100, max(0, at))) / 10)
}

// Beyond is -1 or 1 past an end of the scale, and otherwise 0.
func (p place) Beyond() int { return int(p-50) / 50 }

type tick struct {
	At    place
	Label string
}

var effectTicks = []tick{
	{placeOf(1.0 / 16), "1/16"}, {placeOf(0.25), "1/4"}, {placeOf(0.5), "1/2"}, {placeOf(1), "same"},
	{placeOf(2), "2×"}, {placeOf(4), "4×"}, {placeOf(16), "16×"},
}

// lane is one comparison on the chart.
type lane struct {
	Verdict          analysis.Verdict
	Value, Low, High place
	// Paper is nil where no size was published.
	Paper *place
	// From and Width are the stretch that the claim says.
	From, Width place
}

// Lanes has one for each ratio that bears on the claim.
func (s score) Lanes() (lanes []lane) {
	for _, part := range s.Judged() {
		for i, step := range part.Steps {
			r := step.Ratio
			if r.Value == nil {
				continue
			}
			l := lane{Verdict: step.Verdict, Value: placeOf(*r.Value)}
			l.Low, l.High = placeOf(*cmp.Or(r.Low, r.Value)), placeOf(*cmp.Or(r.High, r.Value))
			if published := publishedAt(part.Claim, i); published > 0 {
				l.Paper = new(placeOf(published))
			}
			from, to := claimed(part.Claim, step, l.Paper)
			l.From, l.Width = min(from, to), place(math.Round(10*math.Abs(float64(to-from)))/10)
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// publishedAt is the paper's ratio for a step, or zero. That of an ordering is of its first step, the other way round.
func publishedAt(c analysis.Claim, step int) float64 {
	switch {
	case step > 0 || c.PublishedRatio <= 0:
		return 0
	case c.Relation == "rising" || c.Relation == "falling":
		return 1 / c.PublishedRatio
	}
	return c.PublishedRatio
}

// claimed returns the ends of the ratios that a claim says. A margin in a metric's unit has no place among them.
func claimed(c analysis.Claim, step analysis.Step, paper *place) (from, to place) {
	margin := float64(c.Margin)
	switch c.Relation {
	case "higher", "rising":
		from, to = placeOf(1), 100
	case "lower", "falling":
		from, to = placeOf(1), 0
	default:
		if step.ByDifference {
			return 0, 0
		}
		return lo.Ternary(c.Relation == "same", placeOf(1-margin), 0), placeOf(1 + margin)
	}
	switch {
	case paper == nil:
	case c.PublishedBound == plan.AtLeast:
		from = *paper
	case c.PublishedBound == plan.AtMost:
		to = *paper
	}
	return from, to
}

// NoLane stands in the chart for a claim that has no ratio.
func (s score) NoLane() string {
	judged := s.Judged()
	switch {
	case len(judged) == 0:
		return "no figure"
	case judged[0].Level != nil:
		return "judged against a limit"
	}
	return "no ratio"
}

// effectsFigure is the chart as a file, with a panel for each study.
func effectsFigure(studies []section) figure {
	f := figure{Title: "Each claim's effect", Key: effectsKey}
	for _, s := range studies {
		if len(s.Scoreboard) > 0 {
			f.Panels = append(f.Panels, effectsPanel(s))
		}
	}
	return f
}

var verdictColours = map[analysis.Verdict]color.NRGBA{
	analysis.Reproduced: {0x00, 0x78, 0x5a, 0xff}, analysis.Partly: okabeIto[0], analysis.Differs: {0xb8, 0x4d, 0x00, 0xff},
	analysis.Inconclusive: muted, analysis.NotMeasurable: muted,
}

const (
	laneHeight vg.Length = 9
	// wordsWidth is the room to the left of the scale.
	wordsWidth vg.Length = 190
)

func effectsPanel(s section) panel {
	claim, figures := lettering(9.5, ink), lettering(9, muted)
	const line, gap vg.Length = 11, 7
	lines := func(style text.Style, s string) []string {
		return wrap(s, func(line string) bool { return style.Width(line) <= wordsWidth-inset/2 })
	}
	p := panel{height: 3*inset + 2*lineHeight}
	var rows []func(draw.Canvas, vg.Length) vg.Length
	for _, c := range s.Scoreboard {
		words, lanes := lines(claim, labelled(c.Text, c.Tags()...)), c.Lanes()
		found := lines(figures, strings.TrimSuffix(string(c.Verdict)+": "+c.Effects(), ": "))
		height := gap + max(line*vg.Length(len(words)+len(found)), laneHeight*vg.Length(len(lanes)))
		p.height, p.data = p.height+height, append(p.data, effectsData(c)...)
		rows = append(rows, func(canvas draw.Canvas, top vg.Length) vg.Length {
			canvas.StrokeLine2(draw.LineStyle{Color: faint, Width: 0.6}, canvas.Min.X, top, canvas.Max.X, top)
			for i, text := range slices.Concat(words, found) {
				style := lo.Ternary(i < len(words), claim, lettering(9, verdictColours[c.Verdict]))
				canvas.FillText(style, vg.Point{X: canvas.Min.X, Y: top - gap/2 - line*vg.Length(i+1)}, text)
			}
			for i, l := range lanes {
				l.plot(canvas, top-height/2+laneHeight*(vg.Length(len(lanes)-1)/2-vg.Length(i)))
			}
			return height
		})
	}
	p.paint = func(c draw.Canvas) {
		c = titled(c, labelled(s.Heading, s.Tag))
		top, label := c.Max.Y-lineHeight, figures
		label.XAlign = text.XCenter
		for _, t := range effectTicks {
			c.FillText(label, vg.Point{X: t.At.on(c), Y: top + 2}, strings.Replace(t.Label, "same", "1×", 1))
			c.StrokeLine2(draw.LineStyle{Color: lo.Ternary(t.At == 50, muted, faint), Width: 0.6}, t.At.on(c), top, t.At.on(c), c.Min.Y)
		}
		for _, row := range rows {
			top -= row(c, top)
		}
	}
	return p
}

func (p place) on(c draw.Canvas) vg.Length {
	return c.Min.X + wordsWidth + (c.Size().X-wordsWidth)*vg.Length(p)/100
}

func (l lane) plot(c draw.Canvas, y vg.Length) {
	colour := verdictColours[l.Verdict]
	mark := func(at place, colour color.Color, radius vg.Length) {
		style := draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
		if side := vg.Length(at.Beyond()); side != 0 {
			style.Shape = polygon{{X: 1.6 * side}, {X: -side, Y: 1.3}, {X: -side, Y: -1.3}}
		}
		c.DrawGlyphNoClip(style, vg.Point{X: at.on(c), Y: y})
	}
	fill(c, translucent(okabeIto[4], 0x30), box(l.From.on(c), y-laneHeight/2, (l.From+l.Width).on(c), y+laneHeight/2))
	if l.Paper != nil {
		mark(*l.Paper, ink, 4.2)
		mark(*l.Paper, paper, 3.2)
	}
	c.StrokeLine2(draw.LineStyle{Color: colour, Width: 1.6}, l.Low.on(c), y, l.High.on(c), y)
	mark(l.Value, colour, 2.4)
}

// effectsData has a row for each ratio of this run, and one for each of the paper's.
func effectsData(c score) (rows []datum) {
	for _, part := range c.Judged() {
		name := c.Study + ": " + c.Text
		if len(c.Each) > 0 {
			name += ": " + part.Text
		}
		for i, step := range part.Steps {
			r, note := step.Ratio, labelled(string(step.Verdict), c.Tags()...)
			unit := step.A + " over " + step.B
			rows = append(rows, datum{panel: name, series: "this run", unit: unit, value: r.Value, low: r.Low, high: r.High, note: note})
			if published := publishedAt(part.Claim, i); published > 0 {
				rows = append(rows, datum{panel: name, series: "the paper", unit: unit, value: &published, note: part.PublishedBound})
			}
		}
	}
	return rows
}
