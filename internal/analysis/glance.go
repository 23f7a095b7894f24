package analysis

import (
	"cmp"
	"math"

	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// The directions of a glance.
const (
	Higher = "higher"
	Same   = "same"
	Lower  = "lower"
)

// Glance is what the figures of a claim's two scenarios show at face value, however few the trials.
// It has no interval, so it is no verdict.
type Glance struct {
	// Figure is that of the claim's first scenario, and Base that of its second.
	Figure, Base float64
	// Direction is Same when they differ by no more than Margin.
	Direction string
	Margin    Finding
	// Expected is whether that is what the claim says.
	Expected bool
	Caveats  []Finding
}

// Glance compares the two scenarios of a claim, or says why it cannot.
func (s Summary) Glance(studyName string, claim plan.Claim) (g Glance, whyNot Finding) {
	var answersPerSecond float64
	for i, figure := range []*float64{&g.Figure, &g.Base} {
		scenario, ok := s.Scenario(studyName, claim.Of[i])
		name, value := cmp.Or(scenario.Title, claim.Of[i]), scenario.Value(claim.Metric)
		switch {
		case !ok:
			return g, finding.NotYetMeasured.Of(name)
		case len(scenario.Invalid) > 0:
			return g, finding.TrialInvalid.Of(name, scenario.Invalid[0].Reason)
		case value == nil && isLatency(claim.Metric) && scenario.LatencyMS.Note != nil:
			return g, finding.NoSuchFigure.Of(name, scenario.LatencyMS.Note)
		case value == nil:
			return g, finding.YieldsNo.Of(name, claim.Metric)
		}
		*figure, g.Caveats = *value, append(g.Caveats, caveatsOf(scenario, claim.Metric, true)...)
		if qps := scenario.Value("qps"); i == 0 && qps != nil {
			answersPerSecond = *qps
		}
	}
	r := ruleOf(claim)
	margin := r.margin * math.Abs(g.Base)
	if r.absolute {
		r.margin = max(r.margin, claim.MarginPerKQPS*answersPerSecond/1000)
		margin = r.margin
	}
	g.Margin = r.size()
	switch difference := g.Figure - g.Base; {
	case difference > margin:
		g.Direction = Higher
	case difference < -margin:
		g.Direction = Lower
	default:
		g.Direction = Same
	}
	g.Expected = g.Direction == claim.Relation || claim.Relation == "not-higher" && g.Direction != Higher
	return g, nil
}
