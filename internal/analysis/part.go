package analysis

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/load"
	"dnslab/internal/plan"
)

// examinePart works on a copy of a whole trial's examination.
func (e examination) examinePart(part plan.Part) Finding {
	e.whole, e.phase = false, part.Phase.Name
	e.choose(slices.IndexFunc(e.loads, func(l sending) bool { return l.name == part.Load }))
	if e.phase != "" {
		e.window = window{max(part.Phase.From.Std().Seconds(), e.loads[e.own].StartSeconds), min(part.Phase.To.Std().Seconds(), e.to)}
		var tallied bool
		if e.measured, tallied = e.Outcome.Phases[e.phase]; !tallied || e.measured.Seconds <= 0 || e.seconds() <= 0 {
			return Finding{Round: e.Round, Reason: fmt.Sprintf("The load had ended before the phase %s: use a longer capture, or move the phase.", e.phase)}
		}
	}
	e.read()
	f := e.finding()
	if e.phase != "" {
		e.addRecovery(&f)
	}
	return f
}

// ofFurtherLoad returns those of a further load's warnings that the whole trial would not show.
func ofFurtherLoad(name string, all []Warning) (own []Warning) {
	for _, w := range all {
		if slices.Contains([]WarningKind{WarnRateMissed, WarnRateCapped, WarnFewerConnections, WarnLoss, WarnServfail, WarnEngine}, w.Kind) {
			w.Text = "In the load " + name + ": " + w.Text
			own = append(own, w)
		}
	}
	return own
}

// covers returns an interval's stretch on the trial's clock.
func (l sending) covers(i load.Interval) window {
	return window{l.StartSeconds + i.EndSeconds - i.Seconds, l.StartSeconds + i.EndSeconds}
}

// during returns the intervals whose middle is in the window.
func (l sending) during(w window) []load.Interval {
	all := l.Outcome.Intervals
	before := func(moment float64) int {
		return sort.Search(len(all), func(i int) bool { c := l.covers(all[i]); return (c.from+c.to)/2 >= moment })
	}
	return all[before(w.from):max(before(w.from), before(w.to))]
}

// allLoads counts the queries and answers of every load in the window. Those of the others come
// from their intervals, of which one that the window cuts counts in proportion.
func (e *examination) allLoads() load.Tally {
	own := share(e.seconds(), e.measured.Seconds)
	sent, answered := own*float64(e.measured.Sent), own*float64(e.measured.Arrivals())
	for n, l := range e.loads {
		if n == e.own {
			continue
		}
		for _, i := range l.during(window{e.from - 1, e.to + 1}) {
			c := l.covers(i)
			inside := share(max(0, min(c.to, e.to)-max(c.from, e.from)), c.seconds())
			sent, answered = sent+inside*float64(i.Sent), answered+inside*float64(i.Answered)
		}
	}
	return load.Tally{Seconds: e.seconds(), Sent: int64(math.Round(sent)), Answered: int64(math.Round(answered))}
}

func (e *examination) intervals() []load.Interval {
	l := e.loads[e.own]
	if e.whole {
		return l.Outcome.Intervals
	}
	own := slices.Clone(l.during(e.window))
	for i := range own {
		own[i].EndSeconds += l.StartSeconds
	}
	return own
}

// shortestSlot keeps the sample at a phase's border from making a slot too short to mean anything.
const shortestSlot = 0.6

// slots cuts the window at the samples of the server under test, or where it has none, of the generator.
func (e *examination) slots() (slots []derive.Slot) {
	var borders []float64
	samples := e.samples(e.Servers[e.target])
	if e.planned.Own() {
		samples = e.samples(e.Generator)
	}
	for i, s := range samples {
		switch n := len(borders); {
		case n == 0 || s.AtSeconds-borders[n-1] >= shortestSlot || n == 1 && i == len(samples)-1:
			borders = append(borders, s.AtSeconds)
		case i == len(samples)-1:
			borders[n-1] = s.AtSeconds
		}
	}
	for i := 1; i < len(borders); i++ {
		s := *e
		s.whole, s.window, s.measured = false, window{borders[i-1], borders[i]}, load.Tally{}
		for j, interval := range e.loads[e.own].during(s.window) {
			if j == 0 {
				s.measured = interval.Tally
			} else {
				s.measured = s.measured.Plus(interval.Tally)
			}
		}
		s.read()
		var f Finding
		s.addValues(&f)
		slot := derive.Slot{FromSeconds: s.from, ToSeconds: s.to, Values: f.Values, Counters: map[string]map[string]float64{}}
		for name, used := range s.servers {
			if used.Counters != nil {
				slot.Counters[name] = used.Counters
			}
		}
		slots = append(slots, slot)
	}
	return slots
}

const (
	// A load has recovered once it has recoveredShare of its earlier good answers, at no more than
	// recoveredLatency times its earlier median (or 1 ms above it), for recoveredIntervals in a row.
	recoveredShare     = 0.9
	recoveredLatency   = 2
	recoveredIntervals = 3
)

// lowerBound labels a figure whose true value may be any higher one.
const lowerBound = "lower bound"

// addRecovery times the return to the level of the load's first phase.
func (e *examination) addRecovery(f *Finding) {
	first := slices.IndexFunc(e.planned.Phases, func(p load.Phase) bool { return e.Outcome.Phases[p.Name].Sent > 0 })
	l := e.loads[e.own]
	intervals := l.during(e.window)
	if first < 0 || e.planned.Phases[first].Name == e.phase || len(intervals) == 0 {
		return
	}
	// Losses are booked a timeout late, so go by answers. Under a rate, set them against what was due.
	level := func(t load.Tally) float64 {
		good := float64(t.Answered - t.Rcodes["SERVFAIL"])
		if e.paced() {
			return share(good, float64(t.Intended))
		}
		return share(good, t.Seconds)
	}
	usual := e.Outcome.Phases[e.planned.Phases[first].Name]
	usualMS, timed := usual.Latency.QuantileMS(0.5, 0)
	ailing := func(i load.Interval) bool {
		ms, _ := i.Latency.QuantileMS(0.5, 0)
		due := !e.paced() || i.Intended > 0
		return due && level(i.Tally) < recoveredShare*level(usual) || timed && ms > max(recoveredLatency*usualMS, usualMS+1)
	}
	for i := range intervals {
		if !slices.ContainsFunc(intervals[i:min(i+recoveredIntervals, len(intervals))], ailing) {
			f.set("recovery_seconds", max(0, l.covers(intervals[i]).from-max(e.from, l.covers(intervals[0]).from)))
			return
		}
	}
	f.set("recovery_seconds", e.seconds())
	f.remark("recovery_seconds", lowerBound, "A load that had not recovered by the end of its phase counts with the phase's length.")
}
