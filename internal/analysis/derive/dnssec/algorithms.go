package dnssec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
)

// Algorithms sets the signature algorithms side by side. Its inputs are benchmarks by the actor
// verify, and scenarios in which every query is a cache miss.
var Algorithms = derive.New(compareAlgorithms, nil)

const slowestMetric = "slowest_verifications_per_second"

func compareAlgorithms(_ *struct{}, of []derive.Input) (r derive.Result, err error) {
	speeds, misses := Speeds(of)
	if len(speeds) > 0 {
		r.Tables, r.Rounds = []plot.Table{speedTable(speeds)}, slowest(speeds)
		r.Notes = []string{fmt.Sprintf("The speeds are those of %s on the resolver's core, per second of CPU time.", speeds[0].Library)}
	}
	if misses != nil {
		for i, in := range misses {
			misses[i] = keptUp(in, &r)
		}
		costs, err := missTable(misses)
		if err != nil {
			return r, err
		}
		r.Tables = append(r.Tables, costs)
		r.Notes = append(r.Notes, "CPU per miss is all of the resolver's, and depends on the offered rate. A figure with no range is from one round.")
	}
	return r, nil
}

// slowest leaves out a round that lacks an algorithm, which may have been the slowest.
func slowest(speeds []Speed) map[int]map[string]float64 {
	rounds := map[int]map[string]float64{}
	for round, least := range speeds[0].Rounds {
		for _, s := range speeds {
			least = min(least, s.Rounds[round])
		}
		if least > 0 {
			rounds[round] = map[string]float64{slowestMetric: least}
		}
	}
	return rounds
}

func speedTable(speeds []Speed) plot.Table {
	t := plot.Table{Title: "Verifications on one core", Columns: []string{"Algorithm", "Per second: median (range)", "Standard deviation", "Rounds", "µs each"}}
	references := slices.DeleteFunc(slices.Clone(speeds), func(s Speed) bool { return !slices.Contains([]string{"rsa1024", "rsa2048", "p256"}, s.Name) })
	for _, reference := range references {
		t.Columns = append(t.Columns, "Time against "+reference.Title)
	}
	for _, s := range speeds {
		deviation := absent
		if len(s.values) > 1 {
			deviation = unit.Number(stat.StdDev(s.values, nil))
		}
		row := []string{s.Title, spread(s.values), deviation, fmt.Sprint(len(s.values)), unit.Number(1e6 / s.Median())}
		for _, reference := range references {
			row = append(row, unit.Number(reference.Median()/s.Median())+"×")
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// missTable has a row for each algorithm, and columns for each resolver.
func missTable(misses []derive.Input) (plot.Table, error) {
	const off = "Validation off"
	type cell struct{ row, resolver string }
	inputs, resolvers := map[cell]derive.Input{}, []string{}
	for _, in := range misses {
		w, err := worldOf(in)
		algorithm, unknown := acted.AlgorithmNamed(w.Algorithm)
		if err := cmp.Or(err, unknown); err != nil {
			return plot.Table{}, err
		}
		at := cell{algorithm.Title, in.Target}
		if w.Validate != nil && !*w.Validate {
			at.row = off
		}
		if hits := valuesOf(in, "cache_hit_percent"); len(hits) > 0 && slices.Max(hits) > 5 {
			return plot.Table{}, errors.New(in.ID + " was partly answered from the cache, so it does not give the cost of a miss: set load.list: fresh and random_label: true")
		}
		if other, taken := inputs[at]; taken {
			return plot.Table{}, fmt.Errorf("%s and %s have the same resolver and algorithm: name only one", other.ID, in.ID)
		}
		if inputs[at] = in; !slices.Contains(resolvers, in.Target) {
			resolvers = append(resolvers, in.Target)
		}
	}
	t := plot.Table{Title: "A cache miss inside each resolver", Columns: []string{"Algorithm"}}
	for _, name := range resolvers {
		t.Columns = append(t.Columns, name+": CPU (µs)", name+": verifications")
	}
	t.Columns = append(t.Columns, "Response (bytes)")
	tenths := func(v float64, _ int) float64 { return math.Round(v*10) / 10 }
	for _, a := range append([]acted.Algorithm{{Title: off}}, acted.Algorithms...) {
		row, sizes := []string{a.Title}, []float64{}
		for _, name := range resolvers {
			in := inputs[cell{a.Title, name}]
			// Samples are not taken at the very moment of an answer, so the last digits mean nothing.
			counts := lo.Map(valuesOf(in, "verifications_per_answer"), tenths)
			row, sizes = append(row, spread(valuesOf(in, "cpu_us_per_answer")), spread(counts)), append(sizes, valuesOf(in, "upstream_response_bytes")...)
		}
		if row = append(row, spread(sizes)); strings.Trim(strings.Join(row[1:], ""), absent) != "" {
			t.Rows = append(t.Rows, row)
		}
	}
	return t, nil
}
