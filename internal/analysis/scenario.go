package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
)

// Scenario is what a scenario's trials show. Every figure comes from the valid ones alone, and is
// nil when there are none.
type Scenario struct {
	Study string `json:"study"`
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Profile is that of its plan. Under smoke and first-pass the trials are too short to quote.
	Profile string `json:"profile"`
	// NoLoad is set where actors did all the work, so that there is no rate, loss or latency.
	NoLoad bool `json:"no_load,omitempty"`
	// IsAnalysis is set for an analysis, which has only Repeats and Metrics.
	IsAnalysis bool `json:"-"`
	// Valid is false if any trial was invalid, unless a fault outside the scenario struck it and it was run again.
	Valid bool `json:"valid"`
	// WarningKinds holds the kind of each of Warnings, in the same order.
	Warnings     []Finding     `json:"warnings"`
	WarningKinds []WarningKind `json:"warning_kinds"`
	// Repeats counts the valid trials.
	Repeats        int `json:"repeats"`
	PlannedRepeats int `json:"planned_repeats"`

	// Counts and Received run from drain to drain, warm-up included, so one can be set against the other.
	// Both cover the further loads too. In a part, Counts is Measured, and Received has only followed servers.
	Counts
	Received map[string]int64 `json:"received"`
	// Measured leaves out the warm-up and the further loads, as do all the figures below it.
	Measured    Counts           `json:"measured"`
	Rcodes      map[string]int64 `json:"rcodes"`
	Replies     map[string]int64 `json:"replies,omitempty"`
	QPS         Estimate         `json:"qps"`
	LatencyMS   Latency          `json:"latency_ms"`
	LossPercent *float64         `json:"loss_percent"`
	// Metrics holds those that any valid trial yields.
	Metrics map[string]Series `json:"metrics"`
	// Absent says, by metric, why a figure is left out: the engine would have distorted it.
	Absent map[string]Finding `json:"absent,omitempty"`
	Limit  Limit              `json:"limit"`

	Generator metric.Resources            `json:"generator"`
	Servers   map[string]metric.Resources `json:"servers"`

	// Exported holds the counters of a server outside the lab, which is not in Servers.
	Exported counter.Values `json:"exported,omitempty"`

	// Connection is nil over UDP.
	Connection *Connection `json:"connection,omitempty"`
	// Parts holds the phases, the further loads and their phases.
	Parts []Scenario `json:"parts,omitempty"`

	// Invalid holds the invalid trials, and Trials all of them, by round.
	Invalid []Trial `json:"invalid_trials"`
	Trials  []Trial `json:"-"`
	// Histogram merges the measured latencies. Those of Measured.Lost rank after it.
	Histogram load.Histogram `json:"-"`
	Noise     Noise          `json:"-"`
}

// Counts are totals over trials. Lost includes queries whose connection ended first.
type Counts struct {
	Intended int64 `json:"intended"`
	Sent     int64 `json:"sent"`
	Answered int64 `json:"answered"`
	Lost     int64 `json:"lost"`
}

func (c *Counts) add(t load.Tally) {
	c.Intended += t.Intended
	c.Sent += t.Sent
	c.Answered += t.Answered
	c.Lost += t.Unanswered()
}

