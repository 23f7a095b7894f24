package analysis

import (
	"cmp"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// Status is the outcome of a threshold.
type Status string

// The outcomes. A scenario that ran but gave no figure, or not the one that was meant, breaks its threshold.
const (
	Held   Status = "held"
	Broken Status = "broken"
	// NotChecked means that the scenario has no trial.
	NotChecked Status = "not-checked"
)

// offeredShare of its rate must be sent for a scenario to be the one that a threshold was set for.
const offeredShare = 0.95

// Threshold is a study's threshold, checked against Scenario.Value.
type Threshold struct {
	Study string `json:"study"`
	plan.Threshold
	Status Status   `json:"status"`
	Value  *float64 `json:"value"`
	Text   Finding  `json:"text"`

	// excused is set for one that is not checked because the user chose other scenarios that it covers.
	excused bool
}

func (e evidence) check(threshold plan.Threshold) Threshold {
	t := Threshold{Study: e.plan.Study, Threshold: threshold, Status: Broken}
	if why := e.absence(t.Scenario); why != nil {
		t.Status, t.Text, t.excused = NotChecked, why, e.excuses(threshold)
		return t
	}
	s, label := e.scenarios[t.Scenario], metric.Named(t.Metric).Label
	series, yielded := s.Metrics[t.Metric]
	t.Value = s.Value(t.Metric)
	if t.Value == nil {
		// A figure among lost queries is above any latency, so it can break only a maximum.
		if yielded && t.Max == nil && e.unsound(s) == nil {
			t.Status = Held
		}
		t.Text = finding.NoValue.Of(label, cmp.Or(finding.FallsAmongLost.If(yielded), finding.NotGiven.If(s.IsAnalysis),
			finding.NoneValid.If(s.Repeats == 0), s.Absent[t.Metric], finding.NoneYields.Of()))
		return t
	}
	var bounds Finding
	switch {
	case t.Min != nil && *t.Value < *t.Min:
		bounds = finding.BelowMin.Of(*t.Min)
	case t.Max != nil && *t.Value > *t.Max:
		bounds = finding.AboveMax.Of(*t.Max)
	case t.Max != nil && series.Label == lowerBound:
		bounds = finding.MayPassMax.Of(*t.Max)
	case e.unsound(s) != nil:
		bounds = finding.Unsound.Of(e.unsound(s))
	default:
		t.Status = Held
		bounds = finding.Both.Of(finding.NotBelow.If(t.Min != nil, t.Min), finding.NotAbove.If(t.Max != nil, t.Max))
	}
	value := finding.Amount{Metric: t.Metric, Value: *t.Value}
	t.Text = finding.Checked.Of(label, finding.Labelled.If(series.Label != "", series.Label), value, bounds)
	return t
}

// unsound says why a scenario, or an input of an analysis, is not the experiment that was asked for.
func (e evidence) unsound(s Scenario) Finding {
	for _, id := range e.inputs(s.ID) {
		if e.absence(id) != nil && !slices.Contains(e.plan.LeftOut, plan.Whole(id)) {
			return finding.InputAbsent.Of(id)
		}
	}
	m := s.Measured
	if sent := unit.Fraction(m.Sent, m.Intended); m.Intended-m.Sent > 1 && sent < offeredShare {
		return finding.FewSent.Of(sent)
	}
	planned, _ := e.plan.Scenario(plan.Whole(s.ID))
	l, expect := planned.Load, planned.Expect
	for _, part := range planned.Parts() {
		if further, ok := planned.Loads[part.Load]; ok && part.ID == s.ID {
			l, expect = further.Load, further.Expect
		}
	}
	switch errors := (load.Tally{Rcodes: s.Rcodes}).Errors(); {
	case m.Answered == 0 || expect.Stated(l):
	case unit.Fraction(errors, m.Answered) > max(0.5, float64(expect.Servfail)):
		return finding.MostErrors.Of()
	case s.Rcodes["NXDOMAIN"] == m.Answered && !l.RandomLabel:
		return finding.NoNames.Of()
	}
	return nil
}

// excuses reports whether the profile or --only left a threshold's scenario out, while the same bounds
// are checked on another. One line of a study, with a pattern, makes such a set.
func (e evidence) excuses(t plan.Threshold) bool {
	same := func(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }
	_, skipped := e.skipped[plan.Whole(t.Scenario)]
	return !skipped && !e.scheduled(plan.Whole(t.Scenario)) && slices.ContainsFunc(e.plan.Thresholds, func(other plan.Threshold) bool {
		return other.Metric == t.Metric && same(other.Min, t.Min) && same(other.Max, t.Max) &&
			e.absence(other.Scenario) == nil
	})
}
