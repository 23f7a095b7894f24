package study

import (
	"maps"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/x/document"
)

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
