// Package progress shows what a long command is doing: a status line that is redrawn on a terminal,
// and plain lines elsewhere.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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

// Status replaces the status line. An empty text removes it.
func (p *Printer) Status(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	if !p.redraw || text == "" {
		return
	}
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(p.fd); err == nil && width > 1 {
		text = fmt.Sprintf("%.*s", width-1, text)
	}
	fmt.Fprint(p.out, printable.String(text))
	p.shown = true
}

func (p *Printer) clear() {
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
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
