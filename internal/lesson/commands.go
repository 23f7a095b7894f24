package lesson

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/lesson/screen"
)

// programs are those that a lesson may run. Each sends a few queries, and changes nothing.
var programs = []string{"delv", "dig", "kdig"}

// commands runs a step's commands, and explains the first outcome that their output matches.
func (p *Player) commands(ctx context.Context, step Step) (err error) {
	intro := [][]string{screen.Prose(step.Say), nil}
	if step.Config != "" {
		if intro[1], err = p.config(ctx, step); err != nil {
			return err
		}
	}
	prompt := func(command string) []string { return screen.Cyan.Lines(screen.Item("$ ", command)) }
	var guessed *Outcome
	if step.Ask != "" {
		var typed []string
		for _, command := range step.Commands {
			typed = append(typed, prompt(command)...)
		}
		if guessed, err = p.ask(ctx, step, intro[1], typed); err != nil {
			return err
		}
		intro = nil
		p.Screen.Draw(p.page(step.Title, typed), "Asking")
	}

	var transcript, printed []string
	for _, command := range step.Commands {
		output, err := p.Lab.Command(ctx, step.Scenario, command)
		if err != nil {
			return err
		}
		transcript = append(transcript, prompt(command)...)
		for line := range strings.Lines(output) {
			line = screen.Clean(line)
			if printed = append(printed, line); step.Hide != "" {
				line = regexp.MustCompile(step.Hide).ReplaceAllString(line, "…")
			}
			if line != "" && line != "…" {
				transcript = append(transcript, screen.Item("  ", line)...)
			}
		}
	}
	i := slices.IndexFunc(step.Outcomes, func(o Outcome) bool { return regexp.MustCompile(o.When).MatchString(strings.Join(printed, "\n")) })
	var explanation []string
	if i >= 0 {
		explanation = slices.Concat(reveal(guessed, &step.Outcomes[i]), screen.Prose(p.fill(step.Outcomes[i].Explain)))
	} else if step.Outcomes != nil {
		explanation = screen.Red.Lines(screen.Prose("A surprise: the lesson foresaw no such output, so its explanation would not be true. Read the output itself."))
		p.failures = append(p.failures, fmt.Errorf("the step %q printed what the lesson does not foresee", step.Title))
	}
	return p.show(ctx, step.Title, append(intro, transcript, explanation)...)
}

// config shows the lines that a step asks for, of the files that the servers run with.
func (p *Player) config(ctx context.Context, step Step) (lines []string, err error) {
	setup, err := p.Lab.Setup(ctx, step.Scenario)
	s, _ := p.Lesson.Plan.Scenario(step.Scenario)
	all, wanted := sources(s, setup), regexp.MustCompile(step.Config)
	for _, heading := range slices.Sorted(maps.Keys(all)) {
		if found := slices.DeleteFunc(all[heading].lines, func(line string) bool { return !wanted.MatchString(line) }); len(found) > 0 {
			lines = slices.Concat(lines, screen.Item("  ", heading), marked(screen.Green, "", found))
		}
	}
	return lines, err
}
