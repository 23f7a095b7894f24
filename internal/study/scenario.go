package study

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"dnslab/internal/agent/delay"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/x/document"
)

const second = unit.Duration(time.Second)

// openRepeats is as if repeats were left out, which a parameter cannot otherwise say.
const openRepeats = "auto"

// addScenarios adds one entry of the file: a scenario for each cell of its matrix and point of its sweep.
func (p *planner) addScenarios(entry, defaults *node, parameters scope) {
	if entry.Kind != document.Mapping {
		p.incomplete = true
		if entry.Kind != document.Broken {
			p.Add(entry, `a scenario should hold keys, as in "- id: first"`)
		}
		return
	}
	matrix := document.Merge(defaults.Get("matrix"), entry.Get("matrix"))
	defaults = defaults.Without("matrix")
	cells := p.cells(matrix, parameters, entry.Without("id", "title", "matrix"), defaults)
	onPath := map[string]bool{}
	for _, c := range cells {
		if len(p.ids) > maxScenarios || len(p.plan.Scenarios) > maxScenarios || p.filled > maxFilled {
			p.incomplete = true
			return
		}
		own, shared := p.fillCell(entry, c), p.fill(defaults, c.values)
		target := "bind"
		if n := document.Merge(shared, own); n.Has("load", "target") {
			target = strings.ToLower(n.Get("load", "target").Text)
		}
		for _, name := range p.addScenario(document.Merge(nameTarget(shared, target), nameTarget(own, target)), own) {
			onPath[name] = true
		}
		if max(len(p.ids), len(p.plan.Scenarios)) > maxScenarios {
			p.Add(entry, "the study has more than the limit of %d scenarios", maxScenarios)
		}
	}
	if named := entry.Get("servers"); named != nil && len(onPath) > 0 {
		for _, key := range named.Keys {
			if catalog.Servers[key.Text] != nil && !onPath[key.Text] {
				p.Add(key, "no query of this scenario reaches %s: set load.target to %s, or remove these settings", key.Text, key.Text)
			}
		}
	}
}

// targetKey stands for the server under test among a scenario's servers.
const targetKey = "target"

// nameTarget moves the settings under targetKey to the server's own name, below those already there.
func nameTarget(n *node, target string) *node {
	named := n.Get("servers")
	if named.Get(targetKey) == nil {
		return n
	}
	rest := named.Without(targetKey)
	if catalog.Servers[target] != nil {
		key := *named.Keys[named.Index(targetKey)]
		key.Text = target
		rest = rest.With(&key, document.Merge(named.Get(targetKey), named.Get(target)))
	}
	return n.With(n.Keys[n.Index("servers")], rest)
}

// addScenario adds one cell, and returns the servers on its path. own is n without the defaults.
func (p *planner) addScenario(n, own *node) []string {
	file := fileScenario{fileDefaults: fileDefaults{
		Repeats: 6, ServerCores: 1, Expect: plan.Expect{Loss: 0.01},
		Load: plan.Load{Target: "bind", Shape: load.Shape{Transport: load.UDP, Warmup: second, Duration: 3 * second, Timeout: second}},
	}}
	if p.options.Profile == "smoke" {
		file.Repeats = 1
	}
	if n.Has("repeats") && n.Get("repeats").Text == openRepeats {
		n = n.Without("repeats")
	}
	if n.Has("search") {
		file.Search = &plan.Search{From: 1e3, To: 1e6, Loss: 0.01, P99: second / 10, Step: second, Precision: 0.05}
	}
	schema := property(fileSchema(), "scenarios").Items
	p.Decode(n, schema, "a scenario", &file)
	// Shortened trials must never add up to a verdict.
	if p.options.Profile == plan.FirstPassProfile {
		file.Repeats = min(file.Repeats, 1)
	}
	// A value that was left out would make the checks that depend on it report what is not wrong.
	sound := func(path ...string) bool {
		part, quiet := n.Get(path...), document.Decoder{}
		return part == nil || quiet.Decode(part, property(schema, strings.Join(path, ".")), "", new(any))
	}

	s := plan.Scenario{
		ID: string(file.ID), Title: file.Title, Group: file.Group, Repeats: file.Repeats, ServerCores: file.ServerCores,
		Load: file.Load, ColdStart: file.ColdStart, Expect: file.Expect, Search: file.Search, Servers: map[string]json.RawMessage{},
		Pods: file.Pods, RTT: file.RTT, UpstreamRTT: file.UpstreamRTT, Restart: file.Restart, Instance: file.Instance,
		Metered: file.Metered,
	}
	s.Open, p.loads[s.ID] = !n.Has("repeats") && s.Repeats > 1, n.Get("load")
	if len(file.Host) > 0 {
		s.Host = file.Host
	}
	if l := s.Load; l.Engine == plan.NoEngine {
		s.Load = plan.Load{Engine: plan.NoEngine, Target: l.Target, Shape: load.Shape{Transport: l.Transport, Duration: l.Duration, Timeout: l.Timeout}}
	}
	if s.ColdStart {
		s.Load.Warmup = 0
	}
	p.settleLoad(&s.Load, &s.Expect, n.Near("load"))
	s.Hops = catalog.Path(s.Load.Target, file.Servers)
	for _, name := range s.Hops {
		s.Servers[name] = p.settings(name, file.Servers[name], n.Near("servers", name))
	}
	p.addActors(&s, file.Actors, n)
	if !sound("load") {
		s.SpellOutPause()
	} else {
		p.addLoads(&s, n)
		p.addPhases(&s, file.Phases, n)
		p.addFaults(&s, file.Faults, n)
		if s.Own() {
			p.checkOwn(s, n, own)
		}
		p.checkClusterDNS(s, n)
		p.addLoadProblems(n.Near("load"), checkClients(s))
		if s.RTT.Std() > delay.MaxRTT {
			p.Add(n.Near("rtt"), "an rtt of %s is above the limit of %s", s.RTT, delay.MaxRTT)
		} else if s.RTT > 0 && s.Load.Timeout > 0 && s.RTT >= s.Load.Timeout {
			p.Add(n.Near("rtt"), "with an rtt of %s no answer comes within the timeout of %s: lower one, or raise the other", s.RTT, s.Load.Timeout)
		}
	}
	if s.Search != nil && (n.Has("phases") || n.Has("loads") || n.Has("actors")) {
		p.Add(n.Near("search"), "a search sends many loads of its own, so it cannot have phases, loads or actors: make it two scenarios")
	}

	if s.Search != nil || file.Sweep != nil {
		if own.Has("load", "rate") {
			p.Add(own.Near("load", "rate"), "a search or a sweep chooses its own rates: remove rate")
		}
		s.Load.Rate = 0
	}
	if s.Search != nil && sound("search") {
		p.checkSearch(s.Search, n.Near("search"))
	}
	points := []plan.Scenario{s}
	if file.Sweep != nil {
		if s.Search != nil {
			p.Add(n.Near("sweep"), "a scenario has a sweep or a search, not both: make it two scenarios")
		}
		if sound("sweep") {
			points = sweep(s, p.sweepRates(*file.Sweep, n.Near("sweep")))
		}
		if points == nil || points[0].SweepOf == "" {
			points, p.incomplete = []plan.Scenario{s}, true
		}
	}
	if sound("load") && sound("search") && (file.Sweep == nil || points[0].SweepOf != "") {
		p.checkLoad(points, n)
	}
	p.register(s.ID, points, n.Near("id"))
	if !sound("load", "target") {
		return nil
	}
	return s.Hops
}

