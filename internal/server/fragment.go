package server

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

// wholes holds, for each usual file, what only a whole one has.
var wholes = map[string]*regexp.Regexp{
	"named.conf": regexp.MustCompile(`(?m)^options\s*\{|^include\s+"\S*named\.conf`),
	// Clauses add to the lab's, so a file is whole when it says where and how the process runs.
	"unbound.conf": regexp.MustCompile(`(?ms)^include-toplevel:|^server:.*^\s*(interface|port|chroot|directory|username|pidfile):`),
	// It starts with a snippet, or with a server block's zone or port. No plugin's name has a dot or a colon.
	"Corefile": regexp.MustCompile(`\A(\s*#.*\n)*\s*(\(\w+\)|(\w+://)?[\w-]*(\.[\w./-]*|:\d+))[^\n{]*\{`),
}

// RefuseWhole returns an error for a text that is a server's whole configuration, or the path of one.
func RefuseWhole(texts ...string) error {
	for _, text := range texts {
		words := strings.Fields(text)
		for _, file := range slices.Sorted(maps.Keys(wholes)) {
			if wholes[file].MatchString(text) || len(words) == 1 && strings.HasSuffix(words[0], file) {
				return fmt.Errorf("this is a whole %s: compare two with \"dnslab ab\", or in a study "+
					"set load.target to custom and name the file in servers.custom.config", file)
			}
		}
	}
	return nil
}
