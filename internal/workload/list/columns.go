package list

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/x/table"
)

const none = "none"

// role is what a column is for. Its headings are patterns, the surest first.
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
		`((fullyqualified)?domain(name)?|(record|rr|host)?name|fqdn|host|site|website|origin|url)s?`,
		`rootdomains?|(q?name|domain)q?type`) // The last stands above dnsperf's lines.
	typeRole = newRole("type", `(q|qry|query|question|r|rr|record)typename`,
		`(q|qry|query|question|r|rr|record)type?`, `type?`)
	classRole = newRole("class", `(q|qry|query|question|rr)?class`)
	countRole = newRole("count",
		`(total|num|numberof|query|request|hit)?(count|hits|queries|requests|lookups|occurrences|frequency)|total`)

	// "host1" and "domain.name" are names. Fields such as dns.qry.name and DNS.record_type are headings.
	headingForm = regexp.MustCompile(`(?i)^(dns\.[qr]\D*|[^\d.\\]*)$`)
	notLetter   = regexp.MustCompile(`\PL`)
)

// heading returns a cell's letters in lower case, if it can be a heading.
func heading(cell string) string {
	return strings.ToLower(notLetter.ReplaceAllString(headingForm.FindString(cell), ""))
}

func (r role) flag() string { return fmt.Sprintf("--%s-column (in a study, %[1]s_column)", r.word) }

// named returns the columns of a header that have the chosen heading or, with none chosen, the role's surest.
func (r role) named(header table.Row, choice string) (columns []int) {
	s := sheet{header: header}
	if choice != "" && choice != none && !isNumber(choice) {
		return s.columns(func(c int) bool { return strings.EqualFold(header.Cell(c), choice) })
	}
	for i := 0; i < len(r.headings) && columns == nil; i++ {
		columns = s.columns(func(c int) bool { return r.headings[i].MatchString(heading(header.Cell(c))) })
	}
	return columns
}

// score says how much a row is like a header: first by the columns that it names, and then by its words.
func score(c load.Columns, rows []table.Row, i int) int {
	row := rows[i]
	known := min(1, len(nameRole.named(row, c.NameColumn)))
	if known == 0 && c.NameColumn == "" {
		return 0
	}
	known += min(1, len(typeRole.named(row, c.TypeColumn))) + min(1, len(countRole.named(row, c.CountColumn)))
	words := count(row.Cells, func(cell string) bool { return cell != "" && !isNumber(cell) })
	// One domain may stand above a header, as its title. A lone "host" is no header among other single labels.
	dotted := count(rows[:i], func(title table.Row) bool { return asks(title) && strings.Contains(title.Text, ".") })
	labels := count(rows[:i], asks) - dotted
	labelBelow := i+1 < len(rows) && !strings.Contains(rows[i+1].Text, ".")
	amongNames := dotted > 1 || words < 2 && (dotted > 0 || labels > 1 || labels == 1 && labelBelow)
	// "1,host" and "host,MX" are queries, and "Host,ns1.example.com" is a title.
	_, notQuery := parseUnheaded(row)
	titled := row.Width() == 2 && !isDotted(row.Cell(1)) && isDotted(row.Cell(2)) && heading(row.Cell(2)) == ""
	if known == 0 || amongNames || row.Width() > 1 && notQuery == nil || titled {
		return 0
	}
	return known*table.MaxLineBytes + words
}

func asks(row table.Row) bool {
	return slices.ContainsFunc(row.Cells, func(cell string) bool { _, err := parseLine(cell); return err == nil })
}

func count[T any](all []T, is func(T) bool) int {
	return len(all) - len(slices.DeleteFunc(slices.Clone(all), is))
}

// sheet is the start of a table. What its rows hold never picks a column: it only shows that the user must.
type sheet struct {
	header table.Row
	rows   []table.Row
}

