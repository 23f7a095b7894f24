package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
)

// compared are those that Compare looks at unless it is told others. The mean stands in for
// the percentiles where an engine keeps no histogram.
var compared = []string{"qps", "capacity_qps", "answers_per_cpu_second", "p50_ms", "p95_ms", "p99_ms", "mean_ms"}

// Direction is which way a metric went from the baseline.
type Direction string

// The directions.
const (
	Better         Direction = "better"
	Worse          Direction = "worse"
	NotSignificant Direction = "not-significant"
	NotCompared    Direction = "not-compared"
)

// Comparison is one run against a baseline. Scenarios are named as study/id.
type Comparison struct {
	// Warnings say how the two runs differ, other than in their results.
	Warnings     []Finding        `json:"warnings"`
	Scenarios    []SharedScenario `json:"scenarios"`
	OnlyBaseline []string         `json:"only_in_baseline"`
	OnlyRun      []string         `json:"only_in_run"`
}

// SharedScenario is a scenario, a part or an analysis that both runs have.
type SharedScenario struct {
	Study    string    `json:"study"`
	ID       string    `json:"id"`
	Baseline Side      `json:"baseline"`
	Run      Side      `json:"run"`
	Changes  []Shift   `json:"changes"`
	Warnings []Finding `json:"warnings"`

	fates []fate
}

// Side is how a scenario went in one of the two runs.
type Side struct {
	Valid       bool      `json:"valid"`
	Repeats     int       `json:"repeats"`
	LossPercent *float64  `json:"loss_percent"`
	Limit       LimitKind `json:"limit"`
}

// Shift is one metric in both runs.
type Shift struct {
	Metric string `json:"metric"`
	// Baseline and Run are the geometric means of the trials, or where there is no ratio, each run's own figure.
	Baseline *float64 `json:"baseline"`
	Run      *float64 `json:"run"`
	// Ratio is the run's geometric mean over the baseline's, with Welch's interval.
	Ratio     Effect    `json:"ratio"`
	Direction Direction `json:"direction"`
	// Label is that of the figures, such as "modelled".
	Label string `json:"label,omitempty"`
	// Note says why there is no ratio or no interval.
	Note Finding `json:"note,omitempty"`
}

// Compare sets a run against a baseline. Their trials were not interleaved, so its intervals cover
// the noise within each run and not the drift between them.
func Compare(baseline, run *record.Run, metrics ...string) Comparison {
	c := Comparison{Warnings: runDifferences(baseline, run), Scenarios: []SharedScenario{}, OnlyBaseline: []string{}, OnlyRun: []string{}}
	before, after := Summarize(baseline), Summarize(run)
	for _, a := range before.Scenarios {
		b, ok := after.Scenario(a.Study, a.ID)
		if !ok {
			c.OnlyBaseline = append(c.OnlyBaseline, a.Study+"/"+a.ID)
			continue
		}
		shared := compareScenario(a, b, metrics)
		if changed := settingDifferences(planned(baseline, a), planned(run, b)); len(changed) > 0 {
			shared.Warnings = slices.Insert(shared.Warnings, 0, finding.SettingsDiffer.Of(changed))
		}
		c.Scenarios = append(c.Scenarios, shared)
		for _, part := range a.Parts {
			c.addDerived(part, after, metrics)
		}
	}
	for _, a := range before.Analyses {
		c.addDerived(a.scenario(), after, metrics)
	}
	for _, b := range after.Scenarios {
		if _, ok := before.Scenario(b.Study, b.ID); !ok {
			c.OnlyRun = append(c.OnlyRun, b.Study+"/"+b.ID)
		}
	}
	return c
}

// addDerived adds a part or an analysis. An analysis that has none of the metrics is of no account.
func (c *Comparison) addDerived(a Scenario, after Summary, metrics []string) {
	b, ok := after.Scenario(a.Study, a.ID)
	shared := compareScenario(a, b, metrics)
	switch {
	case a.IsAnalysis && len(shared.Changes) == 0:
	case !ok:
		c.OnlyBaseline = append(c.OnlyBaseline, a.Study+"/"+a.ID)
	default:
		c.Scenarios = append(c.Scenarios, shared)
	}
}

func planned(run *record.Run, s Scenario) plan.Scenario {
	p, _ := planOf(run, s.Study)
	scenario, _ := p.Scenario(s.ID)
	return scenario
}

func planOf(run *record.Run, name string) (plan.Plan, bool) {
	return lo.Find(run.Plans, func(p plan.Plan) bool { return p.Study == name })
}

