package native

import (
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
)

// This file asks as glibc's resolver does with one name server: twice at most, and each time with half of the timeout.

// patience is how long one attempt waits.
func (r *run) patience() time.Duration {
	if r.spec.Stub {
		return r.spec.Timeout.Std() / 2
	}
	return r.spec.Timeout.Std()
}

// beginRetry reports whether a query has another attempt, and starts the time of that.
func (r *run) beginRetry(q *query, now time.Duration) bool {
	if !r.spec.Stub || q.retried || !q.sent || q.conn.slot.transport != load.UDP {
		return false
	}
	q.retried, q.deadline = true, now+r.patience()
	r.unlink(q)
	r.link(q)
	r.countReply(q, load.Retried)
	return true
}

// retryAfterSilence sends on the same socket and with the same ID, so that a late answer still counts.
func (r *run) retryAfterSilence(q *query, now time.Duration) bool {
	if !r.beginRetry(q, now) {
		return false
	}
	r.rateCap.book(now)
	q.conn.pending, r.unflushed = append(q.conn.pending, q.id), append(r.unflushed, q.conn)
	return true
}

// retryAtOnce takes a new socket.
func (r *run) retryAtOnce(q *query, now time.Duration) bool {
	if !r.beginRetry(q, now) {
		return false
	}
	r.rateCap.book(now)
	r.reassign(q, q.slot, now)
	return true
}

// givesUpOn reports whether a stub takes a code for the server's failure, and not for an answer.
func givesUpOn(rcode int) bool {
	return rcode == dns.RcodeServerFailure || rcode == dns.RcodeRefused || rcode == dns.RcodeNotImplemented
}

// undelivered ends a stub's attempt, once its socket has had an ICMP error.
func (r *run) undelivered(c *conn) {
	for i := 0; r.spec.Stub && c.outstanding > 0; i++ {
		if q := c.ids.places[i].query; q != nil && !r.retryAtOnce(q, r.now()) {
			r.abort(q)
		}
	}
}
