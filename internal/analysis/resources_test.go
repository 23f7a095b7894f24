package analysis

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

func TestHeadroomIsTheBusiestPods(t *testing.T) {
	four := []int{0, 1, 2, 3}
	for name, c := range map[string]struct {
		pod  record.Pod
		used [2]record.PodSample
		want float64
	}{
		"a replica at its one thread": {record.Pod{CPUs: four, CPULimit: 1}, [2]record.PodSample{{CPUSeconds: 1}, {CPUSeconds: 10}}, 0},
		"a replica near its cap":      {record.Pod{CPUs: four, CPULimit: 0.5}, [2]record.PodSample{{CPUSeconds: 4.5}, {}}, 0.1},
		"even replicas":               {record.Pod{CPUs: four, CPULimit: 1}, [2]record.PodSample{{CPUSeconds: 5}, {CPUSeconds: 5}}, 0.5},
		"a load pod on a full machine": {record.Pod{CPUs: four[:2]}, [2]record.PodSample{
			{CPUSeconds: 2, Cores: record.Cores{BusySeconds: 2, IdleSeconds: 18}},
			{CPUSeconds: 9, Cores: record.Cores{BusySeconds: 20}},
		}, 0},
	} {
		used := c.used[0].CPUSeconds + c.used[1].CPUSeconds
		p := record.Process{CPUs: four, Pods: []record.Pod{c.pod, c.pod}, Samples: []record.Sample{
			{Pods: make([]record.PodSample, 2)},
			{AtSeconds: 10, CPUSeconds: used, Pods: c.used[:]},
		}}
		stored := record.Trial{Generator: p, Outcome: load.Outcome{Measured: load.Tally{Seconds: 10}}}
		trial := metric.OfTrial(plan.Scenario{}, stored, 0).GeneratorUse
		cpu := mergeResources([]metric.Resources{trial, trial}).CPU
		if math.Abs(cpu.Headroom()-c.want) > 1e-9 || cpu.UsedCores != used/10 {
			t.Errorf("%s: the headroom is %v with %v cores used, want %v", name, cpu.Headroom(), cpu.UsedCores, c.want)
		}
	}
}

func TestThePartsOfAScenariosCPUAddUp(t *testing.T) {
	trial := func(user, kernel float64, softIRQ *float64) metric.Resources {
		split := &metric.Split{UserCores: user, KernelCores: kernel, SoftIRQCores: softIRQ}
		return metric.Resources{CPU: &metric.CPU{UsedCores: user + kernel + lo.FromPtr(softIRQ), Split: split}}
	}
	unsplit := metric.Resources{CPU: &metric.CPU{UsedCores: 0.8}}
	trials := []metric.Resources{trial(0.1, 0.3, new(0.1)), trial(0.75, 0.25, nil), trial(0.2, 0.45, new(0.15)), unsplit}
	want := &metric.Split{UserCores: 0.2, KernelCores: 0.45, SoftIRQCores: new(0.15)}
	if diff := cmp.Diff(want, mergeResources(trials).CPU.Split, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
	if c := mergeResources(trials[1:2]).CPU; !c.KernelHoldsSoftIRQ() {
		t.Errorf("softirqs that no trial knew became %+v", c.Split)
	}
	if split := mergeResources(trials[3:]).CPU.Split; split != nil {
		t.Errorf("no split became %+v", split)
	}
}
