package metric

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// Load is one of a trial's loads. The main one has no name.
type Load struct {
	record.Load
	Name   string
	Expect plan.Expect
	// Stated is false where any mix of response codes is accepted that is not mostly errors.
	Stated bool
}

// Stretch is one load over some of a trial's time, with what is worked out once for every formula and rule.
type Stretch struct {
	// Trial has the Spec and Outcome of that load.
	record.Trial
	Window
	Planned      plan.Scenario
	Target       string
	WattsPerCore float64
	// AllLoads has the main one first. Load is the one that the stretch is of.
	AllLoads []Load
	Load     Load
	Shape    load.Shape
	// Whole is set for the trial itself, whose counts run from drain to drain. Phase names one.
	Whole, slot bool
	Phase       string
	// Measured is this load in the window. Total is every load, over the time that the counts cover.
	Measured, Total load.Tally
	// Used holds what each server used.
	Used         map[string]Resources
	GeneratorUse Resources
}

const defaultWattsPerCore = 10

// OfTrial returns the main load over its measured time. With zero wattsPerCore it takes the usual figure.
func OfTrial(planned plan.Scenario, t record.Trial, wattsPerCore float64) *Stretch {
	// The trial's own shape comes first: a search chooses the rate as it goes.
	if t.Spec.Transport == "" {
		t.Spec.Shape = planned.Load.Shape
	}
	s := &Stretch{Trial: t, Planned: planned, Target: cmp.Or(planned.Load.Target, "the server"), Whole: true}
	s.WattsPerCore = cmp.Or(wattsPerCore, defaultWattsPerCore)
	add := func(l record.Load, name string, planned plan.Load, expect plan.Expect) {
		l.Outcome = l.Outcome.Upgraded(l.Spec.Shape)
		s.AllLoads = append(s.AllLoads, Load{l, name, expect, expect.Stated(planned)})
	}
	add(record.Load{Spec: t.Spec, Outcome: t.Outcome}, "", planned.Load, planned.Expect)
	for _, name := range slices.Sorted(maps.Keys(planned.Loads)) {
		add(t.Loads[name], name, planned.Loads[name].Load, planned.Loads[name].Expect)
	}
	s.choose(s.AllLoads[0])
	s.read()
	return s
}

// Part returns a part of a whole trial, or nil if the load had ended before it.
func (s Stretch) Part(part plan.Part) *Stretch {
	s.Whole, s.Phase = false, part.Phase.Name
	s.choose(s.AllLoads[slices.IndexFunc(s.AllLoads, func(l Load) bool { return l.Name == part.Load })])
	if s.Phase != "" {
		s.From = max(part.Phase.From.Std().Seconds(), s.Load.StartSeconds)
		s.To = min(part.Phase.To.Std().Seconds(), s.To)
		s.Measured = s.Outcome.Phases[s.Phase]
		if s.Measured.Seconds <= 0 || s.seconds() <= 0 {
			return nil
		}
	}
	s.read()
	return &s
}

// choose turns to one of the loads, over its measured time.
func (s *Stretch) choose(l Load) {
	s.Load, s.Spec, s.Outcome, s.Shape, s.Measured = l, l.Spec, l.Outcome, l.Spec.Shape, l.Outcome.Measured
	s.Shape.Timeout = s.Shape.WithDefaults().Timeout
	// A replay ends with its capture, which may be before the duration is up.
	length := s.Measured.Seconds
	if asked := s.Shape.Duration.Std().Seconds(); asked > 0 && (asked < length || s.NoLoad()) {
		length = asked
	}
	s.From = l.StartSeconds + s.Shape.Warmup.Std().Seconds()
	s.To = s.From + length
}

// read works out the totals and resources, once the load and the window are chosen.
func (s *Stretch) read() {
	s.Total = s.allLoads()
	if s.Whole {
		s.Total = load.Tally{Seconds: s.Outcome.Total.Seconds}
		for _, l := range s.AllLoads {
			t := l.Outcome.Total
			s.Total = s.Total.Plus(load.Tally{Intended: t.Intended, Sent: t.Sent, Answered: t.Answered, Lost: t.Lost,
				Aborted: t.Aborted})
		}
	}
	s.GeneratorUse = s.resourcesOf(s.Generator)
	s.Used = make(map[string]Resources, len(s.Servers))
	for name, p := range s.Servers {
		s.Used[name] = s.resourcesOf(p)
	}
}

