// Package recordtest builds seeded synthetic runs, for testing what reads stored records.
package recordtest

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
)

// Behaviour is the truth about one scenario. Its zero value is a saturated server that gives
// 40,000 answers a second, or under a lower rate, one that holds it.
type Behaviour struct {
	// QPS is the server's capacity.
	QPS float64
	// LatencyMS is the median. Zero is what Little's law gives for a full window, or 0.2 below capacity.
	LatencyMS float64
	// Loss is the share of queries that time out.
	Loss float64
	// ServerCPU and GeneratorCPU are the shares of one core in use at capacity. Zero is 0.99 and 0.6.
	ServerCPU, GeneratorCPU float64
	// Cached is the share of queries that go no further than the server under test.
	Cached float64
	// NoHistogram leaves only a mean latency, as some engines do.
	NoHistogram bool
	// Edit changes each trial once it is built.
	Edit func(*record.Trial)
}

// Lab is a make-believe machine. Its zero value has no noise.
type Lab struct {
	Seed uint64
	// Noise is the standard deviation of the logarithm of each trial's speed.
	Noise float64
	// Drift is that of each step of a random walk in the machine's speed, which takes one step a trial.
	Drift float64
	// Scenarios holds behaviours by id.
	Scenarios map[string]Behaviour
	// Skip holds the reasons for scenarios that are not run, by id.
	Skip map[string]string
}

// Scenario is a closed loop over UDP against BIND: 1 s of warm-up, then 3 s.
func Scenario(id string) plan.Scenario {
	return plan.Scenario{
		ID: id, ServerCores: 1,
		Servers: map[string]json.RawMessage{"bind": json.RawMessage("{}")},
		Load: plan.Load{Engine: "dnsperf", Target: "bind", Shape: load.Shape{
			Transport: load.UDP, Connections: 4, InFlight: 100,
			Warmup: unit.Duration(time.Second), Duration: unit.Duration(3 * time.Second), Timeout: unit.Duration(time.Second),
		}},
		Expect: plan.Expect{Rcodes: []string{"NOERROR"}, Loss: 0.01},
	}
}

// Plan is a study named "test" that runs the scenarios in so many shuffled rounds.
func Plan(seed uint64, repeats int, scenarios ...plan.Scenario) plan.Plan {
	p := plan.Plan{Study: "test", Profile: "quick", Title: "A synthetic study", Seed: seed, Scenarios: slices.Clone(scenarios)}
	random := rand.New(rand.NewPCG(seed, 1))
	for round := 1; round <= repeats; round++ {
		for _, i := range random.Perm(len(scenarios)) {
			p.Scenarios[i].Repeats = repeats
			p.Trials = append(p.Trials, plan.Slot{Scenario: scenarios[i].ID, Round: round})
		}
	}
	return p
}

// Run makes a finished run with every trial of the plans.
func (l Lab) Run(plans ...plan.Plan) *record.Run {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	run := &record.Run{
		Format: record.Format, Started: now, Command: []string{"dnslab", "bench"}, Plans: plans,
		Host:     record.Host{CPU: "Synthetic CPU", Cores: 2, MemoryBytes: 8 << 30, Arch: "amd64", OS: "linux", Kernel: "6.12", Cgroup: "v2"},
		Versions: map[string]string{"dnslab": "test", "bind": "9.20.0", "dnsperf": "2.14.0"},
		Images:   map[string]string{"bind": "sha256:0123456789ab"},
	}
	random := rand.New(rand.NewPCG(l.Seed, 2))
	drift := 0.0
	for _, plan := range plans {
		for _, s := range plan.Scenarios {
			if reason, ok := l.Skip[s.ID]; ok {
				run.Skipped = append(run.Skipped, record.Skip{Study: plan.Study, ID: s.ID, Reason: reason})
			}
		}
		for _, slot := range plan.Trials {
			if _, ok := l.Skip[slot.Scenario]; ok {
				continue
			}
			s, _ := plan.Scenario(slot.Scenario)
			b := l.behaviour(s.ID)
			drift += l.Drift * random.NormFloat64()
			t := b.trial(s, math.Exp(drift+l.Noise*random.NormFloat64()))
			t.Study, t.Round, t.Started = plan.Study, slot.Round, now
			t.Ended = now.Add((s.Load.Warmup + s.Load.Duration).Std())
			now = t.Ended.Add(time.Second)
			if b.Edit != nil {
				b.Edit(&t)
			}
			t.Migrate()
			run.Trials = append(run.Trials, t)
		}
	}
	run.Finished = now
	return run
}

