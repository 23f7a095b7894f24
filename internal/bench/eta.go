package bench

import (
	"time"

	"dnslab/internal/plan"
)

// eta estimates the time that a run has left, from what its blocks were planned to take and what they took.
// What happens only once, such as fitting a study's rates, says nothing of the rest and is left out.
type eta struct {
	// due is the planned time of the rounds that each block has left.
	due map[blockKey]time.Duration
	// pace is what a block's latest round took, over its planned time.
	pace          map[blockKey]float64
	planned, took time.Duration
}

// newETA takes the passes, and the time of what follows them.
func newETA(passes []pass, after time.Duration) *eta {
	// Starting from a minute that went as planned keeps the first few trials from swinging the whole estimate.
	e := &eta{due: map[blockKey]time.Duration{{}: after}, pace: map[blockKey]float64{}, planned: time.Minute, took: time.Minute}
	for _, p := range passes {
		e.expect(p.plan, p.plan.Gather(p.slots)...)
	}
	return e
}

func (e *eta) expect(p *plan.Plan, blocks ...plan.Block) {
	for _, block := range blocks {
		e.due[keyOf(p, block.Arms[0])] += p.Takes(block)
	}
}

// drop takes off a block that has run, or will not.
func (e *eta) drop(p *plan.Plan, block plan.Block) { e.due[keyOf(p, block.Arms[0])] -= p.Takes(block) }

func (e *eta) ran(p *plan.Plan, block plan.Block, took time.Duration) {
	e.drop(p, block)
	planned := max(p.Takes(block), 1)
	if block.Round == 1 {
		// It may have had to make containers, as no later round will.
		took = min(took, planned*5/4)
	}
	e.pace[keyOf(p, block.Arms[0])] = float64(took) / float64(planned)
	e.planned, e.took = e.planned+planned, e.took+took
}

func (e *eta) left() (left time.Duration) {
	for key, due := range e.due {
		pace, known := e.pace[key]
		if !known {
			pace = float64(e.took) / float64(e.planned)
		}
		left += time.Duration(pace * float64(due))
	}
	return left
}
