package sizing

import (
	"math"
	"slices"

	"github.com/samber/lo"
)

// tailShare of the queries lie beyond the 99th percentile, so nothing rarer can move it.
const tailShare = 0.01

// flows are what one or more cores carry together.
type flows []Flow

// times scales the rates, and leaves the connections.
func (fs flows) times(factor float64) flows {
	scaled := slices.Clone(fs)
	for i := range scaled {
		scaled[i].QPS *= factor
		scaled[i].HandshakesPerSecond *= factor
		scaled[i].MissesPerSecond *= factor
	}
	return scaled
}

func (f Flow) queryCores(utilisation float64) float64 {
	return f.QPS * f.cost.queryUS(utilisation) / 1e6
}

func (f Flow) missCores(utilisation float64) float64 {
	return f.MissesPerSecond * f.cost.missUS(utilisation) / 1e6
}

func (f Flow) handshakeCores() float64 {
	if f.HandshakesPerSecond == 0 {
		return 0
	}
	return f.HandshakesPerSecond * f.cost.Handshake.CPUUS / 1e6
}

// work is the CPU that the flows take on cores that are so busy, in cores.
func (fs flows) work(busy float64) float64 {
	return lo.SumBy(fs, func(f Flow) float64 { return f.queryCores(busy) + f.missCores(busy) + f.handshakeCores() })
}

// uncertainty is the factor by which that may be off, either way.
func (fs flows) uncertainty(utilisation float64) (factor float64) {
	for i, f := range fs {
		factor += f.cost.Uncertainty * fs[i:i+1].work(utilisation) / fs.work(utilisation)
	}
	return factor
}

// utilisation is that of one core that carries the flows, and is at most ceiling. A query's cost
// depends on it, so it is the point at which the two agree.
func (fs flows) utilisation(ceiling float64) float64 {
	low, high := 0.0, ceiling
	for range 40 {
		if middle := (low + high) / 2; fs.work(middle) > middle {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// p99 is that of the slowest transport on one core that carries the flows. It is infinite where
// queries were lost at that utilisation. measured is false if any of it is a model's.
func (fs flows) p99(utilisation float64) (ms float64, measured bool) {
	measured = true
	var handshakeCores, handshakes float64
	for _, f := range fs {
		own := f.cost.between(utilisation, f.cost.worstP99)
		if top := f.cost.busiest().Utilisation; utilisation > top {
			// The wait at a queue with random arrivals grows as 1 / (1 - utilisation).
			own, measured = own*(1-top)/(1-utilisation), false
		}
		if f.HandshakesPerSecond >= tailShare*f.QPS {
			own, measured = own+f.cost.Handshake.LatencyMS, false
		}
		if math.IsNaN(own) { // no part of an infinite p99, which is at its neighbour's very utilisation
			own = math.Inf(1)
		}
		ms = max(ms, own)
		handshakeCores += f.handshakeCores()
		handshakes += f.HandshakesPerSecond
	}
	if handshakeCores >= tailShare {
		// Other clients' queries wait while the core does a handshake.
		ms, measured = ms+1000*handshakeCores/handshakes/(1-utilisation), false
	}
	return ms, measured
}

// worstP99 is the highest up to a point, so that a lucky trial cannot vouch for a busier core.
func (c *Cost) worstP99(upTo int) (ms float64) {
	for _, p := range c.Queries[:upTo+1] {
		if p.P99MS == nil {
			return math.Inf(1)
		}
		ms = max(ms, *p.P99MS)
	}
	return ms
}
