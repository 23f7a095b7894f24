package load

import (
	"math"
	"slices"
)

// Arrivals counts the answers that arrived within the tally's time, whenever their queries left.
func (t Tally) Arrivals() int64 {
	if t.Arrived != nil {
		return *t.Arrived
	}
	return t.Answered
}

// QPS is the rate at which answers arrived.
func (t Tally) QPS() float64 {
	if t.Seconds <= 0 {
		return 0
	}
	return float64(t.Arrivals()) / t.Seconds
}

// TooBrief reports whether a capture was over so soon that its rate is that of sending a single burst.
func (s Shape) TooBrief(t Tally) bool { return s.Replay != nil && t.Seconds < 0.01 }

// paced reports whether queries leave on a schedule, whatever becomes of those before them.
func (s Shape) paced() bool { return s.Rate > 0 || s.Replay != nil }

// WithArrivals sets Arrived for a tally that begins at the given second of a load with these latencies.
//
// No answer can arrive before the shortest round trip has passed. Where the warm-up does not cover that,
// a schedule's wait is filled at the rate of the rest, or a distant server would read as a slow one.
func (t Tally) WithArrivals(shape Shape, arrived int64, fromSeconds float64, all Histogram) Tally {
	var missed float64
	switch wait := all.shortestSeconds() - fromSeconds; {
	case wait <= 0 || !shape.paced():
	case wait < t.Seconds:
		missed = float64(arrived) * wait / (t.Seconds - wait)
	case t.Seconds > 0:
		missed = float64(t.Answered) - t.Latency.spilling(all.shortestSeconds(), t.Seconds)
	}
	arrived += max(0, min(int64(math.Round(missed)), t.Answered-arrived))
	// What was left over from before may be worked off on top of the load, and is no part of its rate.
	t.Arrived = new(min(arrived, max(t.Sent, t.Intended)))
	return t
}

// Spilled estimates how many of an interval's answers came after its end, where it also holds those of
// a final wait of at most that many seconds. They come at an even pace, and only slow ones can be late.
func (i Interval) Spilled(waitSeconds float64) int64 {
	spilled := float64(i.Answered)
	if n := len(i.Latency); n > 0 && i.Seconds > 0 {
		waitSeconds = min(waitSeconds, float64(i.Latency[n-1].HighUS)/1e6)
		spilled = i.Latency.spilling(0, i.Seconds)
	}
	if waitSeconds <= 0 {
		return 0
	}
	return int64(math.Round(min(spilled, float64(i.Answered)*waitSeconds/(i.Seconds+waitSeconds))))
}

func (h Histogram) shortestSeconds() float64 {
	if len(h) == 0 {
		return 0
	}
	return float64(h[0].LowUS) / 1e6
}

// spilling is how many answers pass the end of a stretch over which their queries left evenly, not
// counting a delay that they all have.
func (h Histogram) spilling(delaySeconds, seconds float64) (n float64) {
	for _, b := range h {
		n += float64(b.Count) * min(1, (float64(b.LowUS)/1e6-delaySeconds)/seconds)
	}
	return n
}

// Upgraded gives an outcome that was stored without Arrived the throughput that its intervals show, where
// that is a backlog's. Its last interval of sending also holds answers that came later.
func (o Outcome) Upgraded(shape Shape) Outcome {
	if o.Measured.Arrived != nil {
		return o
	}
	upgraded := o
	upgraded.Intervals = slices.Clone(o.Intervals)
	var arrived int64
	for n, i := range o.Intervals {
		switch {
		case i.Warmup || i.EndSeconds > o.Total.Seconds+0.001:
		case n == len(o.Intervals)-1:
			upgraded.Intervals[n].Arrived = new(i.Answered - i.Spilled(MaxTimeout.Seconds()))
			arrived += upgraded.Intervals[n].Arrivals()
		default:
			arrived += i.Answered
		}
	}
	upgraded.Measured = o.Measured.WithArrivals(shape, arrived, o.Total.Seconds-o.Measured.Seconds, o.Total.Latency)
	if len(o.Intervals) > 0 && len(o.Total.Latency) > 0 && upgraded.Backlogged(shape) {
		return upgraded
	}
	return o
}
