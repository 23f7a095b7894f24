package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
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

// SyntheticCaveat goes with a claim that rests on made-up traffic.
const SyntheticCaveat = "The verdict follows from how the synthetic workload was built, and may not hold for real traffic."

// Decided reports whether the measurements settled the claim.
func (v Verdict) Decided() bool { return v == Reproduced || v == Partly || v == Differs }

// Claim is a study's claim with its verdict.
type Claim struct {
	Study string `json:"study"`
	plan.Claim
	Verdict Verdict `json:"verdict"`
	// Here is this run's figure in words, with its interval, or "not measured".
	Here string `json:"here"`
	// Why gives the reason for the verdict and, for an inconclusive one, what would settle it.
	Why string `json:"why"`
	// RepeatsNeeded is about how many repeats in all would settle it, or zero.
	RepeatsNeeded int `json:"repeats_needed,omitempty"`
	// Caveats are doubts about the scenarios that bear on the verdict.
	Caveats []string `json:"caveats"`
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

	here, why string
	needed    int
}

func (e evidence) judge(claim plan.Claim) Claim {
	c := Claim{Study: e.plan.Study, Claim: claim, Verdict: Inconclusive, Here: notMeasured, Caveats: []string{}, Steps: []Step{}}
	if len(c.All) > 0 {
		e.judgeParts(&c)
	} else {
		e.judgeOne(&c)
	}
	if c.Synthetic {
		c.Caveats = append(c.Caveats, SyntheticCaveat)
	}
	return c
}

// strength orders verdicts from the weakest.
func (v Verdict) strength() int {
	return slices.Index([]Verdict{Differs, Inconclusive, NotMeasurable, Partly, Reproduced}, v)
}

// judgeParts gives a claim the verdict of its weakest part.
func (e evidence) judgeParts(c *Claim) {
	for _, part := range c.All {
		c.Parts = append(c.Parts, e.judge(part))
	}
	c.Verdict = slices.MinFunc(c.Parts, func(a, b Claim) int { return a.Verdict.strength() - b.Verdict.strength() }).Verdict
	var heres, whys []string
	held := 0
	for _, p := range c.Parts {
		name := strings.TrimSuffix(p.Text, ".")
		if p.Here != notMeasured {
			heres = append(heres, name+": "+p.Here)
		}
		switch p.Verdict {
		case Reproduced:
			held++
		case c.Verdict:
			whys, c.RepeatsNeeded = append(whys, name+": "+p.Why), max(c.RepeatsNeeded, p.RepeatsNeeded)
		}
		c.Label = cmp.Or(c.Label, p.Label)
		c.addCaveats(p.Caveats)
	}
	c.Here = cmp.Or(strings.Join(heres, "; "), notMeasured)
	c.Why = fmt.Sprintf("Reproduced in %d of %s. %s", held, plural(len(c.Parts), "part"), strings.Join(whys, " "))
	if c.Verdict == Reproduced {
		c.Why = "Every part is reproduced."
	}
}

func (c *Claim) addCaveats(caveats []string) {
	for _, caveat := range caveats {
		if !slices.Contains(c.Caveats, caveat) {
			c.Caveats = append(c.Caveats, caveat)
		}
	}
}

const notMeasured = "not measured"

