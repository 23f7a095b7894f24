package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
	"dnslab/internal/x/printable"
)

// rowFormat is 79 columns, since some terminals wrap on the 80th.
const (
	rowFormat = "%-22s %5s %9s %6s %6s %6s %7s %s"
	idColumns = 22
)

// manyCaveats is the most that the scoreboard spells out.
const manyCaveats = 12

// Header is the head of the table of scenarios, without a line end.
func Header() string {
	return fmt.Sprintf(rowFormat, "scenario", "runs", "QPS", "p50 ms", "p99 ms", "loss", "to auth", "limit")
}

// Row is a scenario's line under Header, without a line end. A percentile that falls among lost
// queries reads "lost".
func Row(s analysis.Scenario) string {
	id := []rune(oneLine(s.ID))
	if len(id) > idColumns {
		// Ids of one matrix differ at their ends.
		id = append(append(id[:9:9], '…'), id[len(id)-(idColumns-10):]...)
	}
	limit := limitWord(s)
	if !s.Valid {
		limit = "INVALID"
	}
	ms := func(v *float64) string {
		if v != nil && *v < 0.1 {
			return fmt.Sprintf("%.3f", *v)
		}
		return latency(s, v)
	}
	repeats := fmt.Sprintf("%d/%d", s.Repeats, s.PlannedRepeats)
	if len(repeats) > 5 {
		repeats = fmt.Sprint(s.Repeats)
	}
	return fmt.Sprintf(rowFormat, string(id), repeats, number(s.QPS.Median), ms(s.LatencyMS.P50), ms(s.LatencyMS.P99),
		percent(s.LossPercent), percent(s.Value("upstream_percent")), limit)
}

// terminal collects text that is wrapped to a width.
type terminal struct {
	strings.Builder
	width int
}

func newTerminal(width int) *terminal { return &terminal{width: cmp.Or(max(0, width), 80)} }

func (t *terminal) say(text string) {
	for _, line := range wrap(text, narrowerThan(t.width)) {
		fmt.Fprintln(t, line)
	}
}

// beside writes a text to the right of a word, such as its verdict.
func (t *terminal) beside(margin, text string) {
	const indent = len(analysis.NotMeasurable) + 2
	for _, line := range wrap(text, narrowerThan(max(t.width, 40)-indent)) {
		fmt.Fprintf(t, "%-*s%s\n", indent, margin, line)
		margin = ""
	}
}

// Results writes each study's table of scenarios, the claims and the thresholds, and ends with the findings, so
// that those are what stays on the screen. A width of zero is 80.
func Results(w io.Writer, run *record.Run, summary analysis.Summary, width int) error {
	t, p := newTerminal(width), newOutline(run, summary, names{})
	t.scenarios(summary)
	t.notices(weighing(p.Notices, ofStudy, aside))
	// The claims of several studies would take many screens.
	if len(run.Plans) == 1 || len(summary.Claims) <= manyScenarios {
		t.scoreboard(summary.Claims)
		for _, c := range summary.Controls {
			fmt.Fprintln(t)
			t.say(c.Text.String())
		}
	}
	if len(summary.Thresholds) > 0 {
		t.WriteString("\nThresholds\n\n")
	}
	for _, threshold := range summary.Thresholds {
		t.beside(string(threshold.Status), threshold.Scenario+": "+threshold.Text.String())
	}
	for _, p := range summary.Profiles {
		if p.Problem != "" && len(summary.Changes) == 0 {
			t.say(noProfile(p))
		}
	}
	t.findings(p)
	t.changes(summary)
	_, err := io.WriteString(w, strings.TrimPrefix(t.String(), "\n"))
	return err
}

func (t *terminal) notices(all []notice) {
	if len(all) > 0 {
		fmt.Fprintln(t)
	}
	for _, n := range all {
		t.say(n.String())
	}
}

func (t *terminal) findings(p page) {
	if len(p.Findings) > 0 {
		t.WriteString("\nFindings\n")
	}
	for _, s := range p.Studies {
		if len(s.Highlights) > 0 {
			fmt.Fprintln(t)
			t.say(labelled(s.Heading, s.Tag))
		}
		for _, h := range s.Highlights {
			t.item("- ", h.Sentence())
		}
	}
	if len(p.Findings) > 0 {
		fmt.Fprintln(t)
	}
	for _, sentence := range p.Findings {
		t.say(sentence)
	}
	t.notices(p.Alerts())
}

