package sizing

import (
	"cmp"
	"math"
	"strings"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

func trialOf(t *testing.T, d Demand) Trial {
	t.Helper()
	trial := size(t, d).Trial(unit.Duration(4*time.Second), 3, 1)
	if err := study.Adopt(&trial.Plan); err != nil {
		t.Fatal(err)
	}
	return trial
}

func TestTheTrialHasTheDemandsClientsAndTheServersTimeout(t *testing.T) {
	trial := trialOf(t, demand(t, 20_000, "dot", 40_000, 30*time.Second))
	s := trial.Plan.Scenarios[0]
	crowd := s.Load.Replay.Synthetic
	near(t, "each client's rate", float64(crowd.Rate)/float64(crowd.Clients), 0.5)
	if !strings.Contains(string(s.Servers["dnsdist"]), `"idle_timeout":"2s"`) || s.Load.IdleTimeout.Std() != 2*time.Second ||
		s.Load.Lifetime.Std() != 30*time.Second || !s.Restart {
		t.Errorf("%s, %+v", s.Servers["dnsdist"], s.Load)
	}
}

func TestATrialOfFewerClientsKeepsTheHandshakes(t *testing.T) {
	d := demand(t, 200_000, "udp=60%,dot=30%,doh=10%", 5_000_000, 30*time.Second)
	d.Misses = 0.1
	trial := trialOf(t, d)
	s := trial.Plan.Scenarios[0]
	if len(s.Loads) != 5 || s.Load.Transport != load.UDP || trial.Speed <= 1 || !s.Loads["dot-misses"].RandomLabel {
		t.Fatalf("%+v at a speed of %v", s, trial.Speed)
	}
	dot := s.Loads["dot"]
	rate, clients := float64(dot.Replay.Synthetic.Rate), float64(dot.Replay.Synthetic.Clients)
	near(t, "the rate over DoT", rate, trial.Scale*60_000)
	near(t, "its handshakes", rate*closedShare(rate/clients, dot.IdleTimeout, dot.Lifetime),
		trial.Flows[1].HandshakesPerSecond)
	if got := flows(trial.Flows).generatorCores(); got > generatorRoom {
		t.Errorf("a scale of %v takes %v of the generator's core", trial.Scale, got)
	}
}

// outcome is how a made-up trial differs from the prediction. Its zero value does not.
type outcome struct {
	cpu, memory, handshakes, answered, latencyMS float64
	// only is the round that is so, and zero for all.
	only int
}

func (o outcome) run(trial Trial) *record.Run {
	plan, f := trial.Plan, trial.Flows[0]
	return recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{trialScenario: {Edit: func(t *record.Trial) {
		own := o
		if o.only != 0 && o.only != t.Round {
			own = outcome{}
		}
		due, us := int64(4*f.QPS), int64(1000*cmp.Or(own.latencyMS, 1))
		answered := int64(float64(due) * cmp.Or(own.answered, 1))
		t.Outcome.Phases[trialPhase] = load.Tally{
			Seconds: 4, Intended: due, Sent: due, Answered: answered, Lost: due - answered,
			Opened:  int64(4 * f.HandshakesPerSecond * cmp.Or(own.handshakes, 1)),
			Latency: load.Histogram{{LowUS: us, HighUS: us, Count: answered}},
		}
		samples := t.Servers["dnsdist"].Samples
		for i, s := range samples {
			samples[i].CPUSeconds = s.AtSeconds * trial.PredictedCores * cmp.Or(own.cpu, 1)
			samples[i].RSSBytes = int64(1e6 * trial.PredictedMB * cmp.Or(own.memory, 1))
		}
	}}}}.Run(plan)
}

func TestWhatAConfirmationNeeds(t *testing.T) {
	d := demand(t, 200_000, "dot", 400_000, 30*time.Second)
	d.P99 = unit.Duration(50 * time.Millisecond)
	trial := trialOf(t, d)
	for o, problem := range map[outcome]string{
		{}:                        "",
		{cpu: 0.85, memory: 0.5}:  "",
		{cpu: 1.2, memory: 1.2}:   "",
		{latencyMS: 900, only: 2}: "",
		{cpu: 0.75}:               "beyond 25%",
		// A prediction that is 23% low is within the tolerance.
		{cpu: 1.3}:        "spends the headroom",
		{latencyMS: 60}:   "above the limit of 50ms",
		{answered: 0.97}:  "did not hold its rate",
		{memory: 1.4}:     "memory's headroom",
		{handshakes: 0.2}: "did not behave as the model's",
	} {
		c, err := trial.Compare(o.run(trial))
		if err != nil {
			t.Fatal(err)
		}
		if c.Confirmed != (problem == "") || !strings.Contains(strings.Join(c.Problems, " "), problem) {
			t.Errorf("%+v: got %q, want %q", o, c.Problems, problem)
		}
		if math.Abs(c.MeasuredCores/trial.PredictedCores-cmp.Or(o.cpu, 1)) > 0.01 {
			t.Errorf("%+v: measured %v cores of %v", o, c.MeasuredCores, trial.PredictedCores)
		}
	}
}

func TestALighterTrialAnswersForACoresWholeShare(t *testing.T) {
	d := demand(t, 200_000, "dot", 400_000, 30*time.Second)
	d.P99 = unit.Duration(50 * time.Millisecond)
	trial := trialOf(t, d)
	trial.PredictedCores /= 2
	c, err := trial.Compare(outcome{latencyMS: 40}.run(trial))
	if err != nil {
		t.Fatal(err)
	}
	says(t, c.Problems, "with a core's whole share")
}

func TestMissesAddTheirCost(t *testing.T) {
	d := demand(t, 200_000, "udp", 0, 0)
	d.Misses = 0.1
	near(t, "the busy cores", size(t, d).CPU.BusyCores, 4*(1+0.1*2))

	c, _ := dnsdist()
	c.Server, c.Settings = "bind", nil
	if a, err := c.Size(d); err != nil || a.Parts[0].MissCores != 0 {
		t.Errorf("a server with no cache has %+v, %v", a.Parts, err)
	}
}
