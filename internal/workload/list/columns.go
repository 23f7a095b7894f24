package list

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"dnslab/internal/table"
)

// Columns are the user's choice of a table's columns: each a heading, a number from 1, or "none".
// The header chooses those that are empty.
type Columns struct {
	NameColumn  string `json:"name_column,omitempty"`
	TypeColumn  string `json:"type_column,omitempty"`
	CountColumn string `json:"count_column,omitempty"`
}

const none = "none"

// chosen reports whether the user has named any column.
func (c Columns) chosen() bool {
	return c.NameColumn != "" || cmp.Or(c.TypeColumn, none) != none || cmp.Or(c.CountColumn, none) != none
}

// role is what a column is for. Of its headings, the first pattern that a header matches counts.
type role struct {
	word     string
	headings []*regexp.Regexp
}

func newRole(word string, headings ...string) role {
	r := role{word: word}
	for _, heading := range headings {
		r.headings = append(r.headings, regexp.MustCompile(`^(dns)?(`+heading+`)$`))
	}
	return r
}

var (
	nameRole = newRole("name", `(q|qry|query|queried|question|request|requested)(name|domain)|query|question`,
		`((root|fullyqualified)?domain(name)?|(record|rr|host)?name|fqdn|host|site|website|origin|url)s?`,
		`(q?name|domain)q?type`) // above dnsperf's lines
	typeRole  = newRole("type", `(q|qry|query|question|r|rr|record)type?(name)?`, `type?`)
	classRole = newRole("class", `(q|qry|query|question|rr)?class`)
	countRole = newRole("count",
		`(total|num|numberof|query|request|hit)?(count|hits|queries|requests|lookups|occurrences|frequency)|total`)
)

