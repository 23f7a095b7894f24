package study

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/actor"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/x/document"
)

func (p *planner) addActors(s *plan.Scenario, given map[string]json.RawMessage, n *node) {
	for name, settings := range given {
		if s.Actors == nil {
			s.Actors = map[string]json.RawMessage{}
		}
		s.Actors[name] = p.complete(name, catalog.Actors[name].Settings(), settings, n.Near("actors", name))
		if timed, ok := catalog.Actors[name].Settings().(actor.Timed); ok && s.End() > 0 && json.Unmarshal(s.Actors[name], timed) == nil {
			if err := timed.Fits(s.End().Std()); err != nil {
				p.Add(n.Near("actors", name), "%v", err)
			}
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
			Load:   plan.Load{Engine: load.DefaultEngine, Target: s.Load.Target, Shape: load.Shape{Transport: load.UDP, Timeout: s.Load.Timeout}},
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

type filePhase struct {
	Name identifier `json:"name" jsonschema:"required"`
	From *string    `json:"from" jsonschema_description:"A time from the load's start, warm-up included; NAME.start or NAME.end of a further load; or a time before the phase's end, as in -1s. Default: the end of the warm-up."`
	To   *string    `json:"to" jsonschema_description:"A time, or NAME.start or NAME.end of a further load. Default: the load's end."`
}

// addPhases comes after addLoads, since a phase may take its borders from a further load.
func (p *planner) addPhases(s *plan.Scenario, phases []filePhase, n *node) {
	entries, seen := n.Get("phases").Elements(), map[string]*node{}
	if len(entries) != len(phases) {
		p.incomplete = true
		return
	}
	for i, file := range phases {
		at, end := entries[i], s.End()
		phase, ok := p.phase(*s, file, at)
		p.checkUnique(seen, file.Name, at.Near("name"))
		for name := range s.Loads {
			if strings.EqualFold(phase.Name, name) {
				p.Add(at.Near("name"), "%s names both a load and a phase: rename one of them", name)
			}
		}
		switch {
		case phase.Name == "" || !ok:
			p.incomplete = true
		case phase.To > end && end > 0:
			p.Add(at.Near("to"), "the phase %s ends at %s, after the load, which ends at %s with its warm-up",
				phase.Name, phase.To, end)
		case phase.From >= phase.To:
			p.Add(at.Near("from"), "the phase %s goes from %s to %s: it must end after it starts",
				phase.Name, phase.From, phase.To)
		}
		s.Phases = append(s.Phases, phase)
	}
}

// phase works out the borders, and reports whether it could.
func (p *planner) phase(s plan.Scenario, file filePhase, at *node) (phase load.Phase, ok bool) {
	phase, ok = load.Phase{Name: string(file.Name), From: s.Load.Warmup, To: s.End()}, true
	// A phase that is counted back from a load's end must lie within that load.
	var earliest unit.Duration
	if file.To != nil {
		phase.To, ok = p.border(s, *file.To, at.Near("to"))
		if name, isEnd := strings.CutSuffix(*file.To, ".end"); isEnd {
			earliest = s.Loads[name].Start
		}
	}
	if file.From == nil || !ok {
		return phase, ok
	}
	back, counted := strings.CutPrefix(*file.From, "-")
	length, err := unit.ParseDuration(back)
	if !counted || err != nil {
		phase.From, ok = p.border(s, *file.From, at.Near("from"))
		return phase, ok
	}
	phase.From = phase.To - length
	if phase.From < earliest {
		p.Add(at.Near("from"), "the phase %s is the last %s of a load that lasts %s: shorten it",
			phase.Name, length, phase.To-earliest)
	}
	return phase, phase.From >= earliest
}

// border reads a time, or the start or end of a further load.
func (p *planner) border(s plan.Scenario, text string, at *node) (unit.Duration, bool) {
	borders := map[string]unit.Duration{}
	for name, l := range s.Loads {
		borders[name+".start"], borders[name+".end"] = l.Start, l.Start+l.Duration
	}
	if moment, ok := borders[text]; ok {
		return moment, true
	}
	moment, err := unit.ParseDuration(text)
	switch {
	case err == nil:
	case strings.HasSuffix(text, ".start") || strings.HasSuffix(text, ".end"):
		p.Add(at, "%q is no border of a further load: %s", text, document.Suggest(text,
			slices.Sorted(maps.Keys(borders))))
	default:
		p.Add(at, "%v", err)
	}
	return moment, err == nil
}
