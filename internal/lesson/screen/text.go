package screen

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/samber/lo"
)

// Width is that of a page's lines. With its margins a page fills 80 columns.
const Width = 76

// Style is a Select Graphic Rendition. A screen without colour drops it.
type Style string

// The styles. None is faint or yellow, which a projector washes out on one background or the other.
const (
	Bold    Style = "1"
	Reverse Style = "7"
	Red     Style = "31"
	Green   Style = "32"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// On styles a text.
func (s Style) On(text string) string { return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle }

// Lines styles each of some lines.
func (s Style) Lines(lines []string) []string {
	return lo.Map(lines, func(line string, _ int) string { return s.On(line) })
}

// Clean makes one line of a text that anyone may have written: it can move no cursor.
func Clean(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Item cleans a text and breaks it into lines, which hang under a prefix.
func Item(prefix, text string) []string {
	indent := ansi.StringWidth(prefix)
	// Not at hyphens, as the library would: most here are within names and flags.
	const hardHyphen = "\u2011"
	wrapped := ansi.Wrap(strings.ReplaceAll(Clean(text), "-", hardHyphen), Width-indent, "")
	lines := strings.Split(strings.ReplaceAll(wrapped, hardHyphen, "-"), "\n")
	for i := range lines {
		lines[i], prefix = prefix+lines[i], strings.Repeat(" ", indent)
	}
	return lines
}

// Prose breaks a text into lines. A blank line starts a paragraph.
func Prose(text string) []string {
	var paragraphs [][]string
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if Clean(paragraph) != "" {
			paragraphs = append(paragraphs, Item("", paragraph))
		}
	}
	return Stack(paragraphs...)
}

// Stack joins the blocks that have lines, with a blank one between.
func Stack(blocks ...[]string) (lines []string) {
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}

// Fit cuts or pads a text to a width.
func Fit(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Spread puts two texts at the ends of a line.
func Spread(left, right string, width int) string {
	return Fit(left, width-ansi.StringWidth(right)) + right
}
