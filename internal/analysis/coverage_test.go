package analysis_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

// Over this many runs a true 95% has a standard error of 0.7 points.
const simulations = 1000

// Histograms and samples are left out only to keep these tests short.
func plain(qps float64) recordtest.Behaviour {
	return recordtest.Behaviour{QPS: qps, NoHistogram: true, Edit: func(t *record.Trial) { t.Generator, t.Servers = record.Process{}, nil }}
}

func covers(low, high *float64, truth float64) bool { return *low <= truth && truth <= *high }

func wantShare(t *testing.T, what string, hits int, low, high float64) {
	t.Helper()
	percent := 100 * float64(hits) / simulations
	t.Logf("%s: %.1f%%", what, percent)
	if percent < low || percent > high {
		t.Errorf("%s in %.1f%% of runs, want %v%% to %v%%", what, percent, low, high)
	}
}

func TestPairedIntervalsUnderDrift(t *testing.T) {
	for name, c := range map[string]struct {
		repeats int
		// slowdown scales a trial's speed, given its place in the run.
		slowdown func(place int, random *rand.Rand) float64
	}{
		"a random walk":               {6, nil},
		"a random walk, three rounds": {3, nil},
		"a steady decline":            {6, func(place int, _ *rand.Rand) float64 { return math.Pow(1.03, float64(place)) }},
		"stalls": {6, func(_ int, random *rand.Rand) float64 {
			if random.IntN(10) == 0 {
				return 1.7
			}
			return 1
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var covered, different, wrong int
			for seed := range uint64(simulations) {
				p := planOf(seed, c.repeats, "base", "twin", "slower")
				for i := range p.Scenarios {
					p.Scenarios[i].Servers, p.Scenarios[i].Load.Warmup = nil, 0
				}
				p.Claims = []plan.Claim{
					{Metric: "qps", Relation: "lower", Of: []string{"slower", "base"}, Margin: 0.15},
					{Metric: "qps", Relation: "higher", Of: []string{"twin", "base"}, Margin: 0.15},
				}
				run := recordtest.Lab{Seed: seed, Noise: 0.05, Drift: 0.06, Scenarios: behaviours{
					"base": plain(40_000), "twin": plain(40_000), "slower": plain(28_000),
				}}.Run(p)
				if random := rand.New(rand.NewPCG(seed, 3)); c.slowdown != nil {
					for i := range run.Trials {
						run.Trials[i].Outcome.Measured.Seconds *= c.slowdown(i, random)
					}
				}
				claims := analysis.Summarize(run).Claims
				if ratio := claims[0].Steps[0].Ratio; covers(ratio.Low, ratio.High, 0.7) {
					covered++
				}
				if claims[1].Steps[0].Ratio.Excludes(1) {
					different++
				}
				if claims[0].Verdict == analysis.Differs || claims[1].Verdict == analysis.Reproduced {
					wrong++
				}
			}
			wantShare(t, "the interval covers the true ratio", covered, 93, 99)
			wantShare(t, "equal scenarios are called different", different, 0, 7)
			wantShare(t, "a verdict is wrong", wrong, 0, 5)
		})
	}
}

func TestPairingCancelsDrift(t *testing.T) {
	run := recordtest.Lab{Noise: 0.01, Scenarios: behaviours{"a": plain(36_000)}}.Run(planOf(1, 6, "a", "b"))
	for i, trial := range run.Trials {
		run.Trials[i].Outcome.Measured.Seconds *= math.Pow(1.2, float64(trial.Round))
	}
	// Pairs go by round, so a gap must not shift them.
	run.Trials = run.Trials[1:]
	summary := analysis.Summarize(run)
	a, _ := summary.Scenario("test", "a")
	b, _ := summary.Scenario("test", "b")
	if p := analysis.Pair(a, b, "qps"); p.Pairs != 5 || *p.Ratio.Low < 0.87 || *p.Ratio.High > 0.93 {
		t.Errorf("got %s from %d pairs", p.Ratio.Times(), p.Pairs)
	}
	if p := analysis.Pair(a, b, "capacity_qps"); p.Pairs != 0 || p.Ratio.Value != nil {
		t.Errorf("a metric that neither has gave %+v", p)
	}
}

// These two intervals make no promise under drift, so they are tested on noise alone.
func TestUnpairedIntervals(t *testing.T) {
	t.Parallel()
	var median, ratio int
	for seed := range uint64(simulations) {
		run := func(seed uint64, repeats int, qps, noise float64) *record.Run {
			return recordtest.Lab{Seed: seed, Noise: noise, Scenarios: behaviours{"a": plain(qps)}}.Run(planOf(seed, repeats, "a"))
		}
		before, after := run(2*seed, 6, 40_000, 0.05), run(2*seed+1, 4, 28_000, 0.15)
		if qps := analysis.Summarize(before).Scenarios[0].QPS; covers(qps.Low, qps.High, 40_000) {
			median++
		}
		if r := analysis.Compare(before, after, "qps").Scenarios[0].Changes[0].Ratio; covers(r.Low, r.High, 0.7) {
			ratio++
		}
	}
	wantShare(t, "the interval covers the true median", median, 93, 99)
	wantShare(t, "the interval covers the true ratio of two runs", ratio, 93, 99)
}
