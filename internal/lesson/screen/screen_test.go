package screen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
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
	display       *vt.Emulator
}

func (u *user) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.seen.Write(p)
	return u.display.Write(p)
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
	u := &user{t: t, keyboard: keyboard, tty: tty, display: vt.NewEmulator(int(columns), int(rows))}
	go func() { _, _ = io.Copy(keyboard, u.display) }()
	go func() { _, _ = io.Copy(u, keyboard) }()
	return u
}

// sees waits for a text, and returns what is then on the display, with its styles.
func (u *user) sees(text string) (shown string) {
	u.t.Helper()
	err := await.Until(u.t.Context(), text, 20*time.Second, func(context.Context) error {
		u.mu.Lock()
		defer u.mu.Unlock()
		if shown = u.display.Render(); !strings.Contains(u.display.String(), text) {
			return errors.New(shown)
		}
		return nil
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return shown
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
		fmt.Fprint(u.tty, "what was there")
		ctx, s := u.open()
		s.Draw(Page{}, "busy")
		if shown := u.sees("busy"); strings.Contains(shown, "what was there") {
			t.Errorf("the page does not cover the terminal:\n%s", shown)
		}
		for _, key := range []string{"\r", "\n", " ", "\x1b[6~"} {
			if choice, err := u.answer(ctx, s, Page{Choices: 3}, key); choice != 0 || err != nil {
				t.Errorf("%q gave %d, %v", key, choice, err)
			}
		}
		if choice, err := u.answer(ctx, s, Page{Choices: 3, MustChoose: true}, "2"); choice != 2 || err != nil {
			t.Errorf("2 gave %d, %v", choice, err)
		}
		if _, err := u.answer(ctx, s, Page{Choices: 1, MustChoose: true}, leave); !errors.Is(err, ErrQuit) {
			t.Errorf("%q gave %v", leave, err)
		}
		s.Close()
		fmt.Fprint(u.tty, " and more")
		if u.sees("what was there and more"); u.display.CursorHidden() {
			t.Error("the cursor stays hidden")
		}
		if after, _ := term.GetState(int(u.tty.Fd())); !reflect.DeepEqual(before, after) {
			t.Error("the terminal's modes were not put back")
		}
	}
}

func TestALongPageIsShownInParts(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	u := sit(t, 80, 24)
	ctx, s := u.open()
	defer s.Close()
	page := Page{Title: "Heading"}
	for i := range 50 {
		page.Lines = append(page.Lines, Red.On(fmt.Sprintf("line %02d", i+1)))
	}
	ended := make(chan error)
	go func() {
		_, err := s.Show(ctx, page)
		ended <- err
	}()
	lines := 0
	for _, last := range []string{"line 21", "line 42", "line 50"} {
		u.sees(last)
		shown := u.sees("q: quit")
		if lines += strings.Count(shown, "\x1b[31mline"); !strings.Contains(shown, "Heading") {
			t.Errorf("the heading scrolled away:\n%s", shown)
		}
		fmt.Fprint(u.keyboard, "\r")
	}
	if err := <-ended; err != nil || lines != 50 {
		t.Errorf("%d red lines were shown: %v", lines, err)
	}
}

func TestGoingBackLeavesAQuestionOpenAndAnswersNoOther(t *testing.T) {
	u := sit(t, 80, 24)
	ctx, s := u.open()
	defer s.Close()
	long := Page{Lines: append(slices.Repeat([]string{"top"}, s.Height()), "bottom")}
	for _, page := range []Page{long, {Lines: []string{"answered"}, Choices: 3}} {
		if _, err := u.answer(ctx, s, page, "\r"); err != nil {
			t.Fatal(err)
		}
	}
	choices := make(chan int, 1)
	show := func() {
		choice, _ := s.Show(ctx, Page{Lines: []string{"open question"}, Choices: 3})
		choices <- choice
	}
	s.Draw(Page{}, "busy")
	u.sees("busy")
	go show()
	u.sees("open question")
	for _, step := range [][2]string{
		{"b", "answered"}, {"1", "Looking back"}, {"\x1b[5~", "bottom"}, {"\x1b[D", "top"},
		{"\r", "bottom"}, {"\r", "answered"}, {"\r", "open question"},
	} {
		fmt.Fprint(u.keyboard, step[0])
		u.sees(step[1])
		if step[0] == "1" {
			// It changes nothing that could be waited for.
			time.Sleep(100 * time.Millisecond)
		}
	}
	fmt.Fprint(u.keyboard, "2")
	if choice := <-choices; choice != 2 {
		t.Errorf("the guess was %d", choice)
	}
}

func TestNoColor(t *testing.T) {
	t.Setenv("NO_COLOR", "any value")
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
	u.sees("q: quit")
	u.mu.Lock()
	defer u.mu.Unlock()
	all := u.seen.String()
	if !strings.Contains(all, "60x24") || !strings.Contains(all, "text\r\n") || strings.Contains(all, "\x1b") {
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
