// Package list reads query lists: dnsperf's lines, bare names, top lists, and tables whose columns are named.
package list

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/x/table"
)

// Problem is a line that gives no query.
type Problem struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

func (p Problem) Error() string { return fmt.Sprintf("line %d: %s", p.Line, p.Reason) }

// Reader yields the questions of a list.
type Reader struct {
	// HeaderLine is the number of the header's line, or 0.
	HeaderLine int
	// Notes name the titles that were passed over.
	Notes []string

	rows *table.Reader
	// layout is the zero value where the file has no columns to choose from.
	layout layout
	// title is the line of a lone word above the names, or 0.
	title int
}

// NewReader reads the start of a file. It fails if the file is no list, or leaves open which columns are meant.
func NewReader(in io.Reader, c load.Columns) (*Reader, error) {
	r := &Reader{rows: table.NewReader(in)}
	lines := r.rows.Head(0)
	chosen := c.NameColumn != "" || cmp.Or(c.TypeColumn, none) != none || cmp.Or(c.CountColumn, none) != none
	r.rows.Separator = r.separator()
	if chosen && r.rows.Separator == table.Blanks {
		r.rows.Separators = append(r.rows.Separators, table.Blanks)
	}
	titles := r.rows.FindHeader(func(rows []table.Row, i int) int { return score(c, rows, i) })
	header := r.rows.Header
	r.HeaderLine = header.Line
	for _, title := range titles {
		r.Notes = append(r.Notes, fmt.Sprintf("line %d: %s stands above the header and is taken for a title",
			title.Line, quote(title.Text)))
	}
	// Below a header, a cell may well quote a log.
	if header.Line > 0 {
		lines = append(titles, header)
	}
	if err := refuseForeign(lines...); err != nil {
		return nil, err
	}

	var err error
	if header.Width() > 1 || chosen {
		r.layout, err = sheet{header, r.rows.Head(r.rows.Separator)}.layout(c)
	} else {
		err = r.checkUnheaded()
	}
	if header.Line == 0 {
		r.findTitle()
	}
	return r, err
}

// most reports whether more than half of the rows are of a kind.
func most(rows []table.Row, is func(table.Row) bool) bool { return 2*count(rows, is) > len(rows) }

// separator returns the first that half of the rows have, for a file that has no header to show it.
func (r *Reader) separator() rune {
	for _, separator := range r.rows.Separators {
		rows := r.rows.Head(separator)
		if len(rows) > 0 && !most(rows, func(row table.Row) bool { return len(row.Cells) < 2 }) {
			return separator
		}
	}
	return table.Blanks
}

// checkUnheaded fails unless the file has dnsperf's lines or is a top list.
func (r *Reader) checkUnheaded() error {
	if most(r.rows.Head(0), func(row table.Row) bool { _, err := parseLine(row.Text); return err == nil }) {
		r.rows.Separator = 0
		return nil
	}
	r.rows.Separator = r.separator()
	rows := r.rows.Head(r.rows.Separator)
	var ranks []int64 // from the last row up
	inTurn := true
	for _, row := range rows {
		if n, ok := rank(row); ok {
			ranks = slices.Insert(ranks, 0, n)
			inTurn = inTurn && n == int64(len(ranks))
		}
	}
	// Numbers that only fall may be counts. Before a blank, where uniq -c puts its counts, ranks must go 1, 2, 3.
	counts := !inTurn && (r.rows.Separator == table.Blanks || slices.IsSorted(ranks) && ranks[0] < slices.Max(ranks))
	if counts || most(rows, func(row table.Row) bool { _, err := parseUnheaded(row); return errors.Is(err, errColumns) }) {
		return sheet{rows: rows}.unnamed()
	}
	return nil
}

func (r *Reader) parse(row table.Row) (Question, error) {
	switch {
	case row.Err != nil:
		return Question{}, row.Err
	case row.Line == r.title:
		return Question{}, fmt.Errorf("%s is a lone word above the names: if it is one of them, end it with a dot",
			quote(row.Text))
	case r.layout.name > 0:
		return r.layout.parse(row)
	}
	return parseUnheaded(row)
}

// findTitle looks for a first row that is one word, above rows of which none is.
func (r *Reader) findTitle() {
	lone := func(row table.Row) bool {
		text := strings.Join(row.Cells, " ")
		if r.layout.name > 0 {
			text = row.Cell(r.layout.name) + " " + row.Cell(r.layout.kind)
		}
		text, _ = cutComment(text)
		_, err := r.parse(row)
		return err == nil && len(words(text)) == 1 && !strings.ContainsAny(text, ".。")
	}
	rows := r.rows.Head(r.rows.Separator)
	if len(rows) > 1 && lone(rows[0]) && !slices.ContainsFunc(rows[1:], lone) {
		r.title = rows[0].Line
	}
}

// Counted reports whether the questions come with counts.
func (r *Reader) Counted() bool { return r.layout.count > 0 }

// Next returns the next question, or a Problem, after which reading can go on. At the end it returns io.EOF.
func (r *Reader) Next() (Question, error) {
	row, err := r.rows.Next()
	// Without columns, a semicolon at the start ends no empty cell.
	for err == nil && r.layout.name == 0 && row.Text[0] == ';' {
		row, err = r.rows.Next()
	}
	if err != nil {
		return Question{}, err
	}
	q, err := r.parse(row)
	switch {
	case err == nil:
		return q, nil
	case errors.Is(err, errOwnNumbers), errors.Is(err, errNoCount):
		return q, fmt.Errorf("line %d: %w", row.Line, err)
	case errors.Is(err, errColumns):
		if err := refuseForeign(row); err != nil {
			return q, err
		}
	}
	return q, Problem{row.Line, err.Error()}
}
