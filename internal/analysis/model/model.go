// Package model predicts how many signatures a resolver verifies from its outgoing queries, after van
// Rijswijk-Deij et al., "The Performance Impact of Elliptic Curve Cryptography on DNSSEC Validation".
package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// The five variables, in the order in which each leads to the next.
const (
	// Q is the queries sent upstream, R the responses, and Rs those with a signature.
	Q = iota
	R
	Rs
	// S is the signatures received, and Sv those verified.
	S
	Sv
)

// Variable names one of the five.
type Variable struct{ Symbol, Meaning, Metric string }

// Variables describes them, in their order.
var Variables = [...]Variable{
	{"Q", "outgoing queries", "upstream_qps"},
	{"R", "responses", "upstream_responses_per_second"},
	{"Rs", "signed responses", "signed_responses_per_second"},
	{"S", "signatures", "signatures_per_second"},
	{"Sv", "verifications", "verifications_per_second"},
}

// Slot holds the five variables for a stretch of time, each per second.
type Slot [len(Variables)]float64

// SlotOf picks them from a slot's metrics, and reports whether all are there.
func SlotOf(metrics map[string]float64) (s Slot, ok bool) {
	for i, v := range Variables {
		if s[i], ok = metrics[v.Metric]; !ok {
			break
		}
	}
	return s, ok
}

// Column returns one variable of each slot.
func Column(slots []Slot, variable int) []float64 {
	return lo.Map(slots, func(s Slot, _ int) float64 { return s[variable] })
}

// Model holds the four lines, each by the variable that it starts from. Their slopes are the
// responses per query (r̄), the signed share (αs), the signatures per signed response (s̄) and the
// share that is verified (αv).
type Model [Sv]Line

// FewestSlots is the least that Fit takes. It is also the number of blocks in HeldOutR2.
const FewestSlots = 5

// Fit fits each line by itself.
func Fit(slots []Slot, by Estimator) (Model, error) {
	if len(slots) < FewestSlots {
		return Model{}, fmt.Errorf("a fit needs at least %d time slots, and there are %d: measure for longer", FewestSlots, len(slots))
	}
	return fit(slots, by)
}

func fit(slots []Slot, by Estimator) (m Model, err error) {
	for from := range m {
		x, v := Column(slots, from), Variables[from]
		if slices.Min(x) == slices.Max(x) {
			return m, fmt.Errorf("%s (%s) is %g in every time slot, so no line can be fitted: measure signed traffic whose rate varies", v.Symbol, v.Meaning, x[0])
		}
		m[from] = by.fit(x, Column(slots, from+1))
	}
	return m, nil
}

// Composed gives Sv = aQ + b, where a = αv·s̄·αs·r̄ and b = αv(s̄(αs·β1 + β2) + β3) + β4.
func (m Model) Composed() Line {
	whole := Line{Slope: 1}
	for _, line := range m {
		whole = Line{line.Slope * whole.Slope, line.At(whole.Intercept)}
	}
	return whole
}

// WithSignedShare replaces αs and keeps all else, as the paper's projection does.
func (m Model) WithSignedShare(share float64) Model {
	m[R].Slope = share
	return m
}

// Verifications predicts Sv. An intercept cannot take it below zero.
func (m Model) Verifications(q float64) float64 { return max(0, m.Composed().At(q)) }

// Outgoing is the Q at which Sv reaches a limit. It reports false if there is none.
func (m Model) Outgoing(limit float64) (float64, bool) {
	l := m.Composed()
	return (limit - l.Intercept) / l.Slope, l.Slope > 0 && l.Intercept < limit
}

// HeldOutR2 is the share of Sv's variance that is predicted from Q alone (the paper's Eq. 2), with no
// slot predicted by a model that has seen it. Each of five blocks is predicted from the other four:
// blocks, because neighbouring slots are alike. It is negative where the mean would predict better.
// It reports false if the slots outside some block cannot be fitted, or Sv never changes.
func HeldOutR2(slots []Slot, by Estimator) (float64, bool) {
	measured := Column(slots, Sv)
	if len(slots) < FewestSlots || slices.Min(measured) == slices.Max(measured) {
		return 0, false
	}
	var predicted []float64
	for block := range FewestSlots {
		from, to := block*len(slots)/FewestSlots, (block+1)*len(slots)/FewestSlots
		m, err := fit(slices.Concat(slots[:from], slots[to:]), by)
		if err != nil {
			return 0, false
		}
		for _, s := range slots[from:to] {
			predicted = append(predicted, m.Verifications(s[Q]))
		}
	}
	return stat.RSquaredFrom(predicted, measured, nil), true
}

// Popularity holds the outgoing queries for each domain that had any, from the most down.
type Popularity []float64

// Rank makes a Popularity from counts in any order.
func Rank(queries []float64) Popularity {
	p := slices.DeleteFunc(slices.Sorted(slices.Values(queries)), func(n float64) bool { return n <= 0 })
	slices.Reverse(p)
	return p
}

// SignedShare is the paper's Eq. 3: the share of queries that goes to signed domains once this share
// of the domains has signed, the most popular first. It needs at least one domain.
func (p Popularity) SignedShare(deployment float64) float64 {
	deployment = min(max(deployment, 0), 1) // A stored run may hold anything.
	return floats.Sum(p[:int(math.Round(deployment*float64(len(p))))]) / floats.Sum(p)
}
