// Package check collects what is wrong or doubtful, so that the user is told all of it at once.
package check

import (
	"errors"
	"fmt"
	"slices"
)

// Problems are the reasons to refuse some input.
type Problems []error

// Require adds a problem unless ok.
func (p *Problems) Require(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

// Err joins the problems and any further errors. It is nil if there are none.
func (p Problems) Err(more ...error) error { return errors.Join(append(p, more...)...) }

// Notes are sentences for the user.
type Notes []string

// Add adds a sentence.
func (n *Notes) Add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }

// If adds a sentence where it applies.
func (n *Notes) If(applies bool, format string, args ...any) {
	if applies {
		n.Add(format, args...)
	}
}

// Merge adds those of the sentences that are not there yet.
func (n *Notes) Merge(sentences ...string) {
	for _, sentence := range sentences {
		if !slices.Contains(*n, sentence) {
			*n = append(*n, sentence)
		}
	}
}
