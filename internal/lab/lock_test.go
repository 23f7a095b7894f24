package lab

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"dnslab/internal/x/progress"
)

func TestLockNamesItsHolder(t *testing.T) {
	l := &Lab{Dir: filepath.Join(t.TempDir(), "state")}
	unlock, err := l.Lock()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := l.Lock(); err == nil || !strings.Contains(err.Error(), os.Args[0]) {
		t.Errorf("a second lock gave %v", err)
	}
	if err := l.Share(t.Context(), Sharing{}); err == nil || !strings.Contains(err.Error(), "in use by") {
		t.Errorf("sharing a locked lab gave %v", err)
	}
	unlock()
	if _, err := l.Lock(); err != nil {
		t.Error(err)
	}
}

func labToShare(t *testing.T) *Lab {
	t.Helper()
	l := &Lab{Dir: t.TempDir(), Progress: progress.New(io.Discard)}
	if err := os.WriteFile(l.statePath(), []byte(`{"subnet": "10.53.53.0/24"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestTheFirstToShareOpensAndTheLastCloses(t *testing.T) {
	l := labToShare(t)
	for _, note := range []string{"one class", "the next"} {
		const students = 5
		var opened, closed, using atomic.Int32
		var arrived, left sync.WaitGroup
		leave := make(chan struct{})
		sharing := Sharing{
			Open: func() ([]byte, error) {
				opened.Add(1)
				return []byte(note), nil
			},
			Use: func(got []byte) error {
				using.Add(1)
				defer using.Add(-1)
				arrived.Done()
				<-leave
				if string(got) != note {
					t.Errorf("the note is %q", got)
				}
				return nil
			},
			Close: func([]byte) {
				closed.Add(1)
				if _, err := l.Lock(); err == nil || using.Load() != 0 {
					t.Errorf("closed with %d inside, and the lock gave %v", using.Load(), err)
				}
			},
		}
		arrived.Add(students)
		for range students {
			left.Go(func() {
				if err := l.Share(t.Context(), sharing); err != nil {
					t.Error(err)
					arrived.Done()
				}
			})
		}
		arrived.Wait()
		if _, err := l.Lock(); err == nil || !strings.Contains(err.Error(), "in use by") {
			t.Errorf("locking a shared lab gave %v", err)
		}
		close(leave)
		left.Wait()
		if opened.Load() != 1 || closed.Load() != 1 {
			t.Errorf("opened %d times, and closed %d", opened.Load(), closed.Load())
		}
		unlock, err := l.Lock()
		if err != nil {
			t.Fatal(err)
		}
		unlock()
	}
}

func TestALabThatFailedToOpenIsNotShared(t *testing.T) {
	l, failure := labToShare(t), errors.New("no image")
	for range 2 {
		if err := l.Share(t.Context(), Sharing{Open: func() ([]byte, error) { return nil, failure }}); !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
	}
}
