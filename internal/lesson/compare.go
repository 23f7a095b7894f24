package lesson

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// quote finds a figure in an explanation, as in {qps of udp}.
var quote = regexp.MustCompile(`\{([^{}\s]+)\s+of\s+([^{}\s]+)\}`)

// countable finds a unit that is a plural, unlike ms or answers/s.
var countable = regexp.MustCompile(`^[a-z]{3,}s$`)

// compare plays a claim: what changes and the question, the two loads, and what they showed.
func (p *Player) compare(ctx context.Context, step Step, claim plan.Claim) error {
	pair := p.Lesson.pair(claim)
	var setups [2]Setup
	// The base goes last, since it is measured first.
	for i, s := range slices.Backward(pair[:]) {
		var err error
		if setups[i], err = p.Lab.Setup(ctx, s.ID); err != nil {
			return err
		}
	}
	guessed, err := p.ask(ctx, step, changes(pair, setups))
	if err != nil {
		return err
	}

	var tracks [2]track
	for i, s := range pair {
		earlier, _ := p.trialOf(s.ID)
		tracks[i] = track{s, earlier.Outcome.Intervals}
	}
	board := func() screen.Page {
		below := slices.Concat(p.table(pair, append([]string{claim.Metric}, step.Metrics...)), p.grafanaLink())
		return p.page(step.Title, charts(tracks[:], step.Chart, p.Screen.Height()-len(below)-2), below)
	}
	for i, s := range pair {
		if _, measured := p.trialOf(s.ID); measured {
			continue
		}
		doing := "Measuring " + name(s)
		p.Screen.Draw(board(), doing+": starting")
		trial, err := p.Lab.Measure(ctx, s.ID, func(interval load.Interval) {
			tracks[i].intervals = append(tracks[i].intervals, interval)
			p.Screen.Draw(board(), doing+": "+tracks[i].progress(interval))
		})
		if err != nil {
			return err
		}
		tracks[i].intervals, p.run.Trials = trial.Outcome.Intervals, append(p.run.Trials, trial)
		p.summary = analysis.Summarize(&p.run)
	}
	explanation := p.explain(step, claim, guessed)
	if _, err := p.Screen.Show(ctx, board()); err != nil {
		return err
	}
	return p.show(ctx, step.Title, explanation)
}

func (p *Player) trialOf(id string) (record.Trial, bool) {
	return lo.Find(p.run.Trials, func(t record.Trial) bool { return t.Scenario == id })
}

func name(s plan.Scenario) string { return screen.Clean(cmp.Or(s.Title, s.ID)) }

// explain chooses its words by the measurement alone, and notes the finding for the recap.
func (p *Player) explain(step Step, claim plan.Claim, guessed *Outcome) []string {
	glance, whyNot := p.summary.Glance(p.Lesson.Plan.Study, claim)
	if whyNot != nil {
		p.findings = append(p.findings, screen.Item("- ", step.Title+": no result.")...)
		return screen.Stack(screen.Red.Lines(screen.Prose("There is no result, so nobody's guess was right or wrong.")), screen.Prose(whyNot.String()),
			screen.Prose("A figure from a broken measurement would only mislead. Find the cause, then measure again."))
	}
	pair, drawn := p.Lesson.pair(claim), metric.Named(claim.Metric)
	size := glance.Direction
	switch ratio := glance.Figure / glance.Base; {
	case glance.Direction == analysis.Same && glance.Expected:
		size = "about the same, within " + glance.Margin.String()
	case glance.Direction == analysis.Same:
		size = "too close to call, within " + glance.Margin.String()
	case glance.Figure <= 0 || glance.Base <= 0:
	case ratio >= 2:
		size = unit.Number(ratio) + " times as high"
	case ratio < 0.01:
		size = "over 99% lower"
	default:
		size = fmt.Sprintf("%.0f%% %s", 100*max(ratio-1, 1-ratio), glance.Direction)
	}
	finding := fmt.Sprintf("%s went from %s (%s) to %s (%s): %s.", drawn.Label,
		p.figure(pair[0].ID, claim.Metric), name(pair[0]), p.figure(pair[1].ID, claim.Metric), name(pair[1]), size)
	p.findings = append(p.findings, screen.Item("- ", finding)...)

	happened := &step.Outcomes[slices.IndexFunc(step.Outcomes, func(o Outcome) bool { return o.When == glance.Direction })]
	guess, remark := reveal(guessed, happened), "A surprise. The lesson expected: "
	if glance.Direction == analysis.Same && !glance.Expected {
		// A small difference may be real, so it refutes nobody.
		if remark = "This neither shows nor rules out what the lesson expected: "; guessed != nil && guessed != happened {
			guess = screen.Item("Your guess stays open: ", guessed.Guess)
		}
	}
	head := slices.Concat(screen.Bold.Lines(screen.Prose(finding)), guess)
	if !glance.Expected {
		head = append(head, screen.Magenta.Lines(screen.Prose(remark+claim.Text))...)
	}
	var doubts []string
	for _, caveat := range glance.Caveats {
		doubts = append(doubts, screen.Item("Note: ", caveat.String())...)
	}
	return screen.Stack(head, screen.Prose(p.fill(happened.Explain)), append(doubts, "That was one short trial of each: a glimpse, not a verdict."))
}

