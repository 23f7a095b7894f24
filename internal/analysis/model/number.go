package model

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"dnslab/internal/x/table"
)

// decimalMark finds the file's mark from any number that can be read in only one way.
func decimalMark(cells []cell, separator rune) (string, error) {
	var unclear *cell
	for i, c := range cells {
		if !strings.ContainsAny(c.text, ".,") {
			continue
		}
		_, point := table.Number(c.text, ".")
		_, comma := table.Number(c.text, ",")
		switch {
		case point && !comma:
			return ".", nil
		case comma && !point:
			return ",", nil
		// Where commas part the columns, a point is a decimal point.
		case point && unclear == nil && (separator != ',' || strings.Contains(c.text, ",")):
			unclear = &cells[i]
		}
	}
	if unclear != nil {
		return "", unclear.errorf("%s can be read in two ways: give the decimal mark, with --decimal . or --decimal ,", unclear.text)
	}
	return ".", nil
}

func (c cell) number(decimal string) (float64, error) {
	v, ok := table.Number(c.text, decimal)
	if !ok {
		return 0, c.errorf("%q is not a number like 1234%s5, and zero or more: mend it, or remove the line", c.text, decimal)
	}
	if v > 1e15 {
		return 0, c.errorf("%s is too large for a count: mend it, or remove the line", c.text)
	}
	return v, nil
}

var (
	// unitForm matches a unit without its brackets and blanks: what is counted, and perhaps in what time.
	unitForm = regexp.MustCompile(`^(?:[1#nqr]|counts?|(?:outgoing|upstream|signed)?` +
		`(?:queries|responses|signatures|verifications))?(?:(?:/|per|p)(\d*)(s|sec|second|min|minute|h|hour)s?)?$`)
	unitMarks = regexp.MustCompile(`[][()（）_\s]`)
	unitTimes = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour}
)

// checkUnit fails if a heading has a unit other than that in which its column is read: one for each slot of the given
// length, or with none, for each second.
func checkUnit(heading string, length time.Duration) error {
	text := headingUnit.FindString(headingSymbol.ReplaceAllString(strings.ToLower(heading), ""))
	unit := unitForm.FindStringSubmatch(unitMarks.ReplaceAllString(text, ""))
	if unit == nil {
		return fmt.Errorf("the unit of %q is not known: give values per second, under a heading such as Q (1/s)", heading)
	} else if unit[2] == "" {
		return nil
	}
	n, _ := strconv.Atoi(unit[1])
	if per := time.Duration(max(n, 1)) * unitTimes[unit[2][0]]; per != cmp.Or(length, time.Second) {
		return fmt.Errorf("the values under %q are counts for %v: give --slot %[2]v", heading, per)
	}
	return nil
}
