package dnssec

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/metric"
	"dnslab/internal/record/acted"
)

func five(q, signedShare float64) map[string]float64 {
	rs := signedShare * q
	return map[string]float64{
		"upstream_qps": q, "upstream_responses_per_second": q, "signed_responses_per_second": rs,
		"signatures_per_second": 2 * rs, "verifications_per_second": 1.5 * rs,
	}
}

func resolver(id, settings, internet string, trials ...derive.Trial) derive.Input {
	return derive.Input{ID: id, Target: "unbound", Trials: trials, Servers: map[string]json.RawMessage{"unbound": []byte(settings), "internet": []byte(internet)}}
}

// traffic has Sv = 0.3 Q, and four domains with 60%, 25%, 10% and 5% of the queries.
func traffic() derive.Input {
	in := resolver("traffic", "{}", `{"signed": 0.1}`)
	for round := 1; round <= 2; round++ {
		t := derive.Trial{Round: round, Traces: map[string]json.RawMessage{
			"internet": []byte(`{"zones": [{"queries": 25}, {"queries": 60}, {"queries": 0}, {"queries": 10}, {"queries": 5}]}`),
		}}
		for q := 100.0; q <= 1000; q += 100 {
			t.Slots = append(t.Slots, metric.Slot{Values: five(q, 0.2)})
		}
		in.Trials = append(in.Trials, t)
	}
	return in
}

func benchmark(algorithm string, speeds ...float64) derive.Input {
	in := derive.Input{ID: algorithm}
	for i, speed := range speeds {
		own := fmt.Appendf(nil, `{"algorithm": %q, "library": "OpenSSL 9", "verifications": %v, "cpu_seconds": 1}`, algorithm, speed)
		in.Trials = append(in.Trials, derive.Trial{Round: i + 1, Actors: map[string]acted.Record{"verify": {Own: own}}})
	}
	return in
}

func derived(t *testing.T, k derive.Kind, with string, of ...derive.Input) derive.Result {
	t.Helper()
	r, err := k.Derive([]byte(with), of)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Error(diff)
	}
}

type rounds = map[int]map[string]float64

func TestAlgorithms(t *testing.T) {
	miss := func(settings string, cpu, verifications float64) derive.Input {
		return resolver("miss", settings, `{"algorithm": "p256"}`, derive.Trial{Values: map[string]float64{
			"cpu_us_per_answer": cpu, "verifications_per_answer": verifications, "upstream_response_bytes": 180,
		}})
	}
	r := derived(t, Algorithms, "", benchmark("p256", 9000, 11_000), benchmark("rsa2048", 40_000, 40_000, 40_000), miss("{}", 400, 0.996), miss(`{"validate": false}`, 150, 0))
	same(t, r.Rounds, rounds{1: {slowestMetric: 9000}, 2: {slowestMetric: 11_000}})
	same(t, r.Tables[0].Rows[1], []string{"P-256", "10,000 (9,000 to 11,000)", "1,414", "2", "100", "4×", "1×"})
	same(t, r.Tables[1].Rows, [][]string{{"Validation off", "150", "0", "180"}, {"P-256", "400", "1", "180"}})
}

func TestFit(t *testing.T) {
	in := traffic()
	in.Trials[1].Slots = in.Trials[1].Slots[:2]
	r := derived(t, Fit, `{"estimator": "theil-sen"}`, in)
	same(t, r.Rounds, rounds{1: {
		"responses_per_query": 1, "signed_share": 0.2, "signatures_per_response": 2, "verified_share": 0.75, "model_a": 0.3, "model_b": 0, "held_out_r2": 1,
		"held_out_error_percent": 0,
	}})
	same(t, strings.HasPrefix(r.Notes[0], "Round 2 has no fit"), true)
}

