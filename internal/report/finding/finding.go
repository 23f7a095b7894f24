// Package finding is the report's table of wordings. Analysis says which kind of thing it found, with what
// figures, and never looks at the words.
package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/unit"
)

// Kind is a kind of finding, written as its wording. Each pair of braces takes the next value:
//
//	{}       a number with separators, a name, or another finding
//	{%}      a share, as a percentage
//	{trial}  a count, with that noun
//	{%.0f}   any value, as package fmt writes it
//	{.} {-}  a text with one full stop, or without its last
//	{, }     a list, with that between its items
type Kind string

// The kinds that only hold others, or text from elsewhere.
const (
	Text      Kind = "{}"
	Sentence  Kind = "{.}"
	Share     Kind = "{%}"
	List      Kind = "{; }"
	sentences Kind = "{ }"
)

// Words that stand where a name or a stored value does.
const (
	TheGenerator = "the generator"
	Unset        = "unset"
	NotReached   = "not run yet: the run was stopped, or is still going"
)

// Finding is a kind with its values. A nil one says nothing.
type Finding struct {
	Kind   Kind
	Values []any
}

// Of makes a finding.
func (k Kind) Of(values ...any) *Finding { return &Finding{k, values} }

// If makes a finding where it applies.
func (k Kind) If(applies bool, values ...any) *Finding {
	if !applies {
		return nil
	}
	return k.Of(values...)
}

// Join puts findings one after another.
func Join(all ...*Finding) *Finding { return sentences.Of(all) }

// Has reports whether the finding is of a kind, or has a value that is.
func (f *Finding) Has(kind Kind) bool {
	return f != nil && (f.Kind == kind || slices.ContainsFunc(f.Values, func(v any) bool {
		inner, _ := v.(*Finding)
		return inner.Has(kind)
	}))
}

// Key is the same for findings that a reader could not tell apart.
func (f *Finding) Key() string { return f.String() }

// Equal compares by Key.
func (f *Finding) Equal(other *Finding) bool { return f.Key() == other.Key() }

var figures = regexp.MustCompile(`(under |over )?[0-9][0-9,.]*`)

// Pattern is the same for findings that differ only in figures, also within an engine's own text.
func (f *Finding) Pattern() string { return figures.ReplaceAllString(f.String(), "") }

var blank = regexp.MustCompile(`\{[^{}]*\}`)

func (f *Finding) String() string {
	if f == nil {
		return ""
	}
	next := -1
	return blank.ReplaceAllStringFunc(string(f.Kind), func(braces string) string {
		next++
		return write(f.Values[next], braces[1:len(braces)-1])
	})
}

// MarshalText implements encoding.TextMarshaler.
func (f *Finding) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Only the words are stored.
func (f *Finding) UnmarshalText(text []byte) error {
	*f = *Text.Of(string(text))
	return nil
}

// Strings writes those that say something.
func Strings(all ...*Finding) (texts []string) {
	for _, f := range all {
		if f != nil {
			texts = append(texts, f.String())
		}
	}
	return texts
}

func write(value any, form string) string {
	if len(form) > 1 && form[0] == '%' {
		return fmt.Sprintf(form, value)
	}
	switch v := value.(type) {
	case []*Finding:
		return strings.Join(Strings(v...), form)
	case []string:
		return strings.Join(v, form)
	case int:
		return Plural(v, form)
	case int64:
		return unit.Number(float64(v))
	case *float64:
		return number(*v, form)
	case float64:
		return number(v, form)
	}
	switch text := fmt.Sprint(value); form {
	case ".":
		return strings.TrimRight(text, ". \n") + "."
	case "-":
		return strings.TrimSuffix(text, ".")
	default:
		return text
	}
}
