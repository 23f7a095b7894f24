package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Order fills in Trials. It interleaves them, so that drift hits all scenarios alike, and keeps each
// group together, so that its pairs are close in time.
func (p *Plan) Order() {
	var arms []Scenario
	for _, s := range p.Scenarios {
		ids := []string{s.ID}
		if p.BlockOf(Shared(s.ID)).Way != Alone {
			ids = append(ids, Shared(s.ID))
		}
		if Original(p.Control) == s.ID {
			ids = append(ids, Twin(p.Control))
		}
		s.Group = cmp.Or(s.Group, "~"+s.ID)
		for _, s.ID = range ids {
			arms = append(arms, s)
		}
	}
	random := rand.New(rand.NewPCG(p.Seed, 0))
	for round := 1; ; round++ {
		var groups [][]Slot
		index := map[string]int{}
		for _, s := range arms {
			if s.Repeats < round {
				continue
			}
			if _, seen := index[s.Group]; !seen {
				index[s.Group], groups = len(groups), append(groups, nil)
			}
			groups[index[s.Group]] = append(groups[index[s.Group]], Slot{Scenario: s.ID, Round: round})
		}
		if groups == nil {
			return
		}
		shuffle(random, groups)
		for _, group := range groups {
			shuffle(random, group)
			p.Trials = append(p.Trials, group...)
		}
	}
}

// Further returns a round beyond those in Trials, for the open arms in the blocks of some ids.
func (p *Plan) Further(round int, ids []string) []Block {
	var slots []Slot
	for _, id := range ids {
		for _, arm := range p.BlockOf(id).Arms {
			if s, _ := p.Scenario(arm); s.Open && !slices.Contains(slots, Slot{arm, round}) {
				slots = append(slots, Slot{arm, round})
			}
		}
	}
	shuffle(rand.New(rand.NewPCG(p.Seed, uint64(round))), slots)
	return p.Gather(slots)
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
