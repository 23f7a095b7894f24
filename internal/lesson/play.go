package lesson

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"dnslab/internal/agent"
	"dnslab/internal/analysis"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/x/command"
)

// Lab is what a lesson is played on. Each method first sets the servers up for the scenario.
type Lab interface {
	// Skips says why this lab cannot run a scenario, or returns nothing.
	Skips(scenario string) string
	// Setup returns what the servers were started with, and what the load would be.
	Setup(ctx context.Context, scenario string) (Setup, error)
	// Measure runs and stores one trial.
	Measure(ctx context.Context, scenario string, each func(load.Interval)) (record.Trial, error)
	// Tap asks for the first name of the zone under test, and returns that name too.
	Tap(ctx context.Context, scenario string) (agent.Wire, string, error)
	// Command runs one in the load pod, and returns all that it printed, whatever its exit status.
	Command(ctx context.Context, scenario, command string) (string, error)
	// Records is the folder that holds the trials.
	Records() string
}

// Setup is a scenario as it really runs.
type Setup struct {
	Servers map[string]server.Config
	Load    load.Spec
}

// Player plays one lesson once.
type Player struct {
	Lesson *Lesson
	Lab    Lab
	Screen screen.Screen
	// Grafana is its address, or empty where the lab has none.
	Grafana string

	// run holds the trials so far, and summary what they show.
	run     record.Run
	summary analysis.Summary
	count   string
	// findings has a few lines for each claim that was measured.
	findings []string
	failures []error
}

// Play shows every step. It goes on after an invalid trial or unforeseen output, which it explains
// to the audience and leaves to Failure.
func (p *Player) Play(ctx context.Context) error {
	p.run = record.Run{Plans: []plan.Plan{p.Lesson.Played()}}
	var contents []string
	for i, step := range p.Lesson.Steps {
		contents = append(contents, screen.Item(fmt.Sprintf("  %d. ", i+1), step.Title)...)
	}
	if len(p.Lesson.Steps) == 1 {
		contents = nil
	}
	var goal []string
	if p.Lesson.Goal != "" {
		goal = screen.Bold.Lines(screen.Item("Goal: ", p.Lesson.Goal))
	}
	if err := p.show(ctx, p.Lesson.Plan.Title, goal, screen.Prose(p.Lesson.Plan.About), contents); err != nil {
		return err
	}
	for i, step := range p.Lesson.Steps {
		p.count = fmt.Sprintf("%d of %d", i+1, len(p.Lesson.Steps))
		if err := p.step(ctx, step); err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("step %d, %q: %w", i+1, step.Title, err))
		}
	}
	p.count = ""
	return p.show(ctx, "What we saw", p.Recap())
}

// Failure says what has gone wrong so far.
func (p *Player) Failure() error { return errors.Join(append(p.failures, p.summary.Failure())...) }

func (p *Player) step(ctx context.Context, step Step) error {
	needed := []string{cmp.Or(step.Wire, step.Scenario)}
	claim, measures := p.Lesson.claim(step)
	if measures {
		needed = claim.Of
	}
	for _, id := range needed {
		if why := p.Lab.Skips(id); why != "" {
			return p.show(ctx, step.Title, screen.Prose(fmt.Sprintf("This step is left out. The lab cannot run the scenario %s: %s.", id, why)))
		}
	}
	if needed[0] != "" {
		p.Screen.Draw(p.page(step.Title), "Setting the servers up")
	}
	switch {
	case measures:
		return p.compare(ctx, step, claim)
	case step.Wire != "":
		return p.wire(ctx, step)
	case step.Commands != nil:
		return p.commands(ctx, step)
	}
	return p.show(ctx, step.Title, screen.Prose(step.Say))
}

// page stacks blocks of lines under a title.
func (p *Player) page(title string, blocks ...[]string) screen.Page {
	return screen.Page{Title: title, Count: p.count, Lines: screen.Stack(blocks...)}
}

func (p *Player) show(ctx context.Context, title string, blocks ...[]string) error {
	_, err := p.Screen.Show(ctx, p.page(title, blocks...))
	return err
}

// ask returns the outcome that was guessed, or nil.
func (p *Player) ask(ctx context.Context, step Step, blocks ...[]string) (*Outcome, error) {
	var choices []string
	for i, outcome := range step.Outcomes {
		choices = append(choices, screen.Item(fmt.Sprintf("  %d  ", i+1), outcome.Guess)...)
	}
	question := slices.Concat(screen.Bold.Lines(screen.Prose(step.Ask)), choices)
	page := p.page(step.Title, slices.Concat([][]string{screen.Prose(step.Say)}, blocks, [][]string{question})...)
	page.Choices, page.Verb = len(step.Outcomes), "guess"
	choice, err := p.Screen.Show(ctx, page)
	if choice == 0 {
		return nil, err
	}
	return &step.Outcomes[choice-1], err
}

// reveal sets a guess against what happened.
func reveal(guessed, happened *Outcome) []string {
	switch guessed {
	case nil:
		return nil
	case happened:
		return screen.Green.Lines(screen.Item("Your guess held: ", guessed.Guess))
	}
	return screen.Red.Lines(screen.Item("Your guess did not hold: ", guessed.Guess))
}

// grafanaLink is a line with the lesson's dashboard, or none.
func (p *Player) grafanaLink() []string {
	if p.Grafana == "" {
		return nil
	}
	link := fmt.Sprintf("%s/d/dnslab-%s", p.Grafana, cmp.Or(p.Lesson.Dashboard, "load"))
	// A link that is broken over two lines cannot be clicked, so the filter goes first.
	filtered := "Grafana: " + link + "?var-study=" + url.QueryEscape(p.Lesson.Plan.Study)
	if len(filtered) <= screen.Width {
		return []string{filtered}
	}
	return screen.Item("Grafana: ", link)
}

// Recap is what has been found so far, and where to go on.
func (p *Player) Recap() []string {
	var verdict, where []string
	if len(p.run.Trials) > 0 {
		verdict = screen.Prose("Each figure is from one short trial on this machine, which is not a verdict. " +
			"This repeats the trials, and gives verdicts in about " + plan.Roughly(p.Lesson.Plan.Estimate()) + ":")
		verdict = append(verdict, screen.Bold.Lines(screen.Item("  ", command.Self("bench", p.Lesson.File)))...)
		where = screen.Item("Records:   ", p.Lab.Records())
	}
	if p.Lesson.Exercises != "" {
		where = append(where, screen.Item("Exercises: ", p.Lesson.Exercises)...)
	}
	return screen.Stack(p.findings, verdict, where)
}