// fill puts the measured figures into a text.
func (p *Player) fill(text string) string {
	return quote.ReplaceAllStringFunc(text, func(match string) string {
		parts := quote.FindStringSubmatch(match)
		return p.figure(parts[2], parts[1])
	})
}

func (p *Player) figure(id, measure string) string {
	s, _ := p.summary.Scenario(p.Lesson.Plan.Study, id)
	value, suffix := s.Value(measure), metric.Named(measure).Unit
	if value == nil {
		return "(no figure)"
	}
	switch {
	case strings.HasPrefix(suffix, "%"):
		suffix = "%"
	case unit.Number(*value) == "1" && countable.MatchString(suffix):
		suffix = " " + strings.TrimSuffix(suffix, "s")
	default:
		suffix = " " + suffix
	}
	if label := s.Metrics[measure].Label; label != "" {
		suffix += ", " + label
	}
	return unit.Number(*value) + suffix
}

var limits = map[analysis.LimitKind]string{
	analysis.LimitNone: "nothing", analysis.LimitGeneratorCPU: "the generator's CPU",
	analysis.LimitUpstreamCPU: "the upstream's CPU", analysis.LimitSharedCPU: "a shared core", analysis.LimitBusyHost: "a busy host",
	analysis.LimitWindow: "queries in flight", analysis.LimitSocketBuffers: "socket buffers", analysis.LimitConnections: "a connection limit",
	analysis.LimitBacklog: "a growing backlog", analysis.LimitRateLimit: "rate limiting", analysis.LimitQuota: "a limit on queries",
	analysis.LimitFrozen: "a frozen server",
}

// table has a column for each scenario, which stays empty until its trial has ended.
func (p *Player) table(pair [2]plan.Scenario, metrics []string) []string {
	const cellWidth = 22
	row := func(label string, cell func(analysis.Scenario) string) string {
		line := screen.Fit(label, screen.Width-2*cellWidth)
		for _, planned := range pair {
			text := ""
			if s, measured := p.summary.Scenario(p.Lesson.Plan.Study, planned.ID); measured && s.Valid {
				text = cell(s)
			} else if measured {
				text = "invalid"
			}
			line += " " + screen.Fit(text, cellWidth-1)
		}
		return line
	}
	lines := []string{screen.Fit("", screen.Width-2*cellWidth)}
	for i, s := range pair {
		lines[0] += " " + trackStyles[i].On(screen.Fit(name(s), cellWidth-1))
	}
	for _, measure := range metrics {
		lines = append(lines, row(metric.Named(measure).Label, func(s analysis.Scenario) string { return p.figure(s.ID, measure) }))
	}
	lines[1] = screen.Bold.On(lines[1])
	return append(lines, row("Limited by", func(s analysis.Scenario) string {
		if planned, _ := p.Lesson.Plan.Scenario(s.ID); s.Limit.Kind == analysis.LimitServerCPU {
			return planned.Load.Target + "'s CPU"
		}
		return cmp.Or(limits[s.Limit.Kind], string(s.Limit.Kind))
	}))
}
