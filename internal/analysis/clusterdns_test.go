package analysis_test

import (
	"testing"

	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestReplicasThrottlingAndUpstreamConnections(t *testing.T) {
	edit := func(replicas int) func(*record.Trial) {
		return func(t *record.Trial) {
			p := t.Servers["coredns"]
			p.Replicas, p.CPULimit, p.CPUs = replicas, 0.5, []int{1}
			for i := range p.Samples {
				p.Samples[i].Periods, p.Samples[i].ThrottledPeriods = int64(20*i), int64(5*i)
			}
			p.Counters["upstream_connections_tcp-tls"], p.Counters["upstream_connections_udp"] = 7, 2
			t.Servers["coredns"] = p
		}
	}
	summary := ran(t, `
scenarios:
  - {id: one, load: {target: coredns}}
  - {id: two, load: {target: coredns}}
`, recordtest.Lab{Scenarios: behaviours{"one": {Edit: edit(0)}, "two": {Edit: edit(2)}}})
	one, two := find(t, summary, "one"), find(t, summary, "two")
	yields(t, two, map[string]float64{"throttled_periods_percent": 25, "upstream_connections": 9, "upstream_handshakes": 7})
	if one.Metrics["qps"].Label != "" || two.Metrics["qps"].Label != "too few cores" {
		t.Errorf("on one core, one replica's throughput is labelled %q, and that of two %q", one.Metrics["qps"].Label, two.Metrics["qps"].Label)
	}
}
