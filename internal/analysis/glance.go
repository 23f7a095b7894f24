package analysis

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"dnslab/internal/plan"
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
	// Direction is Same when they differ by no more than Margin, which is in words.
	Direction, Margin string
	// Expected is whether that is what the claim says.
	Expected bool
	Caveats  []string
}

// Glance compares the two scenarios of a claim, or says in a sentence why it cannot.
func (s Summary) Glance(studyName string, claim plan.Claim) (g Glance, whyNot string) {
	var answersPerSecond float64
	for i, figure := range []*float64{&g.Figure, &g.Base} {
		scenario, ok := s.Scenario(studyName, claim.Of[i])
		name, value := cmp.Or(scenario.Title, claim.Of[i]), scenario.Value(claim.Metric)
		switch {
		case !ok:
			return g, fmt.Sprintf("%q has not been measured.", name)
		case len(scenario.Invalid) > 0:
			return g, fmt.Sprintf("The trial %q was invalid. %s", name, scenario.Invalid[0].Reason)
		case value == nil && isLatency(claim.Metric) && scenario.LatencyMS.Note != "":
			return g, fmt.Sprintf("The trial %q has no such figure. %s", name, scenario.LatencyMS.Note)
		case value == nil:
			return g, fmt.Sprintf("The trial %q yields no %s.", name, claim.Metric)
		}
		// An audience knows the scenarios by their titles.
		*figure, scenario.ID = *value, strconv.Quote(name)
		for _, caveat := range caveatsOf(scenario, claim.Metric) {
			g.Caveats = append(g.Caveats, strings.Replace(caveat, " in 1 of 1 trial", "", 1))
		}
		if qps := scenario.Value("qps"); i == 0 && qps != nil {
			answersPerSecond = *qps
		}
	}
	r := ruleOf(claim)
	margin := max(r.margin, claim.MarginPerKQPS*answersPerSecond/1000)
	if g.Margin = Number(margin) + r.unit; !r.absolute {
		margin, g.Margin = r.margin*math.Abs(g.Base), percent(r.margin)
	}
	switch difference := g.Figure - g.Base; {
	case difference > margin:
		g.Direction = Higher
	case difference < -margin:
		g.Direction = Lower
	default:
		g.Direction = Same
	}
	g.Expected = g.Direction == claim.Relation || claim.Relation == "not-higher" && g.Direction != Higher
	return g, ""
}
