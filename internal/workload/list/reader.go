// Package list reads query lists: dnsperf's lines, bare names, top lists, and tables whose columns are named.
package list

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"dnslab/internal/table"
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
func NewReader(in io.Reader, c Columns) (*Reader, error) {
	r := &Reader{rows: table.NewReader(in)}
	lines := r.rows.Head(0)
	if c.chosen() && r.separator() == table.Blanks {
		r.rows.Separators = append(r.rows.Separators, table.Blanks)
	}
	queries := slices.DeleteFunc(slices.Clone(lines), func(row table.Row) bool { return !asks(row) })
	titles := r.rows.FindHeader(func(row table.Row) int {
		// Below a query, "host" is a name. A wider header may have one domain name above it, as its title.
		if above := min(max(row.Width()-1, 0), 1); len(queries) > above && row.Line >= queries[above].Line {
			return 0
		}
		return c.score(row)
	})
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
	if header.Width() > 1 || c.chosen() {
		if header.Line == 0 {
			r.rows.Separator = r.separator()
		}
		r.layout, err = sheet{header, r.rows.Head(r.rows.Separator)}.layout(c)
	} else {
		err = r.checkUnheaded()
	}
	if header.Line == 0 {
		r.findTitle()
	}
	return r, err
}

// asks reports whether a line is beyond doubt a query, and no title or heading.
func asks(row table.Row) bool {
	q, err := parseLine(row.Text)
	return err == nil && nameRole.named(row, "") == nil && (strings.Count(q.Name, ".") > 1 || len(words(row.Text)) > 1)
}

// most reports whether more than half of the rows are of a kind.
func most(rows []table.Row, is func(table.Row) bool) bool {
	return len(slices.DeleteFunc(slices.Clone(rows), is))*2 < len(rows)
}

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
	r.rows.Separator = 0
	if most(r.rows.Head(0), func(row table.Row) bool { _, err := parseLine(row.Text); return err == nil }) {
		return nil
	}
	separator := r.separator()
	if separator != table.Blanks {
		r.rows.Separator = separator
	}
	rows := r.rows.Head(r.rows.Separator)
	var ranks []int64
	for _, row := range slices.Backward(rows) {
		if n, ok := rank(row); ok {
			ranks = append(ranks, n)
		}
	}
	// Numbers that fall are counts as likely as ranks.
	falling := len(ranks) > 1 && slices.IsSorted(ranks) && ranks[0] < ranks[len(ranks)-1]
	wide := most(rows, func(row table.Row) bool { _, err := parseUnheaded(row); return errors.Is(err, errColumns) })
	if wide || falling {
		return sheet{rows: r.rows.Head(separator)}.unnamed()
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
	case errors.Is(err, errOwnNumbers):
		return q, fmt.Errorf("line %d: %w", row.Line, err)
	case errors.Is(err, errColumns):
		if err := refuseForeign(row); err != nil {
			return q, err
		}
	}
	return q, Problem{row.Line, err.Error()}
}
