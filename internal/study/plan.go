// Package study reads study files and turns them into plans. It touches no lab.
package study

import (
	"bytes"
	"encoding/json"

	"dnslab/internal/load"
	"dnslab/internal/unit"
	"dnslab/internal/workload"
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
	// Scale has the host's capacity measured first.
	Scale *Scale `json:"scale,omitempty"`
	// WattsPerCore turns CPU time into energy, where the host cannot measure that.
	WattsPerCore float64 `json:"watts_per_core,omitempty"`
	// Trials is the order of running.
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

// Refusal says why a scenario cannot be run.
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

// Scenario is one thing to measure.
type Scenario struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Group keeps scenarios next to each other in every round, so that their pairs are close.
	Group   string `json:"group,omitempty"`
	Repeats int    `json:"repeats"`
	// Servers holds the full settings of each server on the path from Load.Target.
	Servers map[string]json.RawMessage `json:"servers"`
	// ServerCores is how many cores the server under test, Load.Target, should have to itself.
	ServerCores int  `json:"server_cores"`
	Load        Load `json:"load"`
	// Loads are sent to Load.Target as well, each from its own start. They end no later than Load.
	// The id SCENARIO/NAME names one.
	Loads map[string]Further `json:"loads,omitempty"`
	// Actors holds the full settings of what else runs for as long as Load does, by kind.
	Actors map[string]json.RawMessage `json:"actors,omitempty"`
	// Phases are parts of a trial that have figures of their own. The ids SCENARIO/PHASE and
	// SCENARIO/LOAD/PHASE name them.
	Phases []load.Phase `json:"phases,omitempty"`
	// Pods is how many load pods share Load. Zero is as many as its connections need.
	Pods int `json:"pods,omitempty"`
	// RTT is added to the round trip between the pods and the servers.
	RTT unit.Duration `json:"rtt,omitempty"`
	// UpstreamRTT is added to the round trip between CoreDNS and BIND.
	UpstreamRTT unit.Duration `json:"upstream_rtt,omitempty"`
	// Restart gives each trial a new server under test, which is then primed as usual.
	Restart bool `json:"restart,omitempty"`
	// ColdStart restarts the servers before each trial, and has no priming and no warm-up.
	ColdStart bool `json:"cold_start,omitempty"`
	// Host holds machine-wide kernel settings, such as net.core.busy_poll. A scenario with any is
	// skipped unless the user allows it.
	Host   map[string]int `json:"host,omitempty"`
	Expect Expect         `json:"expect"`
	// Search makes each trial a capacity search.
	Search *Search `json:"search,omitempty"`
	// SweepOf is the id of the scenario whose rate sweep this one is a point of.
	SweepOf string `json:"sweep_of,omitempty"`
}

// UnmarshalJSON undoes the indenting of stored settings, so that equal settings are equal bytes.
func (s *Scenario) UnmarshalJSON(text []byte) error {
	type plain Scenario
	return unmarshalCompact(text, (*plain)(s))
}

func unmarshalCompact(text []byte, target any) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return err
	}
	return json.Unmarshal(compact.Bytes(), target)
}

// Load is a scenario's load.
type Load struct {
	load.Shape
	Engine string `json:"engine"`
	// Target names the server under test.
	Target string `json:"target"`
	// Queries is a query list or a capture. Empty asks for each record of the zone under test.
	Queries unit.File `json:"queries,omitempty"`
	// Columns say where a table in Queries has its questions.
	workload.Columns
	// List names one of the zone's further query lists, to send in place of its records.
	List string `json:"list,omitempty"`
}

// NoEngine is the engine of a scenario whose actors do all the work. It only keeps the time.
const NoEngine = "none"

// Further is a load beside a scenario's main one. The native engine sends it, with no warm-up.
type Further struct {
	Load
	// Start counts from the start of the main load, warm-up included.
	Start  unit.Duration `json:"start,omitempty"`
	Expect Expect        `json:"expect"`
}

// Expect is what a scenario counts as normal.
type Expect struct {
	// Rcodes are the expected response codes. Any other makes a trial invalid. An empty list accepts all.
	Rcodes []string `json:"rcodes,omitzero"`
	// Loss is the share of queries that may go unanswered without a warning.
	Loss unit.Share `json:"loss"`
	// Servfail is the share of answers that may be SERVFAIL though Rcodes lacks it, as under intended overload.
	Servfail unit.Share `json:"servfail,omitempty"`
	// Cached says that answers from the cache of the server under test are intended, and need no warning.
	Cached bool `json:"cached,omitempty"`
}

