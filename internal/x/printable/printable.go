// Package printable keeps text from files, servers and other people's runs from acting on a terminal or a page.
package printable

import (
	"io"
	"strings"
	"unicode"
)

// String replaces what would steer a terminal, reorder text or be illegal in XML. It keeps line ends and tabs.
func String(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r == '\n' || r == '\t' || r >= ' ' && r <= '~':
			return r
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Noncharacter_Code_Point):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// Writer passes each write through String, so none may end inside a character.
type Writer struct{ To io.Writer }

func (w Writer) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.To, String(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
