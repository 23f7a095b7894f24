package server

import (
	"fmt"
	"regexp"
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

// wholes holds, for each usual file, what only a whole one has, and where its lines belong.
var wholes = []struct {
	file    string
	sign    *regexp.Regexp
	instead string
}{
	{
		"named.conf", regexp.MustCompile(`(?m)^options\s*\{|^include\s+"\S*named\.conf`),
		"put the lines of its options block in servers.bind.options, its other statements in servers.bind.config, " +
			"and a zone in servers.bind.zone_file (servers.bind-resolver has options and config too)",
	},
	{
		// Clauses add to the lab's, so a file is whole when it says where and how the process runs.
		"unbound.conf",
		regexp.MustCompile(`(?ms)^include-toplevel:|^server:.*^\s*(interface|port|chroot|directory|username|pidfile):`),
		"put the lines of its server clause in servers.unbound.options, without interface, port, chroot, directory, " +
			"username and pidfile, and its other clauses in servers.unbound.config",
	},
	{
		// It starts with a snippet, or with a server block's zone or port. No plugin's name has a dot or a colon.
		"Corefile", regexp.MustCompile(`\A(\s*#.*\n)*\s*(\(\w+\)|(\w+://)?[\w-]*(\.[\w./-]*|:\d+))[^\n{]*\{`),
		"put the plugins of its server block in servers.coredns.plugins, and the lines of its forward block in " +
			"servers.coredns.forward",
	},
}

// RefuseWhole returns an error for a text that is a server's whole configuration, or the path of one.
func RefuseWhole(texts ...string) error {
	for _, text := range texts {
		words := strings.Fields(text)
		for _, whole := range wholes {
			if whole.sign.MatchString(text) || len(words) == 1 && strings.HasSuffix(words[0], whole.file) {
				return fmt.Errorf("this is a whole %s, and dnslab takes only lines to add to its own: in a study file, %s",
					whole.file, whole.instead)
			}
		}
	}
	return nil
}
