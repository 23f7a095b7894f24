package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
)

// fewSentences is the most that are spent on one kind of result.
const fewSentences = 3

// findings says what a run found, in a few sentences. A change has its own answer.
func findings(run *record.Run, summary analysis.Summary) []string {
	all := []string{thresholdSentence(summary.Thresholds)}
	all = append(all, claimSentences(summary.Claims, hasPaper(run.Plans...))...)
	for _, a := range summary.Analyses {
		all = append(all, a.Headline)
	}
	if len(summary.Claims)+len(summary.Changes) == 0 {
		all = append(all, scenarioSentences(summary.Scenarios)...)
	}
	return lo.Compact(all)
}

func hasPaper(plans ...plan.Plan) bool {
	return slices.ContainsFunc(plans, func(p plan.Plan) bool { return p.Source != nil })
}

// counted writes a count with the verb that agrees with it, or nothing for none.
func counted(n int, one, several string) string {
	if n == 0 {
		return ""
	}
	return count(n) + " " + lo.Ternary(n == 1, one, several)
}

// inSeries joins those phrases that are not empty, as in "a, b and c".
func inSeries(phrases ...string) string {
	phrases = lo.Compact(phrases)
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
	}
	return strings.Join(phrases, "")
}

func thresholdSentence(all []analysis.Threshold) string {
	if len(all) == 0 {
		return ""
	}
	by := lo.GroupBy(all, func(t analysis.Threshold) analysis.Status { return t.Status })
	ids := lo.Uniq(lo.Map(by[analysis.Broken], func(t analysis.Threshold, _ int) string { return t.Scenario }))
	broken := counted(len(by[analysis.Broken]), "is broken", "are broken")
	if broken != "" {
		broken += " (in " + someOf(ids) + ")"
	}
	return fmt.Sprintf("Of %s, %s.", plural(len(all), "threshold"), inSeries(broken,
		counted(len(by[analysis.Held]), "holds", "hold"), counted(len(by[analysis.NotChecked]), "was not checked", "were not checked")))
}

// claimSentences counts the claims of the foremost origin by verdict, and says how many others there are.
func claimSentences(claims []analysis.Claim, published bool) []string {
	groups := origins(claims)
	if len(groups) == 0 {
		return nil
	}
	unmeasured := lo.CountBy(groups[0].claims, func(c analysis.Claim) bool {
		return c.Verdict == analysis.Inconclusive && !measured(c) && !slices.ContainsFunc(c.Parts, measured)
	})
	counts := lo.Map(tally(groups[0].claims), func(v verdict, _ int) string {
		if v.Name == analysis.Inconclusive && unmeasured > 0 {
			return counted(v.Count, v.one, v.several) + " (" + count(unmeasured) + " not measured)"
		}
		return counted(v.Count, v.one, v.several)
	})
	// A study of no one paper may still test what others have published.
	published = published || len(groups) > 1 && groups[1].label == ofOurs
	sentences := []string{fmt.Sprintf("Of %s, %s.", groups[0].words(published), inSeries(counts...))}
	if rest := lo.Map(groups[1:], func(o origin, _ int) string { return o.words(published) }); len(rest) > 0 {
		sentences = append(sentences, "Counted apart: "+inSeries(rest...)+".")
	}
	return sentences
}

// scenarioSentences describes each of a few scenarios, and of many the two whose throughput lies furthest apart.
func scenarioSentences(all []analysis.Scenario) []string {
	loaded := lo.Filter(all, func(s analysis.Scenario, _ int) bool { return s.Repeats > 0 && s.QPS.Median != nil })
	if len(loaded) <= fewSentences {
		return lo.Map(loaded, func(s analysis.Scenario, _ int) string { return scenarioSentence(s) })
	}
	byRate := func(a, b analysis.Scenario) int { return cmp.Compare(*a.QPS.Median, *b.QPS.Median) }
	return []string{
		"The highest throughput of " + plural(len(loaded), "scenario") + ": " + scenarioSentence(slices.MaxFunc(loaded, byRate)),
		"The lowest: " + scenarioSentence(slices.MinFunc(loaded, byRate)),
	}
}

