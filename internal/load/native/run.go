package native

import (
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"dnslab/internal/load"
)

const (
	never = time.Duration(math.MaxInt64)
	// maxBurst is the most queries that leave before replies get a turn. A server's default UDP buffer
	// holds about twice as many.
	maxBurst = 128
	// grace is how long the driver may have been behind its schedule and still send after the end.
	// It tells a late wake-up from a backlog, which would inflate the rate if it were worked off.
	grace = 100 * time.Millisecond
)

// running counts this process's loads.
var running atomic.Int32

// run is one load. Its times count from start. Methods expect mu to be held unless they say otherwise.
type run struct {
	spec        load.Spec
	target      *target
	source      source
	alarm       *alarm
	observer    load.Observer
	descriptors int
	// heard, if set, is given each answer with its query.
	heard      func(query, reply []byte)
	start      time.Time
	ctx        context.Context // ends when the connections are to close
	goroutines sync.WaitGroup

	mu  sync.Mutex
	end time.Duration
	// next is the query whose turn it is, unless the source is exhausted.
	next      planned
	exhausted bool
	sourceErr error
	// behindSince is when the driver first left a due query unsent, or zero if it has caught up.
	behindSince time.Duration
	// restUntil is the earliest time for a schedule's next wake-up.
	restUntil time.Duration
	// waiting asks for the driver to be woken when a query ends.
	waiting bool

	queries
	spares
	slots
	conns
	books
	turns     turns
	queue     standingQueue
	blind     blindSpell
	rateCap   rateCap
	datagrams datagramBuffers
}

// now needs no lock.
func (r *run) now() time.Duration { return r.clock(time.Now()) }

// clock leaves out the time between turns.
func (r *run) clock(at time.Time) time.Duration {
	return at.Sub(r.start) - time.Duration(r.turns.skipped.Load())
}

func (r *run) closedLoop() bool { return r.spec.Rate == 0 && r.spec.Replay == nil }

// execute runs the load and leaves nothing behind. It takes mu itself.
func (r *run) execute(ctx context.Context) error {
	running.Add(1)
	defer running.Add(-1)
	defer r.collectAsUsual()
	var closeAll context.CancelFunc
	// Connections outlive ctx for a moment, so that an interruption is not taken for the server's doing.
	r.ctx, closeAll = context.WithCancel(context.WithoutCancel(ctx))
	r.end = never
	if r.spec.Duration != 0 {
		r.end = r.spec.Warmup.Std() + r.spec.Duration.Std()
	}
	r.rateCap.limit = r.spec.MaxRate
	r.makeSlots()
	r.openBooks()
	r.start = time.Now() // in case the source ends at once
	r.advance()
	if r.exhausted && r.spec.Replay != nil && (r.spec.Replay.OneIn > 1 || r.spec.Parts > 1) {
		r.warn("None of the clients that were kept has a query to send: lower one_in, or use fewer generators.")
	}
	r.openFirstSockets(ctx)
	load.Await(r.observer)
	r.observer.Started()
	r.start = time.Now()

	err := r.drive(ctx)

	r.mu.Lock()
	now := r.now()
	r.end = min(r.end, now)
	for r.oldest != nil {
		r.abort(r.oldest)
	}
	r.writeOffBacklog()
	closeAll()
	r.mu.Unlock()
	r.goroutines.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closeBooks(now)
	return err
}

