package study

import (
	"fmt"
	"testing"
	"time"
)

func TestThePlainRunIsPlannedToBeShort(t *testing.T) {
	plans, _, err := PlanAll(t.Context(), nil, Options{Profile: "quick"})
	if err != nil || len(plans) != 4 {
		t.Fatalf("%d studies: %v", len(plans), err)
	}
	var all time.Duration
	claims := 0
	for _, p := range plans {
		t.Log(p.Study, p.Estimate())
		all, claims = all+p.Estimate(), claims+len(p.Claims)
		for _, s := range p.Scenarios {
			if s.Open {
				t.Errorf("%s leaves its repeats open, and so the length of the run", s.ID)
			}
		}
	}
	if claims != 54 || all > 37*time.Minute {
		t.Errorf("%d claims are planned to take %v", claims, all)
	}
}

func TestOnlyBringsWhatALoadIsFittedTo(t *testing.T) {
	p := mustPlan(t, `study: s
scenarios: [{id: full}, {id: other}, {id: half, load: {rate: 1M, fit: {to: full, times: 0.5}}}]`, Options{Only: []string{"half"}})
	equal(t, "left out", fmt.Sprint(p.LeftOut), "[other]")
	if err := Check(p); err != nil {
		t.Error(err)
	}
}