// behaviour gives a twin its scenario's, unless it has its own.
func (l Lab) behaviour(id string) Behaviour {
	if b, ok := l.Scenarios[id]; ok {
		return b
	}
	return l.Scenarios[plan.Original(id)]
}

// Trial makes one trial of a scenario, without noise.
func (b Behaviour) Trial(s plan.Scenario) record.Trial {
	return Lab{Scenarios: map[string]Behaviour{s.ID: b}}.Run(Plan(0, 1, s)).Trials[0]
}

// Store writes a run's folder.
func Store(run *record.Run, dir string) error {
	stored := *run
	stored.Trials = nil
	for _, t := range run.Trials {
		if err := stored.Add(dir, t); err != nil {
			return err
		}
	}
	return stored.Save(dir)
}

func (b Behaviour) trial(s plan.Scenario, speed float64) record.Trial {
	shape, capacity := s.Load.Shape, cmp.Or(b.QPS, 40_000)*speed
	t := record.Trial{Scenario: s.ID, Servers: map[string]record.Process{}}
	if s.Search != nil {
		shape.Rate = min(s.Search.To, unit.Rate(0.95*capacity))
		t.Search = &record.Search{CapacityQPS: float64(shape.Rate), AtCeiling: shape.Rate == s.Search.To}
		if !t.Search.AtCeiling {
			t.Search.Steps = []record.Step{{Rate: capacity, Why: "loss 3% is above 1%"}}
		}
		t.Search.Steps = append(t.Search.Steps, record.Step{Rate: float64(shape.Rate), Confirm: true, Held: true})
	}
	t.Spec = load.Spec{Shape: shape, Engine: s.Load.Engine, Server: "192.0.2.53:53", Queries: "queries.txt"}

	qps, window := capacity, cmp.Or(shape.InFlight, 100)
	latencyMS := 1000 * float64(window) / capacity
	if rate := float64(shape.Rate); rate > 0 {
		if window = shape.InFlight; rate < capacity {
			qps, latencyMS = rate*(1-b.Loss), 0.2/speed
		}
	}
	latencyMS = cmp.Or(b.LatencyMS/speed, latencyMS)
	tally := func(seconds float64) load.Tally {
		answered, sent := int64(qps*seconds), int64(qps*seconds/(1-b.Loss))
		tally := load.Tally{
			Seconds: seconds, Intended: max(sent, int64(float64(shape.Rate)*seconds)), Sent: sent, Answered: answered, Lost: sent - answered,
			Rcodes: map[string]int64{"NOERROR": answered}, MeanLatencyMS: latencyMS,
		}
		if !b.NoHistogram {
			tally.Latency = histogram(answered, latencyMS)
		}
		return tally
	}
	warmup, end := shape.Warmup.Std().Seconds(), (shape.Warmup + shape.Duration).Std().Seconds()
	t.Outcome = load.Outcome{
		Command: []string{s.Load.Engine, "-s", "192.0.2.53", "-m", string(shape.Transport), "-d", "queries.txt"},
		Total:   tally(end), Measured: tally(end - warmup), Window: window, Burst: load.Burst{Mean: 1, Max: 1},
	}
	if shape.Transport != load.UDP {
		t.Outcome.Connections.Opened = int64(shape.Connections)
	}
	for at := 1.0; at <= end; at++ {
		t.Outcome.Intervals = append(t.Outcome.Intervals, load.Interval{EndSeconds: at, Warmup: at <= warmup, Tally: tally(1)})
	}

	if s.Load.Engine == plan.NoEngine {
		t.Outcome = load.Outcome{}
	}
	t.Outcome.Phases = phases(s.Phases, shape.Warmup+shape.Duration, tally)
	sent := float64(t.Outcome.Total.Sent)
	for name, further := range s.Loads {
		alone := plan.Scenario{Load: further.Load, Phases: slices.Clone(s.Phases)}
		for i, p := range alone.Phases {
			alone.Phases[i].From, alone.Phases[i].To = p.From-further.Start, p.To-further.Start
		}
		own := b.trial(alone, speed)
		if t.Loads == nil {
			t.Loads = map[string]record.Load{}
		}
		t.Loads[name] = record.Load{StartSeconds: further.Start.Std().Seconds(), Spec: own.Spec, Outcome: own.Outcome}
		sent += float64(own.Outcome.Total.Sent)
	}

	// As on two cores: the server under test has core 1, and the rest share core 0 with the cluster.
	busy := qps / capacity
	serverCPU, generatorCPU, upstreamCPU := cmp.Or(b.ServerCPU, 0.99)*busy, cmp.Or(b.GeneratorCPU, 0.6)*busy, 0.1*busy*(1-b.Cached)
	shared := min(1, generatorCPU+0.15+upstreamCPU*float64(len(s.Servers)-1))
	t.Generator = process(0, generatorCPU, shared, qps, warmup, end)
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		p, received := process(1, serverCPU, serverCPU, qps, warmup, end), sent
		if name != s.Load.Target {
			p, received = process(0, upstreamCPU, shared, qps*(1-b.Cached), warmup, end), math.Round(sent*(1-b.Cached))
		}
		p.Counters = counter.Values{counter.Queries: received}
		p.Command, p.Files = []string{name, "-c", name + ".conf"}, map[string]string{name + ".conf": "# " + string(s.Servers[name]) + "\n"}
		t.Servers[name] = p
	}
	return t
}