func compareScenario(a, b Scenario, metrics []string) SharedScenario {
	side := func(s Scenario) Side { return Side{s.Valid, s.Repeats, s.LossPercent, s.Limit.Kind} }
	shared := SharedScenario{Study: a.Study, ID: a.ID, Baseline: side(a), Run: side(b), Changes: []Shift{},
		Warnings: []Finding{}, fates: fatesOf(a, b)}
	if len(metrics) == 0 {
		ranked := len(a.Histogram) > 0 && len(b.Histogram) > 0
		metrics = slices.DeleteFunc(slices.Clone(compared), func(name string) bool {
			return ranked && metric.Named(name).Is(metric.OfWaits)
		})
	}
	for _, metric := range metrics {
		if len(a.Metrics[metric].Rounds)+len(b.Metrics[metric].Rounds) > 0 ||
			cmp.Or(a.Absent[metric], b.Absent[metric]) != nil {
			shared.Changes = append(shared.Changes, changeOf(a, b, metric))
		}
	}
	whose := []finding.Kind{finding.Baseline, finding.ThisRun}
	for i, s := range []Scenario{a, b} {
		for j, kind := range s.WarningKinds {
			switch kind {
			case WarnInvalid, WarnGeneratorBound, WarnCache, WarnCacheMissed, WarnRateMissed, WarnNoisyHost,
				WarnSearchRange:
				shared.Warnings = append(shared.Warnings, finding.InRun.Of(whose[i], s.Warnings[j]))
			}
		}
	}
	if a.Limit.Kind != b.Limit.Kind && min(a.Repeats, b.Repeats) > 0 {
		shared.Warnings = append(shared.Warnings, finding.LimitChanged.Of(a.Limit.Kind, b.Limit.Kind))
	}
	return shared
}

func changeOf(a, b Scenario, name string) Shift {
	c := Shift{Metric: name, Baseline: a.Value(name), Run: b.Value(name), Direction: NotCompared}
	labelBefore, labelAfter := a.Metrics[name].Label, b.Metrics[name].Label
	c.Label = cmp.Or(labelAfter, labelBefore)
	// Values off the scale have no logarithm: a percentile among lost queries, or a zero.
	onScale := func(s Scenario) (values []float64, above, below int) {
		all, above := s.Metrics[name].Values()
		values = slices.DeleteFunc(slices.Clone(all), func(v float64) bool { return v <= 0 })
		return values, above, len(all) - len(values)
	}
	before, aboveBefore, belowBefore := onScale(a)
	after, aboveAfter, belowAfter := onScale(b)
	nBefore, nAfter := len(a.Metrics[name].Rounds), len(b.Metrics[name].Rounds)
	enough := min(nBefore, nAfter) >= stats.MeanSamples
	zero := func(s Scenario) bool {
		return !slices.ContainsFunc(s.Metrics[name].Rounds,
			func(p Point) bool { return p.Value == nil || *p.Value != 0 })
	}
	direct := func(rose bool) {
		c.Direction = Worse
		if rose == metric.Named(name).Is(metric.Higher) {
			c.Direction = Better
		}
	}
	switch {
	case cmp.Or(a.Absent[name], b.Absent[name]) != nil:
		c.Note = finding.EngineDistorts.Of()
	case min(nBefore, nAfter) == 0:
		c.Note = finding.InOneRun.Of()
	case (labelBefore == modelled) != (labelAfter == modelled):
		c.Label, c.Note = "", finding.ModelledInOne.Of()
	case zero(a) && zero(b):
		c.Direction, c.Note = NotSignificant, finding.ZeroInBoth.Of()
	case len(before) < nBefore || len(after) < nAfter:
		offScale, where := finding.ZeroIn, finding.SomeTrials
		if aboveBefore+aboveAfter > 0 {
			offScale = finding.LostIn
		}
		// With every trial of one run off the scale and none of the other, the direction is plain.
		if enough && len(before) == nBefore && max(aboveAfter, belowAfter) == nAfter {
			direct(aboveAfter > 0)
			where = finding.AllOfRun
		} else if enough && len(after) == nAfter && max(aboveBefore, belowBefore) == nBefore {
			direct(belowBefore > 0)
			where = finding.AllOfBaseline
		}
		c.Note = offScale.Of(where)
	default:
		c.Ratio = effectOf(stats.Welch(stats.Logs(after), stats.Logs(before)).Exp())
		c.Baseline, c.Run = new(stats.Mean(stats.Logs(before)).Exp().Center), new(stats.Mean(stats.Logs(after)).Exp().Center)
		if !enough {
			c.Note = finding.NeedsRepeats.Of(stats.MeanSamples)
		} else if c.Ratio.Excludes(1) {
			direct(*c.Ratio.Value > 1)
		} else {
			c.Direction = NotSignificant
		}
	}
	return c
}