func (p *planner) register(id string, points []plan.Scenario, at *node) {
	if id == "" {
		p.incomplete = true
		return
	}
	// Some file systems do not tell A from a.
	if first := p.ids[strings.ToLower(id)]; first != nil {
		p.Add(at, "the id %q is taken by the scenario on line %d: give each its own", id, first.Line)
		return
	}
	p.ids[strings.ToLower(id)] = at
	for _, s := range points {
		if s.Repeats == 0 {
			p.idle = append(p.idle, s)
		} else {
			p.plan.Scenarios = append(p.plan.Scenarios, s)
		}
	}
}

func (p *planner) checkSearch(s *plan.Search, n *node) {
	if s.From <= 0 || s.To <= s.From {
		p.Add(n.Near("from"), "a search goes from a rate above 0 to a higher one, not from %s to %s", s.From, s.To)
	}
	if s.To > 0 && s.To < 1 {
		p.Add(n.Near("to"), "to: %s is below the lowest rate that a search tries, which is 1 query a second", s.To)
	}
	if s.To > load.MaxRate {
		p.Add(n.Near("to"), "to: %s is above the limit of %d queries a second", s.To, load.MaxRate)
	}
	for key, zero := range map[string]bool{"p99": s.P99 == 0, "step": s.Step == 0, "precision": s.Precision == 0} {
		if zero {
			p.Add(n.Near(key), "%s must be above zero", key)
		}
	}
}

func (p *planner) sweepRates(s fileSweep, n *node) []unit.Rate {
	rates := slices.Clone(s.Rates)
	switch {
	case len(rates) > 0 && (n.Has("from") || n.Has("to") || n.Has("points")):
		p.Add(n, "a sweep has either rates, or from, to and points")
		return nil
	case len(rates) == 0 && s.To <= s.From:
		p.Add(n, "a sweep needs rates, as in {rates: [5k, 10k]}, or a rising range, as in {from: 5k, to: 40k, points: 8}")
		return nil
	case len(rates) == 0:
		points := cmp.Or(s.Points, 5)
		if !n.Has("from") {
			s.From = s.To / unit.Rate(points)
		}
		for i := range points {
			rates = append(rates, unit.Rate(math.Round(float64(s.From)+float64(s.To-s.From)*float64(i)/float64(points-1))))
		}
	}
	slices.Sort(rates)
	if rates[0] == 0 {
		p.Add(n, "a sweep's rates must be above 0, and are usually written as in 9000 or 9k")
		return nil
	}
	if len(slices.Compact(slices.Clone(rates))) < len(rates) {
		p.Add(n, "the sweep has the same rate twice: give each once, or ask for fewer points")
		return nil
	}
	return rates
}

func sweep(s plan.Scenario, rates []unit.Rate) []plan.Scenario {
	var points []plan.Scenario
	for _, rate := range rates {
		point := s
		point.ID, point.SweepOf, point.Group = s.ID+"@"+rate.String(), s.ID, cmp.Or(s.Group, s.ID)
		at := "at"
		if fit := s.Load.Fit; fit != nil {
			// Or else the higher points would all become one.
			at, point.Load.Fit = "at up to", &plan.Fit{To: fit.To, Times: fit.Times * float64(rate/slices.Max(rates))}
		}
		if s.Title != "" {
			point.Title = fmt.Sprintf("%s %s %s/s", s.Title, at, rate)
		}
		point.Load.Rate = rate
		points = append(points, point)
	}
	return points
}
