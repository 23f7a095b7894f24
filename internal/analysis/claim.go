package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// Verdict is how a claim fared.
type Verdict string

// The verdicts.
const (
	Reproduced    Verdict = "reproduced"
	Partly        Verdict = "partly"
	Differs       Verdict = "differs"
	Inconclusive  Verdict = "inconclusive"
	NotMeasurable Verdict = "not-measurable"
)

// Decided reports whether the measurements settled the claim.
func (v Verdict) Decided() bool { return v == Reproduced || v == Partly || v == Differs }

// Claim is a study's claim with its verdict.
type Claim struct {
	Study string `json:"study"`
	plan.Claim
	Verdict Verdict `json:"verdict"`
	Size    Size    `json:"size"`
	// Here is this run's figure with its interval, or says that it was not measured.
	Here Finding `json:"here"`
	// Why gives the reason for the verdict and, for an inconclusive one, what would settle it.
	Why Finding `json:"why"`
	// RepeatsNeeded is about how many repeats in all would settle it, or zero.
	RepeatsNeeded int `json:"repeats_needed,omitempty"`
	// Caveats are doubts about the scenarios that bear on the verdict.
	Caveats []Finding `json:"caveats"`
	// Steps holds the comparison, or for an ordering each of them. It is empty for a claim against a limit.
	Steps []Step `json:"steps"`
	// Level is the figure of a claim against a limit.
	Level *Effect `json:"level,omitempty"`
	// Parts holds each of All with its verdict. The claim then has no steps or level of its own.
	Parts []Claim `json:"parts,omitempty"`
	// Label is that of the figures, such as "modelled". Here ends with it.
	Label string `json:"label,omitempty"`
}

// Step is one comparison within a claim.
type Step struct {
	Paired
	Verdict Verdict `json:"verdict"`
	Size    Size    `json:"size"`
	// ByDifference is set where the verdict rests on the difference, and not on the ratio.
	ByDifference bool `json:"-"`

	// effect is here without the two figures.
	effect, here, why Finding
	needed            int
	// doubt says why trials at once were set aside, and unsettled that more rounds would help.
	doubt     Finding
	unsettled bool
}

func (e evidence) judge(claim plan.Claim) Claim {
	c := Claim{Study: e.plan.Study, Claim: claim, Verdict: Inconclusive, Steps: []Step{}}
	if len(c.All) > 0 {
		e.judgeParts(&c)
	} else {
		e.judgeOne(&c)
		if len(c.Steps) > 0 || c.Level != nil {
			e.applyConditions(&c)
		}
	}
	c.Caveats = lo.UniqBy(lo.Compact(c.Caveats), Finding.Key)
	c.Here = cmp.Or(c.Here, finding.NotMeasured.Of())
	if c.Synthetic {
		c.Caveats = append(c.Caveats, finding.Synthetic.Of())
	}
	return c
}

// compare orders verdicts from the weakest.
func (v Verdict) compare(other Verdict) int {
	order := []Verdict{Differs, Inconclusive, NotMeasurable, Partly, Reproduced}
	return slices.Index(order, v) - slices.Index(order, other)
}

// judgeParts gives a claim the verdict of its weakest part.
func (e evidence) judgeParts(c *Claim) {
	e.tests = len(c.All)
	for _, part := range c.All {
		c.Parts = append(c.Parts, e.judge(part))
	}
	c.Verdict = slices.MinFunc(c.Parts, func(a, b Claim) int { return a.Verdict.compare(b.Verdict) }).Verdict
	var heres, whys []Finding
	held := 0
	for _, p := range c.Parts {
		if p.Here.Kind != finding.NotMeasured {
			heres = append(heres, finding.OfPart.Of(p.Text, p.Here))
		}
		switch p.Verdict {
		case Reproduced:
			held++
		case c.Verdict:
			whys, c.RepeatsNeeded = append(whys, finding.OfPart.Of(p.Text, p.Why)),
				max(c.RepeatsNeeded, p.RepeatsNeeded)
		}
		c.Label, c.Size = cmp.Or(c.Label, p.Label), c.Size.weakest(p.Size)
		c.Caveats = append(c.Caveats, p.Caveats...)
	}
	c.Here = finding.List.If(heres != nil, heres)
	c.Why = cmp.Or(finding.EveryPart.If(c.Verdict == Reproduced), finding.SomeParts.Of(held, len(c.Parts), whys))
}

