package load

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// exact gives each latency a bucket of its own.
func exact(latenciesUS []int64) Histogram {
	var h Histogram
	for _, us := range latenciesUS {
		h = append(h, Bucket{us, us, 1})
	}
	return Merge(h)
}

func TestQuantileRanksUnansweredAsSlowest(t *testing.T) {
	h := Histogram{{1000, 1000, 50}, {2000, 4000, 45}}
	for _, c := range []struct {
		q          float64
		unanswered int64
		ms         float64
		ok         bool
	}{
		{0, 0, 1, true}, {0.5, 5, 1, true}, {0.51, 5, 3, true}, {0.95, 5, 3, true},
		{0.96, 5, 0, false}, {1, 0, 3, true}, {0.5, 96, 0, false},
	} {
		if ms, ok := h.QuantileMS(c.q, c.unanswered); ms != c.ms || ok != c.ok {
			t.Errorf("quantile %v with %d unanswered is %v, %v; want %v, %v", c.q, c.unanswered, ms, ok, c.ms, c.ok)
		}
	}
	if _, ok := (Histogram{}).QuantileMS(0.5, 0); ok {
		t.Error("an empty histogram has a median")
	}
}

func TestMergedQuantileIsThatOfTheSortedLatencies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		latencies := rapid.SliceOfN(rapid.Int64Range(0, 50), 1, 100)
		a, b := latencies.Draw(t, "a"), latencies.Draw(t, "b")
		percent := rapid.IntRange(1, 100).Draw(t, "percent")
		all := slices.Sorted(slices.Values(slices.Concat(a, b)))
		want := float64(all[(percent*len(all)+99)/100-1]) / 1000
		if got, _ := Merge(exact(a), exact(b)).QuantileMS(float64(percent)/100, 0); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestBucketsAreStoredAsTriples(t *testing.T) {
	h := Histogram{{148, 151, 7}}
	data, err := json.Marshal(h)
	if err != nil || string(data) != "[[148,151,7]]" {
		t.Fatalf("got %s, %v", data, err)
	}
	var back Histogram
	if err := json.Unmarshal(data, &back); err != nil || !slices.Equal(back, h) {
		t.Errorf("read back %v, %v", back, err)
	}
}

func TestMinusUndoesPlus(t *testing.T) {
	a := Tally{Seconds: 1, Intended: 5, Sent: 4, Answered: 2, Lost: 1, Aborted: 1, Rcodes: map[string]int64{"NOERROR": 2}, Latency: exact([]int64{1000, 3000}), MeanLatencyMS: 2}
	b := Tally{Seconds: 2, Sent: 1, Answered: 1, Rcodes: map[string]int64{"SERVFAIL": 1}, Latency: exact([]int64{8000}), MeanLatencyMS: 8}
	sum := a.Plus(b)
	if sum.Sent != 5 || sum.Latency.Count() != 3 || len(sum.Rcodes) != 2 || math.Abs(sum.MeanLatencyMS-4) > 1e-9 {
		t.Errorf("the sum is %+v", sum)
	}
	if diff := cmp.Diff(a, sum.Minus(b)); diff != "" {
		t.Error(diff)
	}
	if mean := a.Plus(Tally{Answered: 1}).MeanLatencyMS; mean != 0 {
		t.Errorf("a mean with an unknown part is %v", mean)
	}
}
