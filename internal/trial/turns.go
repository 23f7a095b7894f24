package trial

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/record"
)

const (
	// A shared machine's speed holds for about this long, and not much longer.
	shortestTurn = 25 * time.Millisecond
	// A turn's first query finds the processor's caches cold, so a turn under a rate lasts for turnQueries,
	// up to longestPacedTurn.
	turnQueries      = 500
	longestPacedTurn = 100 * time.Millisecond
	// A closed loop's window empties at the end of each turn, which is to take no more than this part of it.
	drainsPerTurn = 10
	// A turn that runs this far past a sample's moment is sampled while it goes on.
	overdue = 10 * time.Millisecond
)

// turns lets the arms of a block send one after another, until each has had its whole load. No turn
// begins before the last has ended, so no clocks need agree.
type turns struct {
	joining chan *arm
	arms    []*arm
	done    chan struct{}
}

// arm is a load that waits for its turns.
type arm struct {
	*Setup
	watchers []*watcher
	// moments holds those that it has yet to be sampled at.
	moments []moment
	abort   func(error)
	// at is the time on its own clock.
	at time.Duration
	// drains holds how long its window took to empty at the end of each turn.
	drains []time.Duration
	// sampled is from its last sample.
	sampled snapshot
}

// usualDrain is the least of the last few, since a busy moment of the machine's calls for no longer turns.
func (a *arm) usualDrain() time.Duration {
	const few = 10
	if len(a.drains) < 2 {
		return 0
	}
	return slices.Min(lo.Subset(a.drains, -few, few))
}

func newTurns(arms int) *turns {
	return &turns{joining: make(chan *arm, arms), done: make(chan struct{})}
}

// join returns when no more turns are given.
func (t *turns) join(a *arm) {
	t.joining <- a
	<-t.done
}

// give ends early if an arm fails, which it then aborts.
func (t *turns) give(ctx context.Context) {
	defer close(t.done)
	for len(t.arms) < cap(t.joining) {
		select {
		case a := <-t.joining:
			t.arms = append(t.arms, a)
		case <-ctx.Done():
			return
		}
	}
	// The plan has shuffled them.
	slices.SortFunc(t.arms, func(a, b *arm) int { return a.Scenario.Arm.Pod - b.Scenario.Arm.Pod })
	least := shortestTurn
	for _, a := range t.arms {
		if a.Load.Rate > 0 {
			least = max(least, min(longestPacedTurn, time.Duration(turnQueries/float64(a.Load.Rate)*float64(time.Second))))
		}
	}
	for length := least; ; {
		if t.sample(ctx) != nil {
			return
		}
		behind := slices.MinFunc(t.arms, func(a, b *arm) int { return int(a.at - b.at) })
		if len(behind.moments) == 0 {
			break
		}
		// The turns up to the next sample are of one length, so that none is a sliver.
		left := behind.moments[0].at - behind.at
		until := behind.at + left/max(1, (left+length/2)/length)
		length = least
		for _, a := range t.arms {
			drain, err := t.turn(ctx, a, until)
			if err != nil {
				return
			}
			if drain > 0 {
				a.drains = append(a.drains, drain)
			}
			length = max(length, drainsPerTurn*a.usualDrain())
		}
	}
	var ending sync.WaitGroup
	for _, a := range t.arms {
		ending.Go(func() {
			if _, err := a.Generators[0].Turn(ctx, a.Load, load.LastTurn); err != nil {
				a.abort(err)
			}
		})
	}
	ending.Wait()
}

// turn lets an arm send, unless it is already that far.
func (t *turns) turn(ctx context.Context, a *arm, until time.Duration) (drain time.Duration, err error) {
	if a.at >= until {
		return 0, nil
	}
	var turn load.Turn
	ended, zero := make(chan error, 1), time.Now().Add(-a.at)
	go func() {
		var err error
		turn, err = a.Generators[0].Turn(ctx, a.Load, until)
		ended <- err
	}()
	var guesses []mark
	for {
		var due <-chan time.Time
		if len(a.moments) > 0 {
			due = time.After(time.Until(zero.Add(max(a.moments[0].at, until+overdue))))
		}
		select {
		case err := <-ended:
			if err != nil {
				a.abort(err)
				return 0, err
			}
			// Its reply was late, or it waited for stragglers with its clock stopped.
			if i := slices.IndexFunc(guesses, func(m mark) bool { return m.at > turn.At }); i >= 0 {
				a.rewind(guesses[i])
			}
			if a.at = turn.At; turn.At == load.LastTurn {
				a.moments = nil
			}
			return turn.Drain, nil
		case <-due:
			a.at = time.Since(zero)
			guesses = append(guesses, a.mark())
			if err := t.sample(ctx); err != nil {
				return 0, err
			}
		}
	}
}

// sample takes those that are due. It reads every arm for that, since they all use the same cores.
func (t *turns) sample(ctx context.Context) error {
	due := map[*arm][]moment{}
	for _, a := range t.arms {
		for len(a.moments) > 0 && a.moments[0].at <= a.at {
			due[a], a.moments = append(due[a], a.moments[0]), a.moments[1:]
		}
	}
	if len(due) == 0 {
		return nil
	}
	var mu sync.Mutex
	var reading sync.WaitGroup
	var failure error
	now := snapshot{map[*arm]time.Duration{}, map[*watcher]record.Sample{}}
	for _, a := range t.arms {
		now.clocks[a] = min(a.at, (a.Load.Warmup + a.Load.Duration + a.Load.Timeout).Std())
		sockets := slices.ContainsFunc(due[a], func(m moment) bool { return m.sockets })
		for _, w := range a.watchers {
			reading.Go(func() {
				if w.Config.Followed && due[a] != nil {
					w.read(ctx, func() time.Duration { return a.at })
				}
				sample, err := w.sample(ctx, sockets || w.Config.Recursive)
				if err != nil {
					a.abort(err)
				}
				mu.Lock()
				defer mu.Unlock()
				now.samples[w], failure = sample, errors.Join(failure, err)
			})
		}
	}
	if reading.Wait(); failure != nil {
		return failure
	}
	for a := range due {
		for _, w := range a.watchers {
			w.keep(a.own(w, now))
		}
		a.sampled = now
	}
	return nil
}
