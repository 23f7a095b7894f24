package study

import (
	"slices"
	"testing"
	"time"

	"dnslab/internal/plan"
)

func TestTheFirstPassHasEveryScenarioOfQuick(t *testing.T) {
	plans, _, err := PlanAll(t.Context(), nil, Options{Profile: "quick"})
	if err != nil {
		t.Fatal(err)
	}
	short, err := FirstPass(t.Context(), plans, Options{})
	if err != nil || len(plans) != 4 || plans[0].Study != "bind-coredns" {
		t.Fatalf("%d studies, of which %s is the first: %v", len(plans), plans[0].Study, err)
	}
	var first time.Duration
	for _, planned := range plans {
		once := planned
		once.Trials = slices.DeleteFunc(planned.OwnTrials(), func(slot plan.Slot) bool { return slot.Round > 1 })
		if i := slices.IndexFunc(short, func(p plan.Plan) bool { return p.Study == planned.Study }); i >= 0 {
			once = short[i]
		}
		if len(once.Trials) != len(planned.Scenarios) {
			t.Errorf("%s has %d scenarios, and %d trials in the first pass", planned.Study, len(planned.Scenarios), len(once.Trials))
		}
		t.Log(planned.Study, once.Estimate(), planned.Estimate())
		first += once.Estimate()
	}
	if first > 9*time.Minute {
		t.Errorf("the first pass is planned to take %v", first)
	}
}
