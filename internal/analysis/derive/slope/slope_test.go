package slope

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"dnslab/internal/analysis/derive"
)

// held is a server that takes 5 MB, then for each connection 20 kB times the round, and 4 kB in the kernel.
func held(connections float64, rounds ...int) derive.Input {
	var input derive.Input
	for _, round := range rounds {
		input.Trials = append(input.Trials, derive.Trial{Round: round, Values: map[string]float64{
			"server_connections": connections, process: 5 + 0.020*float64(round)*connections, kernel: 0.004 * connections,
		}})
	}
	return input
}

func wantValues(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for name, v := range want {
		if g, ok := got[name]; !ok || math.Abs(g-v) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, g, v)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %v, want only %v", got, want)
	}
}

func TestMemoryByRound(t *testing.T) {
	r, err := Kind.Derive(nil, []derive.Input{held(500, 1, 2, 3), held(1000, 1, 2, 3), held(3000, 1, 2)})
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Rounds) != 2 {
		t.Errorf("fitted %d rounds, though only two have every scenario", len(r.Rounds))
	}
	wantValues(t, r.Rounds[2], map[string]float64{
		"slope": 0.044, "intercept": 5, "process_kb_per_connection": 40, "kernel_kb_per_connection": 4, "kb_per_connection": 44,
	})
	if series := r.Plots[0].Series; len(series) != 4 || len(series[0].Points) != 6 {
		t.Errorf("want six points and a line for each metric, got %+v", series)
	}
}

func TestNoTotalWithoutTheKernel(t *testing.T) {
	of := []derive.Input{held(500, 1), held(1000, 1)}
	delete(of[1].Trials[0].Values, kernel)
	r, err := Kind.Derive(nil, of)
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, r.Rounds[1], map[string]float64{"process_kb_per_connection": 20})
	if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], kernel) {
		t.Errorf("notes: %q", r.Notes)
	}
}

func TestOtherMetrics(t *testing.T) {
	r, err := Kind.Derive(json.RawMessage(`{"x": "kernel_growth_mb", "y": ["rss_growth_mb"]}`), []derive.Input{held(500, 1), held(1000, 1)})
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, r.Rounds[1], map[string]float64{"slope": 5, "intercept": 5})
}

func TestNoResult(t *testing.T) {
	two := []derive.Input{held(500, 1), held(1000, 1)}
	for name, c := range map[string]struct {
		settings string
		of       []derive.Input
		want     string
	}{
		"one scenario":    {"{}", two[:1], "two scenarios"},
		"one value of x":  {"{}", []derive.Input{held(150, 1), held(150, 1)}, "differ in server_connections"},
		"no shared round": {"{}", []derive.Input{held(500, 1), held(1000, 2)}, "no round"},
		"unknown metric":  {`{"y": ["rss"]}`, two, "check the names"},
		"no metric":       {`{"y": []}`, two, "with.y"},
	} {
		if _, err := Kind.Derive(json.RawMessage(c.settings), c.of); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAddsTheTCPSocketsThatAreNotCharged(t *testing.T) {
	for _, c := range []struct{ kernelKB, shareOverTCP, want float64 }{{1.5, 1, 4}, {4, 1, 4}, {1.5, 0, 1.5}} {
		of := []derive.Input{held(500, 1), held(1000, 1)}
		for _, input := range of {
			v := input.Trials[0].Values
			v[kernel], v["tcp_sockets"] = v[kernel]*c.kernelKB/4, c.shareOverTCP*v["server_connections"]
		}
		r, err := Kind.Derive(nil, of)
		if got := r.Rounds[1]["kernel_kb_per_connection"]; err != nil || math.Abs(got-c.want) > 1e-9 || (r.Notes != nil) != (c.want != c.kernelKB) {
			t.Errorf("%+v gives %v kB: %q, %v", c, got, r.Notes, err)
		}
	}
}

func TestUnboundsSlopeIncludesWhatItReserves(t *testing.T) {
	of := []derive.Input{held(500, 1), held(1000, 1)}
	of[0].Target, of[1].Target = "unbound", "unbound"
	r, err := Kind.Derive(nil, of)
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, r.Rounds[1], map[string]float64{
		"slope": 0.055, "intercept": 5, "process_kb_per_connection": 51, "kernel_kb_per_connection": 4,
		"kb_per_connection": 55,
	})
}
