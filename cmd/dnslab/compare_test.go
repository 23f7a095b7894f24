package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dnslab/internal/result"
	"dnslab/internal/result/resulttest"
)

func TestCompare(t *testing.T) {
	runScripts(t, "testdata/compare", func(env *testscript.Env) error {
		run := func(seed uint64, repeats int, udp resulttest.Behaviour, other string) *result.Run {
			lab := resulttest.Lab{Seed: seed, Noise: 0.02, Scenarios: map[string]resulttest.Behaviour{"udp": udp}}
			return lab.Run(resulttest.Plan(seed, repeats, resulttest.Scenario("udp"), resulttest.Scenario(other)))
		}
		var usual resulttest.Behaviour
		elsewhere := run(2, 6, usual, "dot")
		elsewhere.Host.Cores, elsewhere.Versions["bind"], elsewhere.Plans[0].Profile = 8, "9.21.0", "paper"
		elsewhere.Plans[0].Scenarios[0].Servers["bind"] = json.RawMessage(`{"tcp_clients":1000}`)
		missing := run(2, 6, resulttest.Behaviour{Edit: func(t *result.Trial) {
			t.Outcome.Measured.Rcodes["NXDOMAIN"] = t.Outcome.Measured.Answered / 2
		}}, "tcp")
		steady := func(udp resulttest.Behaviour) *result.Run {
			plan := resulttest.Plan(1, 6, resulttest.Scenario("udp"), resulttest.Scenario("tcp"))
			return resulttest.Lab{Scenarios: map[string]resulttest.Behaviour{"udp": udp}}.Run(plan)
		}
		halved := func(t *result.Trial) {
			if t.Round == 1 {
				t.Outcome.Measured.Seconds *= 2
			}
		}
		for name, r := range map[string]*result.Run{
			"base":      run(1, 6, usual, "tcp"),
			"again":     run(2, 6, usual, "tcp"),
			"slower":    run(2, 6, resulttest.Behaviour{QPS: 32_000}, "tcp"),
			"lossy":     run(2, 6, resulttest.Behaviour{Loss: 0.03}, "tcp"),
			"dead":      run(2, 6, resulttest.Behaviour{Edit: func(t *result.Trial) { t.Error = "no pod" }}, "tcp"),
			"smoke":     run(2, 1, resulttest.Behaviour{QPS: 10_000}, "tcp"),
			"elsewhere": elsewhere,
			"missing":   missing,
			"flat":      steady(usual),
			"unsteady":  steady(resulttest.Behaviour{Edit: halved}),
			"unrelated": resulttest.Lab{}.Run(resulttest.Plan(1, 3, resulttest.Scenario("doq"))),
		} {
			if err := resulttest.Store(r, filepath.Join(env.WorkDir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}
