package server

import (
	"regexp"
	"strconv"
)

// LastNumber returns the number that a user's lines last give a setting, or zero. It reads "name: 5",
// "name 5" and "name(5)" at the start of a line, and so leaves comments out.
func LastNumber(fragment, name string) (number int) {
	setting := regexp.MustCompile(`(?m)^\s*(?:server:\s*)?` + regexp.QuoteMeta(name) + `[:( \t"]+(\d{1,9})\b`)
	for _, found := range setting.FindAllStringSubmatch(fragment, -1) {
		number, _ = strconv.Atoi(found[1]) // Nine digits always fit.
	}
	return number
}