// drive sends until the load is over. It takes mu itself.
func (r *run) drive(ctx context.Context) error {
	armed := time.Duration(0)
	for {
		r.mu.Lock()
		if r.turnIsOver() {
			r.changeTurns(ctx)
			armed = 0
		}
		now := r.now()
		r.expire(now)
		before := r.outstanding
		wake := min(r.report(now), r.reconnect(now), r.offer(now), r.watchTurn(now))
		pause := r.pause(r.outstanding - before)
		r.flush()
		r.acknowledgeOwed()
		over := r.exhausted && now >= r.end && r.outstanding == 0 && !r.spec.InTurns
		if over || r.sourceErr != nil || now-r.spec.Timeout.Std()-time.Second > r.end {
			r.mu.Unlock()
			return r.sourceErr
		}
		if r.oldest != nil {
			wake = min(wake, r.oldest.deadline)
		}
		r.mu.Unlock()

		if pause > 0 {
			r.hold(now, pause)
		}
		// Even when more is due at once, the way back leads through the alarm: the runtime looks at the
		// sockets only when every goroutine waits.
		if wake < armed || armed <= now {
			armed = wake
			r.alarm.set(wake - r.now())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.alarm.rings:
		}
		if r.closedLoop() {
			runtime.Gosched() // the other sockets' replies make room in the same batch
		}
	}
}

// offer dispatches what is due, and says when to come back at the latest.
func (r *run) offer(now time.Duration) time.Duration {
	r.waiting = false
	switch {
	case r.exhausted:
	case r.closedLoop():
		r.exhausted = now >= r.end
		if r.fillWindow(now) {
			return now
		}
	default:
		if wake := r.followSchedule(now); !r.exhausted {
			return wake
		}
	}
	r.waiting = !r.exhausted || now >= r.end
	if now < r.end {
		return r.end
	}
	return never
}

// fillWindow reports whether there is room for more than one burst.
func (r *run) fillWindow(now time.Duration) bool {
	for sent := 0; sent < maxBurst || r.spec.Batch > 0 && r.left > 0; sent++ {
		if r.exhausted {
			return false
		}
		s := r.pick()
		if s == nil {
			return false
		}
		r.dispatch(s, now, now)
		r.advance()
	}
	return true
}

func (r *run) followSchedule(now time.Duration) (wake time.Duration) {
	hopeless := now >= r.end && r.behindSince != 0 && now-r.behindSince >= grace
	wake = now
	if !r.exhausted && r.next.at <= now {
		r.poolTurn++
		r.noteWakeUp(now)
	}
	for sent, skipped := 0, 0; sent < maxBurst && skipped < 100*maxBurst; r.advance() {
		if r.exhausted || r.next.at > now {
			r.behindSince = 0
			return max(r.next.at, r.restUntil)
		}
		if hopeless || now-r.next.at >= r.spec.Timeout.Std() {
			r.intend(r.next.at)
			skipped++
			continue
		}
		s := r.pick()
		if s == nil {
			r.waiting = true
			wake = now + grace/4
			break
		}
		r.intend(r.next.at)
		if !r.rateCap.admit(r.next.at, now) {
			r.outcome.Withheld++
			r.requeue(s)
			skipped++
			continue
		}
		r.dispatch(s, r.next.at, now)
		sent++
	}
	if r.behindSince == 0 {
		r.behindSince = now
	}
	return wake
}

// writeOffBacklog counts the queries that were due but still held back when the load was cut short.
func (r *run) writeOffBacklog() {
	const patience = 300 * time.Millisecond
	for began := time.Now(); !r.closedLoop() && !r.exhausted && r.next.at < r.end; r.advance() {
		if time.Since(began) > patience {
			r.warn("The generator was too far behind to count all that it did not send, so the intended number is too low.")
			return
		}
		r.intend(r.next.at)
	}
}

// advance moves to the source's next query.
func (r *run) advance() {
	var err error
	r.next, err = r.source.next()
	r.exhausted = err != nil || r.next.at >= r.end
	switch {
	case err == nil:
	case !errors.Is(err, io.EOF):
		r.sourceErr = err
	case !r.spec.HoldIdle:
		r.end = min(r.end, r.now())
	}
}

// wakeDriver tells the driver that there may be room, if that is what it waits for.
func (r *run) wakeDriver() {
	if r.waiting {
		r.waiting = false
		r.alarm.ring()
	}
}

// ring wakes the driver, now or as soon as it waits.
func (a *alarm) ring() {
	select {
	case a.rings <- struct{}{}:
	default:
	}
}
