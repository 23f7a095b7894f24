package study

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/catalog"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/x/document"
)

// subject is what analyses, figures, claims and thresholds can name: a scenario, a part of one, or an analysis.
type subject struct {
	id string
	// scenario is empty for an analysis, and kind for anything else.
	scenario *plan.Scenario
	kind     string
	// absent is set for one that the profile leaves out.
	absent bool
}

func subjects(scenarios []plan.Scenario) (all []subject) {
	for _, s := range scenarios {
		all = append(all, subject{id: s.ID, scenario: &s})
		for _, part := range s.Parts() {
			all = append(all, subject{id: part.ID, scenario: &s})
		}
	}
	return all
}

func ids(found []subject) (list []string) {
	for _, s := range found {
		list = append(list, s.id)
	}
	return list
}

// matches reports whether a pattern names the subject, or the sweep that it is a point of.
func (s subject) matches(pattern string) bool {
	matched, _ := path.Match(pattern, s.id)
	if !matched && s.scenario != nil && s.scenario.SweepOf != "" {
		matched, _ = path.Match(pattern, s.scenario.SweepOf+strings.TrimPrefix(s.id, s.scenario.ID))
	}
	return matched
}

// matching returns the scenarios and parts that a pattern names, or else the analyses, so that
// memory-* does not take in the analysis memory-slope.
func matching(all []subject, pattern string, onlyAnalyses bool) []subject {
	var scenarios, analyses []subject
	for _, s := range all {
		switch {
		case !s.matches(pattern):
		case s.scenario == nil:
			analyses = append(analyses, s)
		case !onlyAnalyses:
			scenarios = append(scenarios, s)
		}
	}
	if scenarios == nil {
		return analyses
	}
	return scenarios
}

// expand returns what ids and patterns name, each pattern's in the file's order. A pattern that
// matches nothing under this profile may name what another one runs.
func (p *planner) expand(patterns []*node, onlyAnalyses bool) []subject {
	return p.find(patterns, onlyAnalyses, false)
}

func (p *planner) find(patterns []*node, onlyAnalyses, withAbsent bool) []subject {
	var found []subject
	seen := map[string]bool{}
	for _, pattern := range patterns {
		exact, named := p.byID[pattern.Text]
		matched := []subject{exact}
		if !named || onlyAnalyses {
			matched = matching(p.present, pattern.Text, onlyAnalyses)
		}
		if matched == nil || withAbsent {
			matched = matching(slices.Concat(p.present, p.absent()), pattern.Text, onlyAnalyses)
		}
		for _, s := range matched {
			if !seen[s.id] {
				found, seen[s.id] = append(found, s), true
			}
			if s.absent {
				p.leaveOut(plan.Whole(s.id))
			}
		}
		if matched == nil && !p.incomplete && pattern.Kind == document.Scalar {
			noun, choices := "scenario", slices.Concat(p.present, p.absent())
			if onlyAnalyses {
				noun, choices = "analysis", matching(choices, "*", true)
			}
			p.Add(pattern, "no %s matches %q: %s", noun, pattern.Text, document.Suggest(pattern.Text, ids(choices)))
		}
	}
	return found
}

func (p *planner) leaveOut(id string) {
	if !slices.Contains(p.plan.LeftOut, id) {
		p.plan.LeftOut = append(p.plan.LeftOut, id)
	}
}

// absent returns what the file has under any profile, but this plan does not run.
func (p *planner) absent() []subject {
	if p.elsewhere != nil || p.namesOnly || p.incomplete {
		return p.elsewhere
	}
	all := subjects(p.idle)
	for _, profile := range p.study.Profiles() {
		// One allowance for all, so that many profiles cannot multiply the work.
		other := &planner{ctx: p.ctx, study: p.study, options: Options{Profile: profile}, ids: map[string]*node{}, namesOnly: true, filled: p.filledElsewhere}
		other.resolve()
		all, p.filledElsewhere = slices.Concat(all, other.present, subjects(other.idle)), other.filled
	}
	seen := map[string]bool{}
	for _, s := range p.present {
		seen[s.id] = true
	}
	p.elsewhere = []subject{}
	for _, s := range all {
		if !seen[s.id] && (s.scenario != nil || p.analysed) {
			s.absent, seen[s.id] = true, true
			p.elsewhere = append(p.elsewhere, s)
		}
	}
	return p.elsewhere
}

// lacks says why a subject can never yield a metric, and what to do.
func (s subject) lacks(name string) string {
	m := metric.Named(name)
	isPhase := func(p plan.Part) bool { return p.ID == s.id && p.Phase.Name != "" }
	switch given := metric.Names(metric.From(s.kind)); {
	case s.scenario == nil:
		if kinds.All[s.kind] != nil && !slices.Contains(given, name) {
			return document.Suggest("", given)
		}
	case s.scenario.Actors[m.Source] != nil && s.id == s.scenario.ID:
	case !slices.Contains(given, name):
		return "that comes from an actor or an analysis"
	case m.Is(metric.OfSearch) && s.scenario.Search == nil:
		return "give it a search, or use qps"
	case m.Is(metric.OfPhase) && slices.ContainsFunc(s.scenario.Parts(), isPhase):
	case m.Is(metric.OfPhase) && s.scenario.Faults == nil:
		return "name a phase, as in SCENARIO/after, or give it faults"
	case m.Is(metric.OfFault) && s.scenario.Faults == nil:
		return "give it faults"
	case m.Is(metric.OfCourse) && !catalog.Can(s.scenario.Load.Engine).Phases:
		return "use the native engine"
	case m.Is(metric.OfCourse) && s.scenario.ClosedLoop() && s.id == s.scenario.ID:
		return "give it a rate"
	}
	return ""
}

// checkMetric refuses a metric that one of the subjects can never yield.
func (p *planner) checkMetric(metric metricName, found []subject, at *node) {
	for _, s := range found {
		if why := s.lacks(string(metric)); why != "" && metric != "" && !p.incomplete {
			name := s.id
			if s.scenario != nil {
				name = cmp.Or(s.scenario.SweepOf, name)
			}
			p.Add(at, "%s has no %s: %s", name, metric, why)
		}
	}
}
