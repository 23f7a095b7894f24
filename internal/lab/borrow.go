package lab

import (
	"context"
	"errors"
	"fmt"
	"os"

	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/instance"
	"dnslab/internal/plan"
)

// ErrUnfit means that the lab exists, in a form that cannot run a scenario.
var ErrUnfit = errors.New(`the lab that is up has no cluster of its own on the servers' host: run "down", and try again`)

// Borrow has a lab up for some scenarios. Where there is none it makes the least that they need, which undo
// removes again, even after an error. The caller holds the lock.
func (l *Lab) Borrow(ctx context.Context, scenarios []plan.Scenario) (undo func(context.Context) error, err error) {
	undo = func(context.Context) error { return nil }
	need := ""
	for _, s := range scenarios {
		need = max(need, instance.NeedsCluster(s))
	}
	if _, err := os.Stat(l.environmentPath()); err != nil {
		if undo = l.Down; need == "" {
			l.Environment.Load.Runner = environment.Docker
		}
	} else if need != "" && (l.Environment.Load.Runner != environment.Kind || l.Environment.Apart()) {
		return undo, fmt.Errorf("this needs %s, and %w", need, ErrUnfit)
	}
	if _, err := l.State(); err == nil {
		if stopped, err := l.stopped(ctx, "bind"); err == nil && len(stopped) == 0 {
			return undo, nil
		}
	}
	_, err = l.Up(ctx, Options{})
	return undo, err
}
