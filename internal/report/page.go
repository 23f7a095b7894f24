package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
	"dnslab/internal/x/printable"
)

// page is what the report says, in every format. The templates only lay it out.
type page struct {
	Title, Byline, Command string
	Notices                []notice
	Findings               []string
	Changes                []change
	Verdicts               []verdict
	// Tally counts the verdicts, and Effects is their chart.
	Tally    string
	Effects  figure
	Ticks    []tick
	Studies  []section
	Host     []fact
	Versions []fact
	Images   []fact
	Edited   []fact
}

// Alerts come before any figure.
func (p page) Alerts() []notice { return weighing(p.Notices, alert, grave) }

// Asides may wait until a reader asks.
func (p page) Asides() []notice { return weighing(p.Notices, aside) }

// AsideHeads names them.
func (p page) AsideHeads() string {
	return strings.Join(lo.Uniq(lo.Map(p.Asides(), func(n notice, _ int) string { return n.Head })), " ")
}

type fact struct{ Name, Value string }

type table struct {
	Title string
	Head  []string
	Rows  [][]cell
	// Plain is set for one that fits a phone as it is, so that its cells need not repeat their heads.
	Plain bool
}

type cell struct {
	// Small is a second line, and Anchor what Text links to.
	Text, Small, Anchor string
	// Class is a class of report.css, such as "number" or "bad".
	Class string
}

// section is one study.
type section struct {
	*plan.Plan
	Anchor, Heading string
	// Labels must be read with its figures, and Tag is set if its rates were lowered to suit the host.
	Labels []fact
	Tag    string
	// About is the first paragraph of the plan's, and Method begins with the others.
	About      string
	Method     []string
	Scoreboard []score
	// Held counts its claims by verdict, and Highlights stand for them.
	Held           string
	Highlights     []highlight
	Checks, Beside table
	// Further holds the figures that are folded away.
	Figures, Further []figure
	// Flames are the profiles, and Grew sets those of two scenarios against each other.
	Flames []flame
	Grew   []table
	// ByResults is set where the table of results is the study's answer, and short enough to show at once.
	ByResults       bool
	Results, Counts table
	Warnings        []warningGroup
	Unmeasured      table
	Details         []detail
}

// labelsInBrief is for a figure that has left the page.
func (s section) labelsInBrief() string {
	if len(s.Labels) == 0 {
		return ""
	}
	names := lo.Uniq(lo.Map(s.Labels, func(f fact, _ int) string { return f.Name }))
	return " See the report for this study's " + inSeries(names...) + "."
}

// Spoilt reports whether a trial of it was invalid.
func (s section) Spoilt() bool {
	return slices.ContainsFunc(s.Unmeasured.Rows, func(row []cell) bool { return row[1].Class == "bad" })
}

// manyScenarios is the most that are listed in full before a reader asks.
const manyScenarios = 24

// newOutline has all that needs no drawing, which is enough for a terminal.
func newOutline(run *record.Run, summary analysis.Summary, anchors names, others ...*record.Run) page {
	p := page{
		Title: "DNS performance report", Byline: byline(run), Command: shellescape.QuoteCommand(run.Command),
		Notices: notices(run, summary), Findings: findings(run, summary),
		Verdicts: verdicts, Tally: talliedByOrigin(summary.Claims), Ticks: effectTicks,
		Host: machineFacts(run), Versions: facts(run.Versions), Images: facts(run.Images), Edited: facts(run.EditedFiles),
	}
	for _, c := range summary.Changes {
		p.Changes = append(p.Changes, newChange(c, summary))
	}
	for i := range run.Plans {
		p.Studies = append(p.Studies, newSection(&run.Plans[i], summary, anchors))
	}
	p.markMoved(others)
	for i, s := range p.Studies {
		p.Studies[i].Highlights = highlights(s.Scoreboard, lo.Ternary(len(run.Plans) > 1, 2, fewSentences))
	}
	if len(p.Studies) == 1 {
		p.Title = p.Studies[0].Heading
	}
	return p
}

