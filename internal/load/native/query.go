package native

import (
	"encoding/binary"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/workload/wire"
)

// onTime is how late a query may leave before the generator counts as behind its schedule.
const onTime = time.Millisecond

// query is a query from its dispatch until it is answered, lost or aborted.
type query struct {
	wire []byte
	// due is the intended send time. The timeout counts from the dispatch, so that a generator's own
	// backlog is not booked as the server's loss.
	due, deadline time.Duration
	// origin is when its latency starts, and prompt says that nothing has held it back. See timeDeparture.
	origin time.Duration
	prompt bool
	sent   bool
	// retried is set in a stub's second attempt.
	retried bool
	id      uint16
	// cookieBytes is the length of the cookie that ends it, or zero. cookieRefused is set by a first BADCOOKIE.
	cookieBytes   int
	cookieRefused bool
	// stream is its stream of HTTP/2, once it has one.
	stream       uint32
	slot         *slot
	conn         *conn
	transfer     transfer
	older, newer *query
}

// queries holds the outstanding queries in the order of their deadlines.
type queries struct {
	oldest, newest *query
	outstanding    int
}

func (l *queries) link(q *query) {
	if q.older, q.newer = l.newest, nil; l.newest != nil {
		l.newest.newer = q
	} else {
		l.oldest = q
	}
	l.newest = q
}

func (l *queries) unlink(q *query) {
	if q.older != nil {
		q.older.newer = q.newer
	} else {
		l.oldest = q.newer
	}
	if q.newer != nil {
		q.newer.older = q.older
	} else {
		l.newest = q.older
	}
}

// dispatch gives the source's current query to a slot. It leaves with the next flush.
func (r *run) dispatch(s *slot, due, now time.Duration) {
	q := r.takeSpare()
	*q = query{
		wire: append(q.wire[:0], r.next.wire...), slot: s,
		due: due, deadline: now + r.patience(), origin: due, prompt: r.behindSince == 0 && now-due <= onTime,
	}
	if q.prompt {
		q.origin = now
	}
	if wire.WantsCookie(q.wire) {
		q.cookieBytes = clientCookieBytes
	}
	r.link(q)
	r.outstanding++
	s.outstanding++
	r.noteDispatch(now - due)
	r.assign(q, s, now)
	if !r.spec.HoldIdle {
		r.requeue(s)
	}
}

// timeDeparture starts the latency of the queries that are about to leave on time, so that the lateness of
// the timer, a pause and the writes to other connections are no part of it. Those that a window, a
// handshake or the generator's backlog has held up keep their wait.
func (r *run) timeDeparture(batch []*query, now time.Duration) {
	for _, q := range batch {
		if q.prompt && (r.closedLoop() || now-q.due <= onTime) {
			q.origin = now
		} else if q.prompt {
			q.origin = q.due
		}
		q.prompt = false
	}
}

// release forgets a query whose fate has been counted.
func (r *run) release(q *query, answered bool) {
	if !answered {
		r.outcome.Course.Add(q.due, load.Step{Failed: 1})
	}
	r.unlink(q)
	r.outstanding--
	q.slot.outstanding--
	r.detach(q, answered)
	if !r.spec.HoldIdle {
		r.requeue(q.slot)
	}
	r.spare = append(r.spare, q)
	r.wakeDriver()
}

// abort ends a query whose connection or request has failed. One that never left counts as unsent.
func (r *run) abort(q *query) {
	if q.sent {
		for _, c := range r.counters(q.due) {
			c.Aborted++
		}
	}
	r.release(q, false)
}

func (r *run) expire(now time.Duration) {
	for q := r.oldest; q != nil && q.deadline <= now; q = r.oldest {
		if r.retryAfterSilence(q, now) {
			continue
		}
		if q.transfer.records > 0 {
			r.blame("Some zone transfers did not reach their closing SOA record within the timeout, and count as lost.")
		} else {
			r.connectionLimit.failed(q.conn, now)
		}
		if q.sent {
			for _, c := range r.counters(q.due) {
				c.Lost++
			}
		} else {
			r.warn("Some queries were never sent, because no connection was ready within the timeout.")
		}
		r.release(q, false)
	}
}

