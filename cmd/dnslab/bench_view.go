package main

import (
	"fmt"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/progress"
	"dnslab/internal/report"
	"dnslab/internal/result"
	"dnslab/internal/run"
	"dnslab/internal/study"
)

// benchView shows a run as it goes: after each trial, its scenario's figures so far.
type benchView struct {
	progress *progress.Printer
	run      *result.Run
	dir      string
	// begun and total count this command's trials.
	begun, total int
	// round and status describe the trial under way.
	round, status string
}

func (v *benchView) changes(changes []string) {
	if len(changes) == 0 {
		v.progress.Say("No version, image or input has changed since that run.")
	}
	for _, change := range changes {
		v.progress.Say("Changed since that run: %s", change)
	}
}

func (v *benchView) open(b *run.Bench, dir string) {
	v.dir = dir
	for _, skip := range v.run.Skipped {
		v.progress.Say("Skipping %s: %s.", skip.ID, skip.Reason)
	}
	for _, plan := range v.run.Plans {
		v.total += len(b.Slots(&plan))
	}
	v.progress.Say("Trials: %d, which take %s. Ctrl-C stops, and keeps what was measured.", v.total, study.Roughly(b.Estimate()))
}

func (v *benchView) start(plan *study.Plan, slot study.Slot, left time.Duration) {
	if round := fmt.Sprintf("%s, round %d of %d", plan.Study, slot.Round, plan.Trials[len(plan.Trials)-1].Round); round != v.round {
		v.round = round
		v.progress.Say("\n%s (%s left)\n%s", round, study.Roughly(left), report.Header())
	}
	v.begun++
	v.status = fmt.Sprintf("[%d/%d, %s left] %s", v.begun, v.total, study.Roughly(left), slot.Scenario)
	v.progress.Status(v.status)
}

func (v *benchView) interval(i load.Interval) {
	phase := ""
	if i.Warmup {
		phase = ", warming up"
	}
	v.progress.Status(fmt.Sprintf("%s: %s QPS%s", v.status, analysis.Number(i.QPS()), phase))
}

func (v *benchView) trial(t result.Trial) {
	// Only this scenario's trials, so that the pause between trials does not grow with the run.
	trials, err := v.run.TrialsOf(v.dir, t.Study, t.Scenario)
	if err != nil {
		v.progress.Say("%s: %v", t.Scenario, err)
	}
	for _, s := range analysis.Summarize(&result.Run{Plans: v.run.Plans, Trials: trials}).Scenarios {
		v.progress.Say("%s", report.Row(s))
		for _, invalid := range s.Invalid {
			if invalid.Round == t.Round && !invalid.Retried {
				v.progress.Say("  invalid: %q", invalid.Reason)
			}
		}
	}
}
