package study

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/plan"
)

// shipped returns the built-in studies and the examples.
func shipped(t *testing.T) (studies []*Study) {
	t.Helper()
	examples, _ := filepath.Glob("../../examples/*.yaml")
	for _, name := range append(Builtin(), examples...) {
		s, err := Open(name)
		if err != nil {
			t.Fatal(err)
		}
		studies = append(studies, s)
	}
	return studies
}

func TestEveryPlanCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for _, s := range shipped(t) {
		for _, options := range []Options{{Profile: "paper"}, {Profile: "smoke", Engine: "flame"}} {
			plan, err := s.Plan(options)
			if err == nil {
				err = Check(plan)
			}
			if err != nil {
				t.Errorf("%s: %v", s.Name, err)
			}
		}
	}
}

func TestAStoredPlanHasTheRulesOfAFile(t *testing.T) {
	t.Parallel()
	p, err := planOf("study: s\nscenarios: [{id: a, repeats: 1, pods: 2, host: {net.core.busy_poll: 50}, load: {target: coredns}, loads: {x: {}}}]\n", ".", Options{})
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := json.Marshal(p)
	for _, c := range [][3]string{
		{`"study":"s"`, `"study":"../s"`, "cannot name a study"},
		{`"id":"a"`, `"id":"a\"}"`, "cannot be an id"},
		{`"x":{`, `"../x":{`, "needs a plain name"},
		{`net.core.busy_poll`, `kernel.panic`, "'/host': additional properties 'kernel.panic' not allowed"},
		{`"pods":2`, `"pods":2000`, "'/pods': maximum: got 2,000, want 48"},
		{`"server_cores":1`, `"server_cores":-1`, "'/server_cores': minimum: got -1, want 1"},
		{`"query_log":"off"`, `"query_log":"off; };"`, "'/servers/bind/query_log': value must be one of"},
		{`"query_log":"off"`, `"later":1`, "'/servers/bind': additional properties 'later' not allowed"},
		{`"query_log":"off"`, `"zone_file":"/elsewhere/private"`, "not among its inputs"},
		{`"engine":"native"`, `"engine":"sh"`, "'/load/engine': value must be one of"},
		{`"duration":"3s"`, `"duration":"999h"`, "must be from 1ms to 24h"},
		{`"round":1`, `"round":2`, "once too often"},
	} {
		var changed plan.Plan
		if err := json.Unmarshal([]byte(strings.Replace(string(stored), c[0], c[1], 1)), &changed); err != nil {
			t.Fatal(err)
		}
		if err := Check(changed); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s gave %v, want %q", c[1], err, c[2])
		}
	}
}
