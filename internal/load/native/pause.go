package native

import (
	"time"

	"dnslab/internal/load"
)

// wakeGap is the mean time between the wake-ups of a dense schedule, and the most that a query waits for one.
const wakeGap = 100 * time.Microsecond

// pause says how long to leave replies to gather, having just sent refill queries. Waking for every reply
// costs more than the reply. The pause is no part of a latency, since replies are timed by their arrival.
func (r *run) pause(refill int) time.Duration {
	const shortest, longest = 30 * time.Microsecond, 500 * time.Microsecond
	var pause time.Duration
	switch wait := r.queue.take(); {
	case !r.closedLoop():
		if r.behindSince == 0 && r.next.at < r.restUntil {
			pause = r.restUntil - r.now()
		}
	case refill <= r.outstanding*2/3:
		// While most of the window stands in the server's queue, a later refill leaves it just as busy.
		pause = min(wait/2, longest)
	}
	// Handshakes, the QUIC library and other loads need the processor in the meantime.
	overQUIC := r.spec.Transport == load.DoQ || r.spec.Transport == load.DoH3
	othersNeedIt := r.dialling > 0 || overQUIC || running.Load() > 1
	if othersNeedIt || pause < shortest {
		return 0
	}
	return pause
}

// noteWakeUp keeps a schedule over UDP to one wake-up in each wakeGap on average, since a wake-up costs as much
// as several datagrams. At lower rates, the allowance lets a cluster of queries leave one by one.
func (r *run) noteWakeUp(now time.Duration) {
	const allowance = 100 * wakeGap
	s := &r.spec
	// Batches would fill a window that single queries do not.
	if s.Transport == load.UDP && (s.Replay == nil || len(s.Replay.Mix) == 0) && s.InFlight == 0 && s.Pipeline == 0 {
		r.restUntil = min(max(r.restUntil, now-allowance), now) + wakeGap
	}
}

// blindSpell is a time in which no socket was read.
type blindSpell struct{ from, to time.Duration }

// hold pauses, at the end of a turn of the driver's that began at from. It takes mu itself.
func (r *run) hold(from, pause time.Duration) {
	if readersStood := holdProcessor(pause); readersStood {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.blind = blindSpell{from, r.now()}
	}
}

// earliest says after when a stream's unread segments came, given the times of the last that was read
// and of the last that was not. Outside a spell they are read as they come.
func (b blindSpell) earliest(read, unread time.Duration) time.Duration {
	if read < b.to && unread < b.to+(b.to-b.from) {
		return min(max(read, b.from), unread)
	}
	return unread
}

// standingQueue estimates how long every query now waits at the server, as CoDel does (RFC 8289):
// the least recent latency, above the least of all.
type standingQueue struct{ least, leastRecent time.Duration }

func (s *standingQueue) observe(latency time.Duration) {
	if s.leastRecent == 0 || latency < s.leastRecent {
		s.leastRecent = latency
	}
	if s.least == 0 || latency < s.least {
		s.least = latency
	}
}

// take returns the estimate since the last call.
func (s *standingQueue) take() time.Duration {
	wait := max(0, s.leastRecent-s.least)
	s.leastRecent = 0
	return wait
}

// justEnded reports whether the spell ended shortly before a time.
func (b blindSpell) justEnded(at time.Duration) bool { return b.to <= at && at < b.to+(b.to-b.from) }
