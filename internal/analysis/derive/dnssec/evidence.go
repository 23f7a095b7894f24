// Package dnssec holds the analyses of what validation costs a resolver: the algorithms, the model
// of its verifications, and the projection to a signed Internet.
package dnssec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/model"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/record"
	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
)

// Slots returns those of the trials' slots that have all five variables.
func Slots(trials ...derive.Trial) (slots []model.Slot) {
	for _, t := range trials {
		for _, slot := range t.Slots {
			if s, ok := model.SlotOf(slot.Values); ok {
				slots = append(slots, s)
			}
		}
	}
	return slots
}

// FitOf fits the slots of all an input's trials together.
func FitOf(in derive.Input, by model.Estimator) (model.Model, []model.Slot, error) {
	slots := Slots(in.Trials...)
	if slots == nil {
		return model.Model{}, nil, fmt.Errorf("%s has no time slot with Q, R, Rs, S and Sv: give its resolver upstream: internet and count_verifications: true", in.ID)
	}
	m, err := model.Fit(slots, by)
	if err != nil {
		err = fmt.Errorf("in %s: %w", in.ID, err)
	}
	return m, slots, err
}

// PopularityOf adds up the trials' outgoing queries for each zone.
func PopularityOf(trials ...derive.Trial) (model.Popularity, error) {
	var queries []float64
	for _, t := range trials {
		var trace record.ZoneTrace
		if stored := t.Traces["internet"]; stored != nil {
			if err := json.Unmarshal(stored, &trace); err != nil {
				return nil, fmt.Errorf("reading the Internet's trace: %w", err)
			}
		}
		for i, z := range trace.Zones {
			if i == len(queries) {
				queries = append(queries, 0)
			}
			queries[i] += float64(z.Queries)
		}
	}
	p := model.Rank(queries)
	if len(p) == 0 {
		return nil, errors.New("no outgoing queries were counted by zone: set trace: true under servers.internet")
	}
	return p, nil
}

// Speed is what the benchmarks of one algorithm measured, in verifications per second on one core.
type Speed struct {
	acted.Algorithm
	Library string
	Rounds  map[int]float64
	values  []float64
}

// Median is over the rounds.
func (s Speed) Median() float64 { return model.Median(s.values) }

// Speeds gathers the inputs' benchmarks, in the order of acted.Algorithms, and returns the other inputs too.
func Speeds(of []derive.Input) (speeds []Speed, others []derive.Input) {
	speeds = lo.Map(acted.Algorithms, func(a acted.Algorithm, _ int) Speed {
		return Speed{Algorithm: a, Rounds: map[int]float64{}}
	})
	for _, in := range of {
		timed := false
		for _, t := range in.Trials {
			r, err := acted.ReadBenchmark(t.Actors[acted.VerifyKind].Own)
			timed = timed || err == nil
			i := slices.IndexFunc(speeds, func(s Speed) bool { return s.Name == r.Algorithm })
			if err == nil && i >= 0 {
				s := &speeds[i]
				s.Library, s.Rounds[t.Round], s.values = r.Library, r.PerSecond(), append(s.values, r.PerSecond())
			}
		}
		if !timed {
			others = append(others, in)
		}
	}
	return slices.DeleteFunc(speeds, func(s Speed) bool { return s.values == nil }), others
}

// world holds the settings of the miniature Internet that the analyses need.
type world struct {
	Algorithm    string  `json:"algorithm"`
	Signed       float64 `json:"signed"`
	PopularFirst bool    `json:"popular_first"`
	// Validate is the resolver's.
	Validate *bool `json:"validate"`
}

func worldOf(in derive.Input) (w world, err error) {
	if err := errors.Join(json.Unmarshal(in.Servers["internet"], &w), json.Unmarshal(in.Servers[in.Target], &w)); err != nil {
		return w, fmt.Errorf("%s does not resolve on the miniature Internet: set upstream: internet", in.ID)
	}
	return w, nil
}

// keptUp leaves out the trials that lost a twentieth of their queries: their work and their answers
// do not belong together. It notes that in the result.
func keptUp(in derive.Input, r *derive.Result) derive.Input {
	all := len(in.Trials)
	in.Trials = slices.DeleteFunc(slices.Clone(in.Trials), func(t derive.Trial) bool { return t.Values["loss_percent"] > 5 })
	if n := all - len(in.Trials); n > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s lost over 5%% of its queries in %d of %d rounds, which are left out: lower its rate, or use a quieter host.", in.ID, n, all))
	}
	return in
}

// valuesOf returns a metric of each trial that has it.
func valuesOf(in derive.Input, metric string) []float64 {
	have := lo.Filter(in.Trials, func(t derive.Trial, _ int) bool { return lo.HasKey(t.Values, metric) })
	return lo.Map(have, func(t derive.Trial, _ int) float64 { return t.Values[metric] })
}

const absent = "–"

// spread writes the median, with the range where that shows.
func spread(values []float64) string {
	if len(values) == 0 {
		return absent
	}
	text := unit.Number(model.Median(values))
	if low, high := unit.Number(slices.Min(values)), unit.Number(slices.Max(values)); low != high {
		text += fmt.Sprintf(" (%s to %s)", low, high)
	}
	return text
}

func percent(share float64) string { return unit.Number(100*share) + "%" }

func titleOf(in derive.Input) string { return cmp.Or(in.Title, in.ID) }

func axis(variable int) plot.Axis {
	v := model.Variables[variable]
	return plot.Axis{Label: v.Symbol + ": " + v.Meaning + "/s"}
}

var deploymentAxis = plot.Axis{Label: "Domains signed, most popular first (%)"}
