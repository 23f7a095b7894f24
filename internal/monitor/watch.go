package monitor

import (
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/samber/lo"

	"dnslab/internal/load"
)

// edgesUS are the histogram's upper bounds: ten to a decade, from 10 µs to 10 s.
var edgesUS = func() []float64 {
	var edges []float64
	for decade := 10.0; decade < 1e7; decade *= 10 {
		for _, tenths := range []float64{10, 12, 15, 20, 25, 30, 40, 50, 60, 80} {
			edges = append(edges, decade*tenths/10)
		}
	}
	return append(edges, 1e7, math.Inf(1))
}()

// shortestSeconds is the shortest interval that gets gauges. A rate over less is mostly chance.
const shortestSeconds = 0.2

// Watch follows one load. It is a load.Observer.
//
// Counters start from zero with each load and are stamped at the end of an interval. Since rate()
// smears a load of a few seconds, each interval also has gauges, which are stamped at its start and
// so cover exactly the time that they describe.
type Watch struct {
	feed *Feed
	base series

	mu sync.Mutex
	// startMS is time zero, and lastMS the end of the latest interval.
	startMS, lastMS int64
	// totals is nil unless the load runs.
	totals, gauges map[series]float64
}

// Observe returns the observer for one load. Call its End when the load has ended.
func (f *Feed) Observe(study, scenario string, transport load.Transport) *Watch {
	return &Watch{feed: f, base: series{study: study, scenario: scenario, transport: string(transport)}}
}

// Started implements load.Observer.
func (w *Watch) Started() {
	w.End()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.startMS = w.feed.fresh()
	w.lastMS = w.startMS
	w.totals = map[series]float64{w.base.named("trial_info"): 1}
	w.count(load.Tally{})
	w.feed.send(at(w.startMS, w.totals))
}

// Interval implements load.Observer.
func (w *Watch) Interval(interval load.Interval) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.totals == nil {
		return
	}
	from := w.lastMS
	w.lastMS = max(from+1, w.startMS+int64(math.Round(interval.EndSeconds*1000)))
	gauges := w.gauge(interval.Tally)
	gone := lo.OmitByKeys(w.gauges, lo.Keys(gauges))
	w.count(interval.Tally)
	w.feed.send(slices.Concat(at(from, gauges), ended(from, gone), at(w.lastMS, w.totals)))
	w.gauges = gauges
}

// End marks the load's series as ended. It is safe to call twice, and on a load that never started.
func (w *Watch) End() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := max(w.feed.fresh(), w.lastMS+1)
	w.feed.send(append(ended(w.lastMS, w.gauges), ended(now, w.totals)...))
	w.totals, w.gauges = nil, nil
}

func (w *Watch) count(t load.Tally) {
	w.totals[w.base.named("load_sent_total")] += float64(t.Sent)
	w.totals[w.base.named("load_answered_total")] += float64(t.Answered)
	w.totals[w.base.named("load_lost_total")] += float64(t.Unanswered())
	for rcode, n := range t.Rcodes {
		w.totals[w.base.named("load_responses_total").with("rcode", rcode)] += float64(n)
	}
	if len(t.Latency) == 0 {
		return
	}
	var count, sumUS float64
	rest := t.Latency
	for _, edge := range edgesUS {
		for ; len(rest) > 0 && middleUS(rest[0]) <= edge; rest = rest[1:] {
			count += float64(rest[0].Count)
			sumUS += float64(rest[0].Count) * middleUS(rest[0])
		}
		seconds := strconv.FormatFloat(edge/1e6, 'f', -1, 64)
		w.totals[w.base.named("load_latency_seconds_bucket").with("le", seconds)] += count
	}
	w.totals[w.base.named("load_latency_seconds_count")] += count
	w.totals[w.base.named("load_latency_seconds_sum")] += sumUS / 1e6
}

func middleUS(b load.Bucket) float64 { return float64(b.LowUS+b.HighUS) / 2 }

func (w *Watch) gauge(t load.Tally) map[series]float64 {
	if t.Seconds < shortestSeconds {
		return nil
	}
	gauges := map[series]float64{
		w.base.named("load_sent_per_second"):     float64(t.Sent) / t.Seconds,
		w.base.named("load_answered_per_second"): t.QPS(),
		w.base.named("load_lost_per_second"):     float64(t.Unanswered()) / t.Seconds,
	}
	if t.Opened > 0 {
		gauges[w.base.named("load_opened_per_second")] = float64(t.Opened) / t.Seconds
	}
	for rcode, n := range t.Rcodes {
		gauges[w.base.named("load_responses_per_second").with("rcode", rcode)] = float64(n) / t.Seconds
	}
	// Answered queries only: a loss is seen a timeout later, so it belongs to another interval.
	for name, q := range map[string]float64{"0.5": 0.5, "0.95": 0.95, "0.99": 0.99} {
		if ms, ok := t.Latency.QuantileMS(q, 0); ok {
			gauges[w.base.named("load_latency_quantile_seconds").with("quantile", name)] = ms / 1000
		}
	}
	return gauges
}

func at(ms int64, values map[series]float64) []sample {
	return lo.MapToSlice(values, func(s series, value float64) sample { return sample{s, ms, value} })
}

// ended marks the end of each of some series.
func ended(ms int64, values map[series]float64) []sample {
	return lo.MapToSlice(values, func(s series, _ float64) sample { return sample{s, ms, stale} })
}
