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
	if claims != 54 || all > 34*time.Minute {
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

func TestAFitKeepsTheShapeOfASweep(t *testing.T) {
	p := mustPlan(t, `study: s
scenarios:
  - {id: full}
  - {id: curve, title: Curve, load: {fit: {to: full, times: 0.8}}, sweep: {rates: [10k, 40k]}}
  - {id: fixed, load: {rate: 1k, fit: {to: full, times: 0}}}`, Options{})
	low, _ := p.Scenario("curve@10000")
	high, _ := p.Scenario("curve@40000")
	fixed, _ := p.Scenario("fixed")
	equal(t, "fits", fmt.Sprint(low.Load.Fit, high.Load.Fit, fixed.Load.Fit), "&{full 0.2} &{full 0.8} <nil>")
	equal(t, "title", low.Title, "Curve at up to 10000/s")
}
