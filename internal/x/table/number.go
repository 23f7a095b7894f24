package table

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	notations = map[string]*regexp.Regexp{".": notation(`\.`, `,`), ",": notation(`,`, `\.`)}
	marks     = regexp.MustCompile(`[^\deE+-]`)
)

func notation(decimal, group string) *regexp.Regexp {
	whole := `(\d+|[1-9]\d{0,2}([` + group + `\p{Zs}'’]\d{3})+)`
	return regexp.MustCompile(`^\+?(` + whole + `(` + decimal + `\d*)?|` + decimal + `\d+)([eE][-+]?\d{1,2})?$`)
}

// Number reads one that is not negative, with "." or "," for its decimal mark. Thousands may be grouped by the other
// mark, a space or an apostrophe.
func Number(text, decimal string) (float64, bool) {
	if !notations[decimal].MatchString(text) {
		return 0, false
	}
	parts := strings.Split(text, decimal)
	for i, part := range parts {
		parts[i] = marks.ReplaceAllString(part, "")
	}
	v, _ := strconv.ParseFloat(strings.Join(parts, "."), 64) // One that is too large is infinite.
	return v, true
}