func (e evidence) judgeOne(c *Claim) {
	var scenarios []Scenario
	for _, id := range c.Of {
		s, distorted := e.scenarios[id], e.scenarios[id].Absent[c.Metric]
		if why := cmp.Or(e.unmeasurable(id),
			finding.Distorted.If(distorted != nil, id, c.Metric, distorted)); why != nil {
			c.Verdict, c.Why = NotMeasurable, why
			return
		}
		why := e.absence(id)
		switch _, yielded := s.Metrics[c.Metric]; {
		case why != nil || yielded:
		case s.IsAnalysis:
			why = cmp.Or(e.analyses[id].Problem, finding.NotDerived.Of(id, c.Metric))
		case s.Repeats == 0:
			why = finding.NoValidTrial.Of(id, s.Invalid[0].Reason)
		default:
			why = finding.NotYielded.Of(id, c.Metric)
		}
		c.Why, scenarios = cmp.Or(c.Why, why), append(scenarios, s)
	}
	if c.Why != nil {
		return
	}
	switch r, n := c.Relation, len(scenarios); {
	case (r == "above" || r == "below") && n == 1:
		e.judgeLevel(c, scenarios[0])
	case (r == "rising" || r == "falling") && n >= 2:
		e.judgeOrder(c, scenarios)
	case slices.Contains([]string{"higher", "lower", "same", "not-higher"}, r) && n == 2:
		step := e.judgeStep(c.Claim, scenarios[0], scenarios[1])
		c.Steps, c.Verdict, c.Here, c.Why, c.RepeatsNeeded = []Step{step}, step.Verdict, step.here, step.why, step.needed
	default:
		c.Why = finding.UnknownRelation.Of(r, n)
		return
	}
	for _, step := range c.Steps {
		c.Caveats, c.Size = append(c.Caveats, step.doubt), c.Size.weakest(step.Size)
	}
	var losses []Finding
	lossless := true
	for _, s := range scenarios {
		remark := s.Metrics[c.Metric].Remark
		c.Label = cmp.Or(c.Label, remark.Label)
		open := lo.Reject(e.caveats(s, c.Metric), func(f Finding, _ int) bool { return settledBy(c.Given, s.ID, f) })
		c.Caveats = slices.Concat(c.Caveats, open, []Finding{remark.Note})
		if s.LossPercent != nil && isLatency(c.Metric) {
			losses, lossless = append(losses, finding.Share.Of(*s.LossPercent/100)), lossless && *s.LossPercent <= 0
		}
	}
	loss := cmp.Or(finding.NoLoss.If(lossless), finding.Losses.Of(losses))
	c.Here = finding.List.Of([]Finding{
		c.Here, finding.Text.If(len(losses) == len(scenarios), loss), finding.Text.If(c.Label != "", c.Label),
	})
}

func isLatency(name string) bool { return metric.Named(name).Is(metric.Latency) }

func (e evidence) judgeStep(c plan.Claim, a, b Scenario) Step {
	if qps := a.QPS.Median; qps != nil {
		c.MarginValue = max(c.MarginValue, c.MarginPerKQPS**qps/1000)
	}
	r, s := ruleOf(c), Step{Verdict: Inconclusive}
	s.Paired, s.doubt = e.compare(a, b, c.Metric, !r.absolute)
	values := s.logRatios
	s.effect = s.Ratio.Times()
	// With no margin at all, a difference says as much as a ratio would.
	r.absolute = r.absolute || r.margin == 0 && values == nil
	if s.ByDifference = r.absolute; r.absolute {
		difference := finding.Estimate{Interval: finding.Interval(s.Difference), Metric: c.Metric, Difference: true}
		values, s.effect = s.differences, finding.Text.Of(difference)
		if s.Ratio.Value != nil {
			s.effect = finding.OrRatio.Of(difference, s.Ratio.Times())
		}
	}
	r.logRatio = stats.Mean(s.logRatios)
	s.Size, _ = r.published.judge(r.logRatio)
	// The pairs' own means, so that these figures give the effect beside them.
	base := finding.Amount{Metric: c.Metric, Value: s.meanB}
	s.here = cmp.Or(finding.Against.If(s.Difference.Value != nil, s.effect, s.meanA, base), s.effect)
	switch {
	case s.AmongLost > 0:
		s.why = finding.AmongLost.Of(s.AmongLost)
	case s.Pairs > 0 && values == nil:
		s.why = finding.ZeroRounds.Of()
	default:
		s.Verdict, s.why, s.needed = e.settle(values, r.decide)
		s.unsettled = s.isUnsettled(values, r)
	}
	e.allowForDrift(&s, values, r, a.ID, b.ID)
	// A bare 0.05 is easily taken for 5%.
	if c.MarginValue > 0 && !s.why.Has(finding.Margin) {
		s.why = finding.MarginIs.Of(s.why, r.size())
	}
	// A lower bound settles only that its side is the higher one.
	for i, side := range []Scenario{a, b} {
		higher := s.Difference.Excludes(0) && (*s.Difference.Value > 0) == (i == 0)
		capped := s.Verdict == Reproduced && (r.relation == "same" || r.relation == "not-higher" && i == 0)
		if s.Verdict.Decided() && side.Metrics[c.Metric].Label == lowerBound && (!higher || capped) {
			s.Verdict, s.why, s.Size = Inconclusive, finding.OnlyBounded.Of(side.ID), ""
		}
	}
	return s
}

