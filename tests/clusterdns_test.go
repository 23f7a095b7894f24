//go:build e2e

package tests

import (
	"strings"
	"testing"
)

func TestSearchPathMultipliesQueries(t *testing.T) {
	// Each name that is tried is an A and an AAAA query. The pod has three search domains.
	cases := []struct {
		id, lookup, coredns string
		tried, upstream     float64
	}{
		{"ndots5", "", "", 4, 1},
		{"node-domain", "search: [corp.dnslab.test]", "", 5, 2},
		{"service", "name: kubernetes.default", "", 2, 0},
		{"ndots2", "ndots: 2", "", 1, 1},
		{"dot", "trailing_dot: true", "", 1, 1},
		{"autopath", "", "autopath: true", 1, 1},
	}
	var scenarios strings.Builder
	for _, c := range cases {
		scenarios.WriteString("\n- {id: " + c.id + ", load: {engine: none, target: coredns, duration: 1s}, actors: {lookup: {rate: 30, processes: 16, " + c.lookup +
			"}}, servers: {coredns: {layout: kubeadm, " + c.coredns + "}}}")
	}
	o := bench(t, 0, studyFile(t, scenarios.String()))
	for _, c := range cases {
		s := o.scenario(t, c.id)
		for server, names := range map[string]float64{"coredns": c.tried, "bind": c.upstream} {
			// A lost datagram has its pair asked again.
			if got, want := float64(s.Received[server]), 30*2*names; got < want || got > want+4 {
				t.Errorf("%s: %s counted %v queries for 30 look-ups, want %v", c.id, server, got, want)
			}
		}
		if got := o.value(t, c.id, "coredns_queries_per_lookup"); got != float64(s.Received["coredns"])/30 {
			t.Errorf("%s: %v queries for each look-up, of %d in all", c.id, got, s.Received["coredns"])
		}
	}
}

// value is a scenario's median.
func (o outcome) value(t *testing.T, id, metric string) float64 {
	t.Helper()
	v := o.scenario(t, id).Value(metric)
	if v == nil {
		t.Fatalf("%s has no %s", id, metric)
	}
	return *v
}
