package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dnslab/internal/lab/runner"
)

// Sharing says how commands that hold the lab together, as shells do, set it up and put it back.
// Open and Close run while no other command uses the lab, so they may do what needs the lock.
type Sharing struct {
	// Open is run by the first to come. Its note is for all who share the lab from then on.
	Open func() (note []byte, err error)
	// Use is run by each.
	Use func(note []byte) error
	// Close is run by the last to go.
	Close func(note []byte)
}

// Share holds the lab against Lock, but not against other calls of Share.
func (l *Lab) Share(ctx context.Context, s Sharing) error {
	unlock, err := l.lock((*flock.Flock).TryRLock, os.O_APPEND)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := l.State(); err != nil {
		return err
	}
	// All who are in hold the note's file, so whoever can have it to itself is alone.
	inside := flock.New(filepath.Join(l.Dir, "shared"))
	defer inside.Close()
	var note []byte
	err = l.atDoor(ctx, func() error {
		alone, err := inside.TryLock()
		if err != nil {
			return err
		}
		if !alone {
			note, err = os.ReadFile(inside.Path())
		} else if note, err = s.Open(); err == nil {
			err = os.WriteFile(inside.Path(), note, 0o600)
		}
		if err = errors.Join(err, inside.Unlock()); err != nil {
			return err
		}
		return inside.RLock()
	})
	if err != nil {
		return err
	}
	err = s.Use(note)
	// After Ctrl-C too. A second one ends the program.
	return errors.Join(err, l.atDoor(context.WithoutCancel(ctx), func() error {
		_ = inside.Unlock()
		if alone, _ := inside.TryLock(); alone {
			s.Close(note)
		}
		return inside.Unlock()
	}))
}

// atDoor lets those who share the lab come and go one at a time.
func (l *Lab) atDoor(ctx context.Context, pass func() error) error {
	// The first to come may have images to build.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	door := flock.New(filepath.Join(l.Dir, "door"))
	defer door.Close()
	slow := time.AfterFunc(2*time.Second, func() { l.Progress.Say("Waiting for another shell, which is setting the servers up.") })
	_, err := door.TryLockContext(ctx, 20*time.Millisecond)
	slow.Stop()
	if err != nil {
		return fmt.Errorf("waiting for another shell to set the servers up: %w", err)
	}
	return pass()
}

// LoadPod returns the first load pod of a lab that is shared. Unlike Link, it touches no server.
func (l *Lab) LoadPod(ctx context.Context) (runner.Container, error) {
	state, err := l.running(ctx)
	if err != nil {
		return runner.Container{}, err
	}
	if state.Revision != l.revision() {
		return runner.Container{}, errors.New("another build of dnslab has a shell open: use that build, or wait")
	}
	wiring, err := l.wiring(state)
	if err == nil {
		err = l.runner.Seal(ctx, wiring)
	}
	if err != nil {
		return runner.Container{}, err
	}
	return l.runner.Provide(ctx, wiring, runner.Pod{Name: runner.Load, Image: state.Images[runner.Load]})
}
