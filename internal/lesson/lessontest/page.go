// Package lessontest reads the built-in lessons' pages, for the tests that check and follow them.
package lessontest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dnslab/internal/lesson"
)

// Page is a lesson's page, with its part of the answers.
type Page struct {
	Lesson    *lesson.Lesson
	Text      string
	Exercises []Exercise
}

// Exercise is one that starts with "**1. ", and has its commands in console blocks.
type Exercise struct {
	Commands []Command
	// Quoted is what its answer has in backticks, which the commands must print.
	Quoted []string
}

// Command is a line after "$ ". If it opens a shell, Typed holds the lines after "lab$ " that follow.
type Command struct {
	Line  string
	Typed []string
}

var (
	exerciseStart = regexp.MustCompile(`(?m)^\*\*\d+\. `)
	answerStart   = regexp.MustCompile(`(?m)^\d+\. `)
	console       = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```")
	quoted        = regexp.MustCompile("`([^`]+)`")
)

// Read returns a lesson's page in the checkout at root. It fails the test if the page is out of form.
func Read(t *testing.T, root string, b lesson.Builtin) Page {
	t.Helper()
	l, err := lesson.Open(t.Context(), b.Name)
	if err != nil {
		t.Fatal(err)
	}
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	page := Page{Lesson: l, Text: read(l.Exercises)}
	heading := fmt.Sprintf("\n## %s. %s\n", b.Number, l.Plan.Title)
	_, section, _ := strings.Cut(read("docs/lessons/answers.md"), heading)
	section, _, _ = strings.Cut(section, "\n## ")
	exercises, answers := exerciseStart.Split(page.Text, -1)[1:], answerStart.Split(section, -1)[1:]
	if len(exercises) == 0 || len(exercises) != len(answers) {
		t.Fatalf("%s has %d exercises, and answers.md has %d answers under %q", l.Exercises, len(exercises), len(answers), heading)
	}
	for i, text := range exercises {
		var exercise Exercise
		if exercise.Commands, err = commands(text); err != nil {
			t.Fatalf("%s, exercise %d: %v", l.Exercises, i+1, err)
		}
		for _, span := range quoted.FindAllStringSubmatch(answers[i], -1) {
			exercise.Quoted = append(exercise.Quoted, span[1])
		}
		page.Exercises = append(page.Exercises, exercise)
	}
	return page
}

func commands(exercise string) (all []Command, _ error) {
	inShell := false
	for _, block := range console.FindAllStringSubmatch(exercise, -1) {
		for line := range strings.Lines(block[1]) {
			prompt, typed, _ := strings.Cut(strings.TrimSpace(line), " ")
			switch {
			case prompt == "lab$" && inShell:
				last := &all[len(all)-1]
				last.Typed = append(last.Typed, typed)
				inShell = typed != "exit"
			case prompt == "$" && !inShell:
				all = append(all, Command{Line: typed})
				inShell = strings.HasPrefix(typed, "bin/dnslab shell")
			default:
				return nil, fmt.Errorf("%q does not have the prompt that a student would see there", line)
			}
		}
	}
	if inShell || all == nil {
		return nil, errors.New(`it needs commands, and "lab$ exit" at the end of each shell`)
	}
	return all, nil
}