func (e evidence) judgeOne(c *Claim) {
	var scenarios []Scenario
	for _, id := range c.Of {
		if why := e.unmeasurable(id); why != "" {
			c.Verdict, c.Why = NotMeasurable, why
			return
		}
		why, s := e.absence(id), e.scenarios[id]
		if distorted := s.Absent[c.Metric]; distorted != "" {
			c.Verdict, c.Why = NotMeasurable, fmt.Sprintf("%s has no %s, since %s", id, c.Metric, distorted)
			return
		}
		switch _, yielded := s.Metrics[c.Metric]; {
		case why != "" || yielded:
		case s.IsAnalysis:
			why = cmp.Or(e.analyses[id].Problem, fmt.Sprintf("The analysis %s gives no %s for these trials.", id, c.Metric))
		case s.Repeats == 0:
			why = fmt.Sprintf("%s has no valid trial: mend that and run it again. %s", id, s.Invalid[0].Reason)
		default:
			why = fmt.Sprintf("The trials of %s do not yield %s: choose a metric or an engine that does.", id, c.Metric)
		}
		if c.Why == "" {
			c.Why = why
		}
		scenarios = append(scenarios, e.scenarios[id])
	}
	if c.Why != "" {
		return
	}
	switch r, n := c.Relation, len(scenarios); {
	case (r == "above" || r == "below") && n == 1:
		c.judgeLevel(scenarios[0])
	case (r == "rising" || r == "falling") && n >= 2:
		c.judgeOrder(scenarios)
	case slices.Contains([]string{"higher", "lower", "same", "not-higher"}, r) && n == 2:
		step := judgeStep(c.Claim, scenarios[0], scenarios[1])
		c.Steps, c.Verdict, c.Here, c.Why, c.RepeatsNeeded = []Step{step}, step.Verdict, step.here, step.why, step.needed
	default:
		c.Why = fmt.Sprintf("This dnslab cannot judge the relation %q over %s.", r, plural(n, "scenario"))
		return
	}
	if isLatency(c.Metric) && !slices.ContainsFunc(scenarios, func(s Scenario) bool { return s.LossPercent == nil }) {
		c.Here += "; " + lossBeside(scenarios)
	}
	for _, s := range scenarios {
		if s.IsAnalysis {
			c.addCaveats(e.analyses[s.ID].caveats)
		} else {
			c.addCaveats(caveatsOf(s, c.Metric))
		}
		if remark := s.Metrics[c.Metric].Remark; remark.Label != "" {
			if c.Label = cmp.Or(c.Label, remark.Label); remark.Note != "" {
				c.addCaveats([]string{remark.Note})
			}
		}
	}
	if c.Label != "" {
		c.Here += "; " + c.Label
	}
}

func isLatency(name string) bool { return metric.Named(name).Is(metric.Latency) }

func judgeStep(c plan.Claim, a, b Scenario) Step {
	if qps := a.QPS.Median; qps != nil {
		c.MarginValue = max(c.MarginValue, c.MarginPerKQPS**qps/1000)
	}
	r, metric := ruleOf(c), c.Metric
	s := Step{Paired: Pair(a, b, metric), Verdict: Inconclusive}
	values := s.logRatios
	s.here = s.Ratio.Times()
	// With no margin at all, a difference says as much as a ratio would.
	if r.absolute = r.absolute || r.margin == 0 && values == nil; r.absolute {
		values, s.here, r.ratio = s.differences, s.Difference.words(differenceUnit(metric), signed), math.NaN()
		if s.Ratio.Value != nil {
			r.ratio, s.here = *s.Ratio.Value-1, s.here+", or "+s.Ratio.Times()
		} else if s.meanA >= 0 && s.meanB > 0 {
			r.ratio = s.meanA/s.meanB - 1
		}
	}
	// The pairs' own means, so that these figures give the effect beside them.
	if s.Difference.Value != nil {
		s.here += fmt.Sprintf(": %s against %s", Number(s.meanA), quantity(metric, s.meanB))
	}
	switch {
	case s.AmongLost > 0:
		s.why = amongLost(s.AmongLost)
	case s.Pairs > 0 && values == nil:
		s.why = "The metric was zero in some rounds, or below it, so there is no ratio: give a margin in the metric's unit, or state the claim with above or below."
	default:
		s.Verdict, s.why, s.needed = settle(values, r.decide)
	}
	// A bare 0.05 is easily taken for 5%.
	if c.MarginValue > 0 && !strings.Contains(s.why, "margin of") {
		s.why += fmt.Sprintf(" The margin is %s%s.", Number(r.margin), r.unit)
	}
	// A lower bound settles only that its side is the higher one.
	alike := s.Verdict == Reproduced && r.relation == "same"
	for i, side := range []Scenario{a, b} {
		if !s.Verdict.Decided() || side.Metrics[metric].Label != lowerBound {
			continue
		}
		if higher := s.Difference.Excludes(0) && (*s.Difference.Value > 0) == (i == 0); !higher || alike || i == 0 && s.Verdict == Reproduced && r.relation == "not-higher" {
			s.Verdict, s.why = Inconclusive, onlyBounded(side.ID)
		}
	}
	return s
}

