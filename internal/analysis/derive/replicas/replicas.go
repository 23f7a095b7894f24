// Package replicas is the analysis that says how many CoreDNS replicas of what size carry a demand
// within a limit on latency.
package replicas

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/unit"
)

// Kind takes capacity searches, or loads at fixed rates, on CoreDNS under one or more sizes.
var Kind = derive.New(choose, func(s *Settings) {
	s.QPS, s.P99, s.Headroom = 10_000, unit.Duration(10*time.Millisecond), 0.3
})

// Settings are the keys under "with".
type Settings struct {
	QPS      unit.Rate     `json:"qps" jsonschema_description:"Queries a second at the peak. Default: 10k."`
	P99      unit.Duration `json:"p99" jsonschema_description:"The limit on the 99th percentile latency. Default: 10ms."`
	Headroom unit.Share    `json:"headroom" jsonschema_description:"The share of each replica's measured rate that stays free. Default: 30%."`
}

// Validate refuses a demand that has no answer.
func (s *Settings) Validate() error {
	if s.QPS <= 0 || s.P99 <= 0 || s.Headroom >= 1 {
		return errors.New("qps and p99 must be above zero, and headroom below 100%")
	}
	return nil
}

const (
	resamples = 1000
	// A range leaves out this many resamples at each end, and a size is named if it is cheapest in all but as many.
	tail = resamples / 10
)

// advice is how many replicas of one size meet the demand, with a spare. A count is infinite where no rate held.
type advice struct {
	*size
	fewest, most float64
	// cores holds what it reserves in each resample.
	cores []float64
}

// advise resamples the rounds. The range takes each capacity at an end of its bracket, and the contest between
// sizes anywhere in it, so that the rates that happened to be tried pick no winner.
func (z *size) advise(s *Settings, random *rand.Rand) advice {
	a := advice{size: z}
	var fewest, most []float64
	for range resamples {
		drawn := lo.Times(len(z.rounds), func(int) bracket { return z.rounds[random.IntN(len(z.rounds))] })
		replicas := func(within float64) float64 {
			// An offered rate is counted, and so may be off by a query. One replica is down in every update.
			needed := 0.999 * float64(s.QPS) / (middle(drawn, within) * (1 - float64(s.Headroom)))
			return max(float64(z.Replicas), math.Ceil(needed*float64(z.Replicas))) + 1
		}
		fewest, most = append(fewest, replicas(1)), append(most, replicas(0))
		a.cores = append(a.cores, replicas(random.Float64())*z.coresEach())
	}
	slices.Sort(fewest)
	slices.Sort(most)
	a.fewest, a.most = fewest[tail], most[resamples-1-tail]
	return a
}

func choose(s *Settings, of []derive.Input) (derive.Result, error) {
	sizes, notes, err := sizesOf(s, of)
	if err != nil {
		return derive.Result{}, err
	}
	random := rand.New(rand.NewPCG(1, 1))
	all := lo.Map(sizes, func(z *size, _ int) advice { return z.advise(s, random) })
	demand := fmt.Sprintf("For %s queries/s with a p99 within %s", unit.Number(float64(s.QPS)), s.P99)
	table := plot.Table{Title: demand, Columns: []string{"Size", "Held in each round, queries/s (measured)",
		"Replicas, with a spare", "Cores in all", "Memory each, MB", "Cheapest in resamples"}}
	for _, a := range all {
		table.Rows = append(table.Rows, a.row(all))
		if a.most > float64(a.Replicas+1) && slices.ContainsFunc(a.rounds, bracket.open) {
			notes = append(notes, fmt.Sprintf("The size with %s held the highest rate that was offered, so its "+
				"count is only an upper bound: measure higher rates.", a.each()))
		}
	}
	r := derive.Result{Rounds: map[int]map[string]float64{}, Tables: []plot.Table{table}}
	best := slices.MinFunc(all, func(a, b advice) int {
		return cmp.Or(cmp.Compare(a.most*a.coresEach(), b.most*b.coresEach()), cmp.Compare(a.most, b.most))
	})
	if math.IsInf(best.most, 0) {
		r.Headline = demand + " there is no advice: no size was sure to hold any rate. Measure lower rates, or on a quieter host."
		r.Notes = append(notes, r.Headline)
		return r, nil
	}
	basis := "measured"
	if best.most != float64(best.Replicas+1) {
		r.Label, basis = "modelled", "modelled"
		notes = append(notes, "The count is modelled: it divides the demand by what was measured of a smaller set. It supposes that the load spreads evenly, "+
			"that each replica gets its CPU, and that the cores are as fast as this host's.")
	}
	if slices.ContainsFunc(all, func(a advice) bool { return a.CPULimit > 0 }) {
		notes = append(notes, "A replica with a CPU limit had a whole core to burst on, which flatters it: on a busy node it would wait.")
	}
	r.Notes = append(notes, fmt.Sprintf("Each range covers the spread of the rounds, and the gap between the rate that held and the one that failed. "+
		"It leaves %s of each replica's rate free, even after the loss of one replica.", s.Headroom))
	fewest, how := best.fewest*best.coresEach(), fmt.Sprintf("Run %s × CoreDNS with %s, of which one is spare.", span(best.fewest, best.most), best.each())
	if best.wins(all) < resamples-tail {
		fewest = lo.Min(lo.Map(all, func(a advice, _ int) float64 { return a.fewest * a.coresEach() }))
		how = "No size is surely the cheapest, and the table has each one's replicas."
	}
	cores := span(fewest, best.most*best.coresEach())
	r.Headline = fmt.Sprintf("%s, reserve %s %s (%s). %s", demand, cores, lo.Ternary(cores == "1", "core", "cores"), basis, how)
	// The top of the range, from all rounds together.
	r.Rounds[1] = map[string]float64{"replicas": best.most, "reserved_cores": best.most * best.coresEach()}
	return r, nil
}

// wins counts the resamples in which it reserves less than every other size.
func (a advice) wins(all []advice) int {
	return lo.CountBy(lo.Range(resamples), func(i int) bool {
		return lo.EveryBy(all, func(other advice) bool { return other.size == a.size || a.cores[i] < other.cores[i] })
	})
}

func span(from, to float64) string {
	switch {
	case math.IsInf(from, 0):
		return "–"
	case math.IsInf(to, 0):
		return unit.Number(from) + " or more"
	case from == to:
		return unit.Number(from)
	}
	return unit.Number(from) + " to " + unit.Number(to)
}

func (a advice) row(all []advice) []string {
	held := lo.Map(a.rounds, func(b bracket, _ int) float64 { return b.held })
	return []string{
		fmt.Sprintf("%d with %s", a.Replicas, a.each()), span(slices.Min(held), slices.Max(held)), span(a.fewest, a.most),
		span(a.fewest*a.coresEach(), a.most*a.coresEach()), unit.Number(a.rssMB / float64(a.Replicas)),
		fmt.Sprintf("%d%%", 100*a.wins(all)/resamples),
	}
}
