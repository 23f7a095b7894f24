package analysis

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/acted"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
)

// Finding is a kind of statement with its figures, or nil. The report has its words.
type Finding = *finding.Finding

// Trial is what one trial shows, or a part of it. An invalid one has a reason and nothing else.
type Trial struct {
	Round  int     `json:"round"`
	Valid  bool    `json:"valid"`
	Reason Finding `json:"reason,omitempty"`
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

	Measured  load.Tally                  `json:"-"`
	Generator metric.Resources            `json:"-"`
	Servers   map[string]metric.Resources `json:"-"`
	// Slots and Intervals are on the trial's clock. The intervals of a whole trial include its warm-up.
	Slots     []metric.Slot   `json:"-"`
	Intervals []load.Interval `json:"-"`

	total     load.Tally
	idle      bool
	failedQPS float64
	// distorted says why the engine gets a metric wrong.
	distorted  map[string]string
	connection *Connection
	exported   counter.Values
	// parts follows plan.Scenario.Parts.
	parts  []Trial
	traces map[string]json.RawMessage
	actors map[string]acted.Record
}

// spoils reports whether the trial makes its scenario invalid. Running it again makes up only for a
// fault outside the scenario: a server that dies under a load one time in two has not passed.
func (f Trial) spoils() bool { return !f.Valid && (!f.Retried || !f.Fault.Outside()) }

// Warned reports whether the trial has a warning of this kind.
func (f Trial) Warned(kind WarningKind) bool {
	return slices.ContainsFunc(f.Warnings, func(w Warning) bool { return w.Kind == kind })
}

// examination holds the rules that judge a stretch of a trial.
type examination struct{ *metric.Stretch }

func examine(planned plan.Scenario, t record.Trial, wattsPerCore float64) Trial {
	e := &examination{metric.OfTrial(planned, t, wattsPerCore)}
	if reason := e.whyInvalid(); reason != nil {
		name, failed := e.failedServer()
		if name == "" && t.Fault == record.FaultServer {
			// It runs, but answers no more.
			failed = t.Servers[planned.Load.Target]
		}
		return Trial{Round: t.Round, Reason: finding.Sentence.Of(reason), Fault: t.Fault, Log: failed.Log}
	}
	f := e.trial()
	if reason := e.addActors(&f); reason != nil {
		return Trial{Round: t.Round, Reason: reason}
	}
	for _, part := range planned.Parts() {
		own := Trial{Round: t.Round, Reason: finding.EndedEarly.Of(part.Phase.Name)}
		if stretch := e.Part(part); stretch != nil {
			own = (&examination{stretch}).trial()
		}
		own.traces, own.actors = f.traces, f.actors
		f.parts = append(f.parts, own)
		if part.Phase.Name == "" {
			f.Warnings = append(f.Warnings, ofFurtherLoad(part.Load, own.Warnings)...)
		}
	}
	return f
}

func (e *examination) trial() Trial {
	f := Trial{
		Round: e.Round, Valid: true, Limit: e.limit(), Remarks: e.remarks(),
		Generator: e.GeneratorUse, Servers: e.Used, Slots: e.Slots(), Intervals: e.Intervals(),
		total: e.Measured, Measured: e.Measured, idle: e.Shape.HoldIdle,
		connection: e.connection(), distorted: e.distorted(), failedQPS: e.lowestFailure().Rate,
	}
	if e.Whole {
		f.total, f.exported = e.Total, cmp.Or(e.Exported, &record.Exported{}).Counters
	}
	f.Values, f.AmongLost = e.Values()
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
			all[m.Name] = Remark{"too few cores", finding.TakeTurns.Of()}
		case m.Is(metric.Energy) && metered:
			all[m.Name] = Remark{"whole package", finding.EnergyMetered.Of()}
		case m.Is(metric.Energy):
			all[m.Name] = Remark{modelled, finding.EnergyModelled.Of(e.WattsPerCore)}
		case m.Is(metric.OfPhase) && !recovered:
			all[m.Name] = Remark{lowerBound, finding.NotRecovered.Of()}
		}
	}
	return all
}

// set leaves out what has no value, such as a cost for each of no answers.
func (f *Trial) set(name string, v float64, remark Remark) {
	if finite(v) != nil {
		f.Values[name], f.Remarks[name] = v, remark
	}
}

// addActors adds their metrics, in place of any of the same name.
func (e *examination) addActors(f *Trial) (invalid Finding) {
	f.traces, f.actors = map[string]json.RawMessage{}, map[string]acted.Record{}
	counters := map[string]map[string]float64{}
	for name, p := range e.Servers {
		counters[name] = p.Counters
		if p.Trace != nil {
			f.traces[name] = p.Trace
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Planned.Actors)) {
		switch {
		case metric.Actors[name] == nil:
			return finding.UnknownActor.Of(name)
		case e.Actors[name] == nil:
			return finding.NoRecord.Of(name)
		}
		f.actors[name] = acted.Record{Own: e.Actors[name], Target: e.Target, Counters: counters, Traces: f.traces}
		values, err := metric.Actors[name](f.actors[name])
		if err != nil {
			return finding.ActorFailed.Of(name, err)
		}
		for name, v := range values {
			f.set(name, v, Remark{})
		}
	}
	return nil
}

func (e *examination) serverNames() []string { return slices.Sorted(maps.Keys(e.Servers)) }

// finite gives nil for what JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
