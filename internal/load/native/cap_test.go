package native

import (
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

func TestCapHoldsInEverySecond(t *testing.T) {
	const limit, queries = 70, 700
	for name, c := range map[string]struct {
		shape load.Shape
		// leaves says when a query would leave.
		leaves      func(due time.Duration) time.Duration
		least, most int
	}{
		"at the cap, with late wake-ups": {load.Shape{Rate: limit}, func(due time.Duration) time.Duration { return due + due%(11*time.Millisecond) }, queries, queries},
		"a stall of 3 s":                 {load.Shape{Rate: limit}, func(due time.Duration) time.Duration { return max(due, 3*time.Second) }, 6 * limit, 8 * limit},
		"poisson":                        {load.Shape{Rate: limit, Arrivals: "poisson"}, func(due time.Duration) time.Duration { return due }, 8 * limit, queries - 1},
	} {
		held := rateCap{limit: limit}
		var left []time.Duration
		var due time.Duration
		for n := range int64(queries) {
			if due = dueAt(&c.shape, 1, n, due); held.admit(due, c.leaves(due)) {
				left = append(left, c.leaves(due))
			}
		}
		if len(left) < c.least || len(left) > c.most {
			t.Errorf("%s: %d left, want %d to %d", name, len(left), c.least, c.most)
		}
		for i := limit; i < len(left); i++ {
			if span := left[i] - left[i-limit]; span < time.Second-capSlack-time.Microsecond {
				t.Fatalf("%s: %d queries left within %v", name, limit+1, span)
			}
		}
	}
}

func TestCapWithholdsAndSaysSo(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	spec := server.Spec(load.Shape{Transport: load.UDP, Rate: 200, Duration: 200 * ms})
	spec.MaxRate = 10
	o := send(t, spec)
	equal(t, "total", countsOf(o.Total), counts{Intended: 40, Sent: 10, Answered: 10})
	equal(t, "withheld", o.Withheld, 30)
	equal(t, "seen by the server", server.Seen().Queries, 10)
}
