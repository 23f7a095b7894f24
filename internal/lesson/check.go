package lesson

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab"
	"dnslab/internal/analysis"
	"dnslab/internal/lesson/shell"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/x/document"
)

// mostChoices is how many a digit key can pick from.
const mostChoices = 9

// checker finds what would otherwise go wrong in front of an audience.
type checker struct {
	document.Decoder
	lesson *Lesson
	// measured holds the scenarios of the steps so far.
	measured []string
	// lost is set once a claim is unknown, and with it what has been measured.
	lost bool
}

func (c *checker) script(n *document.Node) {
	l := c.lesson
	if l.Dashboard != "" {
		files, _ := fs.Glob(dnslab.Files, "grafana/dashboards/*.json") // Only a bad pattern fails.
		names := lo.Map(files, func(file string, _ int) string { return strings.TrimSuffix(path.Base(file), ".json") })
		c.among(n.Near("dashboard"), "dashboard", l.Dashboard, names)
	}
	entries := n.Get("steps").Elements()
	if len(l.Steps) == 0 || len(l.Steps) != len(entries) {
		c.Add(n.Near("steps"), `the lesson needs steps, none of them empty: list them, as in "- title: Hello"`)
		return
	}
	for i, step := range l.Steps {
		c.step(step, entries[i])
	}
}

// among reports whether a word is one of the choices, and adds a problem if not.
func (c *checker) among(at *document.Node, what, word string, choices []string) bool {
	if !slices.Contains(choices, word) {
		c.Add(at, "there is no %s %q: %s", what, word, document.Suggest(word, choices))
	}
	return slices.Contains(choices, word)
}

// stepKeys holds the keys that go with each kind of step, beside title and say.
var stepKeys = map[string][]string{
	"claim":    {"ask", "outcomes", "chart", "metrics"},
	"commands": {"ask", "outcomes", "scenario", "config", "hide"},
	"wire":     nil,
}

func (c *checker) step(step Step, n *document.Node) {
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(stepKeys)), func(kind string) bool { return !n.Has(kind) })
	if len(kinds) > 1 {
		c.Add(n, "a step cannot have both %s and %s: make it two steps", kinds[0], kinds[1])
		return
	}
	kind := strings.Join(kinds, "")
	for _, key := range n.Without(slices.Concat(stepKeys[kind], []string{kind, "title", "say"})...).Keys {
		owners := slices.DeleteFunc(slices.Sorted(maps.Keys(stepKeys)), func(kind string) bool { return !slices.Contains(stepKeys[kind], key.Text) })
		if owners != nil {
			c.Add(key, "%s has no effect here: it goes in a step with %s", key.Text, strings.Join(owners, " or "))
		}
	}
	switch kind {
	case "claim":
		c.claim(step, n)
	case "commands":
		c.commands(step, n)
	case "wire":
		if s, ok := c.scenario(n.Near("wire"), step.Wire); ok && !slices.Contains([]load.Transport{load.UDP, load.TCP, load.DoT}, s.Load.Transport) {
			c.Add(n.Near("wire"), "%s uses %s, and only udp, tcp and dot can be shown", s.ID, s.Load.Transport)
		}
	default:
		if step.Say == "" {
			c.Add(n, "the step has nothing to show: give it say, claim, wire or commands")
		}
	}
	if step.Ask != "" && stepKeys[kind] != nil && (len(step.Outcomes) < 2 || len(step.Outcomes) > mostChoices) {
		c.Add(n.Near("ask"), "a question needs from 2 to %d outcomes to guess among", mostChoices)
	}
	for i, outcome := range step.Outcomes {
		at := n.Get("outcomes").Elements()[i]
		if step.Ask != "" && outcome.Guess == "" {
			c.Add(at, `the step asks a question, so each outcome needs the key "guess"`)
		}
		for _, quoted := range quote.FindAllStringSubmatch(outcome.Explain, -1) {
			c.metric(at.Near("explain"), quoted[1])
			if !c.lost && !slices.Contains(c.measured, plan.Whole(quoted[2])) {
				c.Add(at.Near("explain"), "%s quotes a scenario that no step so far measures: %s", quoted[0], document.Suggest(quoted[2], c.measured))
			}
		}
	}
}

func (c *checker) metric(at *document.Node, name string) {
	c.among(at, "metric", name, metric.Names(metric.All))
}

func (c *checker) scenario(at *document.Node, id string) (plan.Scenario, bool) {
	ids := lo.Map(c.lesson.Plan.Scenarios, func(s plan.Scenario, _ int) string { return s.ID })
	if !c.among(at, "scenario", id, ids) {
		return plan.Scenario{}, false
	}
	s, _ := c.lesson.Plan.Scenario(id)
	if len(s.Host) > 0 || s.Search != nil || s.Load.Engine == plan.NoEngine {
		c.Add(at, "a lesson cannot show %s: choose a scenario with one plain load, and without host or search", id)
	}
	return s, true
}

func (c *checker) claim(step Step, n *document.Node) {
	ids := lo.Map(c.lesson.Plan.Claims, func(claim plan.Claim, _ int) string { return claim.ID })
	at := n.Near("claim")
	if claim, _ := c.lesson.claim(step); !c.among(at, "claim", step.Claim, ids) {
		c.lost = true
	} else {
		if !slices.Contains([]string{analysis.Higher, analysis.Same, analysis.Lower, "not-higher"}, claim.Relation) {
			c.Add(at, "a step sets two scenarios against each other: give the claim %s the relation higher, lower, same or not-higher", claim.ID)
		}
		for _, id := range claim.Of {
			c.scenario(at, id)
		}
		c.measured = append(c.measured, claim.Of...)
	}
	if step.Ask == "" {
		c.Add(n, `a step with a claim needs a question, under "ask"`)
	}
	whens := lo.Map(step.Outcomes, func(o Outcome, _ int) string { return o.When })
	if slices.Sort(whens); !slices.Equal(whens, []string{analysis.Higher, analysis.Lower, analysis.Same}) {
		c.Add(n.Near("outcomes"), "a measurement can go three ways: give one outcome each for higher, same and lower")
	}
	if len(step.Chart) > 2 {
		c.Add(n.Near("chart"), "a page has room for two charts")
	}
	for _, name := range step.Metrics {
		c.metric(n.Near("metrics"), name)
	}
}

func (c *checker) commands(step Step, n *document.Node) {
	expression := func(at *document.Node, text string) {
		if _, err := regexp.Compile(text); err != nil {
			c.Add(at, "%v", err)
		}
	}
	expression(n.Near("config"), step.Config)
	expression(n.Near("hide"), step.Hide)
	for i, outcome := range step.Outcomes {
		expression(n.Get("outcomes").Elements()[i].Near("when"), outcome.When)
	}
	if step.Scenario == "" || len(step.Commands) == 0 {
		c.Add(n, `the step needs commands, and under "scenario" the one whose servers they ask`)
		return
	}
	s, known := c.scenario(n.Near("scenario"), step.Scenario)
	for i, command := range step.Commands {
		at := n.Get("commands").Elements()[i]
		if words := strings.Fields(command); len(words) == 0 || !slices.Contains(programs, words[0]) || strings.ContainsAny(command, "|&;<>`'\"") {
			c.Add(at, "a command is one of %s with its arguments: there is no shell, so no quote, pipe or second command", strings.Join(programs, ", "))
		}
		os.Expand(command, func(name string) string {
			if known {
				c.among(at, "variable", name, shell.Names(slices.Sorted(maps.Keys(s.Servers))))
			}
			return ""
		})
	}
}
