package study

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/actor"
	"dnslab/internal/actor/actors"
	"dnslab/internal/document"
	"dnslab/internal/load"
	"dnslab/internal/load/engines"
	"dnslab/internal/unit"
)

// Part is a piece of a scenario with figures of its own: a phase, a further load, or a phase of that load.
type Part struct {
	ID string
	// Load names a further load, and is empty for the main one.
	Load string
	// Phase has no name where the part is the whole of a further load.
	Phase load.Phase
}

// Parts lists the phases, then each further load followed by the phases during which it sends.
func (s Scenario) Parts() []Part {
	var parts []Part
	for _, phase := range s.Phases {
		parts = append(parts, Part{ID: s.ID + "/" + phase.Name, Phase: phase})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		l, id := s.Loads[name], s.ID+"/"+name
		parts = append(parts, Part{ID: id, Load: name})
		for _, phase := range s.Phases {
			if phase.To > l.Start && phase.From < l.Start+l.Duration {
				parts = append(parts, Part{id + "/" + phase.Name, name, phase})
			}
		}
	}
	return parts
}

// Whole returns the id of the scenario that a part belongs to, and any other id as it is.
func Whole(id string) string {
	whole, _, _ := strings.Cut(id, "/")
	return whole
}

// end is when the main load stops sending.
func (s Scenario) end() unit.Duration { return s.Load.Warmup + s.Load.Duration }

func (p *planner) addActors(s *Scenario, given map[string]json.RawMessage, n *node) {
	for name, settings := range given {
		if s.Actors == nil {
			s.Actors = map[string]json.RawMessage{}
		}
		s.Actors[name] = p.complete(name, actors.All[name].Settings(), settings, n.Near("actors", name))
		if timed, ok := actors.All[name].Settings().(actor.Timed); ok && s.end() > 0 && json.Unmarshal(s.Actors[name], timed) == nil {
			if err := timed.Fits(s.end().Std()); err != nil {
				p.Add(n.Near("actors", name), "%v", err)
			}
		}
	}
	if len(given) > 0 && s.Load.Duration == 0 {
		p.Add(n.Near("actors"), "an actor runs for as long as the load, and this one has no set length: give load.duration")
	}
	if s.Load.Engine == NoEngine && given == nil && len(n.Get("actors").Names()) == 0 {
		p.Add(n.Near("load", "engine"), "with the engine none nothing would happen: give the scenario actors, or choose another engine")
	}
}

// addLoads reads the further loads one by one, since each has defaults.
func (p *planner) addLoads(s *Scenario, scenario *node) {
	loads := scenario.Get("loads")
	for i, name := range loads.Names() {
		key, n := loads.Keys[i], loads.Items[i]
		if n.Null() {
			continue
		}
		if !document.SafeID.MatchString(name) || len(name) > document.MaxIDLength {
			p.Add(key, "%q cannot name a load: use up to %d letters, digits, dots, dashes and underscores", name, document.MaxIDLength)
		}
		l := Further{
			Load:   Load{Engine: nativeEngine, Target: s.Load.Target, Shape: load.Shape{Transport: load.UDP, Timeout: s.Load.Timeout}},
			Expect: Expect{Loss: 0.01},
		}
		if p.Decode(n, property(fileSchema(), "defaults.loads").AdditionalProperties, name, &l) {
			p.checkFurther(s, &l, n)
		} else {
			p.incomplete = true
		}
		if s.Loads == nil {
			s.Loads = map[string]Further{}
		}
		s.Loads[name] = l
	}
}

func (p *planner) checkFurther(s *Scenario, l *Further, n *node) {
	p.settleLoad(&l.Load, &l.Expect, n)
	l.Duration = cmp.Or(l.Duration, s.end()-l.Start)
	switch {
	case l.Engine != nativeEngine:
		p.Add(n.Near("engine"), "only the native engine sends further loads: remove engine")
	case l.Target != s.Load.Target:
		p.Add(n.Near("target"), "further loads go to the server under test, %s: remove target", s.Load.Target)
	case l.Warmup > 0:
		p.Add(n.Near("warmup"), "a further load has no warm-up: remove it, and use a phase to leave its start out")
	case l.Start >= s.end():
		p.Add(n.Near("start"), "this load starts at %s, and the main load ends at %s: start it earlier", l.Start, s.end())
	case l.Start+l.Duration > s.end():
		p.Add(n.Near("duration"), "this load would end at %s, after the main load, which ends at %s with its warm-up", l.Start+l.Duration, s.end())
	case p.checkTarget(l.Load, n):
		if err := cmp.Or(l.Validate(), engines.All[nativeEngine].Check(l.Shape)); err != nil {
			p.addLoadProblems(n, err)
		}
	}
}
