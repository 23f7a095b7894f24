package analysis

import (
	"cmp"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
)

// scaleNotes says how a study's rates were fitted to the host.
func scaleNotes(p *plan.Plan, s record.Scale) (notes []Note) {
	say := func(text Finding, warning, scaled bool) { notes = append(notes, Note{p.Study, text, warning, scaled}) }
	switch capacity := finding.Capacity.Of(s.CapacityQPS); {
	case s.AskedQPS == 0:
	case s.Factor > 0 && s.Factor < 1:
		say(finding.Slowed.Of(capacity, s.Factor, s.Factor*s.AskedQPS, s.AskedQPS), false, true)
	case s.AskedQPS > s.CapacityQPS:
		say(finding.Overloaded.Of(capacity, s.AskedQPS), true, false)
	default:
		say(finding.Unscaled.Of(capacity, s.AskedQPS), false, false)
	}
	fitted := map[plan.Fit][]string{}
	var fits []plan.Fit
	for i, scenario := range p.Scenarios {
		// A sweep's last point stands for it, since the others are in proportion.
		if scenario.SweepOf != "" && i+1 < len(p.Scenarios) && p.Scenarios[i+1].SweepOf == scenario.SweepOf {
			continue
		}
		for _, l := range scenario.AllLoads() {
			if l.Fit != nil && s.Capacities[l.Fit.To] > 0 {
				fits, fitted[*l.Fit] = append(fits, *l.Fit), append(fitted[*l.Fit], cmp.Or(scenario.SweepOf, scenario.ID))
			}
		}
	}
	all := lo.Map(lo.Uniq(fits), func(fit plan.Fit, _ int) Finding {
		return finding.Fitted.Of(fit.To, s.Capacities[fit.To], fitted[fit], fit.Times)
	})
	if len(all) > 0 {
		say(finding.Join(all...), false, true)
	}
	return notes
}