// scenarioSentence always gives the loss and the limit, without which a rate or a latency would mislead.
func scenarioSentence(s analysis.Scenario) string {
	rate, verb, atLeast := s.QPS, "answered", ""
	if capacity := s.Metrics["capacity_qps"].Estimate; capacity.Median != nil {
		rate, verb = capacity, "held"
		atLeast = lo.Ternary(atCeiling(s), "at least ", "")
	}
	text := fmt.Sprintf("%s %s %s%s queries a second", cmp.Or(s.Title, s.ID), verb, atLeast, number(rate.Median))
	if span := interval(rate); span != "" {
		text += " (" + span + ")"
	}
	if s.Warned(analysis.WarnCache) {
		text += " from a cache"
	}
	var p99, loss string
	if s.LatencyMS.P99 != nil {
		p99 = "a p99 of " + number(s.LatencyMS.P99) + " ms"
	}
	if s.LossPercent != nil {
		loss = lo.Ternary(*s.LossPercent == 0, "no", percent(s.LossPercent)) + " loss"
	}
	if besides := inSeries(p99, loss); besides != "" {
		text += ", with " + besides
	}
	switch kind := s.Limit.Kind; {
	case understated(s):
		return text + ". The server may do more: the limit was not its own (" + limitWord(s) + ")."
	case kind == analysis.LimitNone:
		return text + ". That was the rate offered, and is not its capacity."
	case kind == analysis.LimitSearch:
		return text + "."
	}
	return text + ". Limit: " + limitWord(s) + "."
}

// highlight is a claim that stands for its verdict among the findings.
type highlight struct {
	score
	// Lead names the verdict, and Measured sets this run's figure beside the paper's.
	Lead, Measured string
}

// highlights picks the most telling claim of each verdict, up to so many, and adds the study's own headlines. Any
// other undecided claim is worth a sentence only in a study of a few.
func highlights(all []score, most int) []highlight {
	headlines, claims := lo.FilterReject(all, func(s score, _ int) bool { return s.Headline && !isLeftOut(s.Claim) })
	var picked []score
	order := []analysis.Verdict{analysis.Reproduced, analysis.Differs, analysis.Partly, analysis.Inconclusive, analysis.NotMeasurable}
	for _, v := range order {
		alike := lo.Filter(claims, func(s score, _ int) bool { return s.Verdict == v })
		if len(all) > fewSentences && len(alike) > 0 {
			alike = lo.Ternary(v.Decided(), []score{slices.MaxFunc(alike, moreTelling)}, nil)
		}
		picked = append(picked, alike...)
	}
	return lo.Map(append(picked[:min(len(picked), most)], headlines...), func(s score, _ int) highlight { return newHighlight(s) })
}

// deciding is the claim, or the first of the parts that gave it its verdict.
func (s score) deciding() score {
	return lo.FindOrElse(s.Each, s, func(part score) bool { return part.Verdict == s.Verdict })
}

// agreeing counts the parts that have the claim's verdict.
func (s score) agreeing() int {
	return lo.CountBy(s.Each, func(part score) bool { return part.Verdict == s.Verdict })
}

// moreTelling prefers, in this order, a paper's claim, one with no doubt, one with a published size, one
// whose parts agree, and the larger effect.
func moreTelling(a, b score) int {
	merits := func(s score) []float64 {
		part, size := s.deciding(), 0.0
		if len(part.Steps) > 0 && part.Steps[0].Ratio.Value != nil {
			size = math.Abs(math.Log(*part.Steps[0].Ratio.Value))
		}
		has := []bool{
			!s.Synthetic, !s.Ours, !s.Moved, len(s.Caveats) == 0, s.Label == "", s.Size != analysis.SizeUnsettled,
			part.PaperRatio() != "", s.agreeing() == len(s.Each),
		}
		return append(lo.Map(has, func(yes bool, _ int) float64 { return lo.Ternary(yes, 1.0, 0) }), size)
	}
	return slices.Compare(merits(a), merits(b))
}

func newHighlight(s score) highlight {
	verdict, _ := lo.Find(verdicts, func(v verdict) bool { return v.Name == s.Verdict })
	h, part := highlight{score: s, Lead: verdict.lead}, s.deciding()
	h.Text = strings.TrimSuffix(s.Text, ".")
	subject := metric.Named(part.Metric).Label
	if len(s.Each) > 0 {
		h.Lead += " in " + ofParts(s.agreeing(), len(s.Each))
		if name := strings.TrimSuffix(part.Text, "."); name != subject {
			subject += ", " + name
		}
	}
	// A figure from an experiment that failed its conditions would be taken for the answer.
	if s.Verdict == analysis.NotMeasurable {
		h.Measured = strings.TrimSpace(part.Why + " " + s.Note)
		return h
	}
	if len(part.Judged()) > 0 {
		h.Measured = subject + ": " + part.Effect()
		if part.Level != nil {
			h.Measured += ", against a limit of " + finding.Amount{Metric: part.Metric, Value: part.Limit}.String()
		} else if paper := part.PaperRatio(); paper != "" {
			h.Measured += " here, and " + paper + " in the paper"
		}
		h.Measured += "."
	}
	if !s.Verdict.Decided() {
		h.Measured = strings.TrimSpace(h.Measured + " " + part.Why)
	}
	return h
}

// Sentence is the highlight as plain text.
func (h highlight) Sentence() string {
	return fmt.Sprintf("%s: %s. %s", h.Lead, labelled("“"+h.Text+"”", h.Tags()...), h.Measured)
}
