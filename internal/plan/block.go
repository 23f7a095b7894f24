package plan

import (
	"slices"
	"strings"
)

// Way is how the arms of a block are measured side by side.
type Way string

// The ways.
const (
	// Alone is a block of one.
	Alone Way = "alone"
	// InTurns gives each arm the cores to itself, for some milliseconds at a time.
	InTurns Way = "in-turns"
	// AtOnce has the arms share their cores, so that only their ratios mean anything.
	AtOnce Way = "at-once"
)

// Words is the way as a sentence has it.
func (w Way) Words() string { return strings.ReplaceAll(string(w), "-", " ") }

// MaxArms bounds the servers and pods that are up together.
const MaxArms = 8

// Block is some scenarios that are measured together, each on instances and from a pod of its own.
type Block struct {
	Way Way `json:"way"`
	// Arms holds their ids, which under AtOnce are all Shared.
	Arms []string `json:"arms"`
	// Round is set for one run of the block, whose Arms are then those of that round, in their order.
	Round int `json:"-"`
}

// Twin is the id under which a scenario is measured once more, as the control.
func Twin(id string) string { return id + "~twin" }

// Shared is the id of a scenario's trials on cores that it shared. Their figures are never its own.
func Shared(id string) string { return id + "~shared" }

// Profiled is the id of the trial in which a scenario's server is sampled.
func Profiled(id string) string { return id + "~profile" }

// Original returns the id of the scenario that a Twin, a Shared or a Profiled is of, and any other id as it is.
func Original(id string) string {
	original, _, _ := strings.Cut(id, "~")
	return original
}

// BlockOf returns the block that has an arm.
func (p *Plan) BlockOf(id string) Block {
	for _, b := range p.Blocks {
		if slices.Contains(b.Arms, id) {
			return b
		}
	}
	return Block{Way: Alone, Arms: []string{id}}
}

// Gather joins the slots of one block and round, where the first of them stands.
func (p *Plan) Gather(slots []Slot) (blocks []Block) {
	index := map[Slot]int{}
	for _, slot := range slots {
		whole := p.BlockOf(slot.Scenario)
		key := Slot{whole.Arms[0], slot.Round}
		if _, seen := index[key]; !seen {
			index[key], blocks = len(blocks), append(blocks, Block{Way: whole.Way, Round: slot.Round})
		}
		blocks[index[key]].Arms = append(blocks[index[key]].Arms, slot.Scenario)
	}
	return blocks
}

// Arms returns the scenarios of a block. Each takes the pod and the instances that its position gives
// it, so that over the rounds no scenario keeps one that is slower.
func (p *Plan) Arms(b Block) []Scenario {
	arms, taken := make([]Scenario, len(b.Arms)), map[string]int{}
	for i, id := range b.Arms {
		arms[i], _ = p.Scenario(id)
		if b.Way == Alone {
			continue
		}
		arms[i].Arm = &Arm{Pod: i, Instances: map[string]int{}}
		for _, kind := range arms[i].Path() {
			arms[i].Arm.Instances[kind] = taken[kind]
			taken[kind]++
		}
	}
	return arms
}

// Arm numbers the load pod and the instances, by kind, that a scenario has in a block. They count from 0.
type Arm struct {
	Pod       int
	Instances map[string]int
}

// Separate has a block's arms run alone, for a reason.
func (p *Plan) Separate(b Block, reason string) {
	p.Blocks = slices.DeleteFunc(slices.Clone(p.Blocks), func(other Block) bool { return other.Arms[0] == b.Arms[0] })
	for _, id := range b.Arms {
		if id != Twin(p.Control) {
			p.Unpaired = append(p.Unpaired, Refusal{Original(id), reason})
		}
	}
	if b.Way != AtOnce {
		return
	}
	var slots []Slot
	for _, slot := range p.Trials {
		switch {
		case !slices.Contains(b.Arms, slot.Scenario):
			slots = append(slots, slot)
		case slot.Scenario == Twin(p.Control):
			slots = append(slots, Slot{Twin(Original(p.Control)), slot.Round})
		}
	}
	if p.Trials = slots; slices.Contains(b.Arms, p.Control) {
		p.Control = Original(p.Control)
	}
}

// OwnTrials returns the slots that give scenarios their figures, and so none of a Twin or a Shared.
func (p *Plan) OwnTrials() []Slot {
	return slices.DeleteFunc(slices.Clone(p.Trials), func(slot Slot) bool { return slot.Scenario != Original(slot.Scenario) })
}
