package analysis

import (
	"math"
	"testing"

	"dnslab/internal/probe"
	"dnslab/internal/result"
)

func TestHeadroomIsTheBusiestPods(t *testing.T) {
	four := []int{0, 1, 2, 3}
	for name, c := range map[string]struct {
		pod  result.Pod
		used [2]probe.Pod
		want float64
	}{
		"a replica at its one thread": {result.Pod{CPUs: four, CPULimit: 1}, [2]probe.Pod{{CPUSeconds: 1}, {CPUSeconds: 10}}, 0},
		"a replica near its cap":      {result.Pod{CPUs: four, CPULimit: 0.5}, [2]probe.Pod{{CPUSeconds: 4.5}, {}}, 0.1},
		"even replicas":               {result.Pod{CPUs: four, CPULimit: 1}, [2]probe.Pod{{CPUSeconds: 5}, {CPUSeconds: 5}}, 0.5},
		"a load pod on a full machine": {result.Pod{CPUs: four[:2]}, [2]probe.Pod{
			{CPUSeconds: 2, Cores: probe.Cores{BusySeconds: 2, IdleSeconds: 18}},
			{CPUSeconds: 9, Cores: probe.Cores{BusySeconds: 20}},
		}, 0},
	} {
		used := c.used[0].CPUSeconds + c.used[1].CPUSeconds
		party := result.Party{CPUs: four, Pods: []result.Pod{c.pod, c.pod}, Samples: []probe.Sample{
			{Pods: make([]probe.Pod, 2)},
			{AtSeconds: 10, CPUSeconds: used, Pods: c.used[:]},
		}}
		trial := resourcesOf(party, window{0, 10}, true)
		cpu := mergeResources([]Resources{trial, trial}).CPU
		if math.Abs(cpu.headroom()-c.want) > 1e-9 || cpu.UsedCores != used/10 {
			t.Errorf("%s: the headroom is %v with %v cores used, want %v", name, cpu.headroom(), cpu.UsedCores, c.want)
		}
	}
}
