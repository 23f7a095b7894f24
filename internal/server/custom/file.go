package custom

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// file is one of the user's, with the lab's edits beside it. They keep each line's number, so that
// the server's messages hold for the user's own.
type file struct {
	// path is the server's name for it, and source the user's.
	path, source string
	text         string
	edits        map[span]string
	reading      bool
}

// span is a part of a text, from one byte up to another.
type span struct{ from, to int }

// token is a word, without any quotes that its span has.
type token struct {
	text string
	span
}

// tokens returns what a syntax's first group matches. All else is comments.
func (f *file) tokens(syntax *regexp.Regexp) (all []token) {
	for _, at := range syntax.FindAllStringSubmatchIndex(f.text, -1) {
		if at[2] >= 0 {
			all = append(all, token{strings.Trim(f.text[at[2]:at[3]], `"'`), span{at[2], at[3]}})
		}
	}
	return all
}

// words writes tokens on one line, so that neither comments nor layout tell two statements apart.
func words(tokens []token) string {
	var line strings.Builder
	for i, t := range tokens {
		if i > 0 && t.text != ";" {
			line.WriteByte(' ')
		}
		line.WriteString(t.text)
	}
	return line.String()
}

func (f *file) replace(tokens []token, text string) {
	f.edits[span{tokens[0].from, tokens[len(tokens)-1].to}] = text
}

func (f *file) insert(at int, text string) {
	if !strings.Contains(f.edits[span{at, at}], text) {
		f.edits[span{at, at}] += text
	}
}

// append adds lines to the end.
func (f *file) append(text string) { f.insert(len(f.text), "\n"+text+"\n") }

func (f *file) edited() string {
	var text strings.Builder
	copied := 0
	inOrder := func(a, b span) int { return cmp.Or(a.from-b.from, a.to-b.to) }
	for _, s := range slices.SortedFunc(maps.Keys(f.edits), inOrder) {
		if s.from >= copied {
			text.WriteString(f.text[copied:s.from] + f.edits[s] + strings.Repeat("\n", strings.Count(f.text[s.from:s.to], "\n")))
			copied = s.to
		}
	}
	return text.String() + f.text[copied:]
}