// NoLoad reports whether actors did all the work.
func (s *Stretch) NoLoad() bool { return s.Planned.Load.Engine == plan.NoEngine }

// Paced reports whether a rate or a capture called for the queries.
func (s *Stretch) Paced() bool {
	return (s.Shape.Rate > 0 || s.Shape.Replay != nil) && s.Measured.Intended > 0
}

// OfferedQPS is the rate that was called for.
func (s *Stretch) OfferedQPS() float64 { return float64(s.Measured.Intended) / s.Measured.Seconds }

// Server is the one under test. A server that dnslab does not run has no samples, so no formula or rule
// finds its CPU, memory or sockets, and none takes them for zero.
func (s *Stretch) Server() record.Process { return s.Servers[s.Target] }

// Use is what the server under test used.
func (s *Stretch) Use() Resources { return s.Used[s.Target] }

// LastServer is the end of the path, which with nothing behind the target is the target.
func (s *Stretch) LastServer() (name string) {
	if path := s.Planned.Path(); len(path) > 0 {
		return path[len(path)-1]
	}
	return ""
}

// Covers returns an interval's stretch on the trial's clock.
func (l Load) Covers(i load.Interval) Window {
	return Window{l.StartSeconds + i.EndSeconds - i.Seconds, l.StartSeconds + i.EndSeconds}
}

// During returns the intervals whose middle is in the window.
func (l Load) During(w Window) []load.Interval {
	all := l.Outcome.Intervals
	before := func(moment float64) int {
		return sort.Search(len(all), func(i int) bool { c := l.Covers(all[i]); return (c.From+c.To)/2 >= moment })
	}
	return all[before(w.From):max(before(w.From), before(w.To))]
}

// allLoads counts the queries and answers of every load in the window. Those of the others come
// from their intervals, of which one that the window cuts counts in proportion.
func (s *Stretch) allLoads() load.Tally {
	own := unit.Fraction(s.seconds(), s.Measured.Seconds)
	sent, answered := own*float64(s.Measured.Sent), own*float64(s.Measured.Arrivals())
	for _, l := range s.AllLoads {
		if l.Name == s.Load.Name {
			continue
		}
		for _, i := range l.During(Window{s.From - 1, s.To + 1}) {
			c := l.Covers(i)
			inside := unit.Fraction(max(0, min(c.To, s.To)-max(c.From, s.From)), c.seconds())
			sent, answered = sent+inside*float64(i.Sent), answered+inside*float64(i.Answered)
		}
	}
	return load.Tally{Seconds: s.seconds(), Sent: int64(math.Round(sent)), Answered: int64(math.Round(answered))}
}

// Intervals are the load's, on the trial's clock. Those of a whole trial include its warm-up.
func (s *Stretch) Intervals() []load.Interval {
	l := s.Load
	if s.Whole {
		return l.Outcome.Intervals
	}
	own := slices.Clone(l.During(s.Window))
	for i := range own {
		own[i].EndSeconds += l.StartSeconds
	}
	return own
}

// Slot is a short stretch of a trial.
type Slot struct {
	FromSeconds, ToSeconds float64
	// Values holds the metrics that can be had for it.
	Values map[string]float64
}

// shortestSlot keeps the sample at a phase's border from making a slot too short to mean anything.
const shortestSlot = 0.6

// Slots cuts the window at the samples of the server under test, or where it has none, of the generator.
func (s *Stretch) Slots() (slots []Slot) {
	var borders []float64
	samples := s.samples(s.Server())
	if s.Planned.Own() {
		samples = s.samples(s.Generator)
	}
	for i, sample := range samples {
		switch n := len(borders); {
		case n == 0 || sample.AtSeconds-borders[n-1] >= shortestSlot || n == 1 && i == len(samples)-1:
			borders = append(borders, sample.AtSeconds)
		case i == len(samples)-1:
			borders[n-1] = sample.AtSeconds
		}
	}
	for i := 1; i < len(borders); i++ {
		short := *s
		short.Whole, short.slot = false, true
		short.Window, short.Measured = Window{borders[i-1], borders[i]}, load.Tally{}
		for j, interval := range s.Load.During(short.Window) {
			if j == 0 {
				short.Measured = interval.Tally
			} else {
				short.Measured = short.Measured.Plus(interval.Tally)
			}
		}
		short.read()
		values, _ := short.Values()
		slots = append(slots, Slot{short.From, short.To, values})
	}
	return slots
}
