package analysis

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// Analysis is what one of a study's analyses found.
type Analysis struct {
	Study   string `json:"study"`
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Title   string `json:"title,omitempty"`
	Caption string `json:"caption,omitempty"`
	// Of holds the inputs that had a valid trial.
	Of []string `json:"of"`
	// Problem says why there is no result.
	Problem Finding `json:"problem,omitempty"`
	// Headline is the answer in one sentence, where the kind gives one.
	Headline string `json:"headline,omitempty"`
	// Repeats counts the rounds that gave a value.
	Repeats int               `json:"repeats"`
	Metrics map[string]Series `json:"metrics"`
	// Label is "modelled" or "projected" where the figures were not measured.
	Label  string          `json:"label,omitempty"`
	Plots  []plot.Plot     `json:"-"`
	Tables []plot.Table    `json:"tables,omitempty"`
	Notes  []Finding       `json:"notes,omitempty"`
	Detail json.RawMessage `json:"detail,omitempty"`

	rounds []Trial
	// caveats are the doubts about its inputs.
	caveats []Finding
	// origin is the scenario behind its first input.
	origin plan.Scenario
}

func (a Analysis) scenario() Scenario {
	return Scenario{Study: a.Study, ID: a.ID, Title: a.Title, IsAnalysis: true, Valid: a.Problem == nil,
		Repeats: a.Repeats, Metrics: a.Metrics, QPS: a.Metrics["qps"].Estimate}
}

// derive runs an analysis, unless none of its inputs has run.
func (e evidence) derive(planned plan.Analysis) (a Analysis, ran bool) {
	a = Analysis{Study: e.plan.Study, ID: planned.ID, Kind: planned.Kind, Title: planned.Title, Caption: planned.Caption, Of: []string{}, Metrics: map[string]Series{}}
	var inputs []derive.Input
	var missing []string
	for _, id := range planned.Of {
		s, ok := e.scenarios[id]
		ran = ran || ok
		if s.Repeats == 0 && e.analyses[id].Detail == nil {
			missing = append(missing, id)
			continue
		}
		input, origin := e.input(s)
		inputs, a.Of = append(inputs, input), append(a.Of, id)
		if len(inputs) == 1 {
			a.origin = origin
		}
		a.caveats = append(a.caveats, e.caveats(s, "")...)
	}
	kind := kinds.All[a.Kind]
	switch {
	case kind == nil:
		a.Problem = finding.UnknownAnalysis.Of(a.Kind)
		return a, ran
	case inputs == nil:
		a.Problem = finding.NoInputs.Of(a.ID, missing)
		return a, ran
	case missing != nil:
		a.Notes = []Finding{finding.MadeWithout.Of(a.ID, missing)}
		a.caveats = append(a.caveats, a.Notes...)
	}
	found, err := kind.Derive(planned.With, inputs)
	if err != nil {
		a.Problem = finding.NoResult.Of(a.ID, err)
		return a, true
	}
	a.Label, a.Plots, a.Tables = found.Label, found.Plots, found.Tables
	a.Headline, a.Detail = found.Headline, found.Detail
	for _, note := range found.Notes {
		a.Notes = append(a.Notes, finding.Text.Of(note))
	}
	for _, id := range a.Of {
		// What is worked out from a model's figures is no more measured than they are.
		a.Label = cmp.Or(a.Label, e.analyses[id].Label)
	}
	for _, round := range slices.Sorted(maps.Keys(found.Rounds)) {
		f := Trial{Round: round, Valid: true, Values: map[string]float64{}, Remarks: map[string]Remark{}}
		for metric, v := range found.Rounds[round] {
			f.set(metric, v, Remark{Label: a.Label})
		}
		if len(f.Values) > 0 {
			a.rounds = append(a.rounds, f)
		}
	}
	a.Repeats, a.Metrics = len(a.rounds), seriesOf(a.rounds)
	return a, true
}

// Input returns a scenario, a part or an analysis of the plan as an analysis would get it.
func (s Summary) Input(plan *plan.Plan, id string) (derive.Input, bool) {
	found, ok := s.Scenario(plan.Study, id)
	earlier, _ := s.Analysis(plan.Study, id)
	input, _ := evidence{plan: plan, analyses: map[string]Analysis{id: earlier}}.input(found)
	return input, ok
}

// generatorShort includes a rate that was missed with the server's CPU to spare and no window in the way.
func (f Trial) generatorShort() bool {
	return f.Limit.ofGenerator() || f.Warned(WarnRateMissed) && f.Limit.Kind == LimitUnknown
}

// input also returns the scenario that it comes from.
func (e evidence) input(s Scenario) (derive.Input, plan.Scenario) {
	origin, _ := e.plan.Scenario(plan.Whole(s.ID))
	trials, earlier := s.Trials, e.analyses[s.ID]
	if s.IsAnalysis {
		trials, origin = earlier.rounds, earlier.origin
	}
	input := derive.Input{ID: s.ID, Title: s.Title, Target: origin.Load.Target, Servers: origin.Servers, Search: origin.Search, Detail: earlier.Detail}
	for _, f := range trials {
		if f.Valid {
			input.Trials = append(input.Trials, derive.Trial{
				Round: f.Round, Values: f.Values, Slots: f.Slots, Traces: f.traces, Actors: f.actors,
				Held: f.Limit.Kind == LimitNone, GeneratorShort: f.generatorShort(), FailedQPS: f.failedQPS,
			})
		}
	}
	return input, origin
}
