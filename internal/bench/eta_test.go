package bench

import (
	"testing"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record/recordtest"
)

func TestTheTimeLeftLearnsEachBlocksPace(t *testing.T) {
	p := recordtest.Plan(1, 6, recordtest.Scenario("slow"), recordtest.Scenario("fast"))
	round := func(id string, n int) plan.Block { return plan.Block{Way: plan.Alone, Arms: []string{id}, Round: n} }
	each := p.Takes(round("slow", 1))
	e := newETA([]pass{{plan: &p, slots: p.Trials}}, 0)
	want := func(when string, trials float64) {
		t.Helper()
		if got := float64(e.left()) / float64(each); got < trials-0.01 || got > trials+0.01 {
			t.Errorf("%s, the time of %.2f trials is left, want %v", when, got, trials)
		}
	}
	want("at first", 12)
	e.ran(&p, round("fast", 1), each/2)
	e.ran(&p, round("slow", 1), time.Hour)
	want("after a first round that had to wait", 5*0.5+5*1.25)
	e.ran(&p, round("slow", 2), 3*each)
	want("after a slow second round", 5*0.5+4*3)
	e.drop(&p, round("slow", 3))
	e.expect(&p, round("fast", 7))
	want("with a round less of one and more of the other", 6*0.5+3*3)
}
