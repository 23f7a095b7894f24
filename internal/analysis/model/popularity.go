package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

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
