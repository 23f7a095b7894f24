// Package screen shows pages one at a time: in place on a terminal, and as plain text elsewhere.
package screen

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// ErrQuit is the cause with which a screen's context ends when its user leaves.
var ErrQuit = errors.New("stopped by the user")

// Page is what is shown at one time.
type Page struct {
	// Title and Count, such as "2 of 5", are the two ends of the heading.
	Title, Count string
	// Lines are at most Width wide.
	Lines []string
	// Choices is how many numbered choices the lines offer, up to 9, and Verb what picking one is called.
	Choices int
	Verb    string
	// MustChoose keeps Enter from going on.
	MustChoose bool
}

// Screen is for one goroutine at a time.
type Screen interface {
	// Height is how many of a page's lines can be seen at once.
	Height() int
	// Draw shows work under way, and returns at once.
	Draw(page Page, status string)
	// Show waits until all of a page has been read, and returns the choice, or 0 for none.
	// Meanwhile the user may look back at earlier pages.
	Show(ctx context.Context, page Page) (int, error)
	// Keeps reports whether the pages can still be read after Close.
	Keeps() bool
	// Close gives the terminal back as it was.
	Close()
}

// The least terminal that pages are drawn on, and the rows of it that frame a page.
const (
	leastColumns, leastRows = 80, 20
	frameRows               = 3
)

// Open returns a screen, and a context that ends when its user leaves. With auto it waits for nobody.
func Open(ctx context.Context, in, out *os.File, notes io.Writer, auto bool) (context.Context, Screen, error) {
	ctx, quit := context.WithCancelCause(ctx)
	columns, rows, err := term.GetSize(int(out.Fd()))
	drawable := err == nil && os.Getenv("TERM") != "dumb" && (auto || term.IsTerminal(int(in.Fd())))
	if drawable && columns >= leastColumns && rows >= leastRows {
		return ctx, openTerminal(in, out, auto, quit), context.Cause(ctx)
	} else if drawable {
		fmt.Fprintf(notes, "The terminal is %dx%d, and a live chart needs %dx%d, so this is plain text.\n", columns, rows, leastColumns, leastRows)
	}
	p := &plain{out: out, notes: notes, quit: quit}
	if !auto {
		p.typed = make(chan string)
		go p.read(ctx, in)
	}
	return ctx, p, nil
}

// Plain returns a screen that prints every page and waits for nobody.
func Plain(out io.Writer) Screen { return &plain{out: out, notes: io.Discard, quit: func(error) {}} }

type plain struct {
	out, notes io.Writer
	// typed is nil when nobody steps, and closed once the input has ended.
	typed  chan string
	quit   context.CancelCauseFunc
	status string
}

func (p *plain) read(ctx context.Context, in io.Reader) {
	defer close(p.typed)
	for lines := bufio.NewScanner(in); lines.Scan(); {
		select {
		case p.typed <- strings.TrimSpace(lines.Text()):
		case <-ctx.Done():
			return
		}
	}
}

func (*plain) Keeps() bool { return true }

func (*plain) Height() int { return 24 - frameRows }

func (p *plain) Draw(_ Page, status string) {
	// What follows the colon changes every second.
	if status, _, _ = strings.Cut(status, ":"); status != p.status {
		p.status = status
		fmt.Fprintln(p.notes, status)
	}
}

func (p *plain) Show(ctx context.Context, page Page) (int, error) {
	fmt.Fprintln(p.out, strings.TrimRight(Spread("== "+Clean(page.Title), page.Count, Width), " ")+"\n")
	for _, line := range page.Lines {
		fmt.Fprintln(p.out, strings.TrimRight(ansi.Strip(line), " "))
	}
	fmt.Fprintln(p.out)
	if p.typed == nil {
		return 0, context.Cause(ctx)
	}
	fmt.Fprintf(p.notes, "[%s]\n", keys(page, false))
	select {
	case <-ctx.Done():
	case line, more := <-p.typed:
		if choice, _ := strconv.Atoi(line); choice > 0 && choice <= page.Choices {
			return choice, nil
		} else if strings.EqualFold(line, "q") {
			p.quit(ErrQuit)
		} else if !more {
			p.typed = nil
		}
	}
	return 0, context.Cause(ctx)
}

func (p *plain) Close() { p.quit(nil) }

// keys lists those that work. Plain text has none to go back, since its pages stay where they are.
func keys(page Page, back bool) string {
	var text string
	if page.Choices > 0 {
		text = fmt.Sprintf("1-%d: %s   ", page.Choices, page.Verb)
	}
	if !page.MustChoose {
		text += "Enter: go on   "
	}
	if back {
		text += "b: back   "
	}
	return text + "q: quit"
}
