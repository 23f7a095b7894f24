package analysis

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// Effect is an estimate with its 95% interval. Low and High are nil with too few repeats, and
// Value too where there is nothing to estimate from.
type Effect struct {
	Value *float64 `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

func effectOf(i stats.Interval) Effect {
	if finite(i.Low) == nil || finite(i.High) == nil {
		return Effect{Value: finite(i.Center)}
	}
	return Effect{finite(i.Center), &i.Low, &i.High}
}

// Excludes reports whether there is an interval and v lies outside it.
func (e Effect) Excludes(v float64) bool { return e.Low != nil && (*e.Low > v || *e.High < v) }

// Times is the effect as a ratio, as in "0.83× (0.79 to 0.88)".
func (e Effect) Times() Finding { return finding.Text.Of(finding.Ratio(e)) }

// Paired is scenario A against scenario B, over the rounds in which both have a value.
type Paired struct {
	A     string `json:"a"`
	B     string `json:"b"`
	Pairs int    `json:"pairs"`
	// Way is how the pairs were measured. Those at once have no Difference.
	Way plan.Way `json:"way"`
	// Ratio is A / B, the geometric mean over the pairs. It has no value if either was ever zero or below.
	Ratio Effect `json:"ratio"`
	// Difference is the mean of A - B, in the metric's unit.
	Difference Effect `json:"difference"`
	// AmongLost counts rounds in which a percentile fell among lost queries. Those are the slowest
	// rounds, so the others would give a biased effect, and none is given.
	AmongLost int `json:"among_lost,omitempty"`

	logRatios, differences []float64
	meanA, meanB           float64
}

// Pair compares two scenarios round by round, which cancels drift that is slower than a round.
func Pair(a, b Scenario, metric string) Paired { return pairWithout(nil, a, b, metric) }

// pairArms leaves out the rounds in which two arms of a block ran apart, as one does that a resumed run makes up for.
func pairArms(a, b Scenario, metric string) Paired {
	var apart []int
	for _, f := range slices.Concat(a.Trials, b.Trials) {
		if block := f.Record.Block; !f.Retried && block != nil && !lo.Every(block.Arms, []string{a.ID, b.ID}) {
			apart = append(apart, f.Round)
		}
	}
	return pairWithout(apart, a, b, metric)
}

func pairWithout(rounds []int, a, b Scenario, metric string) Paired {
	p := Paired{A: a.ID, B: b.ID, Way: plan.Alone}
	var as, bs []float64
	others := b.Metrics[metric].Rounds
	for _, point := range a.Metrics[metric].Rounds {
		switch i := slices.IndexFunc(others, func(o Point) bool { return o.Round == point.Round }); {
		case i < 0 || slices.Contains(rounds, point.Round):
		case point.Value == nil || others[i].Value == nil:
			p.AmongLost++
		default:
			as, bs = append(as, *point.Value), append(bs, *others[i].Value)
		}
	}
	p.Pairs = len(as)
	if p.Pairs == 0 || p.AmongLost > 0 {
		return p
	}
	p.differences = stats.Differences(as, bs)
	p.Difference = effectOf(stats.Mean(p.differences))
	p.meanA, p.meanB = stats.Mean(as).Center, stats.Mean(bs).Center
	if min(slices.Min(as), slices.Min(bs)) > 0 {
		p.logRatios = stats.Differences(stats.Logs(as), stats.Logs(bs))
		p.Ratio = effectOf(stats.Mean(p.logRatios).Exp())
		p.meanA, p.meanB = stats.Mean(stats.Logs(as)).Exp().Center, stats.Mean(stats.Logs(bs)).Exp().Center
	}
	return p
}

// compare is Pair, from the trials that tell most. If those at once would mislead, it says why.
func (e evidence) compare(a, b Scenario, name string, byRatio bool) (_ Paired, doubt Finding) {
	own, m := Pair(a, b, name), metric.Named(name)
	if block := e.plan.BlockOf(a.ID); a.ID != b.ID && slices.Contains(block.Arms, b.ID) {
		own = pairArms(a, b, name)
		own.Way = block.Way
		return own, nil
	}
	sharedA, sharedB := plan.Shared(a.ID), plan.Shared(b.ID)
	if !byRatio || !m.OfSharedCores() || a.ID == b.ID || !slices.Contains(e.plan.BlockOf(sharedA).Arms, sharedB) {
		return own, nil
	}
	alone, full := stats.Strict(own.logRatios).Exp(), a.Limit.outOfCPU()
	use, perCPUSecond := "server_cpu_percent", "answers_per_cpu_second"
	if full == LimitGeneratorCPU {
		use, perCPUSecond = "generator_cpu_percent", "answers_per_generator_cpu_second"
	}
	// Shares of a core are never quite equal, so throughput is taken for each second of the CPU that limits it.
	shared := Pair(e.scenarios[sharedA], e.scenarios[sharedB], lo.Ternary(m.Is(metric.Throughput), perCPUSecond, name))
	// An arm that takes much less than the other is held back there by something else.
	shares := Pair(e.scenarios[sharedA], e.scenarios[sharedB], use).Ratio.Value
	switch {
	case slices.ContainsFunc(slices.Concat(e.scenarios[sharedA].Invalid, e.scenarios[sharedB].Invalid), Trial.spoils):
		return own, finding.SharingSpoilt.Of(a.ID, b.ID)
	case shared.Ratio.Low == nil:
		return own, nil
	case a.worksBehind() || b.worksBehind():
		return own, finding.SharedUpstream.Of(a.ID, b.ID)
	case full == "" || b.Limit.outOfCPU() != full || shares == nil || math.Abs(math.Log(*shares)) > saturatedRoom:
		return own, finding.UnlikeLimits.Of(a.ID, b.ID)
	case alone.Low > *shared.Ratio.High || alone.High < *shared.Ratio.Low:
		return own, finding.SharingDisagrees.Of(a.ID, b.ID, shared.Ratio.Times())
	}
	shared.A, shared.B, shared.Way, shared.Difference = a.ID, b.ID, plan.AtOnce, Effect{}
	return shared, nil
}

// worksBehind reports whether many queries went on to another server.
func (s Scenario) worksBehind() bool {
	const manyPercent = 10
	return len(s.Servers) > 1 && lo.FromPtr(s.Value("upstream_percent")) > manyPercent
}
