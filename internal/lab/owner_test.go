package lab

import (
	"errors"
	"testing"
)

func TestALabIsTheTestsOnlyUntilItsUserBringsItUp(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/none.sock")
	l, err := New(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	unlock, err := l.Lock()
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	want := func(when string, users bool) {
		t.Helper()
		if got, err := l.UsersOwn(t.Context()); got != users || err != nil {
			t.Errorf("%s, the lab is the user's: %v, %v", when, got, err)
		}
	}
	beginUp := func(tests string) {
		t.Helper()
		t.Setenv(TestsVariable, tests)
		if err := errors.Join(l.noteOwner(t.Context()), l.noteEnvironment(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	want("on a new machine", false)
	beginUp("1")
	want("after interrupted tests", false)
	beginUp("")
	want("after the user's up", true)
}
