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
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
	"dnslab/internal/x/printable"
)

// page is what report.html and report.md both say. The templates only lay it out.
type page struct {
	Title, Byline, Command string
	// Notices say what kind of run this is, before any figure is read.
	Notices  []notice
	Changes  []change
	Verdicts []verdict
	// Origins counts the verdicts, and Tally does so in words.
	Origins []origin
	Tally   string
	// Rulers is whether any claim has one.
	Rulers   bool
	Studies  []section
	Host     []fact
	Versions []fact
	Images   []fact
	Edited   []fact
}

type notice struct {
	Grave      bool
	Head, Text string
}

type fact struct{ Name, Value string }

type table struct {
	Title string
	Head  []string
	Rows  [][]cell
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
	Paragraphs      []string
	Scoreboard      []score
	Checks, Beside  table
	// Further holds the analyses whose drawings no figure shows.
	Figures, Further []figure
	// Flames are the profiles, and Grew sets those of two scenarios against each other.
	Flames []flame
	Grew   []table
	// Long folds away the lists that have a row for each scenario.
	Long            bool
	Results, Counts table
	Warnings        []warningGroup
	Unmeasured      table
	Details         []detail
}

// manyScenarios is the most that are listed in full before a reader asks.
const manyScenarios = 24

func newPage(run *record.Run, summary analysis.Summary) page {
	p := page{
		Title: "DNS performance report", Byline: byline(run), Command: shellescape.QuoteCommand(run.Command),
		Notices: notices(run, summary), Verdicts: verdicts,
		Origins: origins(summary.Claims), Tally: talliedByOrigin(summary.Claims),
		Host: machineFacts(run), Versions: facts(run.Versions), Images: facts(run.Images), Edited: facts(run.EditedFiles),
	}
	for _, c := range summary.Changes {
		p.Changes = append(p.Changes, newChange(c, summary))
	}
	anchors, files := names{}, names{}
	for i := range run.Plans {
		plan := &run.Plans[i]
		subjects := subjectsOf(run, plan, summary, anchors)
		s := section{Plan: plan, Anchor: anchors.take("study", plan.Study), Heading: cmp.Or(plan.Title, plan.Study)}
		for paragraph := range strings.SplitSeq(printable.String(plan.About), "\n\n") {
			if paragraph = oneLine(paragraph); paragraph != "" {
				s.Paragraphs = append(s.Paragraphs, paragraph)
			}
		}
		for _, c := range summary.Claims {
			if c.Study == plan.Study {
				row := newScore(c)
				s.Scoreboard, p.Rulers = append(s.Scoreboard, row), p.Rulers || row.hasRuler()
			}
		}
		for _, note := range summary.Notes {
			if note.Study == plan.Study {
				s.Paragraphs = append(s.Paragraphs, note.Text.String())
			}
		}
		s.Paragraphs = append(s.Paragraphs, pairing(plan, summary)...)
		s.Figures, s.Further = figuresOf(plan, nameable(plan, summary, subjects), files)
		s.Flames, s.Grew = flamesOf(plan.Study, summary, files), growthOf(plan, summary)
		s.Checks, s.Beside = thresholdTable(plan.Study, summary), setupTable(plan)
		s.Unmeasured = unmeasuredTable(plan.Study, summary)
		subjects = slices.DeleteFunc(subjects, func(s subject) bool { return len(s.trials) == 0 })
		s.Long = len(subjects) > manyScenarios
		s.Results, s.Counts, s.Warnings = resultsTable(subjects), countsTable(subjects), groupWarnings(subjects)
		for _, subject := range subjects {
			s.Details = append(s.Details, newDetail(subject))
		}
		p.Studies = append(p.Studies, s)
	}
	if len(p.Studies) == 1 {
		p.Title = p.Studies[0].Heading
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

func notices(run *record.Run, summary analysis.Summary) []notice {
	var done, attempts, invalid int
	spoilt := false
	for _, s := range summary.Scenarios {
		done, attempts, invalid = done+s.Rounds(), attempts+len(s.Trials), invalid+len(s.Invalid)
		spoilt = spoilt || !s.Valid
	}
	valid := lo.Filter(summary.Scenarios, func(s analysis.Scenario, _ int) bool { return s.Repeats > 0 })
	warned := func(kind analysis.WarningKind) int {
		return lo.CountBy(valid, func(s analysis.Scenario) bool { return s.Warned(kind) })
	}
	measured := len(valid)
	noInterval, generatorBound := warned(analysis.WarnFewRepeats), warned(analysis.WarnGeneratorBound)
	noHistogram := lo.CountBy(valid, func(s analysis.Scenario) bool {
		return len(s.Histogram) == 0 && s.Warned(analysis.WarnNoPercentile)
	})
	var planned, leftOut int
	var provisional []string
	for _, p := range run.Plans {
		if p.Profile == plan.FirstPassProfile {
			provisional = append(provisional, p.Study)
		}
		leftOut += len(p.LeftOut)
		planned += lo.CountBy(p.OwnTrials(), func(slot plan.Slot) bool { return !run.Skips(p.Study, slot.Scenario) })
	}
	var all []notice
	say := func(when, grave bool, head, format string, args ...any) {
		if when {
			all = append(all, notice{grave, head, fmt.Sprintf(format, args...)})
		}
	}
	of := func(n int) string { return fmt.Sprintf("In %d of %s", n, plural(measured, "scenario")) }
	broken := lo.CountBy(summary.Thresholds, func(t analysis.Threshold) bool { return t.Status == analysis.Broken })
	say(invalid > 0 && measured == 0, true, "Nothing was measured.", "Every trial was invalid. The report gives the reasons.")
	say(spoilt && measured > 0, true, "Invalid trials.", "%d of %s, left out of every figure. The report gives the reasons.", invalid, plural(attempts, "trial"))
	say(invalid > 0 && !spoilt, false, "Trials run again.", "A fault of the lab struck %s, left out of every figure. The report gives the reasons.", plural(invalid, "trial"))
	say(broken > 0, true, "Broken thresholds.", "%d of %d.", broken, len(summary.Thresholds))
	say(done < planned, false, "Partial run.", "It holds %d of %s: %s.", done, plural(planned, "planned trial"),
		lo.Ternary(run.Finished.IsZero(), "it was stopped, or is still going", "its budget left no time for the rest"))
	say(leftOut > 0, false, "Part of the study.", "The profile or --only left out %s.", plural(leftOut, "scenario"))
	say(len(run.EditedFiles) > 0, false, "Edited files.", "This run had edits to %s, which the report lists. Its figures may differ from those of the built-in set-up.", plural(len(run.EditedFiles), "file"))
	say(planned == 0 && done == 0, false, "Nothing was run.", "Every scenario was skipped or left out.")
	if run.Own != nil {
		all = append(all, ownNotice(run.Own))
	}
	smoke := slices.ContainsFunc(run.Plans, func(p plan.Plan) bool { return p.Profile == "smoke" })
	say(smoke, false, "Smoke run.", "It shows that the lab works. Its figures are not to be quoted: use the quick profile.")
	say(len(provisional) > 0, false, "Provisional.", "Each scenario of %s ran once, shortened. Those figures are not to be quoted: trials of full length replace them.",
		strings.Join(provisional, ", "))
	for _, note := range summary.Notes {
		say(note.Warning, true, "The host is too small for "+note.Study+".", "%s", note.Text)
		say(note.Scaled, false, "Scaled rates in "+note.Study+".", "%s", note.Text)
	}
	ofClaims := ""
	if slices.ContainsFunc(summary.Claims, func(c analysis.Claim) bool { return c.Verdict.Decided() }) {
		ofClaims = " The claims' intervals are of means, which need fewer."
	}
	say(noInterval > 0, false, "No intervals.", "%s there are too few valid repeats for a median to have a 95%% interval.%s", of(noInterval), ofClaims)
	for _, distorted := range distortions(summary) {
		say(true, false, "Figures left out.", "%s", distorted)
	}
	say(noHistogram > 0, false, "No percentiles.", "%s the engine kept no latency histogram, so at most the mean is known.", of(noHistogram))
	say(generatorBound > 0, false, "Limited by the generator.", "%s the generator ran out of CPU, so the server can do more than is shown.", of(generatorBound))
	say(3*warned(analysis.WarnNoisyHost) > measured, false, "Noisy host.", "%s", noiseCauses(summary))
	return all
}

// distortions gives each reason for which figures are absent, with its scenarios.
func distortions(summary analysis.Summary) (sentences []string) {
	ids := map[string][]string{}
	for _, s := range summary.Scenarios {
		for _, reason := range s.Absent {
			ids[reason.String()] = slices.Compact(append(ids[reason.String()], s.ID))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(ids)) {
		sentences = append(sentences, someOf(ids[reason])+": "+reason)
	}
	return sentences
}

// noiseCauses gives each cause with its own remedy: nobody can stop a hypervisor.
func noiseCauses(summary analysis.Summary) string {
	var trials, stolen, crowded int
	for _, s := range summary.Scenarios {
		trials, stolen, crowded = trials+s.Repeats, stolen+s.Noise.Stolen, crowded+s.Noise.Crowded
	}
	spread := lo.CountBy(summary.Scenarios, func(s analysis.Scenario) bool { return s.Noise.Spread })
	var causes check.Notes
	causes.If(crowded > 0, "Other work took the server's cores in %d of %s: stop what else runs, and measure again.",
		crowded, plural(trials, "trial"))
	causes.If(stolen > 0, "The hypervisor took CPU time (steal) in %d of %s, which only dedicated cores prevent.",
		stolen, plural(trials, "trial"))
	causes.If(spread > 0, "Throughput differed widely between the trials of %s, so read the intervals: "+
		"more repeats narrow those of the claims.", plural(spread, "scenario"))
	return strings.Join(causes, " ")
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

// ownNotice says which server outside the lab was measured, and how much of it was seen.
func ownNotice(o *record.Own) notice {
	seen := string(finding.Unseen)
	if o.Exporter != "" {
		seen = "Its counts are from its exporter, and include any other clients. Its CPU and memory were not seen."
	}
	name := o.Address
	if o.TLSName != "" {
		name += " (" + o.TLSName + ")"
	}
	return notice{Head: "Your own server.", Text: strings.Join([]string{
		fmt.Sprintf(`The target "own" is %s, outside the lab, with a cap of %s queries/s.`, oneLine(name), count(o.MaxRate)),
		seen, "Latency includes the network between.",
	}, " ")}
}
