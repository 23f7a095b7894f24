package report

import (
	"cmp"
	"encoding/base64"
	"fmt"
	html "html/template"
	"regexp"
	"strings"
	text "text/template"

	"dnslab/internal/x/printable"
)

// oneLine makes printable text with single spaces.
func oneLine(s string) string { return strings.Join(strings.Fields(printable.String(s)), " ") }

var htmlFuncs = html.FuncMap{
	"image": func(p panel) html.URL { return imageURL(p.svg()) },
	"svg":   imageURL,
	"file":  func(f figure) html.URL { return imageURL(f.svg()) },
	"data":  func(f figure) html.URL { return dataURL("text/csv;charset=utf-8", f.csv()) },
	// laneY is the middle of a lane of the chart of claims, in pixels.
	"laneY": func(i int) int { return 6 + 10*i },
}

// imageURL seals a drawing off from the page, so that it can run nothing.
func imageURL(svg []byte) html.URL { return dataURL("image/svg+xml", svg) }

func dataURL(mediaType string, data []byte) html.URL {
	return html.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data))
}

var (
	// Markup anywhere in a line, and what GitHub would turn into a link.
	markdownInline = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#!@]|://|(?i:www)\\.")
	// A list or a rule, at the start of a line.
	markdownBlock = regexp.MustCompile(`^([-+=]|\d+[.)]( |$))`)
	punctuation   = regexp.MustCompile(`[[:punct:]]`)
)

var markdownFuncs = text.FuncMap{
	"md": func(s string) string {
		escape := func(markup string) string { return punctuation.ReplaceAllString(markup, `\$0`) }
		return markdownBlock.ReplaceAllStringFunc(markdownInline.ReplaceAllStringFunc(oneLine(s), escape), escape)
	},
	"fenced": func(s string) string {
		s, fence := printable.String(s), "```"
		for strings.Contains(s, fence) {
			fence += "`"
		}
		return fence + "text\n" + strings.TrimRight(s, "\n") + "\n" + fence
	},
}

// formula also matches after a semicolon, where a spreadsheet in much of Europe starts a new cell.
var formula = regexp.MustCompile(`(^|;)([=+@-])`)

// spreadsheetText keeps a spreadsheet from running a cell as a formula.
func spreadsheetText(s string) string { return formula.ReplaceAllString(oneLine(s), "$1'$2") }

// names hands out file names and anchors, which are safe and differ even where case does not count.
type names map[string]bool

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

func (taken names) take(parts ...string) string {
	base := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-"), "-")
	base = cmp.Or(base[:min(len(base), 100)], "unnamed")
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprint(base, "-", n)
	}
	taken[name] = true
	return name
}
