package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// Lock takes the lab for one command. The kernel lets go of it however the command ends.
func (l *Lab) Lock() (unlock func(), err error) { return l.lock((*flock.Flock).TryLock, os.O_TRUNC) }

// lock takes the lock in some way, and notes this process in its file, which it opens in some mode.
func (l *Lab) lock(try func(*flock.Flock) (bool, error), mode int) (unlock func(), err error) {
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(l.Dir, "lock"))
	if got, err := try(lock); err != nil {
		return nil, fmt.Errorf("locking the lab: %w", err)
	} else if !got {
		return nil, fmt.Errorf("the lab is in use by %s: wait for that to end, or stop it", holders(lock.Path()))
	}
	// The name is a courtesy, and "down" must work on a full disk.
	if file, err := os.OpenFile(lock.Path(), os.O_WRONLY|mode, 0); err == nil {
		fmt.Fprintf(file, "%d %q\n", os.Getpid(), strings.Join(os.Args, " "))
		file.Close()
	}
	return func() { _ = lock.Unlock() }, nil
}

// holders names the processes in the lock's file that still run.
func holders(path string) string {
	text, _ := os.ReadFile(path)
	var names []string
	for line := range strings.Lines(string(text)) {
		number, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		pid, _ := strconv.Atoi(number)
		if pid > 0 && syscall.Kill(pid, 0) == nil {
			names = append(names, fmt.Sprintf("%s (process %d)", command, pid))
		}
	}
	switch len(names) {
	case 0:
		return "another command"
	case 1:
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
