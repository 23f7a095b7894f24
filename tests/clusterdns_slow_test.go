//go:build e2e && slow

package tests

import (
	"math"
	"strings"
	"testing"
)

func TestClusterDNSSmoke(t *testing.T) {
	o := bench(t, 0, "cluster-dns", "--profile", "smoke")
	if len(o.Skipped) > 0 || len(o.Claims) == 0 || len(o.Analyses) != 1 || o.Analyses[0].Headline == "" {
		t.Errorf("skipped %v, with %d claims and the analyses %+v", o.Skipped, len(o.Claims), o.Analyses)
	}
	for _, id := range []string{"class-service", "class-headless", "class-pod", "class-missing", "scale-replicas-2", "scale-sockets-2"} {
		agrees(t, o.scenario(t, id), "coredns")
	}
	agrees(t, o.scenario(t, "class-outside-forwarded"), "bind")
	if p := o.trial(t, "scale-replicas-2").Servers["coredns"]; p.Replicas != 2 || len(p.CPUs) < 2 != (o.scenario(t, "scale-replicas-2").Metrics["qps"].Label == "too few cores") {
		t.Errorf("%d replicas on the cores %v are labelled wrongly", p.Replicas, p.CPUs)
	}
	if sent, passed := o.value(t, "local-with", "queries_per_lookup"), o.value(t, "local-with", "coredns_queries_per_lookup"); math.Round(sent) != 8 || passed == 0 || passed > 4 {
		t.Errorf("the node-local cache got %v queries for each look-up, and passed on %v", sent, passed)
	}
	if c := o.trial(t, "local-with").Servers["coredns"].Counters; c["queries_tcp"] != c["queries"] {
		t.Errorf("the node-local cache did not keep to TCP: %v", c)
	}

	// A busy machine only adds time, so the fastest answer shows how many round trips of 30 ms there were.
	for id, trips := range map[string]int64{"class-outside-forwarded": 0, "forward-udp": 1, "forward-dot": 1, "expired-udp": 1, "expired-tcp": 2, "expired-dot": 3} {
		if fastestUS := o.trial(t, id).Outcome.Measured.Latency[0].HighUS; fastestUS/30_000 != trips && !strings.HasPrefix(id, "expired") {
			t.Errorf("%s: the fastest answer took %d µs, want %d round trips", id, fastestUS, trips)
		} else if median := o.value(t, id, "p50_ms"); median < float64(30*trips) {
			t.Errorf("%s: the median is %v ms, under %d round trips", id, median, trips)
		}
	}
	for id, want := range map[string]struct{ stream, tls bool }{"forward-udp": {}, "forward-tcp": {true, false}, "forward-dot": {true, true}} {
		opened, handshakes, bind := o.value(t, id, "upstream_connections"), o.value(t, id, "upstream_handshakes"), o.trial(t, id).Servers["bind"].Counters
		if opened == 0 || opened >= bind["queries"] || (handshakes == opened) != want.tls || (bind["queries_tcp"] == bind["queries"]) != want.stream {
			t.Errorf("%s: %v connections and %v handshakes, and BIND counted %v", id, opened, handshakes, bind)
		}
	}

	left := sh(t, inNode("sh", "-c", "kubectl get -A -o name services,endpointslices,deployments; iptables -t raw -S; ip address show lo")...)
	for _, name := range []string{"service-1", "headless-1", "kube-dns-replicas", "coredns-2", "node-local", "application", "10.244.255.10", "NFQUEUE"} {
		if strings.Contains(left, name) {
			t.Errorf("%s is left in the cluster:\n%s", name, left)
		}
	}
}

func TestCPULimitThrottlesEachReplica(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	  - {id: limited, servers: {coredns: {replicas: 2, cpu_limit: 0.1}}, load: {engine: native, target: coredns, connections: 100, warmup: 500ms, duration: 3s}, expect: {cached: true}}`))
	agrees(t, o.scenario(t, "limited"), "coredns")
	if used, throttled := o.value(t, "limited", "server_cpu_cores"), o.value(t, "limited", "throttled_periods_percent"); used > 0.24 || throttled == 0 {
		t.Errorf("two replicas of 100m used %v cores, and were throttled in %v%% of the periods", used, throttled)
	}
	// Two cgroups, with ten periods a second each.
	p := o.trial(t, "limited").Servers["coredns"]
	if perSecond := float64(p.After.Periods-p.Before.Periods) / (p.After.AtSeconds - p.Before.AtSeconds); perSecond < 11 || perSecond > 22 {
		t.Errorf("there were %v periods a second", perSecond)
	}
}
