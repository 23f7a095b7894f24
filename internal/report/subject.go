package report

import (
	"cmp"
	"slices"
	"strings"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// subject is a planned scenario, a part of one or an analysis, with all that the run holds on it.
type subject struct {
	analysis.Scenario
	// planned is the whole scenario, also for a part.
	planned plan.Scenario
	part    plan.Part
	parts   []subject
	found   analysis.Analysis
	anchor  string
	// trials are by round, as Scenario.Trials is, and valid those of them that count.
	trials, valid []*record.Trial
	// missing says why there are no figures, if there are none.
	missing string
}

func (s subject) label() string { return cmp.Or(s.Title, s.ID) }

// atLeast goes before a capacity where a search ended at its highest rate.
func (s subject) atLeast() string {
	if slices.ContainsFunc(s.valid, func(t *record.Trial) bool { return t.Search != nil && t.Search.AtCeiling }) {
		return "≥ "
	}
	return ""
}

// load is the one whose figures these are.
func (s subject) load() plan.Load {
	if s.part.Load != "" {
		return s.planned.Loads[s.part.Load].Load
	}
	return s.planned.Load
}

// tallies returns what each valid trial measured.
func (s subject) tallies() []load.Tally {
	var all []load.Tally
	for _, t := range s.valid {
		outcome := t.Outcome
		if s.part.Load != "" {
			outcome = t.Loads[s.part.Load].Outcome
		}
		if phase := s.part.Phase.Name; phase != "" {
			outcome.Measured = outcome.Phases[phase]
		}
		all = append(all, outcome.Measured)
	}
	return all
}

// subjectsOf returns the plan's scenarios.
func subjectsOf(run *record.Run, p *plan.Plan, summary analysis.Summary, anchors names) []subject {
	measured := map[string]analysis.Scenario{}
	for _, whole := range summary.Scenarios {
		for _, s := range append([]analysis.Scenario{whole}, whole.Parts...) {
			if whole.Study == p.Study {
				measured[s.ID] = s
			}
		}
	}
	var subjects []subject
	for _, planned := range p.Scenarios {
		anchor := anchors.take("scenario", p.Study, planned.ID)
		gather := func(id string, part plan.Part) subject {
			s := subject{planned: planned, part: part, anchor: anchor}
			var ran bool
			if s.Scenario, ran = measured[id]; !ran {
				s.ID, s.Title = id, cmp.Or(planned.Title, planned.ID)+strings.ReplaceAll(strings.TrimPrefix(id, planned.ID), "/", ", ")
			}
			for _, f := range s.Trials {
				if s.trials = append(s.trials, f.Record); f.Valid {
					s.valid = append(s.valid, f.Record)
				}
			}
			switch {
			case len(s.valid) > 0:
			case len(s.trials) > 0:
				s.missing = "no valid trial"
			case run.Skips(p.Study, planned.ID):
				s.missing = "skipped"
			default:
				s.missing = notRun
			}
			return s
		}
		whole := gather(planned.ID, plan.Part{})
		for _, part := range planned.Parts() {
			whole.parts = append(whole.parts, gather(part.ID, part))
		}
		subjects = append(subjects, whole)
	}
	return subjects
}

const notRun = "not run"

// nameable returns all that a figure can name: the scenarios, their parts and the analyses.
func nameable(plan *plan.Plan, summary analysis.Summary, scenarios []subject) []subject {
	var all []subject
	for _, s := range scenarios {
		all = append(append(all, s), s.parts...)
	}
	for _, planned := range plan.Analyses {
		var s subject
		var ran bool
		if s.found, ran = summary.Analysis(plan.Study, planned.ID); !ran {
			s.missing = notRun
		} else if s.found.Problem != nil {
			s.missing = "no result"
		}
		s.Scenario, _ = summary.Scenario(plan.Study, planned.ID)
		s.ID, s.Title, s.IsAnalysis = planned.ID, planned.Title, true
		all = append(all, s)
	}
	return all
}

// named finds a subject. One that the plan left out has no figures.
func named(subjects []subject, id string) (subject, bool) {
	if i := slices.IndexFunc(subjects, func(s subject) bool { return s.ID == id }); i >= 0 {
		return subjects[i], true
	}
	return subject{Scenario: analysis.Scenario{ID: id}, missing: notRun}, false
}

// labelsOf lists the labels, such as "modelled", that a metric has in any of the subjects.
func labelsOf(subjects []subject, metric string) []string {
	var labels []string
	for _, s := range subjects {
		labels = with(labels, s.Metrics[metric].Label)
	}
	return labels
}

func pooled(name string) bool { return metric.Named(name).Is(metric.Pooled) }
