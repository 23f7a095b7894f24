package sizing

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/result"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

const (
	// Tolerance is how far the predicted CPU may be from the measured, as a share of the measured.
	Tolerance = 0.25
	// generatorRoom is the most of one core that a mixed trial asks of the generator, which may share it.
	generatorRoom = 0.6
	// trialConnections is the most for each transport. Their first handshakes fit in trialWarmup.
	trialConnections = 300
	trialWarmup      = unit.Duration(3 * time.Second)
	trialStudy       = "sizing-confirmation"
	trialScenario    = "mixed"
)

// Trial is a mixed load on one core, with a prediction made before it runs.
type Trial struct {
	// Scale is the share of the demand's queries and handshakes that it sends.
	Scale          float64 `json:"scale"`
	Flows          []Flow  `json:"transports"`
	PredictedCores float64 `json:"predicted_cores"`
	// PredictedP99MS is nil where it falls among lost queries.
	PredictedP99MS *float64   `json:"predicted_p99_ms"`
	Plan           study.Plan `json:"-"`
}

// Trial gives one core's share of the demand, or less if the generator could not send that. Fewer
// connections, with shorter lives, keep the rate of handshakes.
func (a Answer) Trial(duration unit.Duration, repeats int, seed uint64) Trial {
	fs, factor := a.perCore.times(1), 1.0
	for fs.generatorCores() > generatorRoom && factor > 1e-9 {
		factor *= 0.95
		fs = a.perCore.times(factor)
	}
	s := study.Scenario{ID: trialScenario, Title: "The mixed load", Repeats: repeats, ServerCores: 1, Servers: a.Costs.Settings, Expect: a.Costs.expect}
	for i := range fs {
		l := fs[i].load(a.Costs)
		if i == 0 {
			l.Warmup, l.Duration = trialWarmup, duration
			s.Load = l
			continue
		}
		if s.Loads == nil {
			s.Loads = map[string]study.Further{}
		}
		// A further load has no warm-up of its own, so it lasts through the first one's.
		l.Duration = trialWarmup + duration
		s.Loads[string(l.Transport)] = study.Further{Load: l, Expect: s.Expect}
	}
	s.Phases = []load.Phase{{Name: "steady", From: trialWarmup, To: trialWarmup + duration}}

	t := Trial{Scale: factor / float64(a.CPU.Cores), Flows: fs, PredictedCores: fs.utilisation(0.99)}
	if ms, _ := fs.p99(t.PredictedCores); !math.IsInf(ms, 0) {
		t.PredictedP99MS = &ms
	}
	t.Plan = study.Plan{
		Study: trialStudy, Profile: "quick", Title: "A mixed trial of " + a.Costs.Server, Seed: seed, Scenarios: []study.Scenario{s},
		About: fmt.Sprintf("The sizing predicted that this load takes %.0f%% of one core.", 100*t.PredictedCores),
	}
	for round := 1; round <= repeats; round++ {
		t.Plan.Trials = append(t.Plan.Trials, study.Slot{Scenario: s.ID, Round: round})
	}
	return t
}

func (fs flows) generatorCores() (cores float64) {
	u := fs.utilisation(1)
	for _, f := range fs {
		cores += f.QPS * f.cost.between(u, func(i int) float64 { return f.cost.Queries[i].generatorUS }) / 1e6
		if f.HandshakesPerSecond > 0 {
			cores += f.HandshakesPerSecond * f.cost.Handshake.generatorUS / 1e6
		}
	}
	return cores
}

