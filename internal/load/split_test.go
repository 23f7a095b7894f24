package load

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnslab/internal/unit"
)

func TestSplitAddsUp(t *testing.T) {
	for _, c := range []struct {
		shape Shape
		parts int
	}{
		{Shape{Rate: 1000, Connections: 10}, 3}, {Shape{Rate: 1.5, InFlight: 7}, 3}, {Shape{Connections: 1000}, 3},
		{Shape{Connections: 2}, 2}, {Shape{InFlight: 1}, 1}, {Shape{Replay: &Replay{}}, 3},
	} {
		parts := Split(Spec{Shape: c.shape}, 3)
		var rate unit.Rate
		var connections, window int
		for i, p := range parts {
			rate, connections, window = rate+p.Rate, connections+p.Connections, window+p.WithDefaults().InFlight
			if p.Part != i || max(1, p.Parts) != c.parts {
				t.Errorf("%+v: number %d is part %d of %d", c.shape, i, p.Part, p.Parts)
			}
		}
		if len(parts) != c.parts || rate != c.shape.Rate || connections != c.shape.Connections || window != c.shape.WithDefaults().InFlight {
			t.Errorf("%+v gave %+v", c.shape, parts)
		}
	}
}

func TestCombine(t *testing.T) {
	tally := func(n int64, latency Histogram, meanMS float64) Tally {
		return Tally{Seconds: 1, Intended: 2 * n, Sent: 2 * n, Answered: n, Lost: n, Opened: n,
			Rcodes: map[string]int64{"NOERROR": n}, Latency: latency, MeanLatencyMS: meanMS}
	}
	outcome := func(n int64, t Tally, mean float64, most int) Outcome {
		return Outcome{
			Total: t, Measured: t, Intervals: []Interval{{1, true, t}}, Phases: map[string]Tally{"first": t},
			Connections: Connections{n, n, n, n, n, n, 0, t.Latency, "TLS 1.3"}, Burst: Burst{mean, most}, Pipeline: Depth{float64(most), most},
			Window: int(n), Truncated: n, Ignored: n, Warnings: []string{"Once."},
		}
	}
	a, b := outcome(1, tally(1, Histogram{{1, 1, 1}}, 1), 1, 1), outcome(3, tally(3, Histogram{{1, 1, 1}, {7, 7, 2}}, 5), 3, 5)
	want := outcome(4, tally(4, Histogram{{1, 1, 2}, {7, 7, 2}}, 4), 2, 5)
	want.Pipeline.Mean = 4
	b.Intervals = append(b.Intervals, Interval{EndSeconds: 2, Tally: Tally{Seconds: 1, Lost: 1}})
	want.Intervals = append(want.Intervals, b.Intervals[1])
	if diff := cmp.Diff(want, Combine(a, b)); diff != "" {
		t.Error(diff)
	}
}
