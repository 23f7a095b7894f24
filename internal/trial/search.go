package trial

import (
	"fmt"
	"math"
	"slices"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// confirmations bounds the long loads of one search.
const confirmations = 6

// search finds the highest rate that holds. Short loads double the rate until one fails, then halve
// the gap; a long load must confirm the outcome, and the rate steps down until one does.
func search(s plan.Search, rcodes []string, try func(rate float64, confirm bool) (load.Spec, load.Outcome, error)) (*record.Search, error) {
	found := &record.Search{}
	var failure error
	// The user's own queries may draw some errors at any rate. The first load shows their share.
	var usualErrors float64
	holds := func(rate float64, confirm bool) bool {
		// A pause of the host can fail one short load. A near miss gets a second.
		for tries := 0; tries < 2 && failure == nil; tries++ {
			spec, outcome, err := try(rate, confirm)
			if err != nil {
				failure = err
				return false
			}
			measured := outcome.Measured
			if found.Steps == nil {
				usualErrors = min(0.5, float64(measured.Errors())/float64(max(1, measured.Answered)))
			}
			why := broken(s, rcodes, usualErrors, measured)
			if outcome.Backlogged(spec.Shape) {
				why = fmt.Sprintf("a backlog grew, with %.0f answers a second", measured.QPS())
			}
			found.Steps = append(found.Steps, record.Step{Rate: rate, Confirm: confirm, Held: why == "", Why: why})
			if why == "" || confirm || float64(min(measured.Answered, measured.Arrivals())) < 0.9*float64(measured.Intended) {
				return why == ""
			}
		}
		return false
	}

	// A rate of 0 would be a closed loop.
	floor, precision := max(1, math.Round(float64(s.From))), float64(s.Precision)
	ceiling := max(floor, math.Round(float64(s.To)))
	low, high := 0.0, floor
	for low < ceiling && holds(high, false) {
		low, high = high, min(2*high, ceiling)
	}
	for low > 0 && high > low*(1+precision) && high-low > 1 {
		if middle := math.Round(math.Sqrt(low * high)); holds(middle, false) {
			low = middle
		} else {
			high = middle
		}
	}
	for tries, step := 0, precision; low > 0 && tries < confirmations; tries, step = tries+1, step*1.5 {
		if holds(low, true) {
			found.CapacityQPS, found.AtCeiling = low, low == ceiling
			break
		} else if low == floor {
			break
		}
		low = max(floor, math.Floor(low/(1+step)))
	}
	return found, failure
}

// broken names the limit that a load broke, or returns nothing.
func broken(s plan.Search, rcodes []string, usualErrors float64, t load.Tally) string {
	good := t.Answered
	if len(rcodes) == 0 {
		good -= max(0, t.Errors()-int64(usualErrors*float64(t.Answered)))
	}
	for rcode, count := range t.Rcodes {
		if len(rcodes) > 0 && !slices.Contains(rcodes, rcode) {
			good -= count
		}
	}
	// The query that is due at the very end may fall on either side of it.
	intended := max(1, t.Sent, t.Intended-1)
	if missing := 1 - float64(good)/float64(intended); good == 0 || missing > float64(s.Loss) {
		return fmt.Sprintf("%.2f%% of the intended queries got no expected answer, over the limit of %.3g%%", 100*missing, 100*float64(s.Loss))
	}
	p99, ok := t.Latency.QuantileMS(0.99, t.Unanswered())
	switch limit := float64(s.P99) / float64(time.Millisecond); {
	case len(t.Latency) == 0:
		return "the engine keeps no percentiles, so p99 cannot be judged"
	case !ok:
		return "p99 falls among lost queries"
	case p99 > limit:
		return fmt.Sprintf("p99 was %.3g ms, over the limit of %v", p99, s.P99)
	}
	return ""
}
