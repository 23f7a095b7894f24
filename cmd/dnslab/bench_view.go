package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/analysis/stats"
	"dnslab/internal/bench"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report"
	"dnslab/internal/study"
	"dnslab/internal/unit"
	"dnslab/internal/x/progress"
)

// benchView shows a run as it goes: after each trial its scenario's figures so far, after each round the
// verdicts, and on a terminal a live view below them.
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
	// begun and total count this command's trials, and open is set if there may be more or fewer.
	begun, total int
	open         bool
	// ends is when the run should.
	ends time.Time
	live *report.Live
	// current and round are those of the latest trial, heading is that of its row, and doing says what goes on.
	current        *plan.Plan
	round          int
	heading, doing string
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

func (v *benchView) begin(changes []string) {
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
	v.total, v.open, v.ends = f.Trials, f.Open, time.Now().Add(f.Duration)
	v.live = report.NewLive(lo.SumBy(v.bench.Run.Plans, func(p plan.Plan) int { return len(p.Claims) }))
	takes := "which take about " + plan.Roughly(f.Duration)
	if f.Open && v.bench.Within > f.Fixed {
		takes = fmt.Sprintf("with rounds left out or added to end within %v", v.bench.Within)
	}
	v.progress.Say("Trials: %d, %s. Ctrl-C stops, and keeps what was measured.", v.total, takes)
	if within := v.bench.Within; within > 0 && f.Fixed > within {
		v.progress.Say("The run will take longer than %v: explicit repeats and the first round take about %s.",
			within, plan.Roughly(f.Fixed))
	} else if f.Open && within == 0 {
		v.progress.Say("A comparison that is not settled by then gets more rounds.")
	}
	v.Apart("Getting ready")
}

// left words the time that the run has left.
func (v *benchView) left() string {
	left := max(time.Second, time.Until(v.ends))
	switch budget := v.bench.Remaining(); {
	case v.open && budget > 0:
		return "up to " + plan.Roughly(budget) + " left"
	case v.open && v.bench.Within == 0:
		return "about " + plan.Roughly(left) + " left, or more if unsettled"
	}
	return "about " + plan.Roughly(left) + " left"
}

func (v *benchView) draw(more string) {
	where := fmt.Sprintf("Trial %d of %d, %s", v.begun, max(v.begun, v.total), v.left())
	v.progress.Status(slices.Concat([]string{""}, v.live.Lines(), []string{where, v.doing + more})...)
}

// say prints a line that stays, above the live view.
func (v *benchView) say(format string, args ...any) {
	v.progress.Say(format, args...)
	v.draw("")
}

// judge shows the verdicts that the latest round has changed.
func (v *benchView) judge() {
	if v.round < stats.MeanSamples || len(v.current.Claims) == 0 {
		return
	}
	// A trial that cannot be read fails the report, which says why.
	if run, err := v.bench.SoFar(v.current); err == nil {
		if news := v.live.Judge(analysis.Summarize(run).Claims, v.progress.Width()); news != "" {
			v.say("\n%s", news)
		}
	}
}

func (v *benchView) Starting(p *plan.Plan, block plan.Block, left time.Duration) {
	if p != v.current || block.Round != v.round {
		v.judge()
	}
	v.current, v.round, v.ends = p, block.Round, time.Now().Add(left)
	v.begun += len(block.Arms)
	v.doing = plan.Original(block.Arms[0])
	if block.Way != plan.Alone {
		v.doing = fmt.Sprintf("%s and %d more, %s", v.doing, len(block.Arms)-1, block.Way.Words())
	}
	planned := p.Trials[len(p.Trials)-1].Round
	heading := fmt.Sprintf("%s, round %d of %d", p.Study, block.Round, planned)
	if block.Round > planned {
		heading = fmt.Sprintf("%s, extra round %d", p.Study, block.Round-planned)
	}
	// Arms at once have no rows.
	if heading != v.heading && block.Way != plan.AtOnce && !v.quiet {
		v.heading = heading
		v.progress.Say("\n%s (%s)\n%s", heading, v.left(), report.Header())
	}
	v.draw("")
}

func (v *benchView) interval(i load.Interval) {
	// Scraps, and the wait for the last answers, would read as a collapse.
	if i.Seconds >= 0.2 && i.Sent > 0 {
		v.live.Second(i.QPS())
		v.draw(fmt.Sprintf(": %s answers/s%s", unit.Number(i.QPS()), lo.Ternary(i.Warmup, ", warming up", "")))
	}
}

func (v *benchView) Stored(t record.Trial, soFar func() (*record.Run, error)) {
	if t.Scenario != plan.Original(t.Scenario) {
		// The figures of a twin, or of a share of the cores, are no scenario's.
		if t.Error != "" {
			v.say("An extra trial of %s failed: %q", plan.Original(t.Scenario), t.Error)
		}
		return
	}
	// Only this scenario's trials, so that the pause between trials does not grow with the run.
	own, err := soFar()
	if err != nil {
		v.say("%s: %v", t.Scenario, err)
	}
	for _, s := range analysis.Summarize(own).Scenarios {
		if !v.quiet {
			v.say("%s", report.Row(s))
		}
		if s.Repeats > 0 && v.becomesLatest {
			v.becomesLatest = false
			// The run does not depend on that link.
			if err := record.PointLatest(record.Root, v.bench.Dir); err != nil {
				v.say("Note: %v.", err)
			}
		}
		for _, invalid := range s.Invalid {
			if invalid.Round == t.Round && !invalid.Retried {
				v.say("  invalid: %q", invalid.Reason)
			}
		}
	}
}

func (v *benchView) Apart(what string) {
	v.doing = what
	v.draw("")
}

func (v *benchView) Retrying(attempt, of int) {
	v.say("  Trying it again: attempt %d of %d.", attempt, of)
}

func (v *benchView) Paused(provisional bool) error {
	v.Apart("Writing the report so far")
	defer v.Apart("Getting the next study ready")
	v.judge()
	v.round = 0
	stored, err := record.Open(v.bench.Dir)
	if err == nil {
		err = report.Write(v.bench.Dir, stored)
	}
	if err == nil && provisional {
		v.say("\nEvery study has had its first round. The provisional report: %s\nThe repeats that give verdicts follow.",
			filepath.Join(v.bench.Dir, "report.html"))
	}
	return err
}