// columns returns the numbers of those that match.
func (s sheet) columns(match func(column int) bool) (columns []int) {
	width := len(s.header.Cells)
	for _, row := range s.rows {
		width = max(width, len(row.Cells))
	}
	for column := 1; column <= width; column++ {
		if match(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// holds reports whether most of a column's cells that are not empty are of a kind.
func (s sheet) holds(column int, is func(cell string) bool) bool {
	return 2*count(s.rows, func(row table.Row) bool { return is(row.Cell(column)) }) >
		count(s.rows, func(row table.Row) bool { return row.Cell(column) != "" })
}

// unclear asks the user to choose among some columns, and shows each by its heading or else a cell.
func (s sheet) unclear(r role, columns []int) error {
	var parts []string
	for _, c := range columns[:min(len(columns), 20)] {
		example := s.header.Cell(c)
		for i := len(s.rows) - 1; i >= 0 && example == ""; i-- {
			example = s.rows[i].Cell(c)
		}
		parts = append(parts, fmt.Sprintf("column %d (%s)", c, quote(example)))
	}
	how := r.flag()
	if r.word != nameRole.word {
		how += `, or "none"`
	}
	return fmt.Errorf("the %ss may be in %s: give its heading or number with %s", r.word, strings.Join(parts, " or "), how)
}

// pick returns a role's column, or 0 for none.
func (s sheet) pick(r role, choice string) (int, error) {
	columns, all := r.named(s.header, choice), s.columns(func(int) bool { return true })
	number, _ := strconv.Atoi(choice)
	switch {
	case slices.Contains(all, number):
		return number, nil
	case choice == none && r.word != nameRole.word, choice == "" && columns == nil:
		return 0, nil
	case columns == nil, choice == none, isNumber(choice):
		return 0, fmt.Errorf("there is no column %s, and %w", quote(choice), s.unclear(r, all))
	case len(columns) > 1:
		return 0, s.unclear(r, columns)
	}
	return columns[0], nil
}

// unnamed explains a table in which nothing names the column of names.
func (s sheet) unnamed() error {
	names := s.columns(func(c int) bool { return s.holds(c, isDotted) })
	if names == nil {
		return errors.New(`no queries: a list has one on each line, as in "example.com A"; ` +
			"a table needs a header such as name,type, or " + nameRole.flag())
	}
	return fmt.Errorf("no heading is known as that of the names, and %w; "+
		"if another column holds counts or types, add --count-column or --type-column", s.unclear(nameRole, names))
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

func (s sheet) layout(c load.Columns) (layout, error) {
	var errs [3]error
	l := layout{header: s.header, response: slices.Index(s.header.Cells, "dns.flags.response") + 1}
	l.name, errs[0] = s.pick(nameRole, c.NameColumn)
	l.kind, errs[1] = s.pick(typeRole, c.TypeColumn)
	l.count, errs[2] = s.pick(countRole, c.CountColumn)
	l.class = cmp.Or(classRole.named(s.header, "")...)
	l.ownNumbers = c.TypeColumn == "" && typeRole.headings[2].MatchString(heading(s.header.Cell(l.kind)))
	if err := errors.Join(errs[:]...); err != nil {
		return l, err
	} else if l.name == 0 || c.NameColumn == "" && s.holds(l.name, isType) {
		return l, s.unnamed()
	}

	// A "name" or "host" is as often the machine that asked. A column that repeats its end, as a TLD does, is no rival.
	sure := nameRole.headings[0].MatchString(heading(s.header.Cell(l.name))) && s.holds(l.name, isDotted)
	names := s.columns(func(column int) bool {
		return column == l.name || s.holds(column, isDotted) && !most(s.rows, func(row table.Row) bool {
			return row.Cell(column) == "" || dns.IsSubDomain(dns.Fqdn(row.Cell(column)), dns.Fqdn(row.Cell(l.name)))
		})
	})
	if c.NameColumn == "" && !sure && len(names) > 1 {
		return l, s.unclear(nameRole, names)
	}
	// To ask for A beside a column of types would be wrong. Under "TLD", mx is a country, and 1, 2 and 5 may be anything.
	types := s.columns(func(column int) bool {
		title := strings.ToLower(s.header.Cell(column))
		telling := func(row table.Row) bool { return len(row.Cell(column)) > 1 && isTypeNumber(row.Cell(column)) }
		return column != l.name && column != l.count && !strings.Contains(title, "tld") && (s.holds(column, isType) ||
			s.holds(column, isTypeNumber) && (strings.Contains(title, "type") || slices.ContainsFunc(s.rows, telling)))
	})
	if c.TypeColumn == "" && l.kind == 0 && types != nil {
		return l, s.unclear(typeRole, types)
	}
	return l, nil
}
