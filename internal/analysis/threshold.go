package analysis

import (
	"fmt"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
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
	Text   string   `json:"text"`

	// excused is set for one that is not checked because the user chose other scenarios that it covers.
	excused bool
}

func (e evidence) check(threshold plan.Threshold) Threshold {
	t := Threshold{Study: e.plan.Study, Threshold: threshold, Status: Broken}
	if why := e.absence(t.Scenario); why != "" {
		t.Status, t.Text, t.excused = NotChecked, why, e.excuses(threshold)
		return t
	}
	s, label := e.scenarios[t.Scenario], metric.Named(t.Metric).Label
	t.Value = s.Value(t.Metric)
	if t.Value == nil {
		why := "its trials do not yield it"
		_, amongLost := s.Metrics[t.Metric]
		switch {
		case amongLost:
			why = "it falls among lost queries"
			// That is above any latency, so it can break only a maximum.
			if t.Max == nil && e.unsound(s) == "" {
				t.Status = Held
			}
		case s.IsAnalysis:
			why = "the analysis does not give it"
		case s.Repeats == 0:
			why = "no trial was valid"
		case s.Absent[t.Metric] != "":
			why = s.Absent[t.Metric]
		}
		t.Text = sentence(label + " has no value: " + why)
		return t
	}
	var bounds string
	switch {
	case t.Min != nil && *t.Value < *t.Min:
		bounds = ", below the minimum of " + Number(*t.Min)
	case t.Max != nil && *t.Value > *t.Max:
		bounds = ", above the maximum of " + Number(*t.Max)
	case t.Max != nil && s.Metrics[t.Metric].Label == lowerBound:
		bounds = ", which does not show that it is within the maximum of " + Number(*t.Max)
	case e.unsound(s) != "":
		bounds = ", but " + e.unsound(s)
	default:
		t.Status = Held
		if t.Min != nil {
			bounds += ", not below " + Number(*t.Min)
		}
		if t.Max != nil {
			bounds += ", not above " + Number(*t.Max)
		}
	}
	if remark := s.Metrics[t.Metric].Label; remark != "" {
		label += " (" + remark + ")"
	}
	t.Text = fmt.Sprintf("%s is %s%s.", label, quantity(t.Metric, *t.Value), bounds)
	return t
}

// unsound says why a scenario, or an input of an analysis, is not the experiment that was asked for.
func (e evidence) unsound(s Scenario) string {
	for _, id := range e.inputs(s.ID) {
		if why := e.absence(id); why != "" && !slices.Contains(e.plan.LeftOut, plan.Whole(id)) {
			return "its input " + id + " has no trial"
		}
	}
	m := s.Measured
	if sent := unit.Fraction(m.Sent, m.Intended); m.Intended-m.Sent > 1 && sent < offeredShare {
		return fmt.Sprintf("only %s of the intended queries were sent", percent(sent))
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
		return "most answers were errors: if that is meant, list their codes in expect.rcodes"
	case s.Rcodes["NXDOMAIN"] == m.Answered && !l.RandomLabel:
		return "no query matched a name: if NXDOMAIN is meant, list it in expect.rcodes"
	}
	return ""
}

// excuses reports whether the profile or --only left a threshold's scenario out, while the same bounds
// are checked on another. One line of a study, with a pattern, makes such a set.
func (e evidence) excuses(t plan.Threshold) bool {
	same := func(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }
	_, skipped := e.skipped[plan.Whole(t.Scenario)]
	return !skipped && !e.scheduled(plan.Whole(t.Scenario)) && slices.ContainsFunc(e.plan.Thresholds, func(other plan.Threshold) bool {
		return other.Metric == t.Metric && same(other.Min, t.Min) && same(other.Max, t.Max) && e.absence(other.Scenario) == ""
	})
}
