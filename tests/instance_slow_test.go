//go:build e2e && slow

package tests

import (
	"testing"

	"dnslab/internal/record/counter"
)

// They also take more addresses than the /24 of the first instances has.
func TestFurtherInstancesOfEverySort(t *testing.T) {
	const short = "rate: 100, warmup: 0s, duration: 1s, timeout: 5s"
	o := bench(t, 0, studyFile(t, `
	- {id: nsd, matrix: {n: [2, 3, 4, 5, 6]}, instance: "${n}", load: {target: nsd, `+short+`}}
	- {id: cache, matrix: {n: [1, 2]}, instance: "${n}", load: {target: node-local, `+short+`}}
	- {id: replicas, instance: 3, load: {target: coredns, connections: 20, `+short+`}, servers: {coredns: {replicas: 2}}}
	- id: recursive
	  matrix: {n: [1, 2]}
	  instance: "${n}"
	  load: {target: unbound, list: cached, `+short+`}
	  servers: {unbound: {upstream: internet}, internet: {zones: 5}}
	- id: lookup
	  instance: 2
	  load: {engine: none, target: coredns, duration: 1s}
	  actors: {lookup: {rate: 30, processes: 16, trailing_dot: true}}`))
	asked := map[string]bool{}
	for _, trial := range o.run.Trials {
		s, _ := o.run.Plans[0].Scenario(trial.Scenario)
		want := float64(trial.Outcome.Total.Sent)
		if s.ID == "lookup" {
			// Each asks for A and AAAA.
			want = 2 * 30
		}
		if got := trial.Servers[s.Load.Target].Counters[counter.Queries]; want == 0 || got < want || got > want+4 || asked[trial.Spec.Server] {
			t.Errorf("%s: %s counted %v of %v queries, or is another scenario's", s.ID, trial.Spec.Server, got, want)
		}
		asked[trial.Spec.Server] = true
	}
	if len(asked) != 11 {
		t.Errorf("the loads went to %v", asked)
	}
}
