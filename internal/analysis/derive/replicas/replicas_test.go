package replicas

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"dnslab/internal/analysis/derive"
)

// at is CoreDNS on one core at a rate, with a round for each p99. Zero stands for one among lost queries.
func at(settings string, rate float64, p99s ...float64) derive.Input {
	input := derive.Input{ID: fmt.Sprint("s@", rate), Target: "coredns", Servers: map[string]json.RawMessage{"coredns": []byte(settings)}}
	for i, p99 := range p99s {
		values := map[string]float64{"offered_qps": rate, "qps": rate, "server_cpu_cores": 0.2, "server_cpu_percent": 20, "server_rss_mb": 50}
		if p99 > 0 {
			values["p99_ms"] = p99
		}
		input.Trials = append(input.Trials, derive.Trial{Round: i + 1, Values: values, Held: true})
	}
	return input
}

func TestAdvice(t *testing.T) {
	const quarter, whole = `{"cpu_limit":0.25}`, `{}`
	starved := at(whole, 20_000, 1)
	starved.Trials[0].Held = false
	unsent := at(whole, 5000, 0)
	unsent.Trials[0].Held, unsent.Trials[0].GeneratorShort = false, true
	for name, c := range map[string]struct {
		demand string
		of     []derive.Input
		want   string
	}{
		"one carried it, and one is spare":          {`{"qps":7000}`, []derive.Input{at(whole, 10_000, 2)}, "[2 no CPU limit, 1 CPU to itself 3,500 50 measured]"},
		"headroom needs a second":                   {`{"qps":7100}`, []derive.Input{at(whole, 10_000, 2)}, "[3 no CPU limit, 1 CPU to itself 2,367 50 modelled]"},
		"least CPU wins":                            {`{"qps":4000,"headroom":0}`, []derive.Input{at(whole, 10_000, 2), at(quarter, 4000, 60), at(quarter, 2000, 1)}, "[3 a CPU limit of 250m 1,333 50 modelled]"},
		"one slow round is outvoted":                {`{"qps":7000}`, []derive.Input{at(whole, 10_000, 2, 90, 3)}, "[2 no"},
		"of two rounds the worse counts":            {`{"qps":7000}`, []derive.Input{at(whole, 5000, 1, 1), at(whole, 10_000, 2, 0)}, "[3 no"},
		"a rate above one that failed is no proof":  {`{"qps":7000}`, []derive.Input{at(whole, 1000, 1), at(whole, 5000, 50), at(whole, 10_000, 2)}, "[11 no"},
		"a rate that was not answered did not hold": {`{"qps":14000}`, []derive.Input{at(whole, 10_000, 1), starved}, "[3 no"},
		"a generator that fell short fails nothing": {`{"qps":7000}`, []derive.Input{at(whole, 1000, 1), unsent, at(whole, 10_000, 2)}, "[2 no"},
		"replicas on one core are left out":         {`{"qps":7000}`, []derive.Input{at(whole, 5000, 1), at(`{"replicas":2}`, 50_000, 1)}, "[3 no CPU limit, 1 CPU"},
	} {
		r, err := Kind.Derive([]byte(c.demand), c.of)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := fmt.Sprint(r.Tables[0].Rows[0]); !strings.HasPrefix(got, c.want) || strings.HasSuffix(got, "modelled]") != (r.Label == "modelled") ||
			len(r.Rounds) != 1 || fmt.Sprint(r.Rounds[1]["replicas"]) != r.Tables[0].Rows[0][0] || !strings.Contains(r.Headline, "run "+r.Tables[0].Rows[0][0]+" ") {
			t.Errorf("%s: got %s labelled %q with %v, want %s", name, got, r.Label, r.Rounds, c.want)
		}
	}
}

func TestASizeThatNeverFailedIsAnUpperBound(t *testing.T) {
	for p99, want := range map[float64]bool{2: true, 50: false} {
		r, err := Kind.Derive([]byte(`{"qps":50000}`), []derive.Input{at(`{}`, 5000, 1), at(`{}`, 10_000, p99)})
		if err != nil || strings.Contains(fmt.Sprint(r.Notes), "upper bound") != want {
			t.Errorf("with a p99 of %v ms at the highest rate: %q, %v", p99, r.Notes, err)
		}
	}
}

func TestNoAdviceWithoutEvidence(t *testing.T) {
	r, err := Kind.Derive(nil, []derive.Input{at(`{}`, 1000, 50)})
	if err != nil || len(r.Rounds) > 0 || !strings.Contains(r.Notes[0], "no advice") {
		t.Errorf("got %+v, %v", r, err)
	}
	bind := at(`{}`, 1000, 1)
	bind.Target = "bind"
	for want, input := range map[string]derive.Input{"load.target": bind, "no offered rate": at(`{}`, 0, 1), "than cores": at(`{"sockets":2}`, 1000, 1)} {
		if _, err := Kind.Derive(nil, []derive.Input{input}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
