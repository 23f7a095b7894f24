package screen

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal draws on the alternate screen, so that what the user had is there again afterwards.
type terminal struct {
	out          *os.File
	auto, colour bool
	keys         chan byte
	resized      chan os.Signal
	quit         context.CancelCauseFunc
	restore      func()
}

func openTerminal(in, out *os.File, auto bool, quit context.CancelCauseFunc) (*terminal, error) {
	t := &terminal{
		out: out, auto: auto, colour: os.Getenv("NO_COLOR") == "",
		keys: make(chan byte), resized: make(chan os.Signal, 1), quit: quit, restore: func() {},
	}
	if fd := int(in.Fd()); term.IsTerminal(fd) {
		former, err := term.MakeRaw(fd)
		if err != nil {
			return nil, fmt.Errorf("taking over the terminal: %w: pipe the output through cat for plain text", err)
		}
		closed, ended := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(ended)
			t.read(in, closed)
		}()
		t.restore = func() {
			close(closed)
			<-ended
			_ = term.Restore(fd, former)
		}
	}
	signal.Notify(t.resized, syscall.SIGWINCH)
	fmt.Fprint(out, ansi.SetModeAltScreenSaveCursor+ansi.HideCursor)
	return t, nil
}

// pageDown is what a presenter's remote control sends.
const pageDown = "\x1b[6~"

// read never blocks for long, or it would outlive the screen and take a key from the next one.
func (t *terminal) read(in *os.File, closed <-chan struct{}) {
	for buffer, fd := make([]byte, 64), int(in.Fd()); ; {
		select {
		case <-closed:
			return
		default:
		}
		// macOS cannot poll a terminal.
		var ready unix.FdSet
		ready.Set(fd)
		if n, err := unix.Select(fd+1, &ready, nil, nil, new(unix.NsecToTimeval(1e8))); err == nil && n == 0 || errors.Is(err, unix.EINTR) {
			continue
		}
		n, err := in.Read(buffer)
		if err != nil {
			t.quit(ErrQuit)
			return
		}
		key := buffer[0]
		if string(buffer[:n]) == pageDown || key == ' ' || key == '\n' {
			key = '\r'
		}
		if key == 'q' || key == 'Q' || key == ansi.ETX || key == ansi.EOT {
			t.quit(ErrQuit)
			return
		}
		// A key that no page waits for is dropped, or it would skip the next one unread.
		select {
		case t.keys <- key:
		default:
		}
	}
}

func (t *terminal) Close() {
	signal.Stop(t.resized)
	fmt.Fprint(t.out, ansi.ShowCursor+ansi.ResetModeAltScreenSaveCursor)
	t.restore()
	t.quit(nil)
}

func (*terminal) Keeps() bool { return false }

func (t *terminal) size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(t.out.Fd()))
	if err != nil {
		return leastColumns, leastRows
	}
	return columns, max(rows, frameRows+1)
}

func (t *terminal) Height() int {
	_, rows := t.size()
	return rows - frameRows
}

func (t *terminal) Draw(page Page, status string) {
	t.paint(page, page.Lines, Spread(status, "q: quit", Width))
}

// paint writes each row over the last, in one piece, so that nothing flickers.
func (t *terminal) paint(page Page, lines []string, foot string) {
	columns, rows := t.size()
	all := make([]string, rows)
	copy(all[2:rows-1], lines)
	for i := range all {
		all[i] = "  " + all[i]
	}
	for i, bar := range map[int]string{0: Spread(Clean(page.Title), page.Place, Width), rows - 1: Fit(foot, Width)} {
		all[i] = " " + Reverse.On(" "+bar+" ")
	}
	var frame strings.Builder
	margin := strings.Repeat(" ", max(0, columns-leastColumns)/2)
	for i, row := range all {
		if !t.colour {
			row = ansi.Strip(row)
		}
		// The last column stays empty: some terminals scroll when it is written.
		frame.WriteString(ansi.CursorPosition(1, i+1) + ansi.Truncate(margin+row, columns-1, "") + ansi.EraseLineRight)
	}
	fmt.Fprint(t.out, frame.String())
}

func (t *terminal) Show(ctx context.Context, page Page) (int, error) {
	for rest := page.Lines; ; {
		lines := rest[:visible(rest, t.Height())]
		last, foot := len(lines) == len(rest), keys(page)
		if !last {
			foot = "Enter: more   q: quit"
		}
		var read <-chan time.Time
		if t.auto {
			read, foot = time.After(readingTime(lines)), "Running by itself   "+keys(Page{})
		}
		t.paint(page, lines, foot)
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-t.resized:
			continue
		case <-read:
		case key := <-t.keys:
			if choice := int(key) - '0'; last && choice > 0 && choice <= page.Choices {
				return choice, nil
			} else if key != '\r' || last && page.MustChoose {
				continue
			}
		}
		if last {
			return 0, nil
		}
		if rest = rest[len(lines):]; rest[0] == "" {
			rest = rest[1:]
		}
	}
}

// visible is how many lines to show in a height: all, or up to the end of a paragraph if one is near.
func visible(lines []string, height int) int {
	if len(lines) <= height {
		return len(lines)
	}
	for i, line := range slices.Backward(lines[:height+1]) {
		if line == "" && i > height/2 {
			return i
		}
	}
	return height
}

// readingTime lets a viewer skim a page, and keeps a lesson of ten pages within two minutes.
func readingTime(lines []string) time.Duration {
	words := len(strings.Fields(strings.Join(lines, " ")))
	return min(8*time.Second, 2*time.Second+time.Duration(words)*time.Second/12)
}
