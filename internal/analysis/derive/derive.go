// Package derive is the contract of registered analyses: pure calculations over several scenarios or
// over what a trial recorded, such as a slope or a model's fit.
package derive

import (
	"encoding/json"
	"fmt"

	"dnslab/internal/analysis/plot"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record/acted"
)

// Kind is one kind of analysis.
type Kind interface {
	// Settings returns a pointer to the keys under "with" at their defaults, as a server's does.
	Settings() any
	// Derive gets the inputs that have a valid trial, in the study's order, and at least one. An error
	// says why there is no result, and leaves the claims on it inconclusive.
	Derive(settings json.RawMessage, of []Input) (Result, error)
}

// Input is a scenario, a part of one, or an earlier analysis.
type Input struct {
	ID, Title string
	// Target is the server under test, and Servers the settings of each on its path.
	Target  string
	Servers map[string]json.RawMessage
	// Search is set where each trial was one.
	Search *plan.Search
	// Trials holds the valid ones, by round. An analysis has one for each round that it has values in.
	Trials []Trial
	// Detail is an earlier analysis's.
	Detail json.RawMessage
}

// Trial is one round of an input.
type Trial struct {
	Round int
	// Values holds its metrics.
	Values map[string]float64
	// Held is set if a rate was offered and answered. GeneratorShort is set if the generator could not offer it.
	Held, GeneratorShort bool
	// FailedQPS is the lowest rate above its capacity that a search saw fail, or zero.
	FailedQPS float64
	// Slots are the stretches of about a second between a trial's samples, within the measured time.
	Slots []metric.Slot
	// Traces holds each traced server's, and Actors each actor's record.
	Traces map[string]json.RawMessage
	Actors map[string]acted.Record
}

// Result is what an analysis found.
type Result struct {
	// Rounds holds the metrics by round, each from that round's trials, so that claims get intervals and pairs.
	Rounds map[int]map[string]float64
	// Label is "modelled" or "projected" where the figures were not measured. It follows them everywhere.
	Label  string
	Plots  []plot.Plot
	Tables []plot.Table
	// Headline is the answer in one sentence, for an analysis that the user asked a question of.
	Headline string
	// Notes are sentences that a reader needs beside the figures.
	Notes []string
	// Detail is for later analyses and for summary.json, such as a model's parameters.
	Detail json.RawMessage
}

// New makes a kind of a function, which gets the keys under "with" decoded over what defaults sets, if anything.
func New[S any](derive func(*S, []Input) (Result, error), defaults func(*S)) Kind {
	return kind[S]{derive, defaults}
}

type kind[S any] struct {
	derive   func(*S, []Input) (Result, error)
	defaults func(*S)
}

func (k kind[S]) Settings() any {
	s := new(S)
	if k.defaults != nil {
		k.defaults(s)
	}
	return s
}

func (k kind[S]) Derive(with json.RawMessage, of []Input) (Result, error) {
	s := k.Settings().(*S)
	if err := json.Unmarshal(with, s); err != nil && len(with) > 0 {
		return Result{}, fmt.Errorf("reading its settings: %w", err)
	}
	return k.derive(s, of)
}
