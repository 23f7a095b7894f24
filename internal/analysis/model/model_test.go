package model

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

var truth = Model{{0.95, 4}, {0.3, 12}, {2.1, -6}, {0.6, 9}}

// traffic follows truth through two swings of the rate, with this much noise in each line.
func traffic(seed uint64, n int, noise float64) []Slot {
	random := rand.New(rand.NewPCG(seed, 0))
	slots := make([]Slot, n)
	for i := range slots {
		slots[i][Q] = 1000 + 700*math.Sin(4*math.Pi*float64(i)/float64(n))
		for from, line := range truth {
			slots[i][from+1] = line.At(slots[i][from]) + noise*random.NormFloat64()
		}
	}
	return slots
}

func near(got, want, within float64) bool { return math.Abs(got-want) <= within }

func recovers(m Model) bool {
	for i, line := range m {
		if !near(line.Slope, truth[i].Slope, 0.02*truth[i].Slope) || !near(line.Intercept, truth[i].Intercept, 5) {
			return false
		}
	}
	return true
}

func TestFitRecoversParameters(t *testing.T) {
	// Theil-Sen takes every pair of 300 slots, and a sample of those of 5,000.
	for seed, n := range []int{300, 300, 5000} {
		for _, by := range Estimators {
			if m, err := Fit(traffic(uint64(seed), n, 5), by); err != nil || !recovers(m) {
				t.Errorf("%s, %d slots: got %v, %v; want %v", by, n, m, err, truth)
			}
		}
	}
}

func TestOnlyTheilSenIgnoresOutliers(t *testing.T) {
	slots := traffic(7, 400, 2)
	for i := 0; i < len(slots); i += 20 {
		slots[i][1+i/20%4] *= 4
	}
	if m, _ := Fit(slots, TheilSen); !recovers(m) {
		t.Errorf("Theil-Sen gives %v, want %v", m, truth)
	}
	if m, _ := Fit(slots, LeastSquares); recovers(m) {
		t.Errorf("the outliers are too mild to move least squares: %v", m)
	}
}

func TestComposedFollowsThePaper(t *testing.T) {
	const r, as, s, av, b1, b2, b3, b4 = 0.95, 0.3, 2.1, 0.6, 4, 12, -6, 9
	for share, m := range map[float64]Model{as: truth, 1: truth.WithSignedShare(1)} {
		a, b := av*s*share*r, av*(s*(share*b1+b2)+b3)+b4
		if got := m.Composed(); !near(got.Slope, a, 1e-12) || !near(got.Intercept, b, 1e-12) {
			t.Errorf("with a signed share of %v: got %v, want a = %v and b = %v", share, got, a, b)
		}
		if q, ok := m.Outgoing(a*1738 + b); !ok || !near(q, 1738, 1e-6) {
			t.Errorf("Outgoing gives %v, %v; want 1738", q, ok)
		}
	}
}

func TestHeldOutR2(t *testing.T) {
	if r2, ok := HeldOutR2(traffic(1, 50, 0), LeastSquares); !ok || !near(r2, 1, 1e-9) {
		t.Errorf("without noise: %v, %v", r2, ok)
	}
	// A line scores zero or more on the points that it was fitted to, so this needs true holding out.
	slots := make([]Slot, 10)
	for i := range slots {
		q := float64(100 + i)
		slots[i] = Slot{q, q, q, q, 50 + math.Abs(float64(i)-4.5)}
	}
	if r2, ok := HeldOutR2(slots, LeastSquares); !ok || r2 > -0.5 {
		t.Errorf("on a V shape: %v, %v; want well below zero", r2, ok)
	}
}

func TestFitRefuses(t *testing.T) {
	unsigned := traffic(1, 10, 0)
	for i := range unsigned {
		unsigned[i][Rs] = 0
	}
	for want, slots := range map[string][]Slot{"at least 5 time slots": traffic(1, 4, 0), "Rs (signed responses) is 0 in every": unsigned} {
		if _, err := Fit(slots, TheilSen); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if r2, ok := HeldOutR2(slots, TheilSen); ok {
			t.Errorf("R² is %v where there is no fit", r2)
		}
	}
}

func TestSignedShare(t *testing.T) {
	p := Rank([]float64{10, 0, 60, 5, 25})
	for deployment, want := range map[float64]float64{0: 0, 0.25: 0.6, 0.5: 0.85, 1: 1} {
		if got := p.SignedShare(deployment); !near(got, want, 1e-12) {
			t.Errorf("at %v: got %v, want %v", deployment, got, want)
		}
	}
}
