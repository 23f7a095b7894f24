package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// subject is a planned scenario, a part of one or an analysis, with all that the run holds on it.
type subject struct {
	analysis.Scenario
	// planned is the whole scenario, also for a part.
	planned plan.Scenario
	// load is the one whose figures these are.
	load   plan.Load
	parts  []subject
	found  analysis.Analysis
	anchor string
	// trials are by round, as Scenario.Trials is, and valid those of them that count.
	trials, valid []*record.Trial
	// missing says why there are no figures, if there are none.
	missing string
}

func (s subject) label() string { return cmp.Or(s.Title, s.ID) }

// atLeast goes before a capacity where a search ended at its highest rate.
func (s subject) atLeast() string { return lo.Ternary(atCeiling(s.Scenario), "≥ ", "") }

func atCeiling(s analysis.Scenario) bool {
	return slices.ContainsFunc(s.Trials, func(t analysis.Trial) bool {
		return t.Valid && t.Record.Search != nil && t.Record.Search.AtCeiling
	})
}

// subjectsOf returns the plan's scenarios.
func subjectsOf(run *record.Run, p *plan.Plan, summary analysis.Summary, anchors names) []subject {
	var subjects []subject
	for _, planned := range p.Scenarios {
		anchor := anchors.take("scenario", p.Study, planned.ID)
		gather := func(id string, l plan.Load, measured analysis.Scenario) subject {
			s := subject{Scenario: measured, planned: planned, load: l, anchor: anchor}
			if s.Trials == nil {
				suffix := strings.ReplaceAll(strings.TrimPrefix(id, planned.ID), "/", ", ")
				s.ID, s.Title = id, cmp.Or(planned.Title, planned.ID)+suffix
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
		measured, _ := lo.Find(summary.Scenarios, func(s analysis.Scenario) bool {
			return s.Study == p.Study && s.ID == planned.ID
		})
		whole := gather(planned.ID, planned.Load, measured)
		for i, part := range planned.Parts() {
			l := lo.ValueOr(planned.Loads, part.Load, plan.Further{Load: planned.Load}).Load
			whole.parts = append(whole.parts, gather(part.ID, l, lo.NthOrEmpty(measured.Parts, i)))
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
	return lo.Uniq(lo.Map(subjects, func(s subject, _ int) string { return s.Metrics[metric].Label }))
}

func pooled(name string) bool { return metric.Named(name).Is(metric.Pooled) }
