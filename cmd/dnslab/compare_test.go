package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestCompare(t *testing.T) {
	runScripts(t, "testdata/compare", func(env *testscript.Env) error {
		run := func(seed uint64, repeats int, udp recordtest.Behaviour, other string) *record.Run {
			lab := recordtest.Lab{Seed: seed, Noise: 0.02, Scenarios: map[string]recordtest.Behaviour{"udp": udp}}
			return lab.Run(recordtest.Plan(seed, repeats, recordtest.Scenario("udp"), recordtest.Scenario(other)))
		}
		var usual recordtest.Behaviour
		elsewhere := run(2, 6, usual, "dot")
		elsewhere.Host.Cores, elsewhere.Versions["bind"], elsewhere.Plans[0].Profile = 8, "9.21.0", "paper"
		elsewhere.Plans[0].Scenarios[0].Servers["bind"] = json.RawMessage(`{"tcp_clients":1000}`)
		missing := run(2, 6, recordtest.Behaviour{Edit: func(t *record.Trial) {
			t.Outcome.Measured.Rcodes["NXDOMAIN"] = t.Outcome.Measured.Answered / 2
		}}, "tcp")
		steady := func(udp recordtest.Behaviour) *record.Run {
			plan := recordtest.Plan(1, 6, recordtest.Scenario("udp"), recordtest.Scenario("tcp"))
			return recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{"udp": udp}}.Run(plan)
		}
		halved := func(t *record.Trial) {
			if t.Round == 1 {
				t.Outcome.Measured.Seconds *= 2
			}
		}
		for name, r := range map[string]*record.Run{
			"base":      run(1, 6, usual, "tcp"),
			"again":     run(2, 6, usual, "tcp"),
			"slower":    run(2, 6, recordtest.Behaviour{QPS: 32_000}, "tcp"),
			"lossy":     run(2, 6, recordtest.Behaviour{Loss: 0.03}, "tcp"),
			"dead":      run(2, 6, recordtest.Behaviour{Edit: func(t *record.Trial) { t.Error = "no pod" }}, "tcp"),
			"smoke":     run(2, 1, recordtest.Behaviour{QPS: 10_000}, "tcp"),
			"elsewhere": elsewhere,
			"missing":   missing,
			"flat":      steady(usual),
			"unsteady":  steady(recordtest.Behaviour{Edit: halved}),
			"unrelated": recordtest.Lab{}.Run(recordtest.Plan(1, 3, recordtest.Scenario("doq"))),
		} {
			if err := recordtest.Store(r, filepath.Join(env.WorkDir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}
