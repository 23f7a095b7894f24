package external

import (
	"math"
	"testing"

	"dnslab/internal/load"
	"dnslab/internal/unit"
)

// simulate books 1,000 queries a second as dnsperf reports them: each tenth of a second but the last, then the totals.
// latency gives the seconds that the query sent at a time waits.
func simulate(shape load.Shape, latency func(at float64) float64) load.Outcome {
	l := Ledger{Observer: silent{}, Shape: shape}
	reports, timeout := make([]load.Tally, int(10*l.Planned())), shape.Timeout.Std().Seconds()
	report := func(at float64) *load.Tally { return &reports[min(int(10*at), len(reports)-1)] }
	end := l.Planned()
	for n := range 100 * len(reports) {
		at := float64(n) / 1000
		report(at).Sent++
		wait := latency(at)
		if wait > timeout {
			report(at+timeout).Lost++
			continue
		}
		r, us := report(at+wait), int64(wait*1e6)
		r.Answered++
		r.Latency = append(r.Latency, load.Bucket{LowUS: us, HighUS: us, Count: 1})
		end = max(end, at+wait)
	}
	for i, t := range reports[:len(reports)-1] {
		l.Add(float64(i+1)/10, t)
	}
	return l.Close(end, l.Seen().Plus(reports[len(reports)-1]))
}

func TestThroughputIsWhatArrivedInTheMeasuredTime(t *testing.T) {
	fixed := func(seconds float64) func(float64) float64 { return func(float64) float64 { return seconds } }
	halfAsFast := func(at float64) float64 { return at }
	everyOther := func(seconds float64) func(float64) float64 {
		return func(at float64) float64 { return seconds * math.Mod(math.Round(at*1000), 2) }
	}
	for name, c := range map[string]struct {
		warmup, duration, timeout unit.Duration
		latency                   func(float64) float64
		qps                       float64
		backlogged                bool
	}{
		"a quick server":                     {1, 3, 1, fixed(0.001), 1000, false},
		"a slow server":                      {1, 3, 5, halfAsFast, 500, true},
		"a slow server, for one second":      {0, 1, 5, halfAsFast, 500, true},
		"a slightly slow server":             {1, 3, 5, func(at float64) float64 { return at / 19 }, 950, true},
		"a backlog beyond the timeout":       {1, 3, 1, halfAsFast, 500.0 / 3, true},
		"a fixed delay":                      {1, 3, 1, fixed(0.5), 1000, false},
		"a fixed delay, with no warm-up":     {0, 2, 1, fixed(0.5), 1000, false},
		"a long delay, for one second":       {0, 1, 5, fixed(0.95), 1000, false},
		"a delay longer than the load":       {0, 1, 5, fixed(1.5), 1000, false},
		"a delay for half of the queries":    {0, 4, 1, everyOther(0.5), 937, false},
		"a quota on a distant upstream":      {0, 6, 5, func(at float64) float64 { return 1.5 - 1.5*math.Floor(math.Mod(at, 1.5)/1.25) }, 792, false},
		"a fixed delay, and loss":            {0, 4, 5, func(at float64) float64 { return []float64{0, 0.5, 0.5, 9}[int(at*1000+0.5)%4] }, 687, false},
		"a delay near the timeout, and loss": {1, 3, 1, func(at float64) float64 { return []float64{0, 0, 0.9, 9}[int(at*1000+0.5)%4] }, 750, false},
		"steady loss":                        {1, 3, 1, everyOther(9), 500, false},
		"a stall that has passed":            {1, 3, 5, func(at float64) float64 { return max(0, 2-at) }, 1000, false},
		"a short pause at the end":           {1, 3, 1, func(at float64) float64 { return math.Floor(at/3.92) * (4.01 - at) }, 990, false},
		"a server that is 3% short":          {1, 3, 1, func(at float64) float64 { return at / 32 }, 970, true},
		"one late answer":                    {1, 3, 5, func(at float64) float64 { return 3 * math.Floor(at/3.999) }, 1000, false},
		"a stall that lasts until the end":   {0, 4, 9, func(at float64) float64 { return math.Floor(at/2) * (9 - at) }, 500, true},
	} {
		shape := load.Shape{Rate: 1000, Warmup: c.warmup * second, Duration: c.duration * second, Timeout: c.timeout * second}
		o := simulate(shape, c.latency)
		if got := o.Measured.QPS(); math.Abs(got/c.qps-1) > 0.02 || o.Backlogged(shape) != c.backlogged {
			t.Errorf("%s: %.0f a second, backlogged %v; want %.0f, %v", name, got, o.Backlogged(shape), c.qps, c.backlogged)
		}
		if last := o.Intervals[len(o.Intervals)-1]; last.QPS() > 1050 {
			t.Errorf("%s: %.0f answers are drawn in the last second", name, last.QPS())
		}
	}
}

func TestALateReportLeavesTheWarmupOut(t *testing.T) {
	l := Ledger{Observer: silent{}, Shape: load.Shape{Warmup: second, Duration: second, Timeout: second}}
	l.Add(0.1, tally(10, 10, 0))
	l.Add(0.6, tally(50, 50, 0))
	l.Add(1.5, tally(90, 90, 0))
	if m := l.Close(2, l.Seen().Plus(tally(50, 50, 0))).Measured; m.Sent != 140 || math.Abs(m.QPS()-100) > 1 {
		t.Errorf("%+v", m)
	}
}
