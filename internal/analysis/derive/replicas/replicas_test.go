package replicas

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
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
		"one carried it, and one is spare":          {`{"qps":7000}`, []derive.Input{at(whole, 10_000, 2)}, "reserve 2 cores (measured). Run 2 × CoreDNS with no CPU limit"},
		"headroom needs a second":                   {`{"qps":7100}`, []derive.Input{at(whole, 10_000, 2)}, "reserve 3 cores (modelled). Run 3 ×"},
		"least CPU wins":                            {`{"qps":4000,"headroom":0}`, []derive.Input{at(whole, 10_000, 2), at(quarter, 4000, 60), at(quarter, 2000, 1)}, "0.5 to 0.75 cores (modelled). Run 2 to 3 × CoreDNS with a CPU limit of 250m"},
		"a slow round widens the range":             {`{"qps":7000}`, []derive.Input{at(whole, 5000, 1, 1, 1), at(whole, 10_000, 2, 90, 3)}, "Run 2 to 3 ×"},
		"a rate above one that failed is no proof":  {`{"qps":7000}`, []derive.Input{at(whole, 1000, 1), at(whole, 5000, 50), at(whole, 10_000, 2)}, "Run 3 to 11 ×"},
		"a rate that was not answered did not hold": {`{"qps":14000}`, []derive.Input{at(whole, 10_000, 1), starved}, "Run 2 to 3 ×"},
		"a generator that fell short fails nothing": {`{"qps":7000}`, []derive.Input{at(whole, 1000, 1), unsent, at(whole, 10_000, 2)}, "Run 2 ×"},
		"replicas on one core are left out":         {`{"qps":7000}`, []derive.Input{at(whole, 5000, 1), at(`{"replicas":2}`, 50_000, 1)}, "Run 3 × CoreDNS with no CPU limit"},
		// Each size holds 5,000 a second for each core, which only the rates that were tried hide.
		"the rates that were tried pick no winner": {`{"qps":200000}`, []derive.Input{at(whole, 4000, 1), at(whole, 8000, 50), at(quarter, 750, 1), at(quarter, 1500, 50)}, "No size is surely the cheapest"},
		"searches give a range":                    {`{"qps":70000}`, []derive.Input{searched(whole, 10_000, 8000, 12_000), searched(quarter, 1000, 1100, 900)}, "reserve 9 to 14 cores (modelled). Run 9 to 14 × CoreDNS with no CPU limit"},
		"searches that overlap name no size":       {`{"qps":70000}`, []derive.Input{searched(whole, 10_000, 8000, 12_000), searched(quarter, 2500, 2000, 3000)}, "No size is surely the cheapest"},
		"a round in which nothing held":            {`{"qps":70000}`, []derive.Input{searched(whole, 10_000, 0, 12_000)}, "no advice"},
	} {
		r, err := Kind.Derive([]byte(c.demand), c.of)
		if err != nil || !strings.Contains(r.Headline, c.want) || strings.Contains(r.Headline, "(modelled)") != (r.Label == "modelled") {
			t.Errorf("%s: got %q labelled %q, want %q: %v", name, r.Headline, r.Label, c.want, err)
		}
		if top := unit.Number(r.Rounds[1]["reserved_cores"]) + " cores"; c.want != "no advice" && !strings.Contains(r.Headline, top) {
			t.Errorf("%s: it yields %s, which is not the top of the range in %q", name, top, r.Headline)
		}
	}
}

// searched is CoreDNS on one core, with a round for each capacity.
func searched(settings string, capacities ...float64) derive.Input {
	input := at(settings, 1, capacities...)
	input.Search = &plan.Search{From: 500, To: 100_000, P99: unit.Duration(10 * time.Millisecond), Precision: 0.1}
	for i, capacity := range capacities {
		input.Trials[i].Values["capacity_qps"], input.Trials[i].FailedQPS = capacity, max(500, 1.1*capacity)
	}
	return input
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
	lax := searched(`{}`, 1000)
	lax.Search.P99 *= 2
	for want, input := range map[string]derive.Input{"make them the same": lax, "load.target": bind, "no offered rate": at(`{}`, 0, 1), "than cores": at(`{"sockets":2}`, 1000, 1)} {
		if _, err := Kind.Derive(nil, []derive.Input{input}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
