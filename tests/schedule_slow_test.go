//go:build e2e && slow

package tests

import (
	"strings"
	"testing"
)

// Each replica's cache holds all 10 names before the fault, so BIND counts 10 for each process that starts anew.
func TestEachFaultOfAStockDeployment(t *testing.T) {
	scenario := func(id, fault string) string {
		return "\n- {id: " + id + ", faults: [{at: 3s, " + fault + "}], load: {target: coredns, stub: true, rate: 200, duration: 20s, timeout: 2s}," +
			" servers: {bind: {names: 10}, coredns: {stock: true, replicas: 2, lameduck: 1s}}}"
	}
	o := bench(t, 0, studyFile(t, scenario("freeze", "do: freeze, replica: 1, for: 3s")+scenario("kill", "do: kill, replica: 2")+
		scenario("reload", "do: reload, replica: 1")+scenario("restart", "do: restart, replica: 1")+scenario("rollout", "do: rollout")+scenario("scale", "do: scale, replicas: 0, for: 4s")))
	for id, anew := range map[string]int64{"freeze": 0, "kill": 1, "reload": 1, "restart": 1, "rollout": 2, "scale": 2} {
		s, _ := undone(t, o, id)
		// Priming asks each name of one replica alone.
		if asked := s.Received["bind"] - 10; asked < 10*anew || asked >= 10*anew+10 {
			t.Errorf("%s: BIND was asked %d times by new caches", id, asked)
		}
		if s.Received["coredns"] < s.Answered*9/10 || s.Value("server_rss_mb") != nil {
			t.Errorf("%s: CoreDNS counted %v of %d", id, s.Received, s.Answered)
		}
	}
	if s := o.scenario(t, "freeze"); *s.Value("stalled_queries") < 100 {
		t.Errorf("a frozen replica stalled %v queries", *s.Value("stalled_queries"))
	}
	if s := o.scenario(t, "scale"); s.Sent-s.Received["coredns"] < 200 {
		t.Errorf("with no replica, CoreDNS counted %v of %d", s.Received, s.Sent)
	}
	bench(t, 0, studyFile(t, "\n- {id: a, load: {target: coredns, rate: 100}}"))
	if left := sh(t, inNode("kubectl", "get", "deployments", "--all-namespaces")...); strings.Contains(left, "stock") {
		t.Errorf("left behind:\n%s", left)
	}
}

func TestResilienceRuns(t *testing.T) {
	o := bench(t, 0, "resilience", "--profile", "smoke")
	for _, s := range o.Scenarios {
		if undone(t, o, s.ID); s.Value("recovery_seconds") == nil {
			t.Errorf("%s has no time to recover", s.ID)
		}
	}
	if len(o.Scenarios) != 13 {
		t.Errorf("%d scenarios", len(o.Scenarios))
	}
}