func (t *terminal) scenarios(summary analysis.Summary) {
	explain := false
	for _, own := range lo.PartitionBy(summary.Scenarios, func(s analysis.Scenario) string { return s.Study }) {
		fmt.Fprintf(t, "\n%s\n", oneLine(own[0].Study))
		if all := len(own); len(summary.Scenarios) > manyScenarios {
			own = slices.DeleteFunc(own, func(s analysis.Scenario) bool { return s.Valid })
			t.say(fmt.Sprintf("%d of %s are valid. The report and summary.csv list them all.",
				all-len(own), plural(all, "scenario")))
		}
		if len(own) > 0 {
			fmt.Fprintln(t, Header())
		}
		for _, s := range own[:min(len(own), manyScenarios)] {
			fmt.Fprintln(t, Row(s))
			explain = explain || math.Abs(lo.FromPtrOr(s.Value("upstream_percent"), 100)-100) >= 1
		}
	}
	if explain {
		fmt.Fprintln(t)
		t.say(`"to auth" is the queries that reached the lab's authoritative server, as a share of the answers. ` +
			"A cache or a local zone lowers it. It passes 100% where queries timed out or were sent again, or a resolver needed several.")
	}
}

func byStudy(claims []analysis.Claim) [][]analysis.Claim {
	return lo.PartitionBy(claims, func(c analysis.Claim) string { return c.Study })
}

// isLeftOut reports whether the run was not meant to measure any of a claim.
func isLeftOut(c analysis.Claim) bool {
	if len(c.Parts) > 0 {
		return lo.EveryBy(c.Parts, isLeftOut)
	}
	return !measured(c) && c.Why.Has(finding.NotChosen)
}

func (t *terminal) scoreboard(claims []analysis.Claim) {
	leftOut, claims := lo.FilterReject(claims, func(c analysis.Claim, _ int) bool { return isLeftOut(c) })
	if len(leftOut) > 0 {
		fmt.Fprintln(t)
		t.say("Not listed: " + plural(len(leftOut), "claim") + " whose scenarios the profile or --only left out.")
	}
	// Many claims share a scenario, so each caveat is written once, and referred to by number.
	var caveats []string
	for _, c := range claims {
		caveats = with(caveats, finding.Strings(c.Caveats...)...)
	}
	for _, own := range byStudy(claims) {
		fmt.Fprintf(t, "\nClaims of %s\n\n", oneLine(own[0].Study))
		for _, c := range own {
			t.claim(c, caveats)
		}
	}
	if len(caveats) > 0 {
		fmt.Fprintln(t)
	}
	if len(caveats) > manyCaveats {
		t.beside("caveats",
			"The report and claims.csv give all "+count(len(caveats))+". Read them before quoting a verdict.")
	} else {
		for i, caveat := range caveats {
			t.beside(fmt.Sprintf("caveat [%d]", i+1), caveat)
		}
	}
}

func (t *terminal) claim(c analysis.Claim, caveats []string) {
	if c.Synthetic {
		c.Text += " (synthetic workload)"
	}
	t.beside(string(c.Verdict), c.Text)
	if c.Published != "" && !c.Ours {
		t.beside("", "paper: "+c.Published)
	}
	marks := ""
	for _, caveat := range finding.Strings(c.Caveats...) {
		marks += fmt.Sprintf("[%d]", slices.Index(caveats, caveat)+1)
	}
	if len(caveats) > manyCaveats && marks != "" {
		marks = "[" + plural(len(c.Caveats), "caveat") + "]"
	}
	if weakest, ok := lo.Find(c.Parts, func(part analysis.Claim) bool { return part.Verdict == c.Verdict }); ok {
		// The parts' figures speak for themselves, unless they settle nothing.
		c.Here, c.Why = finding.Text.Of(partsHeld(c)), finding.Text.If(!c.Verdict.Decided(), weakest.Why)
	}
	t.beside("", "here: "+c.Here.String()+" "+marks)
	for _, part := range decisive(c) {
		t.beside("", fmt.Sprintf("- %s: %s: %s", part.Verdict, strings.TrimSuffix(part.Text, "."), part.Here))
	}
	if !plainlyHolds(c) {
		t.beside("", c.Why.String())
	}
	if c.Note != "" {
		t.beside("", "note: "+c.Note)
	}
}

func narrowerThan(width int) func(string) bool {
	return func(s string) bool { return utf8.RuneCountInString(s) < width }
}

// decisive returns a claim's measured parts, or of many, a few of those that kept it from being reproduced.
func decisive(c analysis.Claim) []analysis.Claim {
	parts := slices.DeleteFunc(slices.Clone(c.Parts), func(part analysis.Claim) bool {
		return !measured(part) || len(c.Parts) > fewParts && (part.Verdict != c.Verdict || c.Verdict == analysis.Reproduced)
	})
	if len(c.Parts) > fewParts && !c.Verdict.Decided() {
		return parts[:min(len(parts), 1)]
	}
	return parts[:min(len(parts), fewParts)]
}

// wrap breaks text between words into lines that fit. A word that is too long has a line to itself.
func wrap(text string, fits func(string) bool) []string {
	var lines []string
	for word := range strings.FieldsSeq(printable.String(text)) {
		if last := len(lines) - 1; last >= 0 && fits(lines[last]+" "+word) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
