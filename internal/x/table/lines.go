package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is the limit on the length of a line.
const MaxLineBytes = 64 << 10

// hashCell matches a row that starts with a spreadsheet's #N/A or #REF!, and a header with the heading #.
var hashCell = regexp.MustCompile(`^"?#((N/A|NV|[A-Z/0]+[!?])($|[,;|"\t])|"?[,;|] ?"?\pL)`)

// lines reads text, and keeps the lines that were looked at ahead of their turn.
type lines struct {
	scanner *bufio.Scanner
	ahead   []Row
	count   int
	err     error
}

func newLines(in io.Reader) lines {
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, MaxLineBytes+2)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		i := bytes.IndexAny(data, "\r\n")
		switch {
		case i >= 0 && bytes.HasPrefix(data[i:], []byte("\r\n")):
			return i + 2, data[:i], nil
		case i >= 0 && (data[i] == '\n' || i+1 < len(data) || atEOF):
			return i + 1, data[:i], nil
		// Half a line of a cut-off file would be a wrong value.
		case atEOF && len(data) > 0 && scanner.Err() == nil:
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return lines{scanner: scanner}
}

// fill reads until n lines lie ahead, and reports whether the file has as many.
func (l *lines) fill(n int) bool {
	for len(l.ahead) < n && l.err == nil {
		l.count++
		switch more := l.scanner.Scan(); {
		case more && bytes.IndexByte(l.scanner.Bytes(), 0) >= 0:
			l.err = fmt.Errorf("line %d has zero bytes, so this is not text: save it as UTF-8", l.count)
		case more:
			// Joined files have byte-order marks within, and DOS ends a file with Ctrl-Z.
			text := strings.Trim(l.scanner.Text(), "\ufeff\x1a\u00a0 ")
			l.ahead = append(l.ahead, Row{Line: l.count, Text: text})
		case errors.Is(l.scanner.Err(), bufio.ErrTooLong):
			l.err = fmt.Errorf("line %d is over the limit on line length, 64 KiB", l.count)
		case l.scanner.Err() != nil:
			l.err = l.scanner.Err()
		default:
			l.err = io.EOF
		}
	}
	return len(l.ahead) >= n
}

// isEmpty reports whether a line is blank or a comment. Where semicolons part the columns, of which the header has
// width, one at the start may instead end an empty cell.
func isEmpty(text string, separator rune, width int) bool {
	start := strings.TrimLeft(text, "\" \t")
	switch {
	case strings.Trim(text, ",;|\" \t") == "":
		return true
	case separator == ';' && text[0] == ';':
		return text[1] == ' ' && (width < 3 || strings.Count(text, ";")+1 != width)
	}
	return start[0] == ';' || strings.HasPrefix(start, "//") || start[0] == '#' && !hashCell.MatchString(text)
}