// Estimate is a median with its 95% interval. Low and High are nil with too few repeats.
type Estimate struct {
	Median *float64 `json:"median"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
}

// Series is one metric over a scenario's valid trials.
type Series struct {
	Estimate
	Remark
	Rounds []Point `json:"rounds"`
}

// Remark qualifies a figure that is not plainly measured.
type Remark struct {
	// Label, such as "modelled", follows the figure wherever it appears. Note explains it.
	Label string  `json:"label,omitempty"`
	Note  Finding `json:"note,omitempty"`
}

// Values returns those that exist, and how many fall among lost queries.
func (s Series) Values() (values []float64, amongLost int) {
	values = lo.FilterMap(s.Rounds, func(p Point, _ int) (float64, bool) { return lo.FromPtr(p.Value), p.Value != nil })
	return values, len(s.Rounds) - len(values)
}

// Point is a metric's value in one round. It is nil for a percentile that falls among lost
// queries, which counts as the highest in the median.
type Point struct {
	Round int      `json:"round"`
	Value *float64 `json:"value"`
}

// Latency holds percentiles of the merged histogram. Note says why any is nil.
type Latency struct {
	P50  *float64 `json:"p50"`
	P95  *float64 `json:"p95"`
	P99  *float64 `json:"p99"`
	Note Finding  `json:"note,omitempty"`
	// all holds every percentile that is a metric, by quantile.
	all map[float64]*float64
}

// stored returns those that summary.json has, by quantile.
func (l Latency) stored() map[float64]*float64 {
	return map[float64]*float64{0.5: l.P50, 0.95: l.P95, 0.99: l.P99}
}

// Value is the scenario's one figure for a metric, or nil: a percentile of the merged histogram,
// the loss over all queries, and otherwise the median of the trials.
func (s Scenario) Value(name string) *float64 {
	if !s.Pools(name) {
		return s.Metrics[name].Median
	}
	if q := metric.Named(name).Quantile; q > 0 {
		return cmp.Or(s.LatencyMS.all[q], s.LatencyMS.stored()[q])
	}
	return s.LossPercent
}

// Pools reports whether a metric is taken over all the queries of the scenario's trials.
func (s Scenario) Pools(name string) bool {
	return metric.Named(name).Is(metric.Pooled) && !s.NoLoad && !s.IsAnalysis
}

// Rounds counts those that have a trial, valid or not.
func (s Scenario) Rounds() int { return lo.CountBy(s.Trials, func(f Trial) bool { return !f.Retried }) }

// Warned reports whether the scenario has a warning of this kind.
func (s Scenario) Warned(kind WarningKind) bool { return slices.Contains(s.WarningKinds, kind) }

// warn keeps all that there is to say of the host's noise, and of the engine, in one warning each.
func (s *Scenario) warn(warnings ...Warning) {
	for _, w := range warnings {
		switch i := slices.Index(s.WarningKinds, w.Kind); {
		case w.Kind == WarnEngine && i >= 0:
			s.Warnings[i] = finding.Join(s.Warnings[i], w.Text)
			continue
		case w.Kind == WarnNoisyHost && i >= 0:
			s.Warnings[i] = finding.Join(s.Warnings[i], finding.Also.Of(w.Text))
			continue
		case w.Kind == WarnNoisyHost:
			w.Text = cmp.Or(finding.Unsteady.If(w.Text.Kind == finding.Spread, w.Text), finding.Noisy.Of(w.Text))
		}
		s.Warnings, s.WarningKinds = append(s.Warnings, w.Text), append(s.WarningKinds, w.Kind)
	}
}

func summarizeScenario(thePlan *plan.Plan, planned plan.Scenario, trials []*record.Trial) Scenario {
	examined := make([]Trial, len(trials))
	for i, t := range trials {
		examined[i] = examine(planned, *t, thePlan.WattsPerCore)
		examined[i].Record, examined[i].Retried = t, i+1 < len(trials) && trials[i+1].Round == t.Round
	}
	s := Scenario{Study: thePlan.Study, ID: planned.ID, Title: planned.Title, Profile: thePlan.Profile, PlannedRepeats: planned.Repeats, NoLoad: planned.Load.Engine == plan.NoEngine}
	if planned.Open {
		s.PlannedRepeats = max(s.PlannedRepeats, len(lo.UniqBy(trials, func(t *record.Trial) int { return t.Round })))
	}
	head := s
	s.gather(examined)
	if thePlan.Profile == plan.FirstPassProfile {
		s.warn(Warning{Kind: WarnProvisional, Text: finding.Provisional.Of()})
	}
	for name := range planned.Servers {
		// With no trial nothing was received. A server that keeps no count has none.
		if s.Repeats == 0 || s.Servers[name].Counters == nil {
			s.Received[name] += 0
		}
	}
	for i, part := range planned.Parts() {
		own := slices.Clone(examined)
		for j, f := range examined {
			if f.Valid {
				own[j] = f.parts[i]
				own[j].Record = f.Record
			}
		}
		p := head
		p.ID = part.ID
		if p.Title != "" {
			p.Title += strings.ReplaceAll(strings.TrimPrefix(part.ID, planned.ID), "/", ", ")
		}
		p.gather(own)
		s.Parts = append(s.Parts, p)
	}
	return s
}

// gather works out a scenario or a part from what each trial shows of it.
func (s *Scenario) gather(examined []Trial) {
	s.Trials, s.Warnings, s.WarningKinds, s.Invalid = examined, []Finding{}, []WarningKind{}, []Trial{}
	s.Absent = withhold(examined)
	s.Received, s.Rcodes, s.Servers = map[string]int64{}, map[string]int64{}, map[string]metric.Resources{}
	var (
		valid             []Trial
		warnings, reasons [][]Warning
		servers           = map[string][]metric.Resources{}
	)
	for _, f := range examined {
		if !f.Valid {
			s.Invalid = append(s.Invalid, f)
			reason := cmp.Or(finding.RunAgain.If(f.Retried, f.Reason), finding.LeftOut.Of(f.Reason))
			reasons = append(reasons, []Warning{{Kind: WarnInvalid, Text: reason}})
			continue
		}
		valid, warnings, reasons = append(valid, f), append(warnings, f.Warnings), append(reasons, nil)
		s.add(f.total)
		s.Measured.add(f.Measured)
		s.Replies = load.Tally{Replies: s.Replies}.Plus(load.Tally{Replies: f.Measured.Replies}).Replies
		for rcode, n := range f.Measured.Rcodes {
			s.Rcodes[rcode] += n
		}
		for name, used := range f.Servers {
			if n, counted := used.Counters[counter.Queries]; counted {
				s.Received[name] += int64(n)
			}
			servers[name] = append(servers[name], used)
		}
	}
	s.Valid, s.Repeats, s.Limit = !slices.ContainsFunc(s.Invalid, Trial.spoils), len(valid), commonLimit(valid)
	s.Generator = mergeResources(lo.Map(valid, func(f Trial, _ int) metric.Resources { return f.Generator }))
	s.addExported(valid)
	for name, used := range servers {
		s.Servers[name] = mergeResources(used)
	}
	s.Metrics, s.Noise = seriesOf(valid), noiseOf(valid)
	s.QPS = s.Metrics["qps"].Estimate
	s.warn(mergeWarnings(reasons)...)
	s.warn(mergeWarnings(warnings)...)
	if len(valid) > 0 && !s.NoLoad {
		s.Connection = commonConnection(valid)
		s.pool(load.Merge(lo.Map(valid, func(f Trial, _ int) load.Histogram { return f.Measured.Latency })...))
		s.warnOfAbsent()
		s.warnOfFigures()
	}
	if s.Repeats > 0 && s.Repeats < stats.MedianSamples {
		s.warn(Warning{Kind: WarnFewRepeats, Text: finding.FewRepeats.Of(stats.MedianSamples, s.Repeats)})
	}
}

func seriesOf(valid []Trial) map[string]Series {
	all, values := map[string]Series{}, map[string][]float64{}
	for _, f := range valid {
		own := maps.Clone(f.Values)
		for _, name := range f.AmongLost {
			own[name] = math.Inf(1)
		}
		for name, v := range own {
			series := all[name]
			series.Rounds = append(series.Rounds, Point{f.Round, finite(v)})
			if remark, ok := f.Remarks[name]; ok && series.Label != modelled {
				series.Remark = remark
			}
			all[name], values[name] = series, append(values[name], v)
		}
	}
	for name, series := range all {
		median := effectOf(stats.Median(values[name]))
		series.Estimate = Estimate{median.Value, median.Low, median.High}
		all[name] = series
	}
	return all
}

// pool works out the figures that are of all the trials' queries together.
func (s *Scenario) pool(h load.Histogram) {
	m, l := s.Measured, &s.LatencyMS
	loss := metric.LossShare(load.Tally{Sent: m.Sent, Lost: m.Lost})
	if s.Absent["loss_percent"] == nil {
		s.LossPercent = new(100 * loss)
	}
	l.all = map[float64]*float64{}
	var lost []Finding
	for _, p := range metric.All {
		if p.Quantile == 0 || s.Absent[p.Name] != nil || len(h) == 0 && m.Answered > 0 {
			continue
		}
		if ms, ok := h.QuantileMS(p.Quantile, m.Lost); ok {
			l.all[p.Quantile] = &ms
		} else if _, stored := l.stored()[p.Quantile]; stored {
			lost = append(lost, finding.Percentile.Of(100*p.Quantile))
		}
	}
	l.P50, l.P95, l.P99 = l.all[0.5], l.all[0.95], l.all[0.99]
	switch distorted := absentLatency(s.Absent); {
	case distorted != nil:
		l.Note, h = finding.LatencyLeftOut.Of(distorted), nil
	case m.Sent == 0 && m.Answered == 0:
		l.Note = finding.NoQueries.Of()
	case len(h) == 0 && m.Answered > 0:
		l.Note = finding.NoHistogram.Of()
	case len(lost) > 0:
		l.Note = finding.LostPercentiles.Of(lost, loss)
	}
	s.Histogram = h
}

// warnOfFigures adds the doubts that show only when trials are put together.
func (s *Scenario) warnOfFigures() {
	// Connections that are held idle have no rate or latency to doubt.
	if s.Measured.Sent == 0 || slices.ContainsFunc(s.Trials, func(f Trial) bool { return f.idle }) {
		return
	}
	if s.LatencyMS.Note != nil && absentLatency(s.Absent) == nil {
		s.warn(Warning{Kind: WarnNoPercentile, Text: s.LatencyMS.Note})
	}
	qps, _ := s.Metrics["qps"].Values()
	if len(qps) == 0 {
		return
	}
	if slowest, fastest := slices.Min(qps), slices.Max(qps); fastest > noisySpread*slowest {
		s.Noise.Spread = true
		s.warn(Warning{Kind: WarnNoisyHost, Text: finding.Spread.Of(slowest, fastest)})
	}
}

// addExported gives a count only if every trial has one, since it is set against the totals of them all.
func (s *Scenario) addExported(valid []Trial) {
	all := counter.Values{}
	for _, f := range valid {
		if f.exported == nil {
			return
		}
		for name, n := range f.exported {
			all[name] += n
		}
	}
	if len(all) > 0 {
		s.Exported, s.Received[plan.Own] = all, int64(all[counter.Queries])
	}
}
