package bench

import (
	"fmt"
	"testing"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestEveryScenarioRunsOnceBeforeAnyIsRepeated(t *testing.T) {
	planned := func(name string, repeats int) plan.Plan {
		p := recordtest.Plan(1, repeats, recordtest.Scenario("a"), recordtest.Scenario("b"))
		p.Study = name
		return p
	}
	b := Bench{Run: &record.Run{Plans: []plan.Plan{planned("short", 3), planned("long", 2)}}}
	order := func() (text string) {
		for _, p := range b.passes() {
			text += fmt.Sprint(p.plan.Study, ":", len(p.slots), map[bool]string{true: " shortened"}[p.run != b.Run], map[bool]string{true: ", report"}[p.provisional], "; ")
		}
		return text
	}
	if got := order(); got != "short:6; long:4; " || b.Forecast().FirstPass != 0 {
		t.Errorf("with no first pass: %s", got)
	}
	b.FirstPass = []plan.Plan{planned("long", 1)}
	if got := order(); got != "short:2; long:2 shortened, report; short:4; long:4; " {
		t.Errorf("with one: %s", got)
	}
	if f := b.Forecast(); f.Trials != 12 || f.FirstPass*3 != f.Duration {
		t.Errorf("the forecast is %+v", f)
	}
}
