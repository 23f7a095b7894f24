package study

import (
	"cmp"
	"slices"
	"strings"

	"dnslab/internal/plan"
)

func (p *planner) addScale(n *node) {
	var file fileScale
	if n == nil || n.Null() || !p.Decode(n, property(fileSchema(), "scale"), "scale", &file) {
		return
	}
	if found := p.expand(n.Get("scenario").Elements(), false); len(found) > 0 {
		if found[0].kind != "" {
			p.Add(n.Near("scenario"), "%s is an analysis: name a scenario, whose server is measured", found[0].id)
		}
		p.plan.Scale = &plan.Scale{Scenario: plan.Whole(found[0].id), Share: file.Share}
	}
}

// moveScale measures the first replay's server, if the scenario that the file names is not run.
func (p *planner) moveScale() {
	if p.plan.Scale == nil {
		return
	}
	if _, runs := p.plan.Scenario(p.plan.Scale.Scenario); runs {
		return
	}
	if i := slices.IndexFunc(p.plan.Scenarios, func(s plan.Scenario) bool { return s.Load.Replay != nil }); i >= 0 {
		p.plan.Scale.Scenario = p.plan.Scenarios[i].ID
	} else {
		p.plan.Scale = nil
	}
}

// checkFits refuses a fit that has no rate to lower, or nothing to measure.
func (p *planner) checkFits() {
	for _, s := range p.plan.Scenarios {
		at := p.ids[strings.ToLower(cmp.Or(s.SweepOf, s.ID))]
		for _, l := range s.AllLoads() {
			if l.Fit == nil || l.Fit.To == "" || p.incomplete {
				continue
			}
			switch to, runs := p.plan.Scenario(l.Fit.To); {
			case l.Rate == 0 && l.Replay == nil:
				p.Add(at, "a fit lowers the rate of a load of %s, which has none: give the highest that it may have", s.ID)
			case !runs || to.ID != plan.Original(to.ID) || !to.ClosedLoop() || to.Own():
				p.Add(at, "%s is fitted to %q: name a scenario that this profile runs on a server of the lab, with no rate",
					s.ID, l.Fit.To)
			}
		}
	}
}
