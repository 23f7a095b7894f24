package analysis

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"
)

// A run looks after each round from the sixth, and stops once the step is settled or its time is up.
func TestIntervalsUnderTheSequentialRule(t *testing.T) {
	const runs = 2000
	for _, c := range []struct {
		name                 string
		truth, noise, stalls float64
		margin               float64
		most                 int
		// found is the least percentage of runs whose interval must leave out 1.
		found float64
	}{
		{"twins, 2% noise, a minute", 1, 0.02, 0, 0.05, 10, 0},
		{"twins, 2% noise, a margin of 1%, 30 rounds", 1, 0.02, 0, 0.01, 30, 0},
		{"twins, 5% noise, 30 rounds", 1, 0.05, 0, 0.05, 30, 0},
		{"twins, 2% noise and stalls, a minute", 1, 0.02, 0.1, 0.05, 10, 0},
		{"a cost of 5%, 2% noise, a minute", 1 / 1.05, 0.02, 0, 0.15, 10, 95},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 2))
			r := rule{relation: "lower", margin: c.margin}
			var missed, found, rounds float64
			for range runs {
				var step Paired
				var sides [2]Series
				for round := 1; round <= 6 || step.isUnsettled(step.logRatios, r) && round <= c.most; round++ {
					for i, level := range []float64{c.truth, 1} {
						if level *= math.Exp(c.noise * random.NormFloat64()); random.Float64() < c.stalls {
							level *= 0.9
						}
						sides[i].Rounds = append(sides[i].Rounds, Point{round, &level})
					}
					if round >= 6 {
						step = Pair(Scenario{Metrics: map[string]Series{"qps": sides[0]}},
							Scenario{Metrics: map[string]Series{"qps": sides[1]}}, "qps")
					}
				}
				rounds += float64(step.Pairs) / runs
				missed += lo.Ternary(step.Ratio.Excludes(c.truth), 100.0/runs, 0)
				found += lo.Ternary(step.Ratio.Excludes(1), 100.0/runs, 0)
			}
			t.Logf("%.1f rounds; the interval misses the truth in %.1f%%, and leaves out 1 in %.1f%%", rounds, missed, found)
			if missed > 7 || found < c.found || rounds <= 6 {
				t.Errorf("want a miss in at most 7%%, 1 left out in at least %v%%, and some further rounds", c.found)
			}
		})
	}
}