// heading returns a cell's letters in lower case. "host1" and "domain.name" are names, and no headings.
func heading(cell string) string {
	field := strings.HasPrefix(strings.ToLower(cell), "dns.q") // tshark's dns.qry.name, Elastic's dns.question.name
	if strings.ContainsFunc(cell, unicode.IsDigit) || strings.ContainsAny(cell, `.\`) && !field {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, cell)
}

func columnsWhere(width int, match func(column int) bool) (columns []int) {
	for column := 1; column <= width; column++ {
		if match(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// named returns the columns of a header that have the chosen heading or, with no choice, one of the role's.
func (r role) named(header table.Row, choice string) (columns []int) {
	if choice != "" {
		return columnsWhere(len(header.Cells), func(c int) bool { return strings.EqualFold(header.Cell(c), choice) })
	}
	for i := 0; i < len(r.headings) && columns == nil; i++ {
		columns = columnsWhere(len(header.Cells), func(c int) bool {
			return r.headings[i].MatchString(heading(header.Cell(c)))
		})
	}
	return columns
}

// score says how much a row is like a header: first by the columns that it names, and then by its width.
func (c Columns) score(row table.Row) int {
	if c.NameColumn == "" && nameRole.named(row, "") == nil {
		return 0
	}
	known := 0
	for _, choice := range []string{c.NameColumn, c.TypeColumn, c.CountColumn} {
		if choice != "" && choice != none && !isNumber(choice) && nameRole.named(row, choice) != nil {
			known += 4
		}
	}
	// "1,host" and "host,MX" are queries, and "Host,ns1.example.com" is a title.
	value := row.Width() == 2 && (isType(row.Cell(2)) || isDotted(row.Cell(2)) && heading(row.Cell(2)) == "")
	if known == 0 && (value && !isDotted(row.Cell(1)) || slices.ContainsFunc(row.Cells, isNumber)) {
		return 0
	}
	for _, r := range []role{nameRole, typeRole, countRole} {
		known += min(1, len(r.named(row, "")))
	}
	return known*table.MaxLineBytes + min(known, 1)*row.Width()
}

// sheet is the start of a table. What its rows hold never picks a column: it only shows that the user must.
type sheet struct {
	header table.Row
	rows   []table.Row
}

func (s sheet) width() int {
	width := len(s.header.Cells)
	for _, row := range s.rows {
		width = max(width, len(row.Cells))
	}
	return width
}

// holding returns the columns in which most cells are of a kind.
func (s sheet) holding(is func(cell string) bool) []int {
	votes := make([]int, s.width()+1)
	for _, row := range s.rows {
		for i, cell := range row.Cells {
			if is(cell) {
				votes[i+1]++
			} else if cell != "" {
				votes[i+1]--
			}
		}
	}
	return columnsWhere(s.width(), func(c int) bool { return votes[c] > 0 })
}

// describe names some columns, each with its heading or else a cell.
func (s sheet) describe(columns []int) string {
	var parts []string
	for _, c := range columns[:min(len(columns), 20)] {
		example := s.header.Cell(c)
		for i := len(s.rows) - 1; i >= 0 && example == ""; i-- {
			example = s.rows[i].Cell(c)
		}
		parts = append(parts, fmt.Sprintf("column %d (%s)", c, quote(example)))
	}
	return strings.Join(parts, " or ")
}

func (r role) flag() string { return fmt.Sprintf("--%s-column (in a study, %[1]s_column)", r.word) }

func (s sheet) unclear(r role, columns []int) error {
	how := "give its heading or number with " + r.flag()
	if r.word != nameRole.word {
		how += `, or "none"`
	}
	return fmt.Errorf("the %ss may be in %s: %s", r.word, s.describe(columns), how)
}

// pick returns a role's column, or 0 for none.
func (s sheet) pick(r role, choice string) (int, error) {
	columns := r.named(s.header, choice)
	number, _ := strconv.Atoi(choice)
	switch {
	case number >= 1 && number <= s.width():
		return number, nil
	case choice == none && r.word != nameRole.word, choice == "" && columns == nil:
		return 0, nil
	case columns == nil:
		all := columnsWhere(s.width(), func(int) bool { return true })
		return 0, fmt.Errorf("there is no column %s for %s: choose %s", quote(choice), r.flag(), s.describe(all))
	case len(columns) > 1:
		return 0, s.unclear(r, columns)
	}
	return columns[0], nil
}

// unnamed explains a table in which nothing names the column of names.
func (s sheet) unnamed() error {
	names := s.holding(isDotted)
	if names == nil {
		return errors.New(`no queries: a list has one on each line, as in "example.com A"; ` +
			"a table needs a header such as name,type, or " + nameRole.flag())
	}
	err := fmt.Errorf("no header names the columns, and %w", s.unclear(nameRole, names))
	if types := s.holding(isType); types != nil {
		err = fmt.Errorf("%w; %w", err, s.unclear(typeRole, types))
	}
	if numbers := s.holding(isCount); numbers != nil {
		err = fmt.Errorf("%w; if %s holds counts or types, add --count-column or --type-column", err, s.describe(numbers))
	}
	return err
}

// layout says where a row has its question. Columns count from 1, and 0 is none.
type layout struct {
	header                   table.Row
	name, kind, class, count int
	// response is the column in which tshark marks the responses.
	response int
	// ownNumbers says that a number for a type need not be IANA's.
	ownNumbers bool
}

func (s sheet) layout(c Columns) (l layout, err error) {
	var errs [3]error
	l.header = s.header
	l.name, errs[0] = s.pick(nameRole, c.NameColumn)
	l.kind, errs[1] = s.pick(typeRole, c.TypeColumn)
	l.count, errs[2] = s.pick(countRole, c.CountColumn)
	if classes := classRole.named(s.header, ""); classes != nil {
		l.class = classes[0]
	}
	l.response = slices.Index(s.header.Cells, "dns.flags.response") + 1
	if err := errors.Join(errs[:]...); err != nil {
		return l, err
	} else if l.name == 0 {
		return l, s.unnamed()
	}
	l.ownNumbers = c.TypeColumn == "" && !typeRole.headings[0].MatchString(heading(s.header.Cell(l.kind)))

	// In a log, a host is as often the machine that asked or answered.
	names := s.holding(isDotted)
	rivals := slices.DeleteFunc(slices.Clone(names), func(column int) bool { return column == l.name })
	weak := strings.HasPrefix(heading(s.header.Cell(l.name)), "host") || len(rivals) == len(names)
	if c.NameColumn == "" && weak && len(rivals) > 0 {
		return l, s.unclear(nameRole, append([]int{l.name}, rivals...))
	}
	types, numbers := s.holding(isType), s.holding(isCount)
	if c.NameColumn == "" && slices.Contains(types, l.name) {
		return l, s.unnamed()
	}
	// To ask for A beside a column of types would be wrong. Under "TLD", mx is a country.
	types = columnsWhere(s.width(), func(column int) bool {
		title := strings.ToLower(s.header.Cell(column))
		return column != l.name && !strings.Contains(title, "tld") &&
			(slices.Contains(types, column) || slices.Contains(numbers, column) && strings.Contains(title, "type"))
	})
	if c.TypeColumn == "" && l.kind == 0 && types != nil {
		return l, s.unclear(typeRole, types)
	}
	return l, nil
}
