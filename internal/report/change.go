package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// change is the answer to a study's change, as the page, change.md and the terminal all give it.
type change struct {
	Verdict, Why string
	// Good and Bad say how the verdict is to look.
	Good, Bad   bool
	Asked       string
	Differences []difference
	Figures     table
	// Key says how the figures were measured.
	Key          string
	Grew         table
	Notes, Edits []string
}

type difference struct {
	Head     string
	Examples []example
}

type example struct{ Question, From, To string }

// mostKinds is how many kinds of difference are shown. summary.json has them all.
const mostKinds = 6

func newChange(c analysis.Change, summary analysis.Summary) change {
	shown := change{
		Verdict: string(c.Verdict), Why: c.Why.String(), Notes: finding.Strings(c.Notes...), Edits: finding.Strings(c.Edits...),
		Good: c.Verdict == analysis.SameCost || c.Verdict == analysis.Faster, Bad: c.Verdict == analysis.Slower || c.Verdict == analysis.DifferentAnswers,
		Figures: table{Head: []string{"Figure", c.From, c.To, c.To + " over " + c.From}}, Grew: growthTable(c.Grew, c.From, c.To),
	}
	if a := c.Answers; a != nil {
		shown.Asked = askedSentence(*a, c.From)
		for _, d := range lo.Subset(a.Differences, 0, mostKinds) {
			group := difference{Head: fmt.Sprintf("%s: %s", d.Kind, plural(d.Count, "question"))}
			for _, e := range d.Examples {
				question := strings.TrimSuffix(e.Question+", from "+e.Network, ", from ")
				group.Examples = append(group.Examples, example{question, c.From + ": " + e.From, c.To + ": " + e.To})
			}
			shown.Differences = append(shown.Differences, group)
		}
		if rest := len(a.Differences) - mostKinds; rest > 0 {
			shown.Differences = append(shown.Differences, difference{Head: "summary.json has " + plural(rest, "further kind")})
		}
	}
	for _, f := range c.Figures {
		shown.Figures.Rows = append(shown.Figures.Rows, []cell{
			{Text: figureLabel(f)}, figureCell(unit.Number(f.From)), figureCell(unit.Number(f.To)), {Text: f.Ratio.Times().String()},
		})
	}
	if len(c.Figures) > 0 {
		shown.Key = fmt.Sprintf("The ratios have 95%% intervals. The verdict rests on %s.", plural(c.Rounds, "paired round"))
	}
	for _, p := range summary.Profiles {
		if p.Study == c.Study && p.Problem != "" {
			shown.Notes = append(shown.Notes, noProfile(p))
		}
	}
	return shown
}

func askedSentence(a record.Answers, from string) string {
	text := "Both sides were asked " + plural(a.Questions, "distinct question")
	if a.Asked > a.Questions {
		text += fmt.Sprintf(", or %s with each client's counted apart", count(a.Asked))
	}
	if text += "."; a.Stopped {
		text += " The rest were left, since the answers had already differed."
	}
	if a.LeftOut > 0 {
		text += fmt.Sprintf(" The load leaves out the %s that were refused or dropped.", count(a.LeftOut))
	}
	if a.Unsteady > 0 {
		text += fmt.Sprintf(" For %s, two copies of %s did not answer alike, so only what they agree on was compared.", count(a.Unsteady), from)
	}
	return text
}

func figureLabel(f analysis.Figure) string {
	m := metric.Named(f.Metric)
	label := lo.ValueOr(map[string]string{
		"qps": "Capacity", "cpu_us_per_answer": "CPU per answer", "p99_ms": "p99 latency", "server_rss_mb": "Memory",
	}, f.Metric, m.Label)
	if m.Is(metric.Latency) && f.RateQPS > 0 {
		label += " at " + unit.Number(f.RateQPS) + "/s"
	}
	return label + ", " + m.Unit
}

func growthTable(grew []analysis.Growth, from, to string) table {
	t := table{Head: []string{"Grew most, in µs per answer", from, to}}
	for _, g := range grew {
		t.Rows = append(t.Rows, []cell{{Text: g.Function}, figureCell(fmt.Sprintf("%.1f", g.FromUS)), figureCell(fmt.Sprintf("%.1f", g.ToUS))})
	}
	return t
}

func (t *terminal) table(shown table) {
	if len(shown.Rows) == 0 {
		return
	}
	w := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s\n", strings.Join(lo.Map(shown.Head, func(s string, _ int) string { return oneLine(s) }), "\t"))
	for _, row := range shown.Rows {
		fmt.Fprintln(w, strings.Join(lo.Map(row, func(c cell, _ int) string { return oneLine(c.Text) }), "\t"))
	}
	w.Flush()
}

// item writes a text whose first line has a mark in front.
func (t *terminal) item(mark, text string) {
	for _, line := range wrap(text, narrowerThan(max(t.width, 40)-len(mark))) {
		fmt.Fprintln(t, mark+line)
		mark = strings.Repeat(" ", len(mark))
	}
}

// change ends with the verdict, so that it is what stays on the screen.
func (t *terminal) change(c change) {
	if len(c.Edits) > 0 {
		t.WriteString("\nWhat the lab changed in its copies of the files:\n")
	}
	for _, edit := range c.Edits {
		t.item("- ", edit)
	}
	t.WriteString("\n")
	t.say(c.Asked)
	for _, d := range c.Differences {
		t.WriteString("\n")
		t.say(d.Head)
		for _, e := range d.Examples {
			t.item("  ", e.Question)
			t.item("    ", e.From)
			t.item("    ", e.To)
		}
	}
	t.table(c.Figures)
	t.say(c.Key)
	t.table(c.Grew)
	for _, note := range c.Notes {
		t.WriteString("\n")
		t.say(note)
	}
	t.WriteString("\n")
	t.say(c.Verdict + ": " + c.Why)
}

// Changes writes only the answers to a run's changes. A width of zero is 80.
func Changes(w io.Writer, summary analysis.Summary, width int) error {
	t := newTerminal(width)
	t.changes(summary)
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *terminal) changes(summary analysis.Summary) {
	for _, c := range summary.Changes {
		t.change(newChange(c, summary))
	}
}
