package bench

import (
	"fmt"
	"testing"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestEveryStudyHasARoundBeforeAnyHasASecond(t *testing.T) {
	planned := func(name string, repeats int) plan.Plan {
		p := recordtest.Plan(1, repeats, recordtest.Scenario("a"), recordtest.Scenario("b"))
		p.Study = name
		return p
	}
	b := Bench{Run: &record.Run{Plans: []plan.Plan{planned("three", 3), planned("two", 2), planned("once", 1)}}}
	order := func() (text string) {
		for _, p := range b.passes() {
			text += fmt.Sprint(p.plan.Study, ":", len(p.slots), map[bool]string{true: ", report"}[p.provisional], "; ")
		}
		return text
	}
	if got := order(); got != "three:6; two:4; once:2; " || b.Forecast().FirstPass != 0 {
		t.Errorf("with no first pass: %s", got)
	}
	b.FirstPass = true
	if got := order(); got != "three:2; two:2, report; three:4; two:2; once:2; " {
		t.Errorf("with one: %s", got)
	}
	if f := b.Forecast(); f.Trials != 12 || f.FirstPass*3 != f.Duration {
		t.Errorf("the forecast is %+v", f)
	}
}
