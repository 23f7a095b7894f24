package study

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/plan"
)

// PlanAll plans the named studies, or every built-in one that reproduces a publication. A study of
// which Options.Only matches nothing is left out, unless that leaves none. Each takes those
// of Options.Set that it declares, and one that none declares is a mistake.
func PlanAll(ctx context.Context, names []string, options Options) (plans []plan.Plan, warnings Problems, err error) {
	all := len(names) == 0
	if all {
		names = Builtin()
	}
	var unmatched, mistakes error
	var studies []*Study
	for _, name := range names {
		s, err := Open(name)
		if mistakes = errors.Join(mistakes, err); err == nil {
			studies = append(studies, s)
		}
	}
	for _, s := range studies {
		own := options
		own.Set = maps.Clone(options.Set)
		maps.DeleteFunc(own.Set, func(name, _ string) bool {
			declares := func(s *Study) bool { return s.root.Get("parameters", name) != nil }
			return !declares(s) && slices.ContainsFunc(studies, declares)
		})
		planned, err := s.PlanContext(ctx, own)
		switch {
		case errors.Is(err, ErrNoMatch):
			unmatched = errors.Join(unmatched, err)
		case err != nil:
			mistakes = errors.Join(mistakes, err)
		case all && planned.Source == nil:
		case slices.ContainsFunc(plans, func(p plan.Plan) bool { return p.Study == planned.Study }):
			mistakes = errors.Join(mistakes, fmt.Errorf("%s: the run already has a study named %s: name each once, or change one's \"study\" key", s.Name, planned.Study))
		default:
			plans, warnings = append(plans, planned), append(warnings, s.Warnings()...)
		}
	}
	if mistakes == nil && len(plans) == 0 {
		mistakes = unmatched
	}
	return plans, warnings, mistakes
}

// choose applies Only and Engine.
func (p *planner) choose() error {
	wanted, err := p.wanted()
	if err != nil {
		return err
	}
	all := p.plan.Scenarios
	if len(all) == 0 {
		return fmt.Errorf("%w the profile %s: %s leaves them all out", ErrNoMatch, p.options.Profile, p.plan.Study)
	}
	p.plan.Scenarios = nil
	for _, s := range p.idle {
		p.leaveOut(s.ID)
	}
	for _, s := range all {
		if len(p.options.Only) > 0 && !wanted[s.ID] {
			p.plan.LeftOut = append(p.plan.LeftOut, s.ID)
			continue
		}
		if l, clients := s.Load, p.study.clients[s.Load.Queries]; l.ReplaysCapture() && clients < l.Replay.OneIn {
			why := fmt.Sprintf("the capture has %s, too few to keep one in %d", count(clients, "client"), l.Replay.OneIn)
			p.plan.Refused = append(p.plan.Refused, plan.Refusal{ID: s.ID, Reason: why})
			continue
		}
		if p.options.Engine != "" && s.Load.Engine != plan.NoEngine {
			s.Load.Engine = p.options.Engine
			if err := checkEngine(s, s.Load.Engine); err != nil {
				p.plan.Refused = append(p.plan.Refused, plan.Refusal{ID: s.ID, Reason: err.Error()})
				continue
			}
		}
		p.plan.Scenarios = append(p.plan.Scenarios, s)
	}
	if len(p.plan.Scenarios)+len(p.plan.Refused) == 0 {
		have := slices.DeleteFunc(ids(subjects(all)), func(id string) bool { return id != plan.Whole(id) })
		return fmt.Errorf("%w %s: %s has %s (under %s)", ErrNoMatch, strings.Join(p.options.Only, ", "), p.plan.Study, strings.Join(have, ", "), p.options.Profile)
	}
	p.moveScale()
	return nil
}

// wanted returns the ids that Only matches, with the scenario of each part, the inputs of each analysis, and
// what their loads are fitted to.
func (p *planner) wanted() (map[string]bool, error) {
	wanted := map[string]bool{}
	for _, pattern := range p.options.Only {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q is not a pattern: write it as in direct-*", pattern)
		}
		for _, s := range matching(p.present, pattern, false) {
			wanted[plan.Whole(s.id)] = true
		}
	}
	for _, a := range slices.Backward(p.plan.Analyses) {
		if wanted[a.ID] {
			for _, id := range a.Of {
				wanted[plan.Whole(id)] = true
			}
		}
	}
	chosen := lo.Filter(p.plan.Scenarios, func(s plan.Scenario, _ int) bool { return wanted[s.ID] })
	for _, id := range plan.FittedTo(chosen) {
		wanted[id] = true
	}
	return wanted, nil
}
