package main

import (
	"fmt"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report"
	"dnslab/internal/run"
	"dnslab/internal/unit"
	"dnslab/internal/x/progress"
)

// benchView shows a run as it goes: after each trial, its scenario's figures so far.
type benchView struct {
	progress *progress.Printer
	bench    *run.Bench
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

// forecast comes first of all, since building images and trying configurations take minutes.
func (v *benchView) forecast() {
	if f := v.bench.Forecast(); len(v.bench.Run.Plans) > 1 {
		v.progress.Say("%d studies, which take about %s.", len(v.bench.Run.Plans), plan.Roughly(f.Duration))
		if f.FirstPass > 0 {
			v.progress.Say("A first pass runs every scenario once, for a provisional report after about %s.", plan.Roughly(f.FirstPass))
		}
	}
}

func (v *benchView) open() {
	for _, skip := range v.bench.Run.Skipped {
		v.progress.Say("Skipping %s: %s.", skip.ID, skip.Reason)
	}
	f := v.bench.Forecast()
	v.total = f.Trials
	v.progress.Say("Trials: %d, which take about %s. Ctrl-C stops, and keeps what was measured.", v.total, plan.Roughly(f.Duration))
}

func (v *benchView) start(p *plan.Plan, slot plan.Slot, left time.Duration) {
	round := fmt.Sprintf("%s, round %d of %d", p.Study, slot.Round, p.Trials[len(p.Trials)-1].Round)
	if p.Profile == plan.FirstPassProfile {
		round = p.Study + ", first pass of shortened trials"
	}
	if round != v.round {
		v.round = round
		v.progress.Say("\n%s (%s left)\n%s", round, plan.Roughly(left), report.Header())
	}
	v.begun++
	v.status = fmt.Sprintf("[%d/%d, %s left] %s", v.begun, v.total, plan.Roughly(left), slot.Scenario)
	v.progress.Status(v.status)
}

func (v *benchView) interval(i load.Interval) {
	phase := ""
	if i.Warmup {
		phase = ", warming up"
	}
	v.progress.Status(fmt.Sprintf("%s: %s QPS%s", v.status, unit.Number(i.QPS()), phase))
}

func (v *benchView) trial(t record.Trial) {
	// Only this scenario's trials, so that the pause between trials does not grow with the run.
	own, err := v.bench.SoFar(t)
	if err != nil {
		v.progress.Say("%s: %v", t.Scenario, err)
	}
	for _, s := range analysis.Summarize(own).Scenarios {
		v.progress.Say("%s", report.Row(s))
		for _, invalid := range s.Invalid {
			if invalid.Round == t.Round && !invalid.Retried {
				v.progress.Say("  invalid: %q", invalid.Reason)
			}
		}
	}
}