func newSection(plan *plan.Plan, summary analysis.Summary, anchors names) section {
	s := section{Plan: plan, Anchor: anchors.take("study", plan.Study), Heading: cmp.Or(plan.Title, plan.Study)}
	for paragraph := range strings.SplitSeq(printable.String(plan.About), "\n\n") {
		if paragraph = oneLine(paragraph); s.About == "" {
			s.About = paragraph
		} else if paragraph != "" {
			s.Method = append(s.Method, paragraph)
		}
	}
	claims := lo.Filter(summary.Claims, func(c analysis.Claim, _ int) bool { return c.Study == plan.Study })
	for _, c := range claims {
		row := newScore(c)
		row.Anchor = anchors.take("claim", c.Study, c.ID)
		s.Scoreboard = append(s.Scoreboard, row)
	}
	if groups := origins(claims); len(groups) > 0 {
		s.Held = groups[0].words(hasPaper(*plan)) + ": " + tallied(groups[0].claims)
	}
	if slices.ContainsFunc(claims, func(c analysis.Claim) bool { return c.Synthetic }) {
		s.Labels = []fact{{"synthetic workload", "What follows from how a workload was built may not hold for real traffic."}}
	}
	for _, note := range summary.Notes {
		switch {
		case note.Study != plan.Study || note.Warning:
		case note.Scaled:
			s.Tag = "scaled rates"
			s.Labels = append(s.Labels, fact{s.Tag, note.Text.String()})
		default:
			s.Method = append(s.Method, note.Text.String())
		}
	}
	s.Method = append(s.Method, pairing(plan, summary)...)
	s.Checks, s.Beside, s.Unmeasured = thresholdTable(plan.Study, summary), setupTable(plan), unmeasuredTable(plan.Study, summary)
	return s
}

func newPage(run *record.Run, summary analysis.Summary, others []*record.Run) page {
	anchors, files := names{}, names{}
	p := newOutline(run, summary, anchors, others...)
	origin := "Measured by dnslab: " + p.Byline + "."
	for _, n := range p.Alerts() {
		origin += " " + n.String()
	}
	p.Effects = effectsFigure(p.Studies)
	p.Effects.Name, p.Effects.origin = files.take("claims"), origin
	for i := range p.Studies {
		s := &p.Studies[i]
		subjects := subjectsOf(run, s.Plan, summary, anchors)
		s.Figures, s.Further = figuresOf(s.Plan, nameable(s.Plan, summary, subjects), files)
		for _, figures := range [][]figure{s.Figures, s.Further} {
			for j := range figures {
				figures[j].origin = origin + s.labelsInBrief()
			}
		}
		s.Flames, s.Grew = flamesOf(s.Study, summary, files), growthOf(s.Plan, summary)
		subjects = slices.DeleteFunc(subjects, func(s subject) bool { return len(s.trials) == 0 })
		s.ByResults = len(subjects) <= manyScenarios && len(s.Claims) == 0 && s.Change == nil
		s.Results, s.Counts, s.Warnings = resultsTable(subjects), countsTable(subjects), groupWarnings(subjects, s.Study, anchors)
		s.Details = detailsOf(subjects, s.Warnings, anchors)
	}
	return p
}

func byline(run *record.Run) string {
	parts := []string{run.Started.UTC().Format("2 January 2006, 15:04 UTC")}
	for _, plan := range run.Plans {
		if plan.Profile != "" {
			parts = with(parts, "profile "+plan.Profile)
		}
	}
	trials := plural(len(run.Trials), "trial")
	if !run.Finished.IsZero() {
		trials += " in " + run.Finished.Sub(run.Started).Round(time.Second).String()
	}
	parts = append(parts, trials)
	if run.Host.Cores > 0 {
		parts = append(parts, strings.TrimSuffix(plural(run.Host.Cores, "core")+" of "+run.Host.CPU, " of "))
	}
	return strings.Join(parts, " · ")
}

func machineFacts(run *record.Run) []fact {
	all := append(hostFacts(run.Host), fact{"Runner", run.Runner})
	for _, f := range hostFacts(run.LoadHost) {
		all = append(all, fact{"The load's host: " + strings.ToLower(f.Name), f.Value})
	}
	return given(all)
}

func hostFacts(h record.Host) []fact {
	all := []fact{{"Processor", h.CPU}, {"Architecture", h.Arch}, {"System", h.OS}, {"Kernel", h.Kernel}, {"Control groups", h.Cgroup},
		{"Frequency governor", h.Governor}, {"Congestion control", h.Congestion}, {"Interrupts are charged to", h.Interrupts}}
	if h.ReceiveMax > 0 {
		all = append(all, fact{"Socket buffers", fmt.Sprintf("%s KiB to receive, and on request %s; %s to send",
			count(h.ReceiveDefault>>10), count(h.ReceiveMax>>10), count(h.SendMax>>10))})
	}
	if h.Cores > 0 {
		all = slices.Insert(all, 1, fact{"Cores", count(h.Cores)})
	}
	if h.Cores > 0 && h.MemoryBytes > 0 {
		all = slices.Insert(all, 2, fact{"Memory", unit.Number(float64(h.MemoryBytes)/(1<<30)) + " GiB"})
	}
	return all
}

// given drops the facts that have no value.
func given(all []fact) []fact {
	return slices.DeleteFunc(all, func(f fact) bool { return f.Value == "" })
}

func facts(values map[string]string) (all []fact) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, fact{name, values[name]})
	}
	return all
}
