package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/acted"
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

	Generator metric.Resources            `json:"-"`
	Servers   map[string]metric.Resources `json:"-"`
	// Slots and Intervals are on the trial's clock. The intervals of a whole trial include its warm-up.
	Slots     []metric.Slot   `json:"-"`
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
	actors map[string]acted.Record
}

// spoils reports whether the trial makes its scenario invalid. Running it again makes up only for a
// fault outside the scenario: a server that dies under a load one time in two has not passed.
func (f Finding) spoils() bool { return !f.Valid && (!f.Retried || !f.Fault.Outside()) }

// examination holds the rules that judge a stretch of a trial.
type examination struct{ *metric.Stretch }

func examine(planned plan.Scenario, t record.Trial, wattsPerCore float64) Finding {
	e := &examination{metric.OfTrial(planned, t, wattsPerCore)}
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
		own := Finding{Round: t.Round, Reason: fmt.Sprintf("The load had ended before the phase %s: use a longer capture, or move the phase.", part.Phase.Name)}
		if stretch := e.Part(part); stretch != nil {
			own = (&examination{stretch}).finding()
		}
		own.traces, own.actors = f.traces, f.actors
		if f.parts = append(f.parts, own); part.Phase.Name == "" {
			f.Warnings = append(f.Warnings, ofFurtherLoad(part.Load, own.Warnings)...)
		}
	}
	return f
}

func (e *examination) finding() Finding {
	f := Finding{
		Round: e.Round, Valid: true, Limit: e.limit(), Generator: e.GeneratorUse, Servers: e.Used, Slots: e.Slots(), Intervals: e.Intervals(),
		total: e.Total, measured: e.Measured, idle: e.Shape.HoldIdle, connection: e.connection(), exported: e.exported(),
		distorted: e.distorted(),
	}
	if !e.Whole {
		f.total = e.Measured
	}
	f.Values, f.AmongLost = e.Values()
	f.Remarks = e.remarks()
	f.Warnings = e.warnings(f.Limit)
	return f
}

const (
	modelled = "modelled"
	// lowerBound labels a figure whose true value may be any higher one.
	lowerBound = "lower bound"
)

// remarks qualifies the figures that are not plainly measured.
func (e *examination) remarks() map[string]Remark {
	all := map[string]Remark{}
	_, metered := e.Watts()
	_, recovered := e.Recovery()
	p := e.Server()
	for _, m := range metric.All {
		switch {
		case m.Is(metric.Throughput) && max(1, p.Replicas)*max(1, p.Listeners) > max(1, len(p.CPUs)):
			all[m.Name] = Remark{"too few cores", "With more replicas or sockets than cores, they take turns and can show no gain: a difference is their overhead, or noise."}
		case m.Is(metric.Energy) && metered:
			all[m.Name] = Remark{"whole package", "Energy is the processor packages' above idle, by RAPL. It includes the generator's when that shares the machine."}
		case m.Is(metric.Energy):
			all[m.Name] = Remark{modelled, fmt.Sprintf("Energy is modelled, not measured: the server's CPU time at %s W for a busy core (watts_per_core).", Number(e.WattsPerCore))}
		case m.Is(metric.OfPhase) && !recovered:
			all[m.Name] = Remark{lowerBound, "A load that had not recovered by the end of its phase counts with the phase's length."}
		}
	}
	return all
}

// set leaves out what has no value, such as a cost for each of no answers.
func (f *Finding) set(name string, v float64, remark Remark) {
	if finite(v) != nil {
		f.Values[name], f.Remarks[name] = v, remark
	}
}

// addActors adds their metrics, in place of any of the same name.
func (e *examination) addActors(f *Finding) error {
	f.traces, f.actors = map[string]json.RawMessage{}, map[string]acted.Record{}
	counters := map[string]map[string]float64{}
	for name, party := range e.Servers {
		if counters[name] = party.Counters; party.Trace != nil {
			f.traces[name] = party.Trace
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Planned.Actors)) {
		switch {
		case metric.Actors[name] == nil:
			return fmt.Errorf("%s is not known to this dnslab: use the one that made the run", name)
		case e.Actors[name] == nil:
			return fmt.Errorf("%s left no record", name)
		}
		f.actors[name] = acted.Record{Settings: e.Planned.Actors[name], Own: e.Actors[name], Target: e.Target, Counters: counters, Traces: f.traces}
		values, err := metric.Actors[name](f.actors[name])
		if err != nil {
			return fmt.Errorf("%s failed: %w", name, err)
		}
		for metric, v := range values {
			f.set(metric, v, Remark{})
		}
	}
	return nil
}

func (e *examination) serverNames() []string { return slices.Sorted(maps.Keys(e.Servers)) }
