package report

import (
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestASearchThatTheHostCutShortIsMarked(t *testing.T) {
	s := recordtest.Scenario("a")
	s.Search, s.Load.InFlight = &plan.Search{From: 1000, To: 100_000}, 0
	for _, c := range []struct {
		cpu, steal float64
		want       bool
	}{{0.4, 0.2, true}, {0.4, 0, false}, {0.9, 0.1, false}} {
		run := recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{"a": {ServerCPU: c.cpu, Edit: func(t *record.Trial) {
			samples := t.Servers["bind"].Samples
			for i := range samples {
				samples[i].Cores.StealSeconds = c.steal * samples[i].AtSeconds
			}
		}}}}.Run(recordtest.Plan(1, 1, s))
		if got := understated(analysis.Summarize(run).Scenarios[0]); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestIdleConnectionsHoldNoRate(t *testing.T) {
	s := recordtest.Scenario("a")
	s.Load.HoldIdle = true
	if got := limitWord(analysis.Summarize(recordtest.Lab{}.Run(recordtest.Plan(1, 1, s))).Scenarios[0]); got != "held idle" {
		t.Errorf("got %q", got)
	}
}

func TestConnectionWords(t *testing.T) {
	c := analysis.Connection{Key: "RSA 2048", TLS: "TLS 1.3, X25519", Resumption: "on"}
	c.Pipeline.Mean, c.Pipeline.Max = 1.5, 4
	const want = "RSA 2048 certificate, TLS 1.3, X25519, resumption on, pipelining depth 1.5 (at most 4)"
	if got := connectionWords(&c); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAShareThatRoundsToOneHasNoPoint(t *testing.T) {
	if got := percent(new(0.997)); got != "1%" {
		t.Errorf("got %s", got)
	}
}
