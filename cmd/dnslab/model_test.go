package main

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/record/recordtest"
)

// validatingRun has Sv = 0.3 Q, a P-384 speed of 1,200, and four domains of which the first has 60% of the queries.
func validatingRun() *record.Run {
	traffic, speed := recordtest.Scenario("traffic"), recordtest.Scenario("speed")
	traffic.Load.Target, traffic.Load.Duration = "unbound", 3*traffic.Load.Duration
	traffic.Servers = map[string]json.RawMessage{"unbound": []byte(`{"upstream":"internet"}`), "internet": []byte("{}")}
	speed.Load.Engine, speed.Actors = plan.NoEngine, map[string]json.RawMessage{"verify": []byte("{}")}
	return recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{
		"traffic": {Edit: func(t *record.Trial) {
			resolver, internet := t.Servers["unbound"], t.Servers["internet"]
			for _, sample := range resolver.Samples {
				q := 50 * sample.AtSeconds * sample.AtSeconds
				resolver.Readings = append(resolver.Readings, record.Reading{AtSeconds: sample.AtSeconds, Counters: counter.Values{counter.Verifications: 0.3 * q}})
				internet.Readings = append(internet.Readings, record.Reading{AtSeconds: sample.AtSeconds, Counters: counter.Values{
					counter.Queries: q, counter.Responses: q, counter.SignedResponses: 0.2 * q, counter.Signatures: 0.4 * q,
				}})
			}
			internet.Trace = []byte(`{"zones":[{"queries":60},{"queries":25},{"queries":10},{"queries":5}]}`)
			t.Servers["unbound"], t.Servers["internet"] = resolver, internet
		}},
		"speed": {Edit: func(t *record.Trial) {
			t.Actors = map[string]json.RawMessage{"verify": []byte(`{"algorithm":"p384","library":"OpenSSL 9","verifications":1200,"cpu_seconds":1}`)}
		}},
	}}.Run(recordtest.Plan(1, 2, traffic, speed))
}

func TestModel(t *testing.T) {
	runScripts(t, "testdata/model", func(env *testscript.Env) error {
		other := recordtest.Lab{}.Run(recordtest.Plan(1, 1, recordtest.Scenario("udp")))
		return errors.Join(recordtest.Store(validatingRun(), filepath.Join(env.WorkDir, "run")), recordtest.Store(other, filepath.Join(env.WorkDir, "other")))
	})
}