// judgeOrder gives an ordering the verdict of its weakest step.
func (e evidence) judgeOrder(c *Claim, scenarios []Scenario) {
	var heres, whys []Finding
	e.tests = max(1, e.tests) * (len(scenarios) - 1)
	for i := 1; i < len(scenarios); i++ {
		step := c.Claim
		step.Relation, step.PublishedRatio = map[string]string{"rising": "higher", "falling": "lower"}[c.Relation], 0
		// The published ratio is of the first to the second, and a step is the other way round.
		if i == 1 && c.PublishedRatio > 0 {
			step.PublishedRatio = 1 / c.PublishedRatio
		}
		s := e.judgeStep(step, scenarios[i], scenarios[i-1])
		c.Steps, heres = append(c.Steps, s), append(heres, finding.Step.Of(s.B, s.A, s.effect))
	}
	c.Verdict = slices.MinFunc(c.Steps, func(a, b Step) int { return a.Verdict.compare(b.Verdict) }).Verdict
	alike := true
	for _, s := range c.Steps {
		alike = alike && s.why.Equal(c.Steps[0].why)
		if s.Verdict == c.Verdict {
			whys, c.RepeatsNeeded = append(whys, finding.AtStep.Of(s.B, s.A, s.why)), max(c.RepeatsNeeded, s.needed)
		}
	}
	c.Here = finding.List.Of(heres)
	c.Why = cmp.Or(finding.EveryStep.If(c.Verdict == Reproduced && c.Steps[0].Size != SizeUnsettled),
		finding.StepsAlike.If(len(whys) > 1 && alike, c.Steps[0].why), finding.Join(whys...))
}

func (e evidence) judgeLevel(c *Claim, s Scenario) {
	values, lost := s.Metrics[c.Metric].Values()
	if lost > 0 {
		c.Here, c.Why = Effect{}.Times(), finding.AmongLost.Of(lost)
		return
	}
	level := stats.Mean(values)
	if !s.IsAnalysis && !metric.Named(c.Metric).Is(metric.Signed) && slices.Min(values) >= 0 {
		// Such a metric cannot be negative.
		level.Low = max(0, level.Low)
	}
	if m := metric.Named(c.Metric); m.Is(metric.UpToAll) {
		level.High = min(lo.Ternary(m.Is(metric.Percent), 100.0, 1), level.High)
	}
	c.Level = new(effectOf(level))
	c.Here = finding.Text.Of(finding.Estimate{Interval: finding.Interval(*c.Level), Metric: c.Metric})
	c.Verdict, c.Why, c.RepeatsNeeded = e.settle(values, func(i stats.Interval) (Verdict, Finding) {
		limit, side := finding.Amount{Metric: c.Metric, Value: c.Limit}, "above"
		switch {
		case i.High < c.Limit:
			side = "below"
		case i.Low <= c.Limit:
			return Inconclusive, finding.IncludesLimit.Of(limit)
		}
		if side == c.Relation {
			return Reproduced, finding.BeyondLimit.Of(side, limit)
		}
		return Differs, finding.BeyondLimit.Of(side, limit)
	})
	if s.Metrics[c.Metric].Label == lowerBound && c.Verdict.Decided() && level.High < c.Limit {
		c.Verdict, c.Why = Inconclusive, finding.OnlyBounded.Of(s.ID)
	}
}
