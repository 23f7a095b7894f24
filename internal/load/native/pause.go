package native

import (
	"time"

	"dnslab/internal/load"
)

// pause says how long a closed loop should leave replies to gather, having just sent refill queries.
// Waking for every reply costs more than the reply. While most of the window stands in the server's
// queue, the server stays just as busy if the window is refilled a little later.
//
// The pause is no part of a latency. A datagram has the kernel's time of arrival; for streams, see arrival.
func (r *run) pause(refill int) time.Duration {
	const shortest, longest = 30 * time.Microsecond, 500 * time.Microsecond
	wait := r.queue.take()
	pause := min(wait/10, longest)
	if r.spec.Transport == load.UDP {
		pause = min(wait/3, longest)
	}
	// Handshakes, the HTTP and QUIC libraries and other loads need the processor in the meantime.
	othersNeedIt := r.dialling > 0 || perRequest(r.spec.Transport) || running.Load() > 1
	if !r.closedLoop() || othersNeedIt || refill > r.outstanding*2/3 || pause < shortest {
		return 0
	}
	return pause
}

// blindSpell is a time in which no socket was read.
type blindSpell struct{ from, to time.Duration }

// hold pauses. It takes mu itself.
func (r *run) hold(pause time.Duration) {
	from := r.now()
	if readersStood := holdProcessor(pause); readersStood {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.blind = blindSpell{from, r.now()}
	}
}

// arrival says when the replies came that are read now, from a stream that was last empty at emptyAt.
// The kernel merges a stream's segments and keeps only the last one's time. So what gathered in a pause
// counts as having come in its middle, which is right on average, and the pause is kept short.
func (b blindSpell) arrival(emptyAt, now time.Duration) time.Duration {
	length := b.to - b.from
	if emptyAt < b.to && b.to <= now && now < b.to+length {
		return now - length/2
	}
	return now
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
