// Package secret takes keys and passwords out of JSON records.
//
// A secret is known by its place in a server's configuration. It is then also hidden where it has no
// such place, as in a command line, a title or a log.
package secret

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

const (
	// A log may quote only a part of a secret, so any piece of this length is hidden.
	piece = 16
	// A secret that is shorter than a piece is hidden only as a word of its own, and one shorter
	// than this only in its place: anything else would take ordinary words and numbers with it.
	shortest = 4
)

// Known holds the secrets that have been seen: the pieces of long ones, and short ones whole.
type Known map[string]bool

// Hide learns the secrets in a JSON document, and returns it with Mark in place of those and of all
// that were known before. Only its strings change, and not its keys.
func (k Known) Hide(document []byte) []byte {
	spans := map[string][]span{}
	for _, text := range texts(document) {
		if _, seen := spans[text]; seen {
			continue
		}
		spans[text] = find(text)
		for _, s := range spans[text] {
			k.learn(text[s.from:s.to])
		}
	}
	var hidden []byte
	copied := 0
	for at, text := range texts(document) {
		covered := cover(text, append(k.recognise(text), spans[text]...))
		if covered != text {
			quoted, _ := json.Marshal(covered) // Every string can be encoded.
			hidden = append(append(hidden, document[copied:at.from]...), quoted...)
			copied = at.to
		}
	}
	if copied == 0 {
		return document
	}
	return append(hidden, document[copied:]...)
}

func (k Known) learn(value string) {
	if strings.Contains(value, Mark) || len(value) < shortest {
		return
	}
	length := min(piece, len(value))
	for i := range len(value) - length + 1 {
		k[value[i:i+length]] = true
	}
}

// recognise returns the known secrets in a text.
func (k Known) recognise(text string) (found []span) {
	if len(k) == 0 {
		return nil
	}
	// A single word is an id, a time or a choice, which a password such as "bind" must not damage.
	least := piece
	if strings.ContainsAny(text, " \t\n=") {
		least = shortest
	}
	for from := range len(text) {
		for to := from + least; to <= min(from+piece, len(text)); to++ {
			ownWord := !inWord(text, from-1) && !inWord(text, to)
			if (ownWord || to-from == piece) && k[text[from:to]] {
				found = append(found, span{from, to})
			}
		}
	}
	return found
}

func inWord(text string, i int) bool {
	const letters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return i >= 0 && i < len(text) && strings.IndexByte(letters, text[i]) >= 0
}

// cover puts one Mark in place of each stretch of spans.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	hidden := make([]bool, len(text))
	for _, s := range spans {
		for i := s.from; i < s.to; i++ {
			hidden[i] = true
		}
	}
	var covered strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			covered.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			covered.WriteString(Mark)
		}
	}
	return covered.String()
}

// texts yields each string of a JSON document that is no key, with its place. A trial is mostly
// numbers and may take gigabytes, so it is not decoded. What is damaged is left for its decoder to report.
func texts(document []byte) iter.Seq2[span, string] {
	return func(yield func(span, string) bool) {
		from := -1
		for i := 0; i < len(document); i++ {
			switch {
			case document[i] == '\\':
				i++
			case document[i] != '"':
			case from < 0:
				from = i
			default:
				at := span{from, i + 1}
				from = -1
				isKey := bytes.HasPrefix(bytes.TrimLeft(document[at.to:], " \t\r\n"), []byte(":"))
				var text string
				if !isKey && json.Unmarshal(document[at.from:at.to], &text) == nil && !yield(at, text) {
					return
				}
			}
		}
	}
}
