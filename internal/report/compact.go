package report

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	// No text of a drawing can match these, since its quotes and brackets are escaped.
	svgAttribute = regexp.MustCompile(`\s+(style|d|x|y)="[^"]*"`)
	svgComment   = regexp.MustCompile(`<!--.*-->\n|\s+xmlns:xlink="[^"]*"`)
	fineNumber   = regexp.MustCompile(`\d+\.\d\d+(e-\d+)?`)
	// Text is placed by Liberation Sans's widths, which are also Arial's and Helvetica's.
	fonts = strings.NewReplacer(
		"font-variant:normal;", "", "font-family:Liberation Sans;", "font-family:Liberation Sans,Arial,Helvetica,sans-serif;",
		"font-weight:normal;", "", "font-style:normal;", "")
)

// compact halves what gonum wrote: it names each style once, and rounds places to a tenth of a point.
func compact(svg []byte) []byte {
	var sheet bytes.Buffer
	classes := map[string]int{}
	svg = svgAttribute.ReplaceAllFunc(svgComment.ReplaceAll(svg, nil), func(attribute []byte) []byte {
		style, isStyle := strings.CutPrefix(strings.TrimSpace(string(attribute)), `style="`)
		if !isStyle {
			return fineNumber.ReplaceAllFunc(attribute, func(number []byte) []byte {
				v, _ := strconv.ParseFloat(string(number), 64) // The pattern takes only numbers.
				return strconv.AppendFloat(nil, math.Round(10*v)/10, 'f', -1, 64)
			})
		}
		if _, named := classes[style]; !named {
			classes[style] = len(classes)
			fmt.Fprintf(&sheet, ".s%d{%s}", classes[style], fonts.Replace(strings.TrimSuffix(style, `"`)))
		}
		return fmt.Appendf(nil, ` class="s%d"`, classes[style])
	})
	return bytes.Replace(svg, []byte("<g "), fmt.Appendf(nil, "<style>%s</style>\n<g ", &sheet), 1)
}
