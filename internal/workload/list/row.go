package list

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"dnslab/internal/x/table"
)

var (
	footer = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|count|average|others?):?$`)
	// alsoName matches 5. and 1e3, but not the 1.2E+07 that a spreadsheet saves.
	alsoName = regexp.MustCompile(`\.$|[eE]-?\d`)

	errNoCount = errors.New("is not a whole number: to ignore the counts, give --count-column none " +
		"(in a study, count_column)")
	errOwnNumbers = errors.New("some programs, such as Pi-hole, number the types in their own way: " +
		"if these are DNS's numbers, with 28 for AAAA, name the column with " + typeRole.flag())
)

func parseCount(cell string) (int64, error) {
	text := width.Narrow.String(cell)
	if n, err := strconv.ParseUint(text, 10, 50); err == nil {
		return int64(n), nil
	}
	// A count is whole, so a mark before three digits parts thousands, which is the larger reading.
	point, byPoint := table.Number(text, ".")
	comma, byComma := table.Number(text, ",")
	n := max(point, comma)
	if !byPoint && !byComma || n >= 1e15 || n != math.Trunc(n) || alsoName.MatchString(text) {
		return 0, errNoCount
	}
	return int64(n), nil
}

// parse reads a row of a table whose columns are known.
func (l layout) parse(row table.Row) (q Question, err error) {
	name, _ := cutComment(row.Cell(l.name))
	kind, _ := cutComment(row.Cell(l.kind))
	name, kind = strings.Join(words(name), " "), strings.Join(words(kind), " ")
	class := row.Cell(l.class)
	if n, _ := strconv.ParseUint(class, 0, 16); n == 1 {
		class = ""
	}
	number, notNumber := parseCount(kind)
	if notNumber == nil {
		kind = fmt.Sprint("TYPE", number)
	}
	switch {
	case l.header.Line > 0 && len(row.Cells) > len(l.header.Cells) && row.Width() > l.header.Width():
		return q, fmt.Errorf("%s has more cells than the header", quote(row.Text))
	case row.Cell(l.response) == "1" || strings.EqualFold(row.Cell(l.response), "true"):
		return q, errors.New("it is a response")
	case name == "":
		return q, fmt.Errorf("%s has no name in column %d", quote(row.Text), l.name)
	case l.count > 0 && row.Cell(l.count) == "":
		return q, fmt.Errorf("%s has no count in column %d", quote(row.Text), l.count)
	case footer.MatchString(name) && (kind == "" || notNumber == nil):
		return q, fmt.Errorf("%s is a sum, not a query", quote(row.Text))
	case notNumber == nil && l.ownNumbers:
		return q, fmt.Errorf("the type %d under %s is unclear, since %w", number, quote(l.header.Cell(l.kind)), errOwnNumbers)
	case kind == "" && strings.ContainsFunc(name, unicode.IsSpace):
		q, err = parseLine(name)
	default:
		q, err = parseQuestion(name, class, kind)
	}
	if err != nil || l.count == 0 {
		return q, err
	}
	if q.Count, err = parseCount(row.Cell(l.count)); err != nil {
		return q, fmt.Errorf("%s %w", quote(row.Cell(l.count)), err)
	}
	return q, nil
}

// rank returns the number that a row of a top list starts with. A larger one is a time or an address.
func rank(row table.Row) (int64, bool) {
	n, err := parseCount(row.Cell(1))
	return n, row.Width() > 1 && err == nil && n < 1e9
}

// parseUnheaded reads a row whose cells are the words of a line, after the rank that a top list has.
func parseUnheaded(row table.Row) (Question, error) {
	if _, ranked := rank(row); ranked {
		return parseLine(strings.Join(row.Cells[1:], " "))
	}
	if len(row.Cells) > 1 && footer.MatchString(row.Cell(1)) && !isType(row.Cell(2)) {
		return Question{}, fmt.Errorf("%s is a sum, not a query", quote(row.Text))
	}
	return parseLine(strings.Join(row.Cells, " "))
}
