package analysis

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/actor"
	"dnslab/internal/analysis/derive"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

// Finding is what one trial shows, or a part of it. An invalid one has a reason and nothing else.
type Finding struct {
	Round  int    `json:"round"`
	Valid  bool   `json:"valid"`
	Reason string `json:"reason,omitempty"`
	// Fault is set for a trial that could not be completed, and Retried if its round was then run again.
	Fault   record.Fault `json:"fault,omitempty"`
	Retried bool         `json:"retried,omitempty"`
	// Log holds the last lines of a server that ended or froze.
	Log []string `json:"log,omitempty"`
	// Record is the stored trial, in a scenario's Trials.
	Record *record.Trial `json:"-"`
	// Values holds the metrics that the trial yields, and Remarks qualifies some of them.
	Values  map[string]float64 `json:"values,omitempty"`
	Remarks map[string]Remark  `json:"remarks,omitempty"`
	// AmongLost names the percentiles that have no value because they fall among unanswered queries.
	AmongLost []string  `json:"among_lost,omitempty"`
	Limit     Limit     `json:"limit,omitzero"`
	Warnings  []Warning `json:"warnings,omitempty"`

	Generator Resources            `json:"-"`
	Servers   map[string]Resources `json:"-"`
	// Slots and Intervals are on the trial's clock. The intervals of a whole trial include its warm-up.
	Slots     []derive.Slot   `json:"-"`
	Intervals []load.Interval `json:"-"`

	total, measured load.Tally
	idle            bool
	// distorted says why the engine gets a metric wrong.
	distorted  map[string]string
	connection *Connection
	exported   counter.Values
	// parts follows study.Scenario.Parts.
	parts  []Finding
	traces map[string]json.RawMessage
	actors map[string]actor.Record
}

// spoils reports whether the trial makes its scenario invalid. Running it again makes up only for a
// fault outside the scenario: a server that dies under a load one time in two has not passed.
func (f Finding) spoils() bool { return !f.Valid && (!f.Retried || !f.Fault.Outside()) }

// sending is one of a trial's loads. The main one has no name.
type sending struct {
	record.Load
	name   string
	expect plan.Expect
	// stated is false where any mix of response codes is accepted that is not mostly errors.
	stated bool
}

// examination is one load over one stretch of a trial, with what is worked out once and used by every rule.
type examination struct {
	// Trial has the Spec and Outcome of that load.
	record.Trial
	window
	planned      plan.Scenario
	target       string
	wattsPerCore float64
	// loads holds them all, the main one first, and own is the place of this one.
	loads []sending
	own   int

	expect plan.Expect
	shape  load.Shape
	// whole is set for the trial itself, whose counts run from drain to drain. phase names one.
	whole bool
	phase string
	// measured is this load in the window. total is every load, over the time that the counts cover.
	measured, total load.Tally
	generator       Resources
	servers         map[string]Resources
}

// Examine judges one trial of a scenario.
func Examine(scenario plan.Scenario, t record.Trial) Finding {
	return examine(scenario, t, defaultWattsPerCore)
}

func examine(planned plan.Scenario, t record.Trial, wattsPerCore float64) Finding {
	// The trial's own shape comes first: a search chooses the rate as it goes.
	if t.Spec.Transport == "" {
		t.Spec.Shape = planned.Load.Shape
	}
	e := examination{Trial: t, planned: planned, target: cmp.Or(planned.Load.Target, "the server"), wattsPerCore: wattsPerCore, whole: true}
	add := func(l record.Load, name string, planned plan.Load, expect plan.Expect) {
		l.Outcome = l.Outcome.Upgraded(l.Spec.Shape)
		e.loads = append(e.loads, sending{l, name, expect, expect.Stated(planned)})
	}
	add(record.Load{Spec: t.Spec, Outcome: t.Outcome}, "", planned.Load, planned.Expect)
	for _, name := range slices.Sorted(maps.Keys(planned.Loads)) {
		add(t.Loads[name], name, planned.Loads[name].Load, planned.Loads[name].Expect)
	}
	e.choose(0)
	e.read()
	if reason := e.whyInvalid(); reason != "" {
		name, failed := e.failedServer()
		if name == "" && t.Fault == record.FaultServer {
			// It runs, but answers no more.
			failed = t.Servers[planned.Load.Target]
		}
		return Finding{Round: t.Round, Reason: sentence(reason), Fault: t.Fault, Log: failed.Log}
	}
	f := e.finding()
	if err := e.addActors(&f); err != nil {
		return Finding{Round: t.Round, Reason: sentence("The actor " + err.Error())}
	}
	for _, part := range planned.Parts() {
		own := e.examinePart(part)
		own.traces, own.actors = f.traces, f.actors
		if f.parts = append(f.parts, own); part.Phase.Name == "" {
			f.Warnings = append(f.Warnings, ofFurtherLoad(part.Load, own.Warnings)...)
		}
	}
	return f
}