// load also lowers the flow's connections to those that it opens.
func (f *Flow) load(c Costs) study.Load {
	l := study.Load{Engine: "native", Target: c.Server, Queries: c.sent.Queries, Shape: load.Shape{
		Transport: f.Transport, Rate: unit.Rate(f.QPS), Arrivals: "poisson", Timeout: unit.Duration(2 * time.Second),
		Connections: f.cost.busiest().Connections, EDNSSize: c.sent.EDNSSize, DNSSEC: c.sent.DNSSEC,
	}}
	if f.Transport == load.UDP {
		return l
	}
	// A connection is opened by its first query, and all must have had one early in the warm-up.
	f.Connections = max(1, math.Floor(min(f.Connections, trialConnections, f.QPS)))
	l.Connections = int(f.Connections)
	if f.HandshakesPerSecond == 0 {
		return l
	}
	l.Resume = f.cost.Handshake.Resumed
	if f.HandshakesPerSecond >= f.QPS {
		l.QueriesPerConnection = 1
	} else {
		seconds := min(max(f.Connections/f.HandshakesPerSecond, 0.001), load.MaxDuration.Seconds())
		l.Lifetime = unit.Duration(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
	}
	return l
}

// Confirmation sets a trial's prediction beside what was measured.
type Confirmation struct {
	Trial
	// Folder holds the trial's run.
	Folder string `json:"folder"`
	// MeasuredCores is the median of RoundsCores.
	MeasuredCores float64   `json:"measured_cores"`
	RoundsCores   []float64 `json:"measured_cores_by_round"`
	// ErrorPercent is how far the prediction is above the measurement, and Confirmed whether that is within Tolerance.
	ErrorPercent float64 `json:"error_percent"`
	Confirmed    bool    `json:"confirmed"`
	// The rest are of all transports together, but for the p99, which is the slowest's.
	MeasuredQPS                 float64  `json:"measured_qps"`
	MeasuredHandshakesPerSecond float64  `json:"measured_handshakes_per_second"`
	MeasuredP99MS               *float64 `json:"measured_p99_ms"`
}

// Compare reads the trial's run. It fails if the load was not the one that the prediction is for.
func (t Trial) Compare(run *result.Run) (*Confirmation, error) {
	summary := analysis.Summarize(run)
	s, _ := summary.Scenario(trialStudy, trialScenario)
	percent := s.Metrics["server_cpu_percent"]
	if err := summary.Failure(); err != nil {
		return nil, err
	} else if percent.Median == nil || *percent.Median == 0 {
		return nil, errors.New("the mixed trial has no figure for the server's CPU: see its report")
	}
	c := &Confirmation{Trial: t, MeasuredCores: *percent.Median / 100, MeasuredP99MS: new(0.0)}
	for _, p := range percent.Rounds {
		c.RoundsCores = append(c.RoundsCores, *p.Value/100)
	}
	completed := slices.DeleteFunc(slices.Clone(run.Trials), func(t result.Trial) bool { return t.Error != "" })
	for i, f := range t.Flows {
		var sum load.Tally
		for _, trial := range completed {
			outcome := trial.Loads[string(f.Transport)].Outcome
			if i == 0 {
				outcome = trial.Outcome
			}
			steady := outcome.Phases["steady"]
			sum.Intended, sum.Answered, sum.Opened = sum.Intended+steady.Intended, sum.Answered+steady.Answered, sum.Opened+steady.Opened
			sum.Latency = load.Merge(sum.Latency, steady.Latency)
		}
		if float64(sum.Answered) < 0.95*float64(sum.Intended) {
			return nil, fmt.Errorf("only %d of the mixed trial's %d queries over %s were answered, so it confirms nothing: its report says what limited it",
				sum.Answered, sum.Intended, f.Transport)
		}
		seconds := float64(len(completed)) * t.Plan.Scenarios[0].Load.Duration.Std().Seconds()
		c.MeasuredQPS += float64(sum.Answered) / seconds
		if f.Transport != load.UDP {
			c.MeasuredHandshakesPerSecond += float64(sum.Opened) / seconds
		}
		if ms, ok := sum.Latency.QuantileMS(0.99, sum.Intended-sum.Answered); !ok && sum.Intended > 0 {
			c.MeasuredP99MS = nil
		} else if c.MeasuredP99MS != nil {
			*c.MeasuredP99MS = max(*c.MeasuredP99MS, ms)
		}
	}
	c.ErrorPercent = 100 * (t.PredictedCores/c.MeasuredCores - 1)
	c.Confirmed = math.Abs(c.ErrorPercent) <= 100*Tolerance
	return c, nil
}