// receive takes a message from a connection on which IDs tell the queries apart.
func (r *run) receive(c *conn, reply []byte, now time.Duration) {
	var q *query
	if len(reply) >= headerSize {
		q = c.ids.get(binary.BigEndian.Uint16(reply))
	}
	r.settle(q, reply, now)
}

// settle counts a reply as the answer to q, if it is one. q may be nil. It reports whether the reply is
// part of a zone transfer that goes on.
func (r *run) settle(q *query, reply []byte, now time.Duration) (more bool) {
	if q == nil || !q.sent || now > q.deadline || !answers(reply, q.wire) && !q.transfer.continues(reply) {
		r.outcome.Ignored++
		return false
	}
	said := read(reply)
	if !takeCookie(q, said) {
		r.countReply(q, load.WrongCookie)
		r.blame("Some replies had another client's cookie, as a cache in front of the server can give. " +
			"A client must ignore those, so their queries count as lost: send no cookies, or have the server give none.")
		r.outcome.Ignored++
		return false
	}
	overUDP, whole := q.conn.slot.transport == load.UDP, true
	if !overUDP {
		r.connectionLimit.answered(q)
	}
	if qtype := transferType(q.wire); qtype != 0 {
		var err error
		whole, err = q.transfer.ends(reply, q.wire)
		if err != nil && !overUDP {
			r.blame("Some zone transfers had a malformed message, and count as aborted.")
			r.abort(q)
			return false
		}
		if qtype == dns.TypeIXFR && said.rcode == dns.RcodeFormatError {
			r.warn("IXFR was answered with FORMERR. It needs the client's serial, which a query list cannot give: ask for AXFR.")
		}
	}
	refused := said.rcode == dns.RcodeBadCookie && q.cookieBytes > 0
	switch {
	// A client asks again with the cookie that it has just learnt, and then over TCP (RFC 7873, section 5.3).
	case refused && !q.cookieRefused:
		q.cookieRefused = true
		r.askAgain(q, q.conn.slot, load.BadCookie, now)
	case refused && overUDP:
		r.askAgain(q, q.slot.overTCP(), load.BadCookie, now)
	// A transfer that does not fit a datagram is asked for again too (RFC 1995, section 2).
	case overUDP && (truncated(reply) || !whole):
		r.outcome.Truncated++
		r.askAgain(q, q.slot.overTCP(), load.Truncated, now)
	case givesUpOn(said.rcode) && r.retryAtOnce(q, now):
	case whole:
		r.countAnswer(q, reply, said, now)
	}
	return !whole
}

func (r *run) askAgain(q *query, s *slot, why string, now time.Duration) {
	r.countReply(q, why)
	r.rateCap.book(now)
	q.transfer = transfer{}
	r.reassign(q, s, now)
	r.flush()
}

// reassign moves a query that its connection is done with.
func (r *run) reassign(q *query, s *slot, now time.Duration) {
	r.detach(q, true)
	r.assign(q, s, now)
}

func (r *run) countAnswer(q *query, reply []byte, said reading, now time.Duration) {
	if said.noData {
		r.countReply(q, load.NoData)
	}
	for data, rest := option(said.options, dns.EDNS0EDE); len(data) >= 2; data, rest = option(rest, dns.EDNS0EDE) {
		r.countReply(q, extendedError(binary.BigEndian.Uint16(data)))
	}
	if r.heard != nil {
		r.heard(q.wire, reply)
	}
	latency := max(0, now-q.origin)
	for _, c := range r.counters(q.due) {
		c.answer(latency, said.rcode)
		c.trend.add(q.due, latency)
	}
	if r.outcome.Course != nil {
		r.chart(q, said.rcode, latency)
	}
	r.countArrival(now)
	r.turns.answered(now, latency)
	if !q.slot.used && now <= r.spec.Warmup.Std() {
		q.slot.used = true
		r.warmed++
	}
	r.queue.observe(latency)
	q.conn.lastActive = now
	r.release(q, true)
}