// Stated reports whether the response codes of a load are settled. They are not with the user's own
// queries and no list, and a trial is then invalid only if most answers are errors.
func (e Expect) Stated(l Load) bool { return e.Rcodes != nil || l.Queries == "" }

// Search looks for the highest rate that holds both limits.
type Search struct {
	From unit.Rate `json:"from"`
	To   unit.Rate `json:"to"`
	// Loss counts intended queries that were not answered, so a missed rate fails too.
	Loss unit.Share    `json:"loss"`
	P99  unit.Duration `json:"p99"`
	// Step is the length of the short loads. Load.Duration is that of the confirming ones.
	Step unit.Duration `json:"step"`
	// Precision ends the search when the rates that held and failed are this close.
	Precision unit.Share `json:"precision"`
}

// Figure is a drawing in the report.
type Figure struct {
	ID string `json:"id"`
	// Kind is "bars" (one panel per metric), "timeline" (throughput and percentiles over time),
	// "percentiles" (log-percentile latency curves), "sweep" (latency against offered load),
	// "bands" (one panel per metric over time, as the rounds' mean and range), "lines" (one panel per
	// metric, against X), "table" (Scenarios by Metrics, or Lines by Columns for one metric) or
	// "analysis" (the drawings and tables of the analyses in Scenarios).
	Kind    string `json:"kind"`
	Title   string `json:"title"`
	Caption string `json:"caption,omitempty"`
	// Scenarios are the ids of scenarios, their parts or analyses, those in Lines included. Some may be missing from a run.
	Scenarios []string `json:"scenarios"`
	Metrics   []string `json:"metrics,omitempty"`
	// X is the metric along the bottom of a lines figure.
	X string `json:"x,omitempty"`
	// Lines are a lines figure's curves, or a table's rows, whose cells Columns names.
	Lines   []Line   `json:"lines,omitempty"`
	Columns []string `json:"columns,omitempty"`
}

// Line is a series of scenarios in a figure.
type Line struct {
	Title     string   `json:"title"`
	Scenarios []string `json:"scenarios"`
}

// Claim is a statement to judge. Its metric, direction and margin are fixed before measuring.
type Claim struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Published is the paper's figure, in words.
	Published string `json:"published"`
	// Ours marks a claim that the paper did not make.
	Ours   bool   `json:"ours,omitempty"`
	Metric string `json:"metric"`
	// Relation is one of:
	//   higher, lower, same, not-higher: Of[0] against Of[1], paired by round
	//   rising, falling: each of Of against the one before it
	//   above, below: Of[0] against Limit
	Relation string   `json:"relation"`
	Of       []string `json:"of"`
	// Margin is the largest effect that counts as none: a share, or for a latency, MarginAbsolute.
	Margin         unit.Share    `json:"margin,omitempty"`
	MarginAbsolute unit.Duration `json:"margin_absolute,omitempty"`
	Limit          float64       `json:"limit,omitempty"`
	// PublishedRatio is the paper's Of[0] / Of[1], where it gives a size. The size of the effect is
	// its distance from 1.
	PublishedRatio float64 `json:"published_ratio,omitempty"`
	// MarginValue is a margin in the unit of a metric that is no latency, in place of Margin.
	MarginValue float64 `json:"margin_value,omitempty"`
	// MarginPerKQPS raises MarginValue to this much for each 1,000 answers a second of Of[0].
	MarginPerKQPS float64 `json:"margin_per_kqps,omitempty"`
	// All makes it a claim of several parts, each with a Text, Metric, Relation and Of of its own.
	// It gets the verdict of the weakest.
	All []Claim `json:"all,omitempty"`
	// Synthetic marks a claim whose verdict follows from how a made-up workload was built.
	Synthetic bool `json:"synthetic,omitempty"`
	// Note is shown with the verdict.
	Note string `json:"note,omitempty"`
}

// Threshold fails the command when a scenario's figure is outside it.
type Threshold struct {
	Scenario string   `json:"scenario"`
	Metric   string   `json:"metric"`
	Min      *float64 `json:"min,omitempty"`
	Max      *float64 `json:"max,omitempty"`
}

// Scenario finds a scenario by its id.
func (p *Plan) Scenario(id string) (Scenario, bool) {
	for _, s := range p.Scenarios {
		if s.ID == id {
			return s, true
		}
	}
	return Scenario{}, false
}
