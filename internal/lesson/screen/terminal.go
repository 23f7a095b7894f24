package screen

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// terminal draws on the alternate screen, so that what the user had is there again afterwards.
type terminal struct {
	program *tea.Program
	out     *os.File
	auto    bool
	// events holds the name of each key, or nothing for a new size.
	events chan string
	quit   context.CancelCauseFunc
	// seen holds each screenful so far, as its page from that line on.
	seen []Page
}

func openTerminal(in, out *os.File, auto bool, quit context.CancelCauseFunc) *terminal {
	t := &terminal{out: out, auto: auto, events: make(chan string), quit: quit}
	input := tea.WithInput(nil)
	if term.IsTerminal(int(in.Fd())) {
		input = tea.WithInput(in)
	}
	// Signals are the command's to handle, since it has a lab to put back.
	t.program = tea.NewProgram(frame{terminal: t}, input, tea.WithOutput(out), tea.WithoutSignalHandler(),
		tea.WithColorProfile(colorprofile.ANSI))
	go func() {
		if _, err := t.program.Run(); err != nil {
			quit(fmt.Errorf("using the terminal: %w: pipe the output through cat for plain text", err))
		}
	}()
	t.program.Send(nil) // This returns once the program runs, or has failed.
	return t
}

func (t *terminal) Close() {
	t.program.Quit()
	t.program.Wait()
	t.quit(nil)
}

func (*terminal) Keeps() bool { return false }

func (t *terminal) size() (columns, height int) {
	columns, rows, _ := term.GetSize(int(t.out.Fd())) // A terminal that has gone shows nothing anyway.
	return columns, max(1, rows-frameRows)
}

func (t *terminal) Height() int {
	_, height := t.size()
	return height
}

func (t *terminal) Draw(page Page, status string) {
	t.program.Send(frame{t, page, Spread(status, "q: quit", Width)})
}

func (t *terminal) Show(ctx context.Context, page Page) (int, error) {
	first := len(t.seen)
	t.seen = append(t.seen, page)
	for at := first; ; {
		part := t.seen[at]
		cut := visible(part.Lines, t.Height())
		rest := part.Lines[cut:]
		part.Lines = part.Lines[:cut]
		// An earlier page is only shown again: its question has been answered.
		earlier := at < first
		last := !earlier && len(rest) == 0
		if !last {
			part.Choices, part.MustChoose = 0, false
		}
		foot := keys(part, at > 0)
		var read <-chan time.Time
		switch {
		case earlier:
			foot = Spread(foot, "Looking back", Width)
		case t.auto:
			read, foot = time.After(readingTime(part.Lines)), "Running by itself   "+keys(Page{}, at > 0)
		case !last:
			foot = strings.Replace(foot, "go on", "more", 1)
		}
		t.program.Send(frame{t, part, foot})
		key := onward[0]
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-read:
		case key = <-t.events:
		}
		choice, _ := strconv.Atoi(key)
		switch {
		case choice > 0 && choice <= part.Choices:
			return choice, nil
		case slices.Contains(backward, key):
			at = max(0, at-1)
		case !slices.Contains(onward, key) || part.MustChoose:
		case last:
			return 0, nil
		case earlier:
			at++
		default:
			if rest[0] == "" {
				rest = rest[1:]
			}
			at++
			page.Lines = rest
			t.seen = append(t.seen[:at], page)
		}
	}
}

// A presenter's remote control sends Page Down and Page Up, or the arrows.
var (
	onward   = []string{"enter", "ctrl+j", "space", "pgdown", "right"}
	backward = []string{"b", "B", "backspace", "pgup", "left"}
	leaving  = []string{"q", "Q", "ctrl+c", "ctrl+d"}
)

// frame is Bubble Tea's model, and also the message that replaces it.
type frame struct {
	*terminal
	page Page
	foot string
}

func (frame) Init() tea.Cmd { return nil }

func (f frame) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case frame:
		return message, nil
	case tea.WindowSizeMsg:
		f.tell("")
	case tea.KeyPressMsg:
		f.tell(message.String())
	}
	return f, nil
}

// tell drops a key that no page waits for, or it would skip the next one unread.
func (t *terminal) tell(key string) {
	if slices.Contains(leaving, key) {
		t.quit(ErrQuit)
	}
	select {
	case t.events <- key:
	default:
	}
}

func (f frame) View() tea.View {
	columns, height := f.size()
	margin := strings.Repeat(" ", 1+max(0, columns-leastColumns)/2)
	bar := func(text string) string { return margin + Reverse.On(" "+Fit(text, Width)+" ") }
	body := make([]string, height)
	copy(body, f.page.Lines)
	text := bar(Spread(Clean(f.page.Title), f.page.Count, Width)) + "\n\n"
	for _, line := range body {
		text += margin + " " + line + "\n"
	}
	text += bar(f.foot)
	if os.Getenv("NO_COLOR") != "" {
		text = ansi.Strip(text)
	}
	return tea.View{Content: text, AltScreen: true}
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
