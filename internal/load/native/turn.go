package native

import (
	"cmp"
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

// drainTurn waits for the answers to a closed loop's last queries. That is the load's own time, but no more
// of it than they would have taken at the turn's pace: an unbroken loop does not idle behind a straggler.
func (r *run) drainTurn(ctx context.Context) load.Turn {
	t, stopped := &r.turns, r.now()
	before := t.answers
	for ctx.Err() == nil && r.newest != nil && r.newest.due >= t.from {
		// A slow server must not do its work in the others' turns, where that would cost it no time.
		silence := max(leastSilence, 2*cmp.Or(t.slowest, r.spec.Timeout.Std()/2))
		left := max(stopped, t.lastAnswer) + silence - r.now()
		if left <= 0 {
			break
		}
		r.acknowledgeOwed()
		r.waiting = true
		r.alarm.set(left)
		r.mu.Unlock()
		<-r.alarm.rings
		r.mu.Lock()
	}
	drain := max(0, t.lastAnswer-stopped)
	counted := drain
	if before > 0 {
		counted = min(drain, (stopped-t.from)*time.Duration(t.answers-before)/time.Duration(before))
	}
	return load.Turn{At: stopped + counted, Drain: r.now() - stopped}
}
