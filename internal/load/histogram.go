package load

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
)

// Bucket counts latencies from LowUS to HighUS microseconds, both included.
type Bucket struct {
	LowUS, HighUS, Count int64
}

// MarshalJSON writes [low, high, count], since a record holds thousands of them.
func (b Bucket) MarshalJSON() ([]byte, error) {
	return json.Marshal([3]int64{b.LowUS, b.HighUS, b.Count})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (b *Bucket) UnmarshalJSON(data []byte) error {
	var v [3]int64
	err := json.Unmarshal(data, &v)
	*b = Bucket{v[0], v[1], v[2]}
	return err
}

// Histogram is the non-empty buckets in rising order. Each engine keeps its own fixed edges, so
// histograms of one engine merge exactly.
type Histogram []Bucket

// Merge adds histograms.
func Merge(histograms ...Histogram) Histogram {
	all := slices.Concat(histograms...)
	slices.SortFunc(all, func(a, b Bucket) int {
		return cmp.Or(cmp.Compare(a.LowUS, b.LowUS), cmp.Compare(a.HighUS, b.HighUS))
	})
	var merged Histogram
	for _, b := range all {
		if n := len(merged) - 1; n >= 0 && merged[n].LowUS == b.LowUS && merged[n].HighUS == b.HighUS {
			merged[n].Count += b.Count
		} else {
			merged = append(merged, b)
		}
	}
	return slices.DeleteFunc(merged, func(b Bucket) bool { return b.Count == 0 })
}

// Count is the number of latencies held.
func (h Histogram) Count() (n int64) {
	for _, b := range h {
		n += b.Count
	}
	return n
}

// QuantileMS returns the q-quantile in milliseconds, ranking unanswered queries as the slowest.
// It returns false when the quantile falls among those, or when there is nothing to rank.
func (h Histogram) QuantileMS(q float64, unanswered int64) (float64, bool) {
	// The small term keeps 0.95 * 100 from rounding up to rank 96.
	rank := max(1, int64(math.Ceil(q*float64(h.Count()+unanswered)-1e-9)))
	for _, b := range h {
		if rank <= b.Count {
			return float64(b.LowUS+b.HighUS) / 2000, true
		}
		rank -= b.Count
	}
	return 0, false
}
