package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"dnslab/internal/bench"
	"dnslab/internal/lab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lesson"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/plan"
	"dnslab/internal/x/command"
)

func lessonNames() (names []string) {
	for _, b := range lesson.Builtins() {
		names = append(names, b.Name)
	}
	return names
}

func demoCommand() *cobra.Command {
	var auto bool
	cmd := &cobra.Command{
		Use:   "demo [NAME|NUMBER|FILE]",
		Short: "Step through a lesson, with real load and a live chart",
		Long: `Plays a lesson on the lab. Enter goes on, b goes back, a digit guesses, and q or Ctrl-C leaves.
With none named it offers the built-in lessons, or with --auto plays them all.`,
		Example: "  dnslab demo\n  dnslab demo 3 --auto\n  dnslab demo my-lesson.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			words := args
			if len(words) == 0 {
				words = lessonNames()
			}
			lessons := make([]*lesson.Lesson, len(words))
			for i, word := range words {
				var err error
				if lessons[i], err = lesson.Open(cmd.Context(), word); err != nil {
					return badInput(err)
				}
			}
			if len(args) == 0 && !auto {
				choice, err := offer(cmd, lessons)
				if choice == 0 {
					return err
				}
				lessons = lessons[choice-1 : choice]
			}
			return withLab(true, func(cmd *cobra.Command, l *lab.Lab) (failures error) {
				for _, each := range lessons {
					left, err := play(cmd, l, each, auto)
					if failures = errors.Join(failures, err); left {
						break
					}
				}
				return failures
			})(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&auto, "auto", false, "go on without waiting for a key")
	return cmd
}

// offer returns the number of the lesson that the user picks, or 0. Away from a terminal it only lists them.
func offer(cmd *cobra.Command, lessons []*lesson.Lesson) (int, error) {
	page := screen.Page{Title: "The lessons of dnslab", Choices: min(9, len(lessons)), Verb: "choose", MustChoose: true}
	for i, l := range lessons {
		page.Lines = screen.Stack(page.Lines, screen.Item(fmt.Sprintf("%d  %-13s", i+1, l.Plan.Study), l.Plan.Title))
	}
	if !docker.OnTerminal() {
		page.Lines = screen.Stack(page.Lines, screen.Item("Name one, as in: ", command.Self("demo", "1", "--auto")))
		return screen.Plain(cmd.OutOrStdout()).Show(cmd.Context(), page)
	}
	ctx, s, err := screen.Open(cmd.Context(), os.Stdin, os.Stdout, os.Stderr, false)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	choice, err := s.Show(ctx, page)
	if errors.Is(err, screen.ErrQuit) {
		return 0, nil
	}
	return choice, err
}

// benchOf is the run of one showing.
func benchOf(chosen *lesson.Lesson) *bench.Bench {
	p := chosen.Played()
	p.Seed = rand.Uint64N(1e9)
	return bench.New(version, []plan.Plan{p})
}

// play shows one lesson, and reports whether it ended early, so that no other should follow.
func play(cmd *cobra.Command, l *lab.Lab, chosen *lesson.Lesson, auto bool) (left bool, err error) {
	left = true
	b := benchOf(chosen)
	err = withBench(cmd.Context(), l, b, func(link *lab.Link) error {
		ctx, s, err := screen.Open(cmd.Context(), os.Stdin, os.Stdout, os.Stderr, auto)
		if err != nil {
			return err
		}
		player := lesson.Player{Lesson: chosen, Lab: &lesson.Session{Bench: b, Link: link}, Screen: s, Grafana: link.State.Grafana}
		func() {
			defer s.Close()
			err = player.Play(ctx)
		}()
		// The pages went with the screen.
		if recap := player.Recap(); !s.Keeps() && len(recap) > 0 {
			fmt.Fprintln(cmd.OutOrStdout(), ansi.Strip(strings.Join(recap, "\n")))
		}
		if left = err != nil; errors.Is(err, screen.ErrQuit) {
			err = nil
		}
		return errors.Join(err, player.Failure())
	})
	return left, err
}
