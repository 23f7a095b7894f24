package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// datum is a mark of a drawing, as a row of its CSV.
type datum struct {
	panel, series, xUnit, unit, note string
	x, value, low, high              *float64
}

// csv gives what the figure draws, or if that is nothing, its tables. The first row also has all that is
// written under the figure, since that says what low and high are, and how far to trust the rest.
func (f figure) csv() []byte {
	var rows [][]string
	if len(f.Panels) == 0 {
		rows = tablesData(f.Tables)
	} else {
		rows = panelsData(f.Panels)
	}
	for i := range rows {
		rows[i] = append(rows[i], "")
	}
	last := len(rows[0]) - 1
	if rows[0][last] = "about"; len(rows) > 1 {
		rows[1][last] = spreadsheetText(f.Title + ". " + f.footer())
	}
	return encodeCSV(rows)
}

func panelsData(panels []panel) [][]string {
	rounded := func(v *float64) string {
		if v == nil {
			return ""
		}
		near, _ := strconv.ParseFloat(strconv.FormatFloat(*v, 'g', 6, 64), 64) // It was just written.
		return exact(&near)
	}
	rows := [][]string{{"panel", "series", "x_unit", "unit", "note", "x", "value", "low", "high"}}
	for _, p := range panels {
		for _, d := range p.data {
			words := texts(d.panel, d.series, d.xUnit, d.unit, d.note)
			rows = append(rows, append(words, rounded(d.x), rounded(d.value), rounded(d.low), rounded(d.high)))
		}
	}
	return rows
}

func tablesData(tables []table) [][]string {
	rows := [][]string{{"table", "row", "column", "value", "note"}}
	for _, t := range tables {
		for _, row := range t.Rows {
			for i, c := range row[1:] {
				if !c.Absent() {
					rows = append(rows, append(texts(t.Title, row[0].Text, t.Head[i+1]), cellValue(c), spreadsheetText(c.Small)))
				}
			}
		}
	}
	return rows
}

// cellValue takes the separators from a plain number, so that a spreadsheet reads it as one.
func cellValue(c cell) string {
	plain := strings.ReplaceAll(c.Text, ",", "")
	if _, err := strconv.ParseFloat(plain, 64); err == nil {
		return plain
	}
	return spreadsheetText(c.Text)
}

// footer is what a figure needs once it has left the page.
func (f figure) footer() string {
	return strings.Join(lo.Compact(slices.Concat([]string{f.Caption, f.Key}, f.Notes, []string{f.origin})), " ")
}
