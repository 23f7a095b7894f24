package lesson

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/catalog"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// source is a part of a scenario's set-up: a file, a command or what the lab does for it.
type source struct {
	lines []string
	// program is set for a command, whose lines are its flags.
	program string
}

// sources holds all that a scenario runs with, by a heading for each.
func sources(s plan.Scenario, setup Setup) map[string]source {
	all := map[string]source{}
	var lab check.Notes
	for _, server := range slices.Sorted(maps.Keys(setup.Servers)) {
		config := setup.Servers[server]
		for file, text := range config.Files {
			all[server+": "+file] = source{lines: settings(text)}
		}
		if len(config.Command) > 0 {
			all[server+": its command"] = flags(config.Command)
		}
		lab.If(config.CPULimit > 0, "%s: CPU limit of %s cores", server, unit.Number(config.CPULimit))
		lab.If(config.Image != "", "%s: image %s", server, config.Image)
		lab.If(config.Key == "rsa", "%s: an RSA key", server)
	}
	if engine, tells := catalog.Engines[s.Load.Engine].(load.Commander); tells {
		if argv, err := engine.Command(setup.Load); err == nil {
			all["The load's command"] = flags(argv)
		}
	} else {
		lab.Add("load: %s %+v", s.Load.Engine, s.Load.Shape)
	}
	lab.If(s.RTT > 0, "round trip: %s more", s.RTT)
	lab.If(s.ColdStart, "a cold start")
	lab.If(s.ServerCores > 1, "cores for the server: %d", s.ServerCores)
	lab.If(s.Pods > 1, "load pods: %d", s.Pods)
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		lab.Add("%s: %s", name, s.Actors[name])
	}
	for _, f := range s.Faults {
		lab.Add("at %s: %s", f.At, f.Planned())
	}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		lab.Add("a further load: %s, at %s queries/s", name, s.Loads[name].Rate)
	}
	all["The lab"] = source{lines: lab}
	return all
}

// settings returns a file's lines, less its comments.
func settings(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line = screen.Clean(line)
		if line != "" && !slices.ContainsFunc([]string{"#", "//", "-- "}, func(mark string) bool { return strings.HasPrefix(line, mark) }) {
			lines = append(lines, line)
		}
	}
	return lines
}

func flags(argv []string) (s source) {
	for _, word := range argv {
		switch last := len(s.lines) - 1; {
		case strings.HasPrefix(word, "-"):
			s.lines = append(s.lines, word)
		case last < 0:
			s.program = strings.TrimSpace(s.program + " " + word)
		default:
			s.lines[last] += " " + word
		}
	}
	return s
}

// beyond returns what a source has and another lacks. A command's flags stay on one line.
func (s source) beyond(other source) (lines []string) {
	rest := slices.Clone(other.lines)
	for _, line := range s.lines {
		if i := slices.Index(rest, line); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		} else {
			lines = append(lines, line)
		}
	}
	if s.program != "" && lines != nil {
		return []string{s.program + " … " + strings.Join(lines, " ")}
	}
	return lines
}

// changes shows every line in which two scenarios' set-ups differ.
func changes(pair [2]plan.Scenario, setups [2]Setup) []string {
	before, after := sources(pair[0], setups[0]), sources(pair[1], setups[1])
	var lines []string
	for _, heading := range slices.Sorted(maps.Keys(lo.Assign(before, after))) {
		removed, added := before[heading].beyond(after[heading]), after[heading].beyond(before[heading])
		if removed != nil || added != nil {
			lines = slices.Concat(lines, screen.Item("  ", heading), marked(screen.Red, "- ", removed), marked(screen.Green, "+ ", added))
		}
	}
	if lines == nil {
		return screen.Prose("No line of configuration, and no flag of the load, differs between the two.")
	}
	return append(screen.Prose(fmt.Sprintf("What changes from %q to %q:", name(pair[0]), name(pair[1]))), lines...)
}

// marked cuts a long line short: what does not fit is seldom more than a key's digest.
func marked(style screen.Style, mark string, lines []string) (shown []string) {
	for _, line := range lines {
		shown = append(shown, style.On(screen.Fit("    "+mark+screen.Clean(line), screen.Width)))
	}
	return shown
}
