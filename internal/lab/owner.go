package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"dnslab/internal/lab/docker"
)

// TestsVariable is set for each dnslab that the end-to-end tests run on a lab of their own.
const TestsVariable = "DNSLAB_TESTS"

// testsPath marks a lab as the tests'. .ci/run looks for it too.
func (l *Lab) testsPath() string { return filepath.Join(l.Dir, "made-by-tests") }

// noteOwner comes before anything is made. A user's own "up" takes over a lab that the tests left.
func (l *Lab) noteOwner(context.Context) error {
	if os.Getenv(TestsVariable) != "" {
		return os.WriteFile(l.testsPath(), nil, 0o600)
	}
	return os.RemoveAll(l.testsPath())
}

// UsersOwn reports whether there is a lab, or what is left of one, that the tests did not make.
func (l *Lab) UsersOwn(ctx context.Context) (bool, error) {
	if _, err := os.Stat(l.testsPath()); err == nil {
		return false, nil
	}
	if _, err := os.Stat(l.environmentPath()); !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	// The engine may hold one whose state is in another folder.
	parts, err := l.Parts(ctx)
	if errors.Is(err, docker.ErrNoEngine) {
		return false, nil
	}
	return len(parts) > 0, err
}
