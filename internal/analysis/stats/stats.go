// Package stats works out 95% intervals. It knows nothing of DNS or of printing.
package stats

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Confidence is the level of every interval.
	Confidence = 0.95
	// Stopping is the level at which an interval must settle a question for rounds to stop early. Looking
	// at the usual level after each round would call far more than one twin in twenty different.
	Stopping = 0.999
	// MedianSamples is the fewest values whose median has an interval.
	MedianSamples = 6
	// MeanSamples is the fewest values that a t interval is made from. Two would give one, but from
	// a spread that is little more than a guess.
	MeanSamples = 3
)

// Interval is an estimate and its bounds. A bound that the values cannot give is infinite.
type Interval struct {
	Center, Low, High float64
}

// Exp turns an interval of logarithms into one of ratios.
func (i Interval) Exp() Interval {
	return Interval{math.Exp(i.Center), math.Exp(i.Low), math.Exp(i.High)}
}

func unbounded(center float64) Interval { return Interval{center, math.Inf(-1), math.Inf(1)} }

// Median gives the median, with an interval that assumes no distribution. A value of +Inf is one
// known only to be above the others.
func Median(values []float64) Interval {
	if len(values) == 0 {
		return unbounded(math.NaN())
	}
	// benchmath sorts in place.
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, Confidence)
	// Its own median interpolates, which gives NaN beside an infinite value.
	n := len(values)
	center := (sample.Values[(n-1)/2] + sample.Values[n/2]) / 2
	if n < MedianSamples {
		return unbounded(center)
	}
	return Interval{center, summary.Lo, summary.Hi}
}

// Mean gives the mean with Student's t interval. For pairs, pass their differences.
func Mean(values []float64) Interval { return Project(values, len(values), Confidence) }

// Strict is Mean at the level Stopping.
func Strict(values []float64) Interval { return Project(values, len(values), Stopping) }

// Project gives the interval, at a level, that n values with the mean and spread of these would have.
func Project(values []float64, n int, level float64) Interval {
	if len(values) < MeanSamples {
		return unbounded(stat.Mean(values, nil))
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	return around(mean, deviation/math.Sqrt(float64(n)), float64(n-1), level)
}

// Welch gives the mean of a less the mean of b, for unpaired samples whose spreads may differ.
func Welch(a, b []float64) Interval {
	meanA, varianceA := stat.MeanVariance(a, nil)
	meanB, varianceB := stat.MeanVariance(b, nil)
	if min(len(a), len(b)) < MeanSamples {
		return unbounded(meanA - meanB)
	}
	na, nb := float64(len(a)), float64(len(b))
	ea, eb := varianceA/na, varianceB/nb
	return around(meanA-meanB, math.Sqrt(ea+eb), (ea+eb)*(ea+eb)/(ea*ea/(na-1)+eb*eb/(nb-1)), Confidence)
}

func around(center, standardError, freedom, level float64) Interval {
	// Rounding can take the variance of equal values just below zero, and its root to NaN.
	if standardError == 0 || math.IsNaN(standardError) {
		return Interval{center, center, center}
	}
	half := standardError * distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1+level)/2)
	return Interval{center, center - half, center + half}
}

// Logs returns the logarithm of each value.
func Logs(values []float64) []float64 {
	return lo.Map(values, func(v float64, _ int) float64 { return math.Log(v) })
}

// Differences returns a[i] - b[i] for each pair.
func Differences(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
