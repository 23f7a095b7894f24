// Package plan holds what a run is to do, as plain data. Package study makes plans from files.
package plan

import (
	"encoding/json"

	"dnslab/internal/unit"
)

// Plan is one study under one profile, with every parameter, default, matrix and sweep resolved.
// It is stored in run.json, and is all that is needed to run or report the study.
type Plan struct {
	Study   string `json:"study"`
	Profile string `json:"profile"`
	Title   string `json:"title"`
	// About is plain text; a blank line starts a paragraph.
	About  string     `json:"about,omitempty"`
	Source *Source    `json:"source,omitempty"`
	Setup  []SetupRow `json:"setup,omitempty"`
	// Seed decided the order of Trials.
	Seed       uint64      `json:"seed"`
	Scenarios  []Scenario  `json:"scenarios"`
	Analyses   []Analysis  `json:"analyses,omitempty"`
	Figures    []Figure    `json:"figures,omitempty"`
	Claims     []Claim     `json:"claims,omitempty"`
	Thresholds []Threshold `json:"thresholds,omitempty"`
	Change     *Change     `json:"change,omitempty"`
	// Scale has the host's capacity measured first.
	Scale *Scale `json:"scale,omitempty"`
	// WattsPerCore turns CPU time into energy, where the host cannot measure that.
	WattsPerCore float64 `json:"watts_per_core,omitempty"`
	// Blocks holds those of several arms. Unpaired says why a scenario that a claim compares is in none.
	Blocks   []Block   `json:"blocks,omitempty"`
	Unpaired []Refusal `json:"unpaired,omitempty"`
	// Control is the arm that is compared with its Twin, if there are rounds enough for that.
	Control string `json:"control,omitempty"`
	// Trials is the order of running. Open scenarios may get further rounds.
	Trials []Slot `json:"trials"`
	// Inputs holds the SHA-256 of each user's file that a scenario names.
	Inputs map[unit.File]string `json:"inputs,omitempty"`
	// LeftOut holds the ids that Options.Only did not match, or that the profile leaves out. Analyses,
	// figures, claims and thresholds may name them.
	LeftOut []string `json:"left_out,omitempty"`
	// Refused holds the scenarios that Options.Engine cannot send, or whose capture has too few
	// clients to sample. They are not in Scenarios.
	Refused []Refusal `json:"refused,omitempty"`
}

// Scale fits a study's replays to the host. Before the trials, one scenario's server is given its
// most popular questions from a warm cache, as fast as it answers.
type Scale struct {
	Scenario string `json:"scenario"`
	// Share is how much of that capacity the fastest replay may ask for. All are slowed alike until
	// it does. Zero slows none, and only reports the capacity.
	Share unit.Share `json:"share,omitempty"`
}

// Analysis is a registered calculation over scenarios, such as a slope or a model's fit. Claims and
// figures name it as they name a scenario.
type Analysis struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Title   string `json:"title,omitempty"`
	Caption string `json:"caption,omitempty"`
	// Of holds the ids of scenarios, their parts or earlier analyses.
	Of []string `json:"of"`
	// With holds the kind's full settings.
	With json.RawMessage `json:"with,omitempty"`
}

// UnmarshalJSON undoes the indenting of stored settings, as a scenario's does.
func (a *Analysis) UnmarshalJSON(text []byte) error {
	type plain Analysis
	return unmarshalCompact(text, (*plain)(a))
}

// Refusal says why a scenario cannot be run, or paired.
type Refusal struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Source credits the publication that a study reproduces.
type Source struct {
	Title     string `json:"title"`
	Authors   string `json:"authors"`
	Published string `json:"published,omitempty"`
}

// SetupRow sets one part of the paper's set-up beside ours.
type SetupRow struct {
	What  string `json:"what"`
	Paper string `json:"paper"`
	Here  string `json:"here"`
}

// Slot is one trial to run. Trials of one round are close in time, and are compared as pairs.
type Slot struct {
	Scenario string `json:"scenario"`
	// Round counts from 1.
	Round int `json:"round"`
}

// Scenario finds a scenario by its id, or by that of its Twin or its Shared, which it then has.
func (p *Plan) Scenario(id string) (Scenario, bool) {
	for _, s := range p.Scenarios {
		if s.ID == Original(id) {
			s.ID = id
			return s, true
		}
	}
	return Scenario{}, false
}

// FirstPassProfile is the profile under which each scenario runs once, and the report is marked as provisional.
const FirstPassProfile = "first-pass"
