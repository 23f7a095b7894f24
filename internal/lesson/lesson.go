// Package lesson reads and plays lessons. A lesson is a study file with one more key, which walks
// an audience through its scenarios and claims.
package lesson

import (
	"slices"

	"dnslab/internal/plan"
)

// Lesson is a lesson file that has been read and checked.
type Lesson struct {
	// File names it to "dnslab bench".
	File string
	// Plan is its study, with all the repeats that a verdict needs.
	Plan plan.Plan
	Script
}

// Script is what a file has under "lesson".
type Script struct {
	Steps []Step `json:"steps" jsonschema:"required"`
	// Dashboard is the Grafana dashboard to link to. Empty is load.
	Dashboard string `json:"dashboard"`
	// Exercises says where they are.
	Exercises string `json:"exercises"`
}

// Step is one topic. It has at most one of Claim, Wire and Commands, and with none is only text.
type Step struct {
	Title string `json:"title" jsonschema:"required"`
	Say   string `json:"say"`
	// Ask invites a guess among the outcomes, before anything is run.
	Ask string `json:"ask"`

	// Claim names one of the study's, whose two scenarios are measured.
	Claim string `json:"claim"`
	// Chart holds the metrics to draw each second. Empty is qps.
	Chart []string `json:"chart" jsonschema:"enum=qps,enum=p50_ms,enum=p95_ms,enum=p99_ms"`
	// Metrics are listed with the claim's own.
	Metrics []string `json:"metrics"`

	// Wire names a scenario, of which one query is shown byte by byte.
	Wire string `json:"wire"`

	// Commands run in the load pod, with the servers set up as in Scenario.
	Commands []string `json:"commands"`
	Scenario string   `json:"scenario"`
	// Config is a regular expression for the lines of those servers' configuration to show.
	Config string `json:"config"`
	// Hide is a regular expression for what to leave out of the commands' output.
	Hide string `json:"hide"`

	Outcomes []Outcome `json:"outcomes"`
}

// Outcome is one way that a step can turn out.
type Outcome struct {
	// When is higher, same or lower for a claim, and for commands a regular expression for their output.
	When string `json:"when" jsonschema:"required"`
	// Guess is how it is offered as a choice.
	Guess string `json:"guess"`
	// Explain may quote a figure, as in {qps of udp}.
	Explain string `json:"explain" jsonschema:"required"`
}

// claim finds a step's claim.
func (l *Lesson) claim(step Step) (plan.Claim, bool) {
	i := slices.IndexFunc(l.Plan.Claims, func(c plan.Claim) bool { return c.ID == step.Claim })
	if i < 0 {
		return plan.Claim{}, false
	}
	return l.Plan.Claims[i], true
}

// pair returns the scenarios of a claim in the order of showing: its base first.
func (l *Lesson) pair(claim plan.Claim) (pair [2]plan.Scenario) {
	pair[0], _ = l.Plan.Scenario(claim.Of[1])
	pair[1], _ = l.Plan.Scenario(claim.Of[0])
	return pair
}

// Played is the plan of one showing: a single trial of each scenario that a step measures.
func (l *Lesson) Played() plan.Plan {
	p := l.Plan
	p.Scenarios, p.Trials = slices.Clone(p.Scenarios), nil
	for i := range p.Scenarios {
		p.Scenarios[i].Repeats = 1
	}
	for _, step := range l.Steps {
		claim, measures := l.claim(step)
		if !measures {
			continue
		}
		for _, s := range l.pair(claim) {
			if slot := (plan.Slot{Scenario: s.ID, Round: 1}); !slices.Contains(p.Trials, slot) {
				p.Trials = append(p.Trials, slot)
			}
		}
	}
	return p
}
