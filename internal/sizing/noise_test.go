package sizing

import (
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/sizing/sizingtest"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

// stalls make a tenth of a tally's queries slow, lost or unsent.
var stalls = map[string]func(*load.Tally){
	"slow": func(t *load.Tally) {
		t.Latency = load.Merge(t.Latency, load.Histogram{{LowUS: 300_000, HighUS: 301_000, Count: t.Answered / 10}})
	},
	"lost":   func(t *load.Tally) { t.Lost, t.Answered = t.Answered/10, t.Answered-t.Answered/10 },
	"unsent": func(t *load.Tally) { t.Sent, t.Answered = t.Sent*9/10, t.Answered*9/10 },
}

func sizeUDP(t *testing.T, repeats string, edit func(*record.Trial)) Answer {
	t.Helper()
	run := sizingtest.Run(planOf("sizing", study.Options{Only: []string{"query-udp*"},
		Set: map[string]string{"repeats": repeats}}))
	for i := range run.Trials {
		edit(&run.Trials[i])
	}
	c, err := Measure(run, "")
	if err != nil {
		t.Fatal(err)
	}
	d := demand(t, 300_000, "udp", 0, 0)
	d.P99 = unit.Duration(50 * time.Millisecond)
	a, err := c.Size(d)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestOnePauseInOneTrialChangesLittle(t *testing.T) {
	for _, repeats := range []string{"1", "2", "3"} {
		calm := sizeUDP(t, repeats, func(*record.Trial) {})
		for name, stall := range stalls {
			for _, rate := range []unit.Rate{1000, 10_000, 20_000} {
				a := sizeUDP(t, repeats, func(trial *record.Trial) {
					if o := &trial.Outcome; trial.Round == 1 && trial.Spec.Rate == rate {
						stall(&o.Measured)
						stall(&o.Intervals[1].Tally)
						stall(&o.Intervals[2].Tally)
					}
				})
				if !a.Latency.Met || float64(a.CPU.Cores) > 1.2*float64(calm.CPU.Cores) {
					t.Errorf("%s queries at %v in one of %s trials: %+v, and otherwise %+v", name, rate, repeats,
						a.CPU, calm.CPU)
				}
			}
		}
	}
}

func TestATrialThatIsBadThroughoutCountsUnlessABusierOneWasGood(t *testing.T) {
	calm := sizeUDP(t, "1", func(*record.Trial) {})
	for rate, counts := range map[unit.Rate]bool{1000: false, 20_000: true} {
		a := sizeUDP(t, "1", func(trial *record.Trial) {
			if o := &trial.Outcome; trial.Spec.Rate == rate {
				stalls["slow"](&o.Measured)
				for i := range o.Intervals {
					stalls["slow"](&o.Intervals[i].Tally)
				}
			}
		})
		if !a.Latency.Met || a.CPU.Cores > calm.CPU.Cores != counts {
			t.Errorf("slow at %v: %+v, and otherwise %+v", rate, a.CPU, calm.CPU)
		}
	}
}

func TestTheRangeIsWiderWithOneTrialOrTrialsThatDisagree(t *testing.T) {
	steady := sizeUDP(t, "3", func(*record.Trial) {}).CPU.Range
	single := sizeUDP(t, "1", func(*record.Trial) {}).CPU.Range
	spread := sizeUDP(t, "3", func(trial *record.Trial) {
		samples := trial.Servers["dnsdist"].Samples
		for i := range samples {
			samples[i].CPUSeconds *= 0.6 + 0.2*float64(trial.Round)
		}
	}).CPU.Range
	for _, wider := range []Range{single, spread} {
		if steady.Low == steady.High || wider.Low >= steady.Low || wider.High <= steady.High {
			t.Errorf("%+v is not wider than %+v", wider, steady)
		}
	}
}
