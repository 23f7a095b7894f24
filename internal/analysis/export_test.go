package analysis

import (
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// Examine judges one trial of a scenario.
func Examine(scenario plan.Scenario, t record.Trial) Trial { return examine(scenario, t, 0) }
