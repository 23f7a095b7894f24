package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one mistake in a file.
type Problem struct {
	File string
	// Line and Column count from 1. They are zero for a mistake that has no position in the file.
	Line, Column int
	Message      string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Problems is the error for a file with mistakes. It prints one a line, in the file's order.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Err sorts the problems and drops repeats: a mistake in the defaults is met in every scenario.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

// Findings collects the problems of one file.
type Findings struct {
	File     string
	Problems Problems
}

// Add notes a problem at a value's position.
func (f *Findings) Add(at *Node, format string, args ...any) {
	f.Problems = append(f.Problems, Problem{f.File, at.Line, at.Column, at.Origin + fmt.Sprintf(format, args...)})
}

// Suggest ends a message about a word that is not one of the choices.
func Suggest(word string, choices []string) string {
	const shown = 24
	if near := Nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(choices) == 0:
		return "the file declares none"
	case len(choices) > shown:
		return "choose from " + strings.Join(choices[:shown], ", ") + " and others"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// Nearest returns the choice that a word is most likely a slip for, if any.
func Nearest(word string, choices []string) string {
	if word == "" || len(word) > MaxIDLength {
		return ""
	}
	word = strings.ToLower(word)
	// Other tools' names, which are nearer in spelling to the wrong transport.
	if ours := map[string]string{"tls": "dot", "https": "doh", "quic": "doq"}[word]; slices.Contains(choices, ours) && ours != "" {
		return ours
	}
	best, least := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 3 && (strings.HasPrefix(lower, word) || strings.HasSuffix(lower, word)) {
			distance = min(distance, 2)
		}
		if distance < least && distance < len(word) {
			best, least = choice, distance
		}
	}
	return best
}