func phases(all []load.Phase, end unit.Duration, tally func(seconds float64) load.Tally) (tallies map[string]load.Tally) {
	for _, p := range all {
		if length := min(p.To, end) - max(p.From, 0); length > 0 {
			if tallies == nil {
				tallies = map[string]load.Tally{}
			}
			tallies[p.Name] = tally(length.Std().Seconds())
		}
	}
	return tallies
}

// process uses the share own of one core, which is busy for the share all.
func process(core int, own, all, qps, warmup, end float64) record.Process {
	sample := func(at float64) record.Sample {
		packets := int64(qps * at)
		return record.Sample{
			AtSeconds: at, CPUSeconds: 10 + own*at, Cores: record.Cores{BusySeconds: 100 + all*at, IdleSeconds: 100 + (1-all)*at},
			MemoryBytes: 60e6, RSSBytes: 40e6, Sockets: map[string]int{"udp": 2, "listen": 2},
			PacketsIn: packets, PacketsOut: packets, BytesIn: 80 * packets, BytesOut: 100 * packets,
		}
	}
	moments := []float64{warmup, end}
	for at := 0.0; at < end; at++ {
		moments = append(moments, at)
	}
	slices.Sort(moments)
	p := record.Process{CPUs: []int{core}, Before: sample(0), After: sample(end)}
	for _, at := range slices.Compact(moments) {
		p.Samples = append(p.Samples, sample(at))
	}
	return p
}

// histogram spreads n latencies log-normally over fixed buckets that are 3% wide.
func histogram(n int64, medianMS float64) load.Histogram {
	const sigma, width = 0.3, 0.03
	curve := distuv.LogNormal{Mu: math.Log(1000 * medianMS), Sigma: sigma}
	var h load.Histogram
	var counted int64
	for i := math.Floor((curve.Mu - 5*sigma) / width); counted < n; i++ {
		low, next := int64(math.Exp(i*width)), int64(math.Exp((i+1)*width))
		if below := int64(math.Round(float64(n) * curve.CDF(float64(next)))); next > low && below > counted {
			h, counted = append(h, load.Bucket{LowUS: low, HighUS: next - 1, Count: below - counted}), below
		}
	}
	return h
}
