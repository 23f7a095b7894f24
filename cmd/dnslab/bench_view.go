package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/bench"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report"
	"dnslab/internal/study"
	"dnslab/internal/unit"
	"dnslab/internal/x/progress"
)

// benchView shows a run as it goes: after each trial, its scenario's figures so far.
type benchView struct {
	progress *progress.Printer
	bench    *bench.Bench
	// root is where a run that has no folder yet gets one.
	root string
	// repeats is set for a run of a stored plan.
	repeats bool
	// becomesLatest has results/latest point at the run, once that has measured something.
	becomesLatest bool
	// quiet leaves out the rows, and show, if set, takes the place of the final tables.
	quiet bool
	show  shower
	// study is the text of one that the user has no file of, to be kept in the run's folder as studyFile.
	study []byte
	// begun and total count this command's trials.
	begun, total int
	// round and status describe the trial under way.
	round, status string
}

const studyFile = "study.yaml"

// dryRun shows the trials that are left to run.
func (v *benchView) dryRun(out io.Writer, withForecast bool) {
	for _, p := range v.bench.Run.Plans {
		p.Trials = v.bench.Slots(&p)
		study.Describe(out, p)
	}
	if withForecast {
		v.progress = progress.New(out)
		v.forecast()
	}
}

// forecast comes first of all, since building images and trying configurations take minutes.
func (v *benchView) forecast() {
	if f := v.bench.Forecast(); len(v.bench.Run.Plans) > 1 {
		v.progress.Say("%d studies, which take about %s.", len(v.bench.Run.Plans), plan.Roughly(f.Duration))
		if f.FirstPass > 0 {
			v.progress.Say("Each has its first round first, for a provisional report after about %s.", plan.Roughly(f.FirstPass))
		}
	}
}

func (v *benchView) open(changes []string) {
	if v.repeats && len(changes) == 0 {
		v.progress.Say("No version, image or input has changed since that run.")
	}
	for _, change := range changes {
		v.progress.Say("Changed since that run: %s", change)
	}
	for _, alike := range lo.PartitionBy(v.bench.Run.Skipped, func(s record.Skip) string { return s.Reason }) {
		ids := lo.Map(alike, func(s record.Skip, _ int) string { return s.ID })
		v.progress.Say("Skipping %s: %s.", strings.Join(ids, ", "), alike[0].Reason)
	}
	f := v.bench.Forecast()
	v.total = f.Trials
	v.progress.Say("Trials: %d, which take about %s. Ctrl-C stops, and keeps what was measured.", v.total, plan.Roughly(f.Duration))
	switch within := v.bench.Within; {
	case within > 0 && f.Fixed > within:
		v.progress.Say("The run will take longer than %v: explicit repeats and the first round take about %s.",
			within, plan.Roughly(f.Fixed))
	case within > 0:
		v.progress.Say("Rounds are left out or added to end within %v.", within)
	}
}

func (v *benchView) Starting(p *plan.Plan, block plan.Block, left time.Duration) {
	planned := p.Trials[len(p.Trials)-1].Round
	round := fmt.Sprintf("%s, round %d of %d", p.Study, block.Round, planned)
	if block.Round > planned {
		round = fmt.Sprintf("%s, round %d, for what is not yet settled", p.Study, block.Round)
	}
	// Arms at once have no rows.
	if round != v.round && block.Way != plan.AtOnce && !v.quiet {
		v.round = round
		v.progress.Say("\n%s (%s left)\n%s", round, plan.Roughly(left), report.Header())
	}
	v.begun += len(block.Arms)
	what := block.Arms[0]
	if block.Way != plan.Alone {
		what = fmt.Sprintf("%d arms %s", len(block.Arms), block.Way.Words())
	}
	v.status = fmt.Sprintf("[%d/%d, %s left] %s", v.begun, max(v.begun, v.total), plan.Roughly(left), what)
	v.progress.Status(v.status)
}

func (v *benchView) interval(i load.Interval) {
	phase := ""
	if i.Warmup {
		phase = ", warming up"
	}
	v.progress.Status(fmt.Sprintf("%s: %s QPS%s", v.status, unit.Number(i.QPS()), phase))
}

func (v *benchView) Stored(t record.Trial, soFar func() (*record.Run, error)) {
	if t.Scenario != plan.Original(t.Scenario) {
		// The figures of a twin, or of a share of the cores, are no scenario's.
		if t.Error != "" {
			v.progress.Say("%s failed: %q", t.Scenario, t.Error)
		}
		return
	}
	// Only this scenario's trials, so that the pause between trials does not grow with the run.
	own, err := soFar()
	if err != nil {
		v.progress.Say("%s: %v", t.Scenario, err)
	}
	for _, s := range analysis.Summarize(own).Scenarios {
		if !v.quiet {
			v.progress.Say("%s", report.Row(s))
		}
		if s.Repeats > 0 && v.becomesLatest {
			v.becomesLatest = false
			// The run does not depend on that link.
			if err := record.PointLatest(record.Root, v.bench.Dir); err != nil {
				v.progress.Say("Note: %v.", err)
			}
		}
		for _, invalid := range s.Invalid {
			if invalid.Round == t.Round && !invalid.Retried {
				v.progress.Say("  invalid: %q", invalid.Reason)
			}
		}
	}
}

func (v *benchView) Apart(what string) {
	v.status = what
	v.progress.Status(what)
}

func (v *benchView) Retrying(attempt, of int) {
	v.progress.Say("  Trying it again: attempt %d of %d.", attempt, of)
}

func (v *benchView) Paused(provisional bool) error {
	stored, err := record.Open(v.bench.Dir)
	if err == nil {
		err = report.Write(v.bench.Dir, stored)
	}
	if err == nil && provisional {
		v.progress.Say("\nEvery study has had its first round. The provisional report: %s\nThe repeats that give verdicts follow.",
			filepath.Join(v.bench.Dir, "report.html"))
	}
	return err
}
