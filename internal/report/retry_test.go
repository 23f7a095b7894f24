package report

import (
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestARetryMakesUpOnlyForAFaultOutsideTheScenario(t *testing.T) {
	for fault, valid := range map[record.Fault]bool{
		record.FaultServer: false, record.FaultLoad: false, "of a later dnslab": false,
		record.FaultSetup: true, record.FaultLab: true, record.FaultPause: true, record.FaultDisk: true,
	} {
		run := recordtest.Lab{}.Run(recordtest.Plan(1, 2, recordtest.Scenario("a")))
		failed := recordtest.Behaviour{QPS: 7}.Trial(recordtest.Scenario("a"))
		failed.Round, failed.Error, failed.Fault = 2, "the cause", fault
		shown := []string{"the cause", "and run again"}
		if fault == record.FaultServer {
			failed.Servers["bind"] = record.Process{Exit: "the cause", Log: []string{"last but one", "last line"}}
			shown = append(shown, "last but one")
		}
		run.Trials = slices.Insert(run.Trials, 1, failed)

		summary := analysis.Summarize(run)
		s := summary.Scenarios[0]
		if s.Valid != valid || (summary.Failure() == nil) != valid || s.Repeats != 2 || s.Sent != 320_000 || len(s.Invalid) != 1 || !s.Invalid[0].Retried {
			t.Errorf("%s: valid %v, %d repeats, %d sent, invalid trials %+v", fault, s.Valid, s.Repeats, s.Sent, s.Invalid)
		}
		if fault == record.FaultServer || fault == record.FaultLab {
			for name, text := range rendered(t, run) {
				if name == "report.html" && slices.ContainsFunc(shown, func(want string) bool { return !strings.Contains(text, want) }) {
					t.Errorf("%s: %s lacks one of %q", fault, name, shown)
				}
			}
		}

		run.Trials = run.Trials[:2]
		if s := analysis.Summarize(run).Scenarios[0]; s.Valid || s.Repeats != 1 || s.Invalid[0].Retried {
			t.Errorf("%s with no retry: valid %v, %d repeats", fault, s.Valid, s.Repeats)
		}
	}
}
