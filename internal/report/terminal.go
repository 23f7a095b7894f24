package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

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

// Results writes what kind of run it was, each study's table of scenarios, the scoreboard and any analysis's answer.
func Results(w io.Writer, run *record.Run, summary analysis.Summary, width int) error {
	var lines []string
	say := func(text string) { lines = append(lines, wrap(text, narrowerThan(cmp.Or(width, 80)))...) }
	var listed []analysis.Scenario
	for _, plan := range run.Plans {
		own := slices.DeleteFunc(slices.Clone(summary.Scenarios), func(s analysis.Scenario) bool { return s.Study != plan.Study })
		if len(own) > 0 {
			lines = append(lines, "", oneLine(plan.Study))
		}
		if all := len(own); all > manyScenarios || all > 0 && len(run.Plans) > 1 && len(summary.Scenarios) > manyScenarios {
			own = slices.DeleteFunc(own, func(s analysis.Scenario) bool { return s.Valid })
			say(fmt.Sprintf("%d of %s are valid. The report and summary.csv list them all.", all-len(own), plural(all, "scenario")))
			own = own[:min(len(own), manyScenarios)]
		}
		for i, s := range own {
			if i == 0 {
				lines = append(lines, Header())
			}
			lines, listed = append(lines, Row(s)), append(listed, s)
		}
	}
	remarks := notices(run, summary)
	if slices.ContainsFunc(listed, func(s analysis.Scenario) bool { v := s.Value("upstream_percent"); return v != nil && *v >= 101 }) {
		remarks = slices.Insert(remarks, 0, notice{Head: `"to auth"`,
			Text: "is queries counted at the authoritative server for each answer. It passes 100% where queries timed out or were sent again, or a resolver needed several."})
	}
	for i, n := range remarks {
		if i == 0 {
			lines = append(lines, "")
		}
		say(n.Head + " " + n.Text)
	}
	if _, err := fmt.Fprintln(w, strings.TrimPrefix(strings.Join(lines, "\n"), "\n")); err != nil {
		return err
	}
	if len(run.Plans) > 1 && len(summary.Claims) > manyScenarios {
		if err := briefScoreboard(w, summary, cmp.Or(width, 80)); err != nil {
			return err
		}
		summary.Claims = nil
	}
	if err := Scoreboard(w, summary, width); err != nil {
		return err
	}
	lines = nil
	for _, a := range summary.Analyses {
		if a.Headline != "" {
			lines = append(lines, "")
			say(a.Headline + " The report shows how that was found.")
		}
	}
	if lines == nil {
		return nil
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// Scoreboard writes each claim with its verdict, then the thresholds, wrapped to a width. A width
// of zero is 80. It writes nothing for a run that has neither.
func Scoreboard(w io.Writer, summary analysis.Summary, width int) error {
	if width <= 0 {
		width = 80
	}
	var out strings.Builder
	line := func(margin, text string) { beside(&out, margin, text, width) }
	// Many claims share a scenario, so each caveat is written once, and referred to by number.
	var caveats []string
	for _, c := range summary.Claims {
		caveats = with(caveats, finding.Strings(c.Caveats...)...)
	}
	brief := len(caveats) > manyCaveats
	for i, c := range summary.Claims {
		if i == 0 || c.Study != summary.Claims[i-1].Study {
			fmt.Fprintf(&out, "\nClaims of %s\n\n", oneLine(c.Study))
		}
		if c.Synthetic {
			c.Text += " (synthetic workload)"
		}
		line(string(c.Verdict), c.Text)
		// With the two ratios side by side, "partly" needs no sentence.
		bySize := c.Verdict == analysis.Partly && c.Published != "" && !c.Ours && (c.Relation == "higher" || c.Relation == "lower")
		if c.Published != "" && !c.Ours {
			paper := "paper: " + c.Published
			if bySize {
				paper += fmt.Sprintf("; taken as %.2f×", c.PublishedRatio)
			}
			line("", paper)
		}
		marks := ""
		for _, caveat := range finding.Strings(c.Caveats...) {
			marks += fmt.Sprintf("[%d]", slices.Index(caveats, caveat)+1)
		}
		if brief && marks != "" {
			marks = "[" + plural(len(c.Caveats), "caveat") + "]"
		}
		if len(c.Parts) > 0 {
			c.Here = finding.Text.Of(partsHeld(c))
			// The parts' figures speak for themselves, unless they settle nothing.
			if i := slices.IndexFunc(c.Parts, func(part analysis.Claim) bool { return part.Verdict == c.Verdict }); c.Verdict.Decided() {
				c.Why = nil
			} else if i >= 0 {
				c.Why = c.Parts[i].Why
			}
		}
		line("", "here: "+c.Here.String()+" "+marks)
		for _, part := range decisive(c) {
			line("", fmt.Sprintf("- %s: %s: %s", part.Verdict, strings.TrimSuffix(part.Text, "."), part.Here))
		}
		if c.Verdict != analysis.Reproduced && !bySize {
			line("", c.Why.String())
		}
		if c.Note != "" {
			line("", "note: "+c.Note)
		}
	}
	for i, caveat := range caveats {
		if i == 0 {
			out.WriteString("\n")
		}
		if brief {
			line("caveats", "The report and claims.csv give all "+count(len(caveats))+". Read them before quoting a verdict.")
			break
		}
		line(fmt.Sprintf("caveat [%d]", i+1), caveat)
	}
	if len(summary.Claims) > 0 {
		out.WriteString("\n")
		line(plural(len(summary.Claims), "claim"), tallied(summary.Claims))
	}
	for i, t := range summary.Thresholds {
		if i == 0 {
			out.WriteString("\nThresholds\n\n")
		}
		line(string(t.Status), t.Scenario+": "+t.Text.String())
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// beside writes a text to the right of a word, such as its verdict.
func beside(out io.Writer, margin, text string, width int) {
	const indent = len(analysis.NotMeasurable) + 2
	for _, part := range wrap(text, narrowerThan(max(width, 40)-indent)) {
		fmt.Fprintf(out, "%-*s%s\n", indent, margin, part)
		margin = ""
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
