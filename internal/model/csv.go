package model

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxCSVBytes = 64 << 20
	headerLines = 100
	// maxHeaderBytes keeps a file that is no table from being split four ways as one long header.
	maxHeaderBytes = 64 << 10
)

// cell is a value with its place.
type cell struct {
	text           string
	line, variable int
}

func (c cell) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d, column %s: %s", c.line, Variables[c.variable].Symbol, fmt.Sprintf(format, args...))
}

// header is the row that names the columns.
type header struct {
	line, width int
	separator   rune
	// columns holds the places of each variable.
	columns [len(Variables)][]int
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// A heading may be "Rs", "R_s (1/s)", "Rs/s" or "Signed responses (Rs)".
	headingUnit   = regexp.MustCompile(`[(\[].*|/\s*s(ec)?$|per.second$`)
	headingSymbol = regexp.MustCompile(`\((q|r|rs|sv)\)$|^signatures.*\((s)\)$`)
	notLetter     = regexp.MustCompile(`[^\p{L}\d]`)
	// A comment needs the space, since a row may start with a spreadsheet's #N/A.
	comment    = regexp.MustCompile(`(?m)^#( .*)?$`)
	summaryRow = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|average|mean|median|min|max)\b`)
)

// ReadCSV reads a table with a row for each time slot and the columns Q, R, Rs, S and Sv, in any order
// and among others. decimal is "." or ",", or empty to tell from the numbers. The notes say what was left out.
func ReadCSV(in io.Reader, decimal string) (slots []Slot, notes []string, err error) {
	limited := &io.LimitedReader{R: in, N: maxCSVBytes + 1}
	raw, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, nil, err
	} else if limited.N == 0 {
		return nil, nil, errors.New("it is larger than the limit of 64 MiB for a CSV: use longer time slots, or fewer days")
	}
	// The last part is all that follows the lines in which a header is looked for.
	lines := strings.SplitN(lineEnds.Replace(string(raw)), "\n", headerLines+1)
	h, err := findHeader(lines)
	if err != nil {
		return nil, nil, err
	}
	cells, notes, err := h.cells(strings.Join(lines[h.line:], "\n"))
	if err == nil && decimal == "" {
		decimal, err = decimalMark(cells, h.separator)
	}
	if err != nil {
		return nil, nil, err
	}
	for row := range slices.Chunk(cells, len(Variables)) {
		var s Slot
		for i, c := range row {
			if s[i], err = c.number(decimal); err != nil {
				return nil, nil, err
			}
		}
		// Counters that are read a moment apart may disagree a little.
		if s[Rs] > 1.05*s[R]+1 {
			return nil, nil, row[Rs].errorf("%s signed responses are more than all %s responses: check the order of the columns", row[Rs].text, row[R].text)
		}
		slots = append(slots, s)
	}
	return slots, notes, nil
}

func reader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// variableNamed returns -1 for a heading that is none of the five.
func variableNamed(heading string) int {
	plain := func(s string) string {
		return notLetter.ReplaceAllString(headingUnit.ReplaceAllString(strings.ToLower(strings.TrimSpace(s)), ""), "")
	}
	if m := headingSymbol.FindStringSubmatch(strings.ToLower(heading)); m != nil {
		heading = m[1] + m[2]
	}
	return slices.IndexFunc(Variables[:], func(v Variable) bool {
		return slices.Contains([]string{plain(v.Symbol), plain(v.Meaning), plain(v.Metric)}, plain(heading))
	})
}

func headerOf(fields []string) (h header, missing []string) {
	h.width = len(fields)
	for i, heading := range fields {
		if v := variableNamed(heading); v >= 0 {
			h.columns[v] = append(h.columns[v], i)
		}
	}
	for v, places := range h.columns {
		if places == nil {
			missing = append(missing, Variables[v].Symbol)
		}
	}
	return h, missing
}

// findHeader takes the first line that some separator splits into all five headings.
func findHeader(lines []string) (header, error) {
	const want = "name the columns Q, R, Rs, S and Sv, separated by commas, semicolons or tabs"
	nearest, fewest := errors.New("no header row in the first 100 lines: "+want), len(Variables)-1
	for i, line := range lines[:min(headerLines, len(lines))] {
		if len(line) > maxHeaderBytes {
			return header{}, fmt.Errorf("line %d is longer than the limit of 64 KiB for a header: %s", i+1, want)
		}
		for _, separator := range ",;\t|" {
			fields, _ := reader(line, separator).Read() // A title need not be valid CSV.
			h, missing := headerOf(fields)
			if h.line, h.separator = i+1, separator; missing == nil {
				for v, places := range h.columns {
					if len(places) > 1 {
						return h, fmt.Errorf("line %d has %d columns for %s: keep one", h.line, len(places), Variables[v].Symbol)
					}
				}
				return h, nil
			} else if len(missing) < fewest {
				nearest, fewest = fmt.Errorf("line %d has no column %s: %s", h.line, strings.Join(missing, " or "), want), len(missing)
			}
		}
	}
	return header{}, nearest
}

// cells returns the five values of each row after the header.
func (h header) cells(body string) (cells []cell, notes []string, err error) {
	r := reader(comment.ReplaceAllString(body, ""), h.separator)
	for {
		fields, err := r.Read()
		var broken *csv.ParseError
		if errors.As(err, &broken) {
			return nil, nil, fmt.Errorf("line %d: %w: check its quotation marks", h.line+broken.StartLine, broken.Err)
		} else if errors.Is(err, io.EOF) {
			return cells, notes, nil
		} else if err != nil {
			return nil, nil, err
		}
		line, _ := r.FieldPos(0)
		line += h.line
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
		}
		switch first := slices.IndexFunc(fields, func(f string) bool { return f != "" }); {
		case first < 0, h.repeatedIn(fields):
			continue
		case first == 0 && summaryRow.MatchString(fields[0]):
			notes = append(notes, fmt.Sprintf("Line %d (%q) is no time slot, and was left out.", line, fields[0]))
			continue
		case len(fields) > h.width && strings.Join(fields[h.width:], "") != "":
			return nil, nil, fmt.Errorf("line %d has %d fields, and the header %d: put quotation marks around values that contain %q", line, len(fields), h.width, h.separator)
		}
		for v, places := range h.columns {
			c := cell{line: line, variable: v}
			if places[0] >= len(fields) || fields[places[0]] == "" {
				return nil, nil, c.errorf("there is no value: fill it in, or remove the line")
			}
			c.text = fields[places[0]]
			cells = append(cells, c)
		}
	}
}

// repeatedIn reports whether a row is the header again, as where files were joined.
func (h header) repeatedIn(fields []string) bool {
	for v, places := range h.columns {
		if at := places[0]; at >= len(fields) || !strings.ContainsAny(fields[at], "QRSqrs") || variableNamed(fields[at]) != v {
			return false
		}
	}
	return true
}