// choose turns to one of the loads, over its measured time.
func (e *examination) choose(own int) {
	l := e.loads[own]
	e.own, e.Spec, e.Outcome, e.expect, e.shape, e.measured = own, l.Spec, l.Outcome, l.expect, l.Spec.Shape, l.Outcome.Measured
	e.shape.Timeout = e.shape.WithDefaults().Timeout
	// A replay ends with its capture, which may be before the duration is up.
	length := e.measured.Seconds
	if asked := e.shape.Duration.Std().Seconds(); asked > 0 && (asked < length || e.noLoad()) {
		length = asked
	}
	e.from = l.StartSeconds + e.shape.Warmup.Std().Seconds()
	e.to = e.from + length
}

// read works out the totals and resources, once the load and the window are chosen.
func (e *examination) read() {
	if e.total = e.allLoads(); e.whole {
		e.total = load.Tally{Seconds: e.Outcome.Total.Seconds}
		for _, l := range e.loads {
			t := l.Outcome.Total
			e.total = e.total.Plus(load.Tally{Intended: t.Intended, Sent: t.Sent, Answered: t.Answered, Lost: t.Lost, Aborted: t.Aborted})
		}
	}
	e.generator = resourcesOf(e.Generator, e.window, e.whole)
	e.servers = make(map[string]Resources, len(e.Servers))
	for name, party := range e.Servers {
		e.servers[name] = resourcesOf(party, e.window, e.whole)
	}
}

func (e *examination) noLoad() bool { return e.planned.Load.Engine == plan.NoEngine }

func (e *examination) finding() Finding {
	f := Finding{
		Round: e.Round, Valid: true, Limit: e.limit(), Generator: e.generator, Servers: e.servers, Slots: e.slots(), Intervals: e.intervals(),
		total: e.total, measured: e.measured, idle: e.shape.HoldIdle, connection: e.connection(), exported: e.exported(),
		distorted: e.distorted(),
	}
	if !e.whole {
		f.total = e.measured
	}
	e.addValues(&f)
	e.addLoadValues(&f)
	f.Warnings = e.warnings(f.Limit)
	return f
}

// addActors adds their metrics, in place of any of the same name.
func (e *examination) addActors(f *Finding) error {
	f.traces, f.actors = map[string]json.RawMessage{}, map[string]actor.Record{}
	counters := map[string]map[string]float64{}
	for name, party := range e.Servers {
		if counters[name] = party.Counters; party.Trace != nil {
			f.traces[name] = party.Trace
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.planned.Actors)) {
		switch {
		case catalog.Actors[name] == nil:
			return fmt.Errorf("%s is not known to this dnslab: use the one that made the run", name)
		case e.Actors[name] == nil:
			return fmt.Errorf("%s left no record", name)
		}
		f.actors[name] = actor.Record{Settings: e.planned.Actors[name], Own: e.Actors[name], Target: e.target, Counters: counters, Traces: f.traces}
		values, err := catalog.Actors[name].Values(f.actors[name])
		if err != nil {
			return fmt.Errorf("%s failed: %w", name, err)
		}
		for metric, v := range values {
			f.set(metric, v)
			delete(f.Remarks, metric)
		}
	}
	return nil
}

func (e *examination) serverNames() []string { return slices.Sorted(maps.Keys(e.Servers)) }

// lastServer is the end of the path, which with nothing behind the target is the target.
func (e *examination) lastServer() (name string, received float64, ok bool) {
	for _, name = range e.planned.Path() {
		received, ok = e.Servers[name].Counters[counter.Queries]
	}
	return name, received, ok
}

// lossShare stays within 1 where an engine books the warm-up's timeouts after it.
func lossShare(t load.Tally) float64 { return min(1, share(t.Unanswered(), t.Sent)) }

func meanLatencyMS(t load.Tally) float64 {
	if t.MeanLatencyMS > 0 {
		return t.MeanLatencyMS
	}
	var sum float64
	for _, b := range t.Latency {
		sum += float64(b.Count) * float64(b.LowUS+b.HighUS) / 2000
	}
	return share(sum, float64(t.Latency.Count()))
}