func TestStages(t *testing.T) {
	r := derived(t, Stages, `{"theil_sen": true}`, traffic())
	same(t, []int{len(r.Plots), len(r.Plots[3].Series), len(r.Plots[3].Series[0].Points)}, []int{4, 3, 20})
	same(t, r.Tables[0].Rows[1][:7], []string{"traffic, Theil-Sen", "20", "1", "0.2", "2", "0.75", "0.3"})
}

func TestPopularity(t *testing.T) {
	same(t, derived(t, Popularity, "", traffic()).Tables[0].Rows, [][]string{{"traffic", "4", "0%", "0%", "60%", "85%", "100%"}})
}

func TestProjection(t *testing.T) {
	r := derived(t, Projection, `{"outgoing": 2000, "deployment": 0.25, "algorithm": "p384"}`, traffic(), benchmark("p384", 1200), benchmark("p256", 9000))
	same(t, r.Label, "projected")
	// The first of four domains signs from 13% on, and fills the core.
	each := map[string]float64{"needed_verifications_per_second": 1800, "verification_cores": 1.5, "fitting_percent": 12}
	same(t, r.Rounds, rounds{1: each, 2: each})
	same(t, r.Tables[0].Rows[1][3:], []string{"1.5", "2.12", "2.5", "800"})

	r = derived(t, Projection, `{"outgoing": 2000, "deployment": 0.25}`, traffic(), benchmark("p256", 1200, 3600))
	same(t, []float64{r.Rounds[1]["verification_cores"], r.Rounds[2]["verification_cores"]}, []float64{1.5, 0.5})
}

// Fuzzing stored runs found these: a share outside its range, and a curve that never ended.
func TestImpossibleSettings(t *testing.T) {
	for _, outgoing := range []string{"1e308", "5e-324"} {
		r := derived(t, Projection, `{"outgoing": `+outgoing+`}`, traffic(), benchmark("p256", 9000))
		if points := len(r.Plots[0].Series[0].Points); points > 27 {
			t.Errorf("%s gave %d points", outgoing, points)
		}
	}
	if _, err := Projection.Derive([]byte(`{"deployment": -1}`), nil); err == nil || !strings.Contains(err.Error(), "no share") {
		t.Errorf("got %v", err)
	}
	derived(t, Deployment, "", traffic(), resolver("half", "{}", `{"signed": -1, "popular_first": true}`, derive.Trial{Round: 1, Values: five(400, 1)}))
}

func TestDeployment(t *testing.T) {
	r := derived(t, Deployment, "", traffic(), resolver("half", "{}", `{"signed": 0.5, "popular_first": true}`, derive.Trial{Round: 1, Values: five(400, 1)}))
	same(t, r.Tables[0].Rows, [][]string{{"50%", "400", "85%", "100%", "510", "600", "-15%"}})
	same(t, r.Rounds, rounds{1: {errorMetric: 15}})
}

func TestOverloadedTrialsAreLeftOut(t *testing.T) {
	trial := func(cpu, loss float64) derive.Trial {
		return derive.Trial{Values: map[string]float64{"cpu_us_per_answer": cpu, "loss_percent": loss}}
	}
	r := derived(t, Algorithms, "", resolver("miss", "{}", `{"algorithm": "p384"}`, trial(900, 0), trial(5000, 60)))
	same(t, r.Tables[0].Rows[0][1], "900")
	same(t, strings.Contains(r.Notes[0], "in 1 of 2 rounds"), true)
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	bare := resolver("bare", "{}", `{"algorithm": "p256"}`, derive.Trial{Values: map[string]float64{"cache_hit_percent": 90}})
	for _, c := range []struct {
		kind derive.Kind
		want string
	}{
		{Fit, "count_verifications"}, {Stages, "count_verifications"}, {Popularity, "trace: true"},
		{Projection, "speed of p256"}, {Deployment, "popular_first"}, {Algorithms, "from the cache"},
	} {
		if _, err := c.kind.Derive(nil, []derive.Input{bare}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%T: got %v, want %q", c.kind, err, c.want)
		}
	}
}
