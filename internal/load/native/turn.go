package native

import (
	"context"
	"sync/atomic"
	"time"

	"dnslab/internal/load"
)

// leastSilence is the least that a closed loop waits for one more answer at the end of a turn. Those that are
// then missing keep their places in the window, as they would in an unbroken load.
const leastSilence = 20 * time.Millisecond

// turns is the state of a load that is sent in turns.
type turns struct {
	// skipped is the time that the load's clock has left out.
	skipped atomic.Int64
	// The turn under way runs from one time until the other, and has had so many answers.
	from, until time.Duration
	answers     int64
	lastAnswer  time.Duration
	// slowest is the longest that any answer of the load has taken.
	slowest time.Duration
}

func (t *turns) answered(at, latency time.Duration) {
	t.answers, t.lastAnswer, t.slowest = t.answers+1, max(t.lastAnswer, at), max(t.slowest, latency)
}

// turnIsOver lets a load under a rate go on until no query is outstanding. An empty queue has no memory,
// so turns that are cut there join up into an unbroken load. One that overloads its server keeps its
// turn, since a rest would hide the backlog.
func (r *run) turnIsOver() bool {
	return r.spec.InTurns && r.now() >= r.turns.until && (r.closedLoop() || r.outstanding == 0)
}

// watchTurn has the driver woken when its turn may be over.
func (r *run) watchTurn(now time.Duration) time.Duration {
	switch {
	case !r.spec.InTurns:
		return never
	case now < r.turns.until || r.closedLoop() || r.outstanding == 0:
		return r.turns.until
	}
	r.waiting = true
	return never
}

// changeTurns ends a turn, and returns when the next begins. It lets go of mu in between.
func (r *run) changeTurns(ctx context.Context) {
	t, last := &r.turns, load.Turn{At: r.now()}
	if r.closedLoop() {
		last = r.drainTurn(ctx)
	}
	r.mu.Unlock()
	until := r.observer.(load.TurnGiver).NextTurn(last)
	r.mu.Lock()
	t.skipped.Add(int64(r.now() - last.At))
	t.from, t.until, t.answers, t.lastAnswer = last.At, until, 0, last.At
	r.spec.InTurns = until != load.LastTurn
}

// drainTurn waits for the answers to a closed loop's last queries. Until half of them have come, that is the load's own
// time, so that a server pays for its stalls. The others count for no longer than they would have taken at the turn's
// pace: an unbroken loop does not idle behind a straggler.
func (r *run) drainTurn(ctx context.Context) load.Turn {
	t, stopped := &r.turns, r.now()
	counted, countedAnswers, before, awaited := stopped, t.answers, t.answers, int64(0)
	for q := r.newest; q != nil && q.due >= t.from; q = q.older {
		awaited++
	}
	for ctx.Err() == nil && r.newest != nil && r.newest.due >= t.from {
		// A slow server must not do its work in the others' turns, where that would cost it no time.
		end := max(stopped, t.lastAnswer) + max(leastSilence, 2*t.slowest)
		// With no answer since the last query left, an unbroken loop would wait too.
		stuck := r.newest.due >= t.lastAnswer
		if stuck {
			end = max(end, r.oldest.deadline)
		}
		if now := r.now(); now >= end {
			if stuck {
				return load.Turn{At: max(stopped, t.lastAnswer, r.oldest.deadline), Drain: now - stopped}
			}
			break
		}
		r.acknowledgeOwed()
		r.waiting = true
		r.alarm.set(end - r.now())
		r.mu.Unlock()
		select {
		case <-r.alarm.rings:
		case <-ctx.Done():
		}
		r.mu.Lock()
		if 2*(countedAnswers-before) < awaited {
			counted, countedAnswers = max(stopped, t.lastAnswer), t.answers
		}
	}
	atPace := (counted - t.from) * time.Duration(t.answers-countedAnswers) / time.Duration(max(1, countedAnswers))
	return load.Turn{At: min(max(stopped, t.lastAnswer), counted+atPace), Drain: r.now() - stopped}
}
