//go:build e2e

package tests

import (
	"strings"
	"testing"

	"dnslab/internal/analysis"
)

func wantLimit(t *testing.T, s analysis.Scenario, kind analysis.LimitKind) {
	t.Helper()
	if s.Limit.Kind != kind {
		t.Errorf("%s: limit %+v, want %s", s.ID, s.Limit, kind)
	}
}

func TestGeneratorBound(t *testing.T) {
	settled := inNode("kubectl", "rollout", "status", "deploy/load", "--timeout=2m")
	sh(t, inNode("kubectl", "set", "resources", "deploy/load", "--requests=cpu=100m", "--limits=cpu=100m")...)
	t.Cleanup(func() {
		sh(t, inNode("kubectl", "rollout", "undo", "deploy/load")...)
		sh(t, settled...)
	})
	sh(t, settled...)
	o := bench(t, 0, studyFile(t, `
	- {id: starved, load: {duration: 3s}}`))
	wantLimit(t, o.scenario(t, "starved"), analysis.LimitGeneratorCPU)
}

func TestLimits(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	- {id: window, load: {in_flight: 1}}
	- {id: server, servers: {bind: {cpu_limit: 0.1}}, load: {transport: tcp}}
	- {id: held, load: {engine: native, rate: 500}}
	- {id: cached, load: {target: coredns, rate: 500}}`))
	wantLimit(t, o.scenario(t, "window"), analysis.LimitWindow)
	wantLimit(t, o.scenario(t, "server"), analysis.LimitServerCPU)
	wantLimit(t, o.scenario(t, "held"), analysis.LimitNone)
	if s := o.scenario(t, "cached"); !s.Warned(analysis.WarnCache) {
		t.Errorf("no warning of the cache: %q", s.Warnings)
	}
}

func TestUnexpectedAnswersAreInvalid(t *testing.T) {
	o := bench(t, 1, studyFile(t, `
	- {id: refused, servers: {bind: {options: "allow-query { none; };"}}, load: {rate: 100, duration: 1s}}`))
	if s := o.scenario(t, "refused"); s.Valid || s.QPS.Median != nil || !strings.Contains(s.Invalid[0].Reason.String(), "REFUSED") {
		t.Errorf("%+v", s)
	}
}

func TestCapacitySearchFindsAKnownLimit(t *testing.T) {
	// BIND drops what goes over its limit in each second.
	o := bench(t, 0, studyFile(t, `
	- id: limited
	  servers: {bind: {options: "rate-limit { all-per-second 700; window 1; slip 0; };"}}
	  load: {duration: 3s, timeout: 500ms}
	  search: {from: 200, to: 5000, loss: 1%, p99: 400ms, step: 2s}`))
	if found := o.trial(t, "limited").Search; found.CapacityQPS < 630 || found.CapacityQPS > 770 {
		t.Errorf("found %+v, want 700 within 10%%", found)
	}
}
