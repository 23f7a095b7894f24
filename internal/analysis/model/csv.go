package model

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"dnslab/internal/x/table"
)

const maxCSVBytes = 64 << 20

// cell is a value with its position.
type cell struct {
	text           string
	line, variable int
}

func (c cell) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d, column %s: %s", c.line, Variables[c.variable].Symbol, fmt.Sprintf(format, args...))
}

var (
	// A heading may be "Rs", "R_s (1/s)", "Rs/s" or "Signed responses (Rs)".
	headingUnit   = regexp.MustCompile(`[(\[（].*|(/|per)[ _\d]*(s|sec|second|min|minute|h|hour)$`)
	headingSymbol = regexp.MustCompile(`\((q|r|rs|sv)\)$|^signatures.*\((s)\)$`)
	notLetter     = regexp.MustCompile(`[^\p{L}\d]`)
	summaryRow    = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|average|mean|median|min|max)\b`)
)

// ReadCSV reads a table with a row for each time slot and the columns Q, R, Rs, S and Sv, in any order
// and among others. decimal is "." or ",", or empty to tell from the numbers. The values are counts
// for a slot of the given length, or with none, rates. The notes say what was left out.
func ReadCSV(in io.Reader, decimal string, length time.Duration) (slots []Slot, notes []string, err error) {
	limited := &io.LimitedReader{R: in, N: maxCSVBytes + 1}
	rows := table.NewReader(limited)
	cells, notes, err := readCells(rows, length)
	if limited.N == 0 {
		err = errors.New("it is larger than the limit of 64 MiB for a CSV: use longer time slots, or fewer days")
	}
	if err == nil && decimal == "" {
		decimal, err = decimalMark(cells, rows.Separator)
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
			return nil, nil, row[Rs].errorf("%s signed responses are more than all %s responses: "+
				"check the order of the columns", row[Rs].text, row[R].text)
		}
		slots = append(slots, s)
	}
	if i := sumRow(slots); i >= 0 {
		line := cells[i*len(Variables)].line
		notes = append(notes, fmt.Sprintf("Line %d is the sum of the others, and was left out.", line))
		slots = slices.Delete(slots, i, i+1)
	}
	return slots, notes, nil
}

// sumRow returns the index of a row that is the sum of those above it or below it, or -1.
func sumRow(slots []Slot) int {
	if len(slots) <= FewestSlots {
		return -1
	}
	rates := Column(slots, Q)
	top := slices.Index(rates, slices.Max(rates))
	for _, others := range [][]Slot{slots[:top], slots[top+1:]} {
		rest := slots[top]
		for _, s := range others {
			for v := range rest {
				rest[v] -= s[v]
			}
		}
		// A spreadsheet adds up before it rounds.
		if len(others) >= FewestSlots && max(slices.Max(rest[:]), -slices.Min(rest[:])) < 0.005*rates[top] {
			return top
		}
	}
	return -1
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

// columnsOf returns the columns that a row names for each variable, and the variables that it does not name.
func columnsOf(row table.Row) (columns [len(Variables)][]int, missing []string) {
	for i, heading := range row.Cells {
		if v := variableNamed(heading); v >= 0 {
			columns[v] = append(columns[v], i+1)
		}
	}
	for v, found := range columns {
		if found == nil {
			missing = append(missing, Variables[v].Symbol)
		}
	}
	return columns, missing
}

func findColumns(rows *table.Reader, length time.Duration) (columns [len(Variables)][]int, err error) {
	const want = "name the columns Q, R, Rs, S and Sv, separated by commas, semicolons or tabs"
	score := func(head []table.Row, i int) int {
		_, missing := columnsOf(head[i])
		return len(Variables) - len(missing) - 1 // One heading alone is chance.
	}
	rows.FindHeader(score)
	if rows.Header.Line == 0 {
		rows.Uncomment()
		rows.FindHeader(score)
	}
	line := rows.Header.Line
	if line == 0 {
		if _, err := rows.Next(); err != nil && !errors.Is(err, io.EOF) {
			return columns, err
		}
		return columns, fmt.Errorf("no header row in the first %d rows: %s", table.HeaderRows, want)
	}
	columns, missing := columnsOf(rows.Header)
	if missing != nil {
		return columns, fmt.Errorf("line %d has no column %s: %s", line, strings.Join(missing, " or "), want)
	}
	for v, found := range columns {
		if len(found) > 1 {
			return columns, fmt.Errorf("line %d has %d columns for %s: keep one", line, len(found), Variables[v].Symbol)
		}
		if err := checkUnit(rows.Header.Cell(found[0]), length); err != nil {
			return columns, fmt.Errorf("line %d: %w", line, err)
		}
	}
	return columns, nil
}

// readCells returns the five values of each row after the header.
func readCells(rows *table.Reader, length time.Duration) (cells []cell, notes []string, err error) {
	columns, err := findColumns(rows, length)
	if err != nil {
		return nil, nil, err
	}
	for {
		row, err := rows.Next()
		switch width := len(rows.Header.Cells); {
		case errors.Is(err, io.EOF):
			return cells, notes, nil
		case err != nil:
			return nil, nil, err
		case row.Err != nil:
			return nil, nil, fmt.Errorf("line %d: %w", row.Line, row.Err)
		case summaryRow.MatchString(row.Cell(1)):
			notes = append(notes, fmt.Sprintf("Line %d (%q) is no time slot, and was left out.", row.Line, row.Cell(1)))
			continue
		case row.Width() > rows.Header.Width() && len(row.Cells) > width:
			return nil, nil, fmt.Errorf("line %d has %d fields, and the header %d: "+
				"put quotation marks around values that contain %q", row.Line, len(row.Cells), width, rows.Separator)
		}
		for v, found := range columns {
			c := cell{row.Cell(found[0]), row.Line, v}
			if c.text == "" {
				return nil, nil, c.errorf("there is no value: fill it in, or remove the line")
			}
			cells = append(cells, c)
		}
	}
}
