package report

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	drawing "dnslab/internal/analysis/plot"
)

// stack is a track whose spans have been dealt into rows, in which none overlap.
type stack struct {
	name string
	rows [][]drawing.Span
}

func stacked(track drawing.Track) stack {
	s := stack{name: track.Name}
	for _, span := range slices.SortedStableFunc(slices.Values(track.Spans),
		func(a, b drawing.Span) int { return cmp.Compare(a.From, b.From) }) {
		if !drawable(span.From) || !drawable(span.To) {
			continue
		}
		i := slices.IndexFunc(s.rows, func(row []drawing.Span) bool { return row[len(row)-1].To <= span.From })
		if i < 0 {
			i, s.rows = len(s.rows), append(s.rows, nil)
		}
		s.rows[i] = append(s.rows[i], span)
	}
	return s
}

// rowHeight shrinks so that a crowded track takes no more room than six rows.
func (s stack) rowHeight() vg.Length { return 15 * min(1, 6/vg.Length(max(1, len(s.rows)))) }

func (s stack) height() vg.Length {
	return lineHeight + 5 + s.rowHeight()*vg.Length(max(1, len(s.rows)))
}

// tracksPanel draws a timeline. A kind's place in kinds decides its colour, so that panels agree.
func tracksPanel(wanted drawing.Plot, kinds []string) panel {
	var stacks []stack
	var alt []string
	var data []datum
	var height vg.Length
	xs, used := noExtent(), map[string]bool{}
	for _, track := range wanted.Tracks {
		s := stacked(track)
		for _, span := range slices.Concat(s.rows...) {
			xs.cover(span.From, span.To)
			used[span.Kind] = true
			data = append(data, datum{panel: wanted.Title, series: track.Name, unit: wanted.X.Label,
				low: &span.From, high: &span.To, note: labelled(span.Kind, span.Label)})
		}
		stacks, height, alt = append(stacks, s), height+s.height(),
			append(alt, track.Name+": "+plural(len(track.Spans), "span"))
	}
	var key legend
	for i, kind := range kinds {
		if used[kind] {
			key.add(kind, func(c draw.Canvas, at vg.Point) {
				fill(c, translucent(okabeIto[i%len(okabeIto)], 0x90), box(at.X-13, at.Y-5, at.X+13, at.Y+5))
			})
		}
	}
	rules := slices.DeleteFunc(slices.Clone(wanted.Rules), func(r drawing.Rule) bool { return !r.Upright || !drawable(r.At) })
	for _, r := range rules {
		xs.cover(r.At)
	}
	p := newPlot(oneLine(wanted.X.Label), "")
	p.HideY()
	p.Y.Min, p.Y.Max = 0, 1
	xs.set(&p.X, false)
	p.Add(plotter(func(c draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&c)
		top := c.Max.Y
		for _, s := range stacks {
			s.plot(c, top, x, kinds)
			top -= s.height()
		}
		plotRules(c, rules, x, y)
	}))
	height += 74 + key.height()
	return panel{Alt: wanted.Title + ". " + strings.Join(alt, "; "), height: height, data: data, paint: func(c draw.Canvas) {
		c = titled(c, wanted.Title)
		p.Draw(draw.Crop(c, 0, 0, key.height(), 0))
		key.paint(c)
	}}
}

func (s stack) plot(c draw.Canvas, top vg.Length, x func(float64) vg.Length, kinds []string) {
	name, label := lettering(12, ink), lettering(10, ink)
	label.XAlign, label.YAlign = text.XCenter, text.YCenter
	c.FillText(name, vg.Point{X: c.Min.X, Y: top - lineHeight + 1}, shortened(name, s.name, c.Size().X))
	fill(c, translucent(faint, 0x60), box(c.Min.X, top-s.height()+5, c.Max.X, top-lineHeight))
	for i, row := range s.rows {
		middle, half := top-lineHeight-s.rowHeight()*(vg.Length(i)+0.5), 0.43*s.rowHeight()
		for _, span := range row {
			colour, from, to := okabeIto[slices.Index(kinds, span.Kind)%len(okabeIto)], x(span.From), x(span.To)
			at := vg.Point{X: (from + to) / 2, Y: middle}
			if to-from < 2 {
				boldCross{}.DrawGlyph(&c, draw.GlyphStyle{Color: colour, Radius: 2}, at)
				continue
			}
			// The gap and the dark end keep spans that follow each other apart.
			fill(c, translucent(colour, 0x90), box(from, middle-half, to-0.7, middle+half))
			fill(c, colour, box(to-1.9, middle-half, to-0.7, middle+half))
			if words := oneLine(span.Label); half > 5 && label.Width(words)+6 < to-from {
				c.FillText(label, at.Add(vg.Point{Y: 1}), words)
			}
		}
	}
}
