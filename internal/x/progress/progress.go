// Package progress shows what a long command is doing: a status that is redrawn on a terminal,
// and plain lines elsewhere.
package progress

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"dnslab/internal/x/printable"
)

// Printer writes progress. It may be used from several goroutines.
type Printer struct {
	mu      sync.Mutex
	out     io.Writer
	fd      int
	redraw  bool
	shown   bool
	waiting atomic.Value
}

// New returns a printer that redraws its status line if out is a terminal.
func New(out io.Writer) *Printer {
	p := &Printer{out: out}
	if file, ok := out.(*os.File); ok {
		p.fd = int(file.Fd())
		p.redraw = term.IsTerminal(p.fd) && os.Getenv("TERM") != "dumb"
	}
	return p
}

// Say prints a line that stays.
func (p *Printer) Say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintf(printable.Writer{To: p.out}, format+"\n", args...)
}

// Status replaces the lines below those that stay. With none, it removes them.
func (p *Printer) Status(lines ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.redraw {
		width, height, _ := term.GetSize(p.fd)
		fmt.Fprint(p.out, frame(lines, cmp.Or(width, 80), cmp.Or(height, 24)))
		p.shown = true
	}
}

// erase removes all from the cursor's line down. The space keeps tmux, at the top of a screen, from taking that
// for a clearing and copying the screen into its history.
const erase = "\r \x1b[J\r"

// frame leaves the cursor where it began, so that one erase removes it, whatever the window's size has become.
// Lines that would wrap or scroll could not be erased, so they are cut, and the last ones kept.
func frame(lines []string, width, height int) string {
	lines = slices.Clone(lines[max(0, len(lines)-max(1, height-1)):])
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.ReplaceAll(printable.String(line), "\n", " "), width-1, "")
	}
	text := erase + strings.Join(lines, "\n")
	if len(lines) > 1 {
		text += "\r" + ansi.CursorUp(len(lines)-1)
	}
	return text
}

// Width is the terminal's, or zero where the output is none.
func (p *Printer) Width() (width int) {
	if p.redraw {
		width, _, _ = term.GetSize(p.fd)
	}
	return width
}

func (p *Printer) clear() {
	if p.shown {
		fmt.Fprint(p.out, erase)
		p.shown = false
	}
}

// Waiting says what the step under way is waiting for, or with an empty text that it is not.
func (p *Printer) Waiting(text string) {
	text, _, _ = strings.Cut(text, "\n")
	p.waiting.Store(text)
}

// Step runs one named piece of work, showing that it goes on and then how long it took.
func (p *Printer) Step(name string, work func() error) error {
	start := time.Now()
	done := make(chan error, 1)
	go func() { done <- work() }()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	p.Status("  ...  " + name)
	for seconds := 1; ; seconds++ {
		select {
		case <-tick.C:
			line := fmt.Sprintf("  ...  %s (%d s)", name, seconds)
			if what, _ := p.waiting.Load().(string); what != "" {
				line += ", waiting for " + what
			}
			p.Status(line)
			if !p.redraw && seconds%30 == 10 {
				p.Say("%s", line)
			}
		case err := <-done:
			mark := "ok  "
			if err != nil {
				mark = "FAIL"
			}
			p.Say("  %s %s (%.0f s)", mark, name, time.Since(start).Seconds())
			return err
		}
	}
}
