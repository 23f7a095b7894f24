// Package await waits for conditions.
package await

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

type finalError struct{ error }

// Final marks an error that more waiting will not mend.
func Final(err error) error { return finalError{err} }

// Until calls check until it returns nil, and otherwise says what it last returned.
func Until(ctx context.Context, what string, limit time.Duration, check func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	for pause := 5 * time.Millisecond; ; pause = min(pause*5/4, 250*time.Millisecond) {
		err := check(limited)
		switch final, isFinal := errors.AsType[finalError](err); {
		case err == nil:
			return nil
		case isFinal:
			return final.error
		case last == nil || limited.Err() == nil:
			// Otherwise err is only the deadline, and the one before it says more.
			last = err
		}
		if !Event(limited, time.After(pause)) {
			return cmp.Or(ctx.Err(), fmt.Errorf("waited %v for %s: %w", limit, what, last))
		}
	}
}

// Event reports whether an event came before the context's end.
func Event[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}
