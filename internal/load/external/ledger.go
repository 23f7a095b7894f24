package external

import (
	"maps"
	"math"
	"slices"

	"dnslab/internal/load"
)

// sliver is the time, in seconds, under which an interval is too short to give a rate.
const sliver = 0.1

// Ledger turns a program's reports into an outcome. Such a program knows no warm-up, and counts
// answers and losses when it sees them, not when their queries left.
type Ledger struct {
	// Shape has its defaults filled in, and the rate that the program was given.
	Shape    load.Shape
	Observer load.Observer

	intervals []load.Interval
	// open holds the reports that are in no interval yet.
	open *load.Interval
	seen load.Tally
	// Of the answers since the warm-up, arrived came before the sending ended, and spilled after.
	arrived, spilled int64
	lastQPS          float64
}

// Seen is the sum of the reports so far. Its Seconds is where the last one ended.
func (l *Ledger) Seen() load.Tally { return l.seen }

// Planned is the time, in seconds, for which the program is to send.
func (l *Ledger) Planned() float64 { return (l.Shape.Warmup + l.Shape.Duration).Std().Seconds() }

// Add books what happened between the last report and the given second. Reports are gathered into
// intervals of about a second, of which it tells the observer.
func (l *Ledger) Add(reported float64, t load.Tally) {
	start := l.seen.Seconds
	end := max(start, min(reported, l.Planned()))
	t.Seconds, t.Intended = end-start, t.Sent
	if l.Shape.Rate > 0 {
		t.Intended = int64(math.Round(float64(l.Shape.Rate)*end)) - l.seen.Intended
	}
	// Reports come a little before or after the whole second, so the middle decides.
	report := load.Interval{EndSeconds: end, Warmup: (start+end)/2 < l.Shape.Warmup.Std().Seconds(), Tally: t}
	var arrived int64
	if report.Seconds > 0 {
		// Answers of unlike delays come slower after the end than before it, which Spilled cannot know.
		asBefore := min(t.Answered, int64(l.lastQPS*report.Seconds))
		arrived = max(asBefore, t.Answered-report.Spilled(reported-end))
	}
	if !report.Warmup {
		l.arrived, l.spilled = l.arrived+arrived, l.spilled+t.Answered-arrived
	}
	l.lastQPS = t.QPS()
	l.seen = l.seen.Plus(t)
	l.seen.Seconds = end
	if l.open != nil && l.open.Warmup != report.Warmup {
		l.endInterval()
	}
	if l.open != nil {
		report.Tally = l.open.Plus(t)
	}
	l.open = &report
	if end+t.Seconds/2 >= math.Round(end-report.Seconds)+1 {
		l.endInterval()
	}
}

func (l *Ledger) endInterval() {
	if l.open != nil {
		l.intervals = append(l.intervals, *l.open)
		l.Observer.Interval(*l.open)
		l.open = nil
	}
}

// Close takes the program's totals and the second at which its last answer came. What no interval has
// reported becomes the last one, and queries whose fate is unknown count as aborted.
func (l *Ledger) Close(end float64, total load.Tally) load.Outcome {
	total.Aborted = max(0, total.Sent-total.Answered-total.Lost)
	l.Add(end, total.Minus(l.seen))
	l.endInterval()
	total.Seconds, total.Intended = l.seen.Seconds, l.seen.Intended

	var intervals []load.Interval
	for _, interval := range l.intervals {
		if n := len(intervals) - 1; n >= 0 && interval.Seconds < sliver && interval.Warmup == intervals[n].Warmup {
			interval.Tally = intervals[n].Plus(interval.Tally)
			intervals = intervals[:n]
		}
		intervals = append(intervals, interval)
	}
	m := l.measured(total, intervals)
	last := &intervals[len(intervals)-1]
	last.Arrived = new(max(0, last.Answered-l.spilled))
	m = m.WithArrivals(l.Shape, l.arrived, total.Seconds-m.Seconds, total.Latency)
	return load.Outcome{Total: total, Measured: m, Intervals: intervals}
}

// measured tallies the queries that were sent after the warm-up. Those in flight at its end belong to
// it, although they were answered or lost later.
func (l *Ledger) measured(total load.Tally, intervals []load.Interval) load.Tally {
	var warmup load.Tally
	for _, interval := range intervals {
		if interval.Warmup {
			warmup = warmup.Plus(interval.Tally)
		}
	}
	m := total.Minus(warmup)
	inFlight := max(0, warmup.Sent-warmup.Answered-warmup.Unanswered())
	m.Lost -= min(m.Lost, inFlight, l.lostLater(warmup.Seconds, intervals))
	m.Lost = min(m.Lost, m.Sent)
	m.Aborted = min(m.Aborted, m.Sent-m.Lost)
	if surplus := m.Answered - (m.Sent - m.Unanswered()); surplus > 0 {
		return thinned(m, surplus)
	}
	m.Lost = m.Sent - m.Answered - m.Aborted
	return m
}

// lostLater estimates how many of the losses booked after the warm-up are of queries sent in it. A loss
// is booked one timeout after its query; within an interval, losses are taken to be spread evenly.
func (l *Ledger) lostLater(warmupEnd float64, intervals []load.Interval) int64 {
	timeout := l.Shape.Timeout.Std().Seconds()
	var lost float64
	for i, interval := range intervals {
		from, to := max(0, interval.EndSeconds-interval.Seconds-timeout), interval.EndSeconds-timeout
		if i == len(intervals)-1 {
			to = interval.EndSeconds // It holds the drain.
		}
		switch {
		case interval.Warmup || from >= warmupEnd:
		case to <= warmupEnd+sliver/2: // The reports drift by milliseconds a second.
			lost += float64(interval.Lost)
		default:
			lost += float64(interval.Lost) * (warmupEnd - from) / (to - from)
		}
	}
	return int64(math.Round(lost))
}

// thinned takes n answers out of a tally. Which ones they were is unknown, so they are taken evenly,
// which keeps the percentiles, and with rounding that spares the slowest answers and rare codes.
func thinned(t load.Tally, n int64) load.Tally {
	share := func(count int64) int64 { return int64(float64(count) * float64(n) / float64(t.Answered)) }
	part := load.Tally{Answered: n, MeanLatencyMS: t.MeanLatencyMS, Rcodes: map[string]int64{}}
	var passed int64
	for _, b := range slices.Backward(t.Latency) {
		passed += b.Count
		b.Count = share(passed) - share(passed-b.Count)
		part.Latency = append(part.Latency, b)
	}
	passed = 0
	rcodes := slices.Sorted(maps.Keys(t.Rcodes))
	slices.SortStableFunc(rcodes, func(a, b string) int { return int(t.Rcodes[a] - t.Rcodes[b]) })
	for _, rcode := range rcodes {
		passed += t.Rcodes[rcode]
		part.Rcodes[rcode] = share(passed) - share(passed-t.Rcodes[rcode])
	}
	return t.Minus(part)
}
