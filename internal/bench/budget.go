package bench

import (
	"context"
	"slices"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/plan"
)

const (
	// comparisonTime is what a comparison's trials get in a run with no budget, so that with the start
	// and the report it takes a minute.
	comparisonTime = 55 * time.Second
	// changeTime is the same for a change, whose verdict is all that its user waits for.
	changeTime = 85 * time.Second
	// endingTime is kept for the report, and for tidying the lab.
	endingTime = 3 * time.Second
	mostRounds = 200
)

// budget follows where a command's time goes.
type budget struct {
	began time.Time
	// deadline is when the pass under way is to end, and owed how long the blocks take that must still run in it.
	deadline time.Time
	owed     time.Duration
	blocks   map[blockKey]spending
}

// blockKey has a block's first arm in the plan.
type blockKey struct{ study, arm string }

type spending struct {
	all, latest time.Duration
	round       int
}

func newBudget() budget { return budget{began: time.Now(), blocks: map[blockKey]spending{}} }

func keyOf(p *plan.Plan, arm string) blockKey { return blockKey{p.Study, p.BlockOf(arm).Arms[0]} }

// book notes that a block has just run.
func (t *budget) book(p *plan.Plan, block plan.Block, since time.Time) {
	key, took := keyOf(p, block.Arms[0]), time.Since(since)
	t.blocks[key] = spending{t.blocks[key].all + took, took, max(t.blocks[key].round, block.Round)}
}

// takes is how long a block's next round should take.
func (t *budget) takes(p *plan.Plan, block plan.Block) time.Duration {
	// The first round may have made containers.
	if spent := t.blocks[keyOf(p, block.Arms[0])]; spent.round > 1 {
		return spent.latest
	}
	return p.Takes(block)
}

// mustRun reports whether a block is a first round, or has explicit repeats.
func mustRun(p *plan.Plan, block plan.Block) bool {
	return block.Round == 1 || slices.ContainsFunc(p.Arms(block), func(s plan.Scenario) bool { return !s.Open })
}

// Remaining is what is left of Within.
func (b *Bench) Remaining() time.Duration { return max(0, b.Within-time.Since(b.time.began)) }

// allot gives the first of the passes that are left its share of the time that is not owed. What it does not
// use goes to the later ones.
func (b *Bench) allot(passes []pass) {
	spare, weights := b.Within-endingTime-b.profilingTime()-time.Since(b.time.began), make([]float64, len(passes))
	for i, p := range slices.Backward(passes) {
		fixed, open := p.takes()
		spare, b.time.owed, weights[i] = spare-fixed, fixed, open.Seconds()
		if p.open {
			weights[i]++
		}
	}
	b.time.deadline = time.Now().Add(b.time.owed + time.Duration(float64(spare)*weights[0]/max(1, lo.Sum(weights))))
}

// affords is asked about each block in its turn.
func (b *Bench) affords(p *plan.Plan, block plan.Block) bool {
	if mustRun(p, block) {
		b.time.owed -= p.Takes(block)
		return true
	}
	return b.Within == 0 || b.time.takes(p, block)+b.time.owed <= time.Until(b.time.deadline)
}

// prolong gives further rounds to the comparisons that are unsettled, while there is time.
func (b *Bench) prolong(ctx context.Context, p pass, w Watcher) error {
	for more := p.open && b.Unsettled != nil; more; {
		run, err := b.SoFar(p.plan)
		if err != nil {
			return err
		}
		var arms []string
		round := 0
		for _, pair := range b.Unsettled(run) {
			if b.mayGoOn(p.plan, pair[:]) {
				arms = append(arms, pair[:]...)
			}
		}
		for _, arm := range arms {
			round = max(round, b.time.blocks[keyOf(p.plan, arm)].round+1)
		}
		more = false
		blocks := p.plan.Further(round, arms)
		for i := range blocks {
			blocks[i].Arms = lo.Reject(blocks[i].Arms, func(id string, _ int) bool { return b.Run.Skips(p.plan.Study, id) })
		}
		b.eta.expect(p.plan, blocks...)
		for _, block := range blocks {
			if round > mostRounds || !b.affords(p.plan, block) {
				b.eta.drop(p.plan, block)
				continue
			}
			more = true
			if err := b.run(ctx, p, block, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayGoOn reports whether a comparison's repeats are open, and without a budget, whether it has time left.
func (b *Bench) mayGoOn(p *plan.Plan, arms []string) bool {
	spent := map[blockKey]time.Duration{}
	for _, arm := range arms {
		if s, _ := p.Scenario(arm); !s.Open {
			return false
		}
		block, own := p.BlockOf(arm), keyOf(p, arm)
		// Arms that share a core have had trials alone too.
		for _, other := range block.Arms {
			original := keyOf(p, plan.Original(other))
			spent[original] = max(spent[original], b.time.blocks[original].all)
		}
		spent[own] = b.time.blocks[own].all + b.time.takes(p, block)
	}
	return b.Within > 0 || lo.Sum(lo.Values(spent)) <= lo.Ternary(p.Change != nil, changeTime, comparisonTime)
}
