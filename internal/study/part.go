package study

import (
	"cmp"
	"encoding/json"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/x/document"
)

func (p *planner) addActors(s *plan.Scenario, given map[string]json.RawMessage, n *node) {
	for name, settings := range given {
		if s.Actors == nil {
			s.Actors = map[string]json.RawMessage{}
		}
		if s.Actors[name] = settings; name != plan.PauseKey {
			s.Actors[name] = p.complete(name, catalog.Actors[name].Settings(), settings, n.Near("actors", name))
		}
	}
	if len(given) > 0 && s.Load.Duration == 0 {
		p.Add(n.Near("actors"), "an actor runs for as long as the load, and this one has no set length: give load.duration")
	}
	if s.Load.Engine == plan.NoEngine && given == nil && len(n.Get("actors").Names()) == 0 {
		p.Add(n.Near("load", "engine"), "with the engine none nothing would happen: give the scenario actors, or choose another engine")
	}
}

// addLoads reads the further loads one by one, since each has defaults.
func (p *planner) addLoads(s *plan.Scenario, scenario *node) {
	loads := scenario.Get("loads")
	for i, name := range loads.Names() {
		key, n := loads.Keys[i], loads.Items[i]
		if n.Null() {
			continue
		}
		if !document.IsID(name) {
			p.Add(key, "%q cannot name a load: use up to %d letters, digits, dots, dashes and underscores", name, document.MaxIDLength)
		}
		l := plan.Further{
			Load:   plan.Load{Engine: load.DefaultEngine, Target: s.Load.Target, Shape: load.Shape{Transport: load.UDP, Timeout: s.Load.Timeout, FromClients: s.Load.FromClients}},
			Expect: plan.Expect{Loss: 0.01},
		}
		if p.Decode(n, property(fileSchema(), "defaults.loads").AdditionalProperties, name, &l) {
			p.checkFurther(s, &l, n)
		} else {
			p.incomplete = true
		}
		if s.Loads == nil {
			s.Loads = map[string]plan.Further{}
		}
		s.Loads[name] = l
	}
}

func (p *planner) checkFurther(s *plan.Scenario, l *plan.Further, n *node) {
	p.settleLoad(&l.Load, &l.Expect, n)
	l.Duration = cmp.Or(l.Duration, s.End()-l.Start)
	switch {
	case !catalog.Can(l.Engine).Phases:
		p.Add(n.Near("engine"), "only the native engine sends further loads: remove engine")
	case l.Target != s.Load.Target:
		p.Add(n.Near("target"), "further loads go to the server under test, %s: remove target", s.Load.Target)
	case l.Warmup > 0:
		p.Add(n.Near("warmup"), "a further load has no warm-up: remove it, and use a phase to leave its start out")
	case l.Start >= s.End():
		p.Add(n.Near("start"), "this load starts at %s, and the main load ends at %s: start it earlier", l.Start, s.End())
	case l.Start+l.Duration > s.End():
		p.Add(n.Near("duration"), "this load would end at %s, after the main load, which ends at %s with its warm-up", l.Start+l.Duration, s.End())
	case p.checkTarget(l.Load, n):
		p.addLoadProblems(n, cmp.Or(l.Validate(), catalog.Engines[l.Engine].Check(l.Shape)))
	}
}
