package screen

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"dnslab/internal/x/await"
)

// user sits at a terminal.
type user struct {
	t             *testing.T
	keyboard, tty *os.File
	mu            sync.Mutex
	seen          bytes.Buffer
}

func (u *user) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.seen.Write(p)
}

func sit(t *testing.T, columns, rows uint16) *user {
	t.Setenv("TERM", "xterm")
	keyboard, tty, err := pty.Open()
	if err == nil {
		err = pty.Setsize(tty, &pty.Winsize{Cols: columns, Rows: rows})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keyboard.Close(); tty.Close() })
	u := &user{t: t, keyboard: keyboard, tty: tty}
	go func() { _, _ = io.Copy(u, keyboard) }()
	return u
}

// sees waits for a text, and returns all that has been written.
func (u *user) sees(text string) (all string) {
	u.t.Helper()
	err := await.Until(u.t.Context(), text, 20*time.Second, func(context.Context) error {
		u.mu.Lock()
		defer u.mu.Unlock()
		if all = u.seen.String(); !strings.Contains(all, text) {
			return errors.New(all)
		}
		return nil
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return all
}

// answer shows a page, and presses a key until the page has gone.
func (u *user) answer(ctx context.Context, s Screen, page Page, key string) (int, error) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
				_, _ = u.keyboard.WriteString(key)
			}
		}
	}()
	defer func() { close(done); <-ended }()
	return s.Show(ctx, page)
}

func (u *user) open() (context.Context, Screen) {
	ctx, s, err := Open(u.t.Context(), u.tty, u.tty, u.tty, false)
	if err != nil {
		u.t.Fatal(err)
	}
	return ctx, s
}

func TestATerminalIsSteppedAndGivenBack(t *testing.T) {
	for _, leave := range []string{"q", "\x03"} {
		t.Setenv("NO_COLOR", "")
		u := sit(t, 80, 24)
		before, _ := term.GetState(int(u.tty.Fd()))
		ctx, s := u.open()
		long := Page{Lines: append(slices.Repeat([]string{Red.On("filler")}, 50), "the end")}
		if choice, err := u.answer(ctx, s, long, "\r"); choice != 0 || err != nil {
			t.Errorf("Enter gave %d, %v", choice, err)
		}
		if all := u.sees("the end"); strings.Count(all, Red.On("filler")) != 50 || strings.Contains(all, "\n") {
			t.Errorf("lines were lost or scrolled: %q", all)
		}
		if choice, err := u.answer(ctx, s, Page{Choices: 3}, "2"); choice != 2 || err != nil {
			t.Errorf("2 gave %d, %v", choice, err)
		}
		if _, err := u.answer(ctx, s, Page{Choices: 1, MustChoose: true}, leave); !errors.Is(err, ErrQuit) {
			t.Errorf("%q gave %v", leave, err)
		}
		s.Close()
		u.sees("\x1b[?25h\x1b[?1049l")
		if after, _ := term.GetState(int(u.tty.Fd())); !reflect.DeepEqual(before, after) {
			t.Error("the terminal's modes were not put back")
		}
	}
}

func TestNoColor(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	u := sit(t, 80, 24)
	_, s := u.open()
	defer s.Close()
	s.Draw(Page{Lines: []string{Red.On("text")}}, "busy")
	if all := u.sees("busy"); regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(all) {
		t.Errorf("styled: %q", all)
	}
}

func TestASmallTerminalGetsPlainText(t *testing.T) {
	u := sit(t, 60, 24)
	ctx, s := u.open()
	defer s.Close()
	if choice, err := u.answer(ctx, s, Page{Lines: []string{Red.On("text")}, Choices: 2}, "2\n"); choice != 2 || err != nil {
		t.Errorf("got %d, %v", choice, err)
	}
	if all := u.sees("text\r\n"); !strings.Contains(all, "60x24") || strings.Contains(all, "\x1b") {
		t.Errorf("got %q", all)
	}
}

func TestItem(t *testing.T) {
	got := Item("$ ", strings.Repeat("x", 60)+"\t--queries-per-connection\x1b[2J\a "+strings.Repeat("日", 40))
	want := []string{"$ " + strings.Repeat("x", 60), "  --queries-per-connection [2J", "  " + strings.Repeat("日", 37), "  日日日"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
