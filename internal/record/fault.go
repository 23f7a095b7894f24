package record

import (
	"encoding/json"

	"dnslab/internal/plan"
)

// Inflicted is a scheduled fault as it really went.
type Inflicted struct {
	plan.Fault
	// FromSeconds and ToSeconds are on the trial's clock. A server that had ended answered again by the second.
	FromSeconds float64 `json:"from_seconds"`
	ToSeconds   float64 `json:"to_seconds"`
	// Packets counts those that were dropped or slowed.
	Packets int64 `json:"packets,omitempty"`
}

// migratePause reads a freeze of the server under test that was stored among the actors, which names no server.
func (t *Trial) migratePause() {
	frozen := Inflicted{Fault: plan.Fault{Do: plan.Freeze}}
	if json.Unmarshal(t.Actors[plan.PauseKey], &frozen) == nil {
		t.Faults = append(t.Faults, frozen)
		delete(t.Actors, plan.PauseKey)
	}
}

// migrate brings stored plans up to date.
func migrate(plans []plan.Plan) {
	for _, p := range plans {
		for i := range p.Scenarios {
			p.Scenarios[i].SpellOutPause()
		}
	}
}