func onlyBounded(id string) string {
	return fmt.Sprintf("In some rounds the figure of %s is only a lower bound, so the true one may be far higher: lengthen the phase.", id)
}

func signed(v float64) string {
	if v > 0 {
		return "+" + Number(v)
	}
	return Number(v)
}

func amongLost(rounds int) string {
	return fmt.Sprintf("In %s the percentile falls among lost queries, and the other rounds alone would flatter it: lower the load, or use a lower percentile.",
		plural(rounds, "round"))
}

// judgeOrder gives an ordering the verdict of its weakest step.
func (c *Claim) judgeOrder(scenarios []Scenario) {
	var heres []string
	for i := 1; i < len(scenarios); i++ {
		step := c.Claim
		step.Relation, step.PublishedRatio = map[string]string{"rising": "higher", "falling": "lower"}[c.Relation], 0
		// The published ratio is of the first to the second, and a step is the other way round.
		if i == 1 && c.PublishedRatio > 0 {
			step.PublishedRatio = 1 / c.PublishedRatio
		}
		s := judgeStep(step, scenarios[i], scenarios[i-1])
		figure, _, _ := strings.Cut(s.here, ": ")
		c.Steps, heres = append(c.Steps, s), append(heres, fmt.Sprintf("%s to %s: %s", s.B, s.A, figure))
	}
	c.Verdict = slices.MinFunc(c.Steps, func(a, b Step) int { return a.Verdict.strength() - b.Verdict.strength() }).Verdict
	var whys []string
	for _, s := range c.Steps {
		if s.Verdict == c.Verdict {
			whys = append(whys, fmt.Sprintf("From %s to %s: %s", s.B, s.A, s.why))
			c.RepeatsNeeded = max(c.RepeatsNeeded, s.needed)
		}
	}
	c.Here, c.Why = strings.Join(heres, "; "), strings.Join(whys, " ")
	if c.Verdict == Reproduced {
		c.Why = "At every step the interval supports the claimed direction."
	} else if first := c.Steps[0].why; len(whys) > 1 && !slices.ContainsFunc(c.Steps, func(s Step) bool { return s.why != first }) {
		c.Why = "At every step: " + first
	}
}

func (c *Claim) judgeLevel(s Scenario) {
	values, lost := s.Metrics[c.Metric].values()
	if lost > 0 {
		c.Here, c.Why = "no figure", amongLost(lost)
		return
	}
	level := stats.Mean(values)
	if !s.IsAnalysis && !metric.Named(c.Metric).Is(metric.Signed) && slices.Min(values) >= 0 {
		// Such a metric cannot be negative.
		level.Low = max(0, level.Low)
	}
	c.Level = new(effectOf(level))
	c.Here = c.Level.words(unitOf(c.Metric), Number)
	c.Verdict, c.Why, c.RepeatsNeeded = settle(values, func(i stats.Interval) (Verdict, string) {
		limit, side := quantity(c.Metric, c.Limit), "above"
		switch {
		case i.High < c.Limit:
			side = "below"
		case i.Low <= c.Limit:
			return Inconclusive, "The interval includes the limit of " + limit + "."
		}
		why := fmt.Sprintf("The whole interval is %s the limit of %s.", side, limit)
		if side == c.Relation {
			return Reproduced, why
		}
		return Differs, why
	})
	if s.Metrics[c.Metric].Label == lowerBound && c.Verdict.Decided() && level.High < c.Limit {
		c.Verdict, c.Why = Inconclusive, onlyBounded(s.ID)
	}
}

func lossBeside(scenarios []Scenario) string {
	if !slices.ContainsFunc(scenarios, func(s Scenario) bool { return *s.LossPercent > 0 }) {
		return "no loss"
	}
	var losses []string
	for _, s := range scenarios {
		losses = append(losses, percent(*s.LossPercent/100))
	}
	return "loss " + strings.Join(losses, ", ")
}
