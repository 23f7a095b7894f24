package metric

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// In 10 s on a core of its own, the server gives 100,000 answers for 5 s of CPU time, of which ticks see 4.
func TestSplitOfAnAnswersCost(t *testing.T) {
	const total, user = "cpu_us_per_answer", "user_us_per_answer"
	const kernel, softIRQ = "kernel_us_per_answer", "softirq_us_per_answer"
	type costs = map[string]float64
	whole, userOnly := costs{user: 20, kernel: 20, softIRQ: 10}, costs{user: 20}
	uncharged := func(_ *record.Trial, s *record.Sample) {
		s.SoftIRQUncharged, s.CPUSeconds, s.SystemSeconds = true, 4, 1.6
		s.Cores = record.Cores{BusySeconds: 5, IdleSeconds: 5, SoftIRQSeconds: 1}
	}
	for name, c := range map[string]struct {
		edit func(*record.Trial, *record.Sample)
		want costs
	}{
		"alone": {func(*record.Trial, *record.Sample) {}, whole},
		"beside a little other work": {func(_ *record.Trial, s *record.Sample) {
			s.Cores = record.Cores{BusySeconds: 6, IdleSeconds: 4, SoftIRQSeconds: 1}
		}, whole},
		"beside much other work": {func(_ *record.Trial, s *record.Sample) {
			s.Cores = record.Cores{BusySeconds: 7, IdleSeconds: 3, SoftIRQSeconds: 1}
		}, userOnly},
		"on the generator's core": {func(t *record.Trial, _ *record.Sample) { t.Generator.CPUs = []int{0, 1} }, userOnly},
		"with the generator on another machine": {func(t *record.Trial, _ *record.Sample) {
			t.Generator = record.Process{CPUs: []int{0}, Machine: 1}
		}, whole},
		"on another server's core": {func(t *record.Trial, _ *record.Sample) {
			t.Servers["behind"] = record.Process{CPUs: []int{0}}
		}, userOnly},
		"in turns with other arms":  {func(t *record.Trial, _ *record.Sample) { t.Block = new(plan.Block) }, userOnly},
		"with no count of softirqs": {func(_ *record.Trial, s *record.Sample) { s.Cores.SoftIRQSeconds = 0 }, userOnly},
		"with more softirqs than system time": {func(_ *record.Trial, s *record.Sample) { s.Cores.SoftIRQSeconds = 3 },
			costs{user: 20, kernel: 0, softIRQ: 30}},
		// The same work, on a kernel that leaves the second of softirqs out of the cgroup's time.
		"with softirqs uncharged": {uncharged, whole},
		"with softirqs uncharged, in turns": {func(t *record.Trial, s *record.Sample) { uncharged(t, s); t.Block = new(plan.Block) },
			costs{total: 40, user: 20, kernel: 20}},
		"with the agent's ticks overstated": {func(_ *record.Trial, s *record.Sample) { s.UserSeconds = -0.01 },
			costs{user: 0, kernel: 40, softIRQ: 10}},
		"with too few ticks": {func(_ *record.Trial, s *record.Sample) {
			s.UserSeconds, s.SystemSeconds = 0.02, 0.04
		}, costs{}},
		"stored with no split": {func(_ *record.Trial, s *record.Sample) {
			s.UserSeconds, s.SystemSeconds, s.Cores.SoftIRQSeconds = 0, 0, 0
		}, costs{}},
	} {
		samples := []record.Sample{{}, {AtSeconds: 10, CPUSeconds: 5, UserSeconds: 1.6, SystemSeconds: 2.4,
			Cores: record.Cores{BusySeconds: 4, IdleSeconds: 5, SoftIRQSeconds: 0.8}}}
		trial := record.Trial{
			Outcome:   load.Outcome{Measured: load.Tally{Seconds: 10, Sent: 100_000, Answered: 100_000}},
			Generator: record.Process{CPUs: []int{1}},
			Servers:   map[string]record.Process{"tested": {CPUs: []int{0}, Samples: samples}},
		}
		c.edit(&trial, &samples[1])
		got, _ := OfTrial(plan.Scenario{Load: plan.Load{Target: "tested"}}, trial, 0).Values()
		if c.want[total] == 0 {
			c.want[total] = 50
		}
		others := cmpopts.IgnoreMapEntries(func(name string, _ float64) bool {
			return name != total && name != user && name != kernel && name != softIRQ
		})
		if diff := cmp.Diff(c.want, got, others, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// A saturated server, of whose core softirqs take 40%.
func TestUnchargedSoftIRQsAreNeitherOtherWorkNorUnderTheCap(t *testing.T) {
	last := record.Sample{AtSeconds: 10, CPUSeconds: 6, SoftIRQUncharged: true, Cores: record.Cores{BusySeconds: 10, SoftIRQSeconds: 4}}
	for _, alone := range []bool{true, false} {
		if c := cpuBetween(record.Process{CPUs: []int{0}}, record.Sample{}, last, alone); c.OthersPercent > 0 || c.SoftIRQLeftOut == alone {
			t.Errorf("alone, %v: %+v", alone, c)
		}
	}
	last.CPUSeconds, last.Cores = 2, record.Cores{BusySeconds: 4, IdleSeconds: 6, SoftIRQSeconds: 2}
	if room := cpuBetween(record.Process{CPUs: []int{0}, CPULimit: 0.4}, record.Sample{}, last, true).Headroom(); room != 0.5 {
		t.Errorf("with half of its cap used, the headroom is %v", room)
	}
}
