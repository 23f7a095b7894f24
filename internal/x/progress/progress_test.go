package progress

import (
	"strings"
	"testing"
)

func TestAFrameFitsAndLeavesTheCursorAtItsTop(t *testing.T) {
	got := frame([]string{"dropped", "▁▂▃▄▅▆▇█", "a\nb\x1b", "c"}, 6, 4)
	if want := erase + "▁▂▃▄▅\na b\ufffd\nc\r\x1b[2A"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPipeGetsOnlyTheLinesThatStay(t *testing.T) {
	var out strings.Builder
	p := New(&out)
	p.Status("one", "two")
	p.Say("stays")
	if out.String() != "stays\n" {
		t.Errorf("got %q", &out)
	}
}
