package analysis_test

import (
	"math"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

// struck examines a trial of 4 s whose packets were dropped from 2 s to 3 s. Its course has a letter for each
// tenth of a second after the warm-up: f for a failure, s for a slow answer, and a space for no query.
func struck(course string, edits ...func(*record.Trial)) analysis.Trial {
	fault := plan.Fault{Do: plan.Drop, Server: "bind", Share: 1}
	s := atRate(100, func(s *plan.Scenario) { s.Load.Engine, s.Faults = "native", []plan.Fault{fault} })
	return analysis.Examine(s, recordtest.Behaviour{Edit: func(t *record.Trial) {
		t.Faults = []record.Inflicted{{Fault: fault, FromSeconds: 2, ToSeconds: 3}}
		t.Outcome.Course = &load.Course{StepSeconds: 0.1, Steps: make([]load.Step, 10)}
		for _, letter := range course {
			t.Outcome.Course.Steps = append(t.Outcome.Course.Steps, map[rune]load.Step{
				'.': {Good: 10, SlowestMS: 1}, 's': {Good: 10, SlowestMS: 500}, 'f': {Good: 9, Failed: 1, SlowestMS: 1}, 'F': {Failed: 10},
			}[letter])
		}
		for _, edit := range edits {
			edit(t)
		}
	}}.Trial(s))
}

func TestAnOutageIsTimedByWhenQueriesWereSent(t *testing.T) {
	for course, want := range map[string]struct {
		outage, recovery float64
		bound            bool
	}{
		"..............................": {},
		"..........FFFFFFFFFFff........": {1.2, 1.2, false},
		"..........F         ..........": {1, 1, false},
		"..........sss.................": {0, 0.3, false},
		"..........ff.......f..ss......": {0.3, 1.4, false},
		".........FFFFFFFFFFF..........": {1, 1, false},
		// What was usual before the fault is not its doing, but one mishap is not usual.
		"ffffffffffFFFFFFFFFFffffffffff": {1, 1, false},
		"..F.s.....ffffffffffss........": {1, 1.2, false},
		"..........FFFFFFFFFFFFFFFFFFFF": {2, 2, true},
	} {
		f := struck(course)
		outage, recovery := f.Values["outage_seconds"], f.Values["recovery_seconds"]
		if bound := f.Remarks["recovery_seconds"].Label != ""; !f.Valid || bound != want.bound ||
			math.Abs(outage-want.outage)+math.Abs(recovery-want.recovery) > 1e-6 || f.Values["fault_seconds"] != 1 {
			t.Errorf("%q: %v and %v, a bound: %v. %v", course, outage, recovery, bound, f.Reason)
		}
	}
}

func TestAFaultExcusesOnlyWhatAnOutageExplains(t *testing.T) {
	f := struck("", answering("REFUSED", 0.25))
	if !f.Valid || f.Values["failed_queries"] != 75 || f.Values["failed_percent"] != 25 || f.Limit.Kind != analysis.LimitFault {
		t.Errorf("%v %+v %v", f.Reason, f.Limit, f.Values)
	}
	for why, edit := range map[string]func(*record.Trial){
		"NXDOMAIN":          answering("NXDOMAIN", 0.25),
		"REFUSED":           answering("REFUSED", 1),
		"7 SERVFAIL":        func(t *record.Trial) { t.Outcome.Intervals[1].Rcodes = map[string]int64{"SERVFAIL": 7} },
		"were not recorded": func(t *record.Trial) { t.Faults = nil },
	} {
		contains(t, struck("", edit).Reason, why)
	}
	contains(t, struck("FFFFFFFFFFFFFFFFFFFF..........").Reason, "before the first fault")
	for _, course := range []string{"ffffffffffFFFFFFFFFF..........", "..........FFFFFFFFFFFFFFFFFFFF"} {
		if !struck(course).Warned(analysis.WarnLoss) {
			t.Errorf("%s has no warning", course)
		}
	}
}

func TestALateHiccupIsNoPartOfTheRecovery(t *testing.T) {
	early := func(t *record.Trial) { t.Faults[0].FromSeconds, t.Faults[0].ToSeconds = 1, 1.1 }
	if got := struck("FF........................s...", early).Values["recovery_seconds"]; math.Abs(got-0.2) > 1e-6 {
		t.Error(got)
	}
}
