package stats

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestIntervals(t *testing.T) {
	inf := math.Inf(1)
	// Student's sleep data: the extra hours that ten patients slept under two drugs.
	first := []float64{0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2}
	second := []float64{1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}
	for name, c := range map[string]struct{ got, want Interval }{
		"paired":             {Mean(Differences(first, second)), Interval{-1.58, -2.4599, -0.7001}},
		"unpaired":           {Welch(first, second), Interval{-1.58, -3.3655, 0.2055}},
		"a ratio":            {Mean(Logs([]float64{2, 2, 2})).Exp(), Interval{2, 2, 2}},
		"no spread":          {Welch([]float64{3, 3, 3}, []float64{1, 1, 1}), Interval{2, 2, 2}},
		"a mean of two":      {Mean([]float64{1, 3}), Interval{2, -inf, inf}},
		"two against ten":    {Welch([]float64{1, 3}, first), Interval{1.25, -inf, inf}},
		"a median of five":   {Median([]float64{5, 1, 4, 2, 3}), Interval{3, -inf, inf}},
		"a median of six":    {Median([]float64{5, 1, 4, 2, 3, 60}), Interval{3.5, 1, 60}},
		"some beyond sight":  {Median([]float64{1, 2, 3, 4, inf, inf, inf}), Interval{4, 1, inf}},
		"half beyond sight":  {Median([]float64{1, inf}), Interval{inf, -inf, inf}},
		"projected to forty": {Project(Differences(first, second), 40, Confidence), Interval{-1.58, -1.9734, -1.1866}},
	} {
		if !cmp.Equal(c.got, c.want, cmpopts.EquateApprox(0, 1e-4)) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestMedianKeepsTheOrderOfItsInput(t *testing.T) {
	values := []float64{3, 1, 2}
	if Median(values); !slices.Equal(values, []float64{3, 1, 2}) {
		t.Errorf("the input became %v", values)
	}
}
