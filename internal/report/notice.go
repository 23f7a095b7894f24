package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
	"dnslab/internal/x/check"
)

// notice says what kind of run this is.
type notice struct {
	weight     weight
	Head, Text string
}

// weight decides where a notice stands.
type weight int

const (
	// ofStudy stands with its study's figures, and aside is folded away.
	ofStudy weight = iota
	aside
	// alert and grave come before any figure, since they bear on them all.
	alert
	grave
)

// Grave reports whether the run failed.
func (n notice) Grave() bool { return n.weight == grave }

func (n notice) String() string { return n.Head + " " + n.Text }

func weighing(all []notice, weights ...weight) []notice {
	return lo.Filter(all, func(n notice, _ int) bool { return slices.Contains(weights, n.weight) })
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
	say := func(when bool, w weight, head, format string, args ...any) {
		if when {
			all = append(all, notice{w, head, fmt.Sprintf(format, args...)})
		}
	}
	of := func(n int) string { return fmt.Sprintf("In %d of %s", n, plural(measured, "scenario")) }
	const reasons = "The report gives the reasons."
	say(invalid > 0 && measured == 0, grave, "Nothing was measured.", "Every trial was invalid. %s", reasons)
	say(spoilt && measured > 0, grave, "Invalid trials.", "%d of %s, left out of every figure. %s",
		invalid, plural(attempts, "trial"), reasons)
	say(invalid > 0 && !spoilt, aside, "Trials run again.", "A fault of the lab struck %s, left out of every figure. %s",
		plural(invalid, "trial"), reasons)
	say(done < planned, alert, "Partial run.", "It holds %d of %s: %s.", done, plural(planned, "planned trial"),
		lo.Ternary(run.Finished.IsZero(), "it was stopped, or is still going", "its budget left no time for the rest"))
	say(leftOut > 0, aside, "Part of the study.", "The profile or --only left out %s.", plural(leftOut, "scenario"))
	say(len(run.EditedFiles) > 0, alert, "Edited files.", "This run had edits to %s, which the report lists. "+
		"Its figures may differ from those of the built-in set-up.", plural(len(run.EditedFiles), "file"))
	say(planned == 0 && done == 0, alert, "Nothing was run.", "Every scenario was skipped or left out.")
	if run.Own != nil {
		all = append(all, ownNotice(run.Own))
	}
	smoke := slices.ContainsFunc(run.Plans, func(p plan.Plan) bool { return p.Profile == "smoke" })
	say(smoke, alert, "Smoke run.", "It shows that the lab works. Its figures are not to be quoted: use the quick profile.")
	say(len(provisional) > 0, alert, "Provisional.", "Each scenario of %s ran once, shortened. "+
		"Those figures are not to be quoted: trials of full length replace them.", strings.Join(provisional, ", "))
	for _, note := range summary.Notes {
		say(note.Warning, grave, "The host is too small for "+note.Study+".", "%s", note.Text)
		say(note.Scaled, ofStudy, "Scaled rates in "+note.Study+".", "%s", note.Text)
	}
	ofClaims := ""
	if len(summary.Changes) > 0 || slices.ContainsFunc(summary.Claims, func(c analysis.Claim) bool { return c.Verdict.Decided() }) {
		ofClaims = " The comparisons' intervals are of means, which need fewer."
	}
	say(noInterval > 0, aside, "Few repeats.", "%s there are too few valid repeats for a median to have a 95%% interval.%s",
		of(noInterval), ofClaims)
	for _, distorted := range distortions(summary) {
		say(true, aside, "Figures left out.", "%s", distorted)
	}
	say(noHistogram > 0, aside, "No percentiles.",
		"%s the engine kept no latency histogram, so at most the mean is known.", of(noHistogram))
	// Where it is rare, the marks on the figures that it touches are enough.
	say(generatorBound > 0, lo.Ternary(3*generatorBound > measured, alert, aside), "Limited by the generator.",
		"%s the generator ran out of CPU, so the server can do more than is shown.", of(generatorBound))
	say(3*warned(analysis.WarnNoisyHost) > measured, alert, "Noisy host.", "%s", noiseCauses(summary))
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
	return notice{weight: alert, Head: "Your own server.", Text: strings.Join([]string{
		fmt.Sprintf(`The target "own" is %s, outside the lab, with a cap of %s queries/s.`, oneLine(name), count(o.MaxRate)),
		seen, "Latency includes the network between.",
	}, " ")}
}
