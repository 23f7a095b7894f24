package model

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Line is y = Slope·x + Intercept.
type Line struct {
	Slope     float64 `json:"slope"`
	Intercept float64 `json:"intercept"`
}

// At returns y.
func (l Line) At(x float64) float64 { return l.Slope*x + l.Intercept }

// Estimator is a way to fit a line.
type Estimator string

// The estimators. Theil-Sen takes the median slope between pairs of points, so outliers hardly move it.
const (
	LeastSquares Estimator = "least-squares"
	TheilSen     Estimator = "theil-sen"
)

// Estimators lists them.
var Estimators = []Estimator{LeastSquares, TheilSen}

// Title is its name in a sentence.
func (e Estimator) Title() string {
	if e == TheilSen {
		return "Theil-Sen"
	}
	return "least squares"
}

func (e Estimator) String() string { return string(e) }

// Set implements pflag.Value.
func (e *Estimator) Set(text string) error {
	if !slices.Contains(Estimators, Estimator(text)) {
		return fmt.Errorf("choose %s or %s", LeastSquares, TheilSen)
	}
	*e = Estimator(text)
	return nil
}

// Type implements pflag.Value.
func (Estimator) Type() string { return "name" }

// mostPairs bounds Theil-Sen's work, which would grow with the square of the points. Beyond it, a
// fixed random sample of pairs stands for all.
const mostPairs = 100_000

// fit needs two different values of x.
func (e Estimator) fit(x, y []float64) Line {
	if e != TheilSen {
		intercept, slope := stat.LinearRegression(x, y, nil, false)
		return Line{slope, intercept}
	}
	var slopes []float64
	pair := func(i, j int) {
		if x[i] != x[j] {
			slopes = append(slopes, (y[i]-y[j])/(x[i]-x[j]))
		}
	}
	if n := len(x); n*(n-1)/2 <= mostPairs {
		for i := range n {
			for j := range i {
				pair(i, j)
			}
		}
	} else {
		// This pair differs even if nearly all others are ties.
		pair(slices.Index(x, slices.Min(x)), slices.Index(x, slices.Max(x)))
		random := rand.New(rand.NewPCG(1, 1))
		for range mostPairs {
			pair(random.IntN(n), random.IntN(n))
		}
	}
	slope, rests := Median(slopes), make([]float64, len(x))
	for i := range x {
		rests[i] = y[i] - slope*x[i]
	}
	return Line{slope, Median(rests)}
}

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
