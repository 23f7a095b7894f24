package native

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/workload"
)

// lateAfter is how far behind its time a query must leave for the delay to be worth a warning.
const lateAfter = 5 * time.Millisecond

// histogram has fixed edges: exact below 256 µs, and from there 0.4% to 0.8% wide.
type histogram struct{ *hdrhistogram.Histogram }

func newHistogram() histogram { return histogram{hdrhistogram.New(1, time.Hour.Microseconds(), 2)} }

func (h histogram) add(d time.Duration) {
	_ = h.RecordValue(min(max(d, 0), time.Hour).Microseconds()) // fails only out of range
}

func (h histogram) buckets() load.Histogram {
	var buckets load.Histogram
	for _, bar := range h.Distribution() {
		if bar.Count > 0 {
			buckets = append(buckets, load.Bucket{LowUS: bar.From, HighUS: bar.To, Count: bar.Count})
		}
	}
	return buckets
}

// counter is a load.Tally in the making.
type counter struct {
	load.Tally
	latencies histogram
	latencyMS float64
	// arrived counts answers by when they came.
	arrived int64
	trend   trend
	// rcodes leaves out NOERROR, which is the rest of the answers.
	rcodes map[int]int64
}

func newCounter() counter { return counter{latencies: newHistogram(), rcodes: map[int]int64{}} }

func (c *counter) answer(latency time.Duration, rcode int) {
	c.Answered++
	c.latencies.add(latency)
	c.latencyMS += float64(latency) * 1e-6
	if rcode != dns.RcodeSuccess {
		c.rcodes[rcode]++
	}
}

func (c *counter) tally(span time.Duration) load.Tally {
	t := c.Tally
	t.Seconds = max(0, span.Seconds())
	if t.Answered == 0 {
		return t
	}
	t.Latency, t.MeanLatencyMS, t.Rcodes = c.latencies.buckets(), c.latencyMS/float64(t.Answered), map[string]int64{}
	rest := t.Answered
	for code, n := range c.rcodes {
		t.Rcodes[workload.RcodeName(code)] = n
		rest -= n
	}
	if rest > 0 {
		t.Rcodes["NOERROR"] = rest
	}
	return t
}

// books is all that a run counts.
type books struct {
	outcome load.Outcome
	// warmup, measured and phases count a query by when it was due, and interval by when things happen.
	warmup, measured, interval counter
	phases                     []counter
	concerned                  []*counter
	intervalStart              time.Duration
	handshakes                 histogram
	bursts, dispatched, late   int64
	// warmed counts the slots that had an answer within the warm-up.
	warmed int
	// depthSum adds up the pipeline's depth for depthCount queries.
	depthSum, depthCount int64
	// droppedHere counts replies for which the generator's own socket buffers had no room.
	droppedHere int64
	// suspect explains the last failure to connect, should no connection succeed.
	suspect                               string
	connectionLimit                       connectionLimit
	serverStreams, ownStreams, oneRequest streamLimit
}

func (r *run) openBooks() {
	r.books = books{warmup: newCounter(), measured: newCounter(), interval: newCounter(), handshakes: newHistogram()}
	for range r.spec.Phases {
		r.phases = append(r.phases, newCounter())
	}
	r.outcome.Window = r.spec.InFlight
	if r.spec.Course && r.spec.Duration > 0 {
		r.outcome.Course = load.NewCourse(r.end)
	}
	if r.spec.Threads > 1 {
		r.warn("The native engine sends from one thread, whatever threads is set to.")
	}
}

// counters returns all that count something that was due at this time. It is valid until the next call.
func (r *run) counters(due time.Duration) []*counter {
	r.concerned = append(r.concerned[:0], &r.interval, &r.measured)
	if due < r.spec.Warmup.Std() {
		r.concerned[1] = &r.warmup
	}
	for i, p := range r.spec.Phases {
		if p.From.Std() <= due && due < p.To.Std() {
			r.concerned = append(r.concerned, &r.phases[i])
		}
	}
	return r.concerned
}

func (r *run) countArrival(now time.Duration) {
	if now < r.end {
		for _, c := range r.counters(now) {
			c.arrived++
		}
	}
}

// chart puts an answer in the course.
func (r *run) chart(q *query, rcode int, latency time.Duration) {
	if rcode != dns.RcodeSuccess && rcode != dns.RcodeNameError {
		r.outcome.Course.Add(q.due, load.Step{Failed: 1})
		return
	}
	step := load.Step{Good: 1, SlowestMS: float64(latency.Microseconds()) / 1000}
	if latency >= time.Second {
		step.Stalled = 1
		for _, c := range r.counters(q.due) {
			c.Stalled++
		}
	}
	r.outcome.Course.Add(q.due, step)
}

func (r *run) intend(due time.Duration) {
	for _, c := range r.counters(due) {
		c.Intended++
	}
}

func (r *run) noteDispatch(delay time.Duration) {
	r.dispatched++
	if delay > lateAfter {
		r.late++
	}
}

// countReply counts one of load.Tally.Replies.
func (r *run) countReply(q *query, kind string) {
	for _, c := range r.counters(q.due) {
		if c.Replies == nil {
			c.Replies = map[string]int64{}
		}
		c.Replies[kind]++
	}
}

// countSent leaves out the queries that are asked again.
func (r *run) countSent(on *conn, batch []*query, depth int) {
	first := 0
	for _, q := range batch {
		if q.sent {
			continue
		}
		q.sent = true
		first++
		for _, c := range r.counters(q.due) {
			c.Sent++
			if r.closedLoop() {
				c.Intended++
			}
		}
		if on.slot.transport != load.UDP && q.due >= r.spec.Warmup.Std() {
			r.depthSum += int64(depth)
			r.depthCount++
			r.outcome.Pipeline.Max = max(r.outcome.Pipeline.Max, depth)
		}
	}
	if first > 0 {
		r.bursts++
		r.outcome.Burst.Max = max(r.outcome.Burst.Max, first)
	}
}

func (r *run) countHandshake(due, took time.Duration, s security) {
	for _, c := range r.counters(due) {
		c.Opened++
	}
	c := &r.outcome.Connections
	c.Opened++
	c.Peak = max(c.Peak, int64(r.established))
	c.TLS = cmp.Or(c.TLS, s.name)
	if s.resumed {
		c.Resumed++
	}
	r.handshakes.add(took)
}

func (r *run) countFailure(c *conn, err error, now time.Duration) {
	r.outcome.Connections.Failed++
	if !ownFault(err) {
		r.connectionLimit.failed(c, now)
	}
	if _, alerted := alertOf(err); c.certificateWanted.Load() && (alerted || errors.Is(err, errTLSHangUp)) {
		err = errCertificate
	}
	t, cause := c.slot.transport, explain(err)
	narrow := len(r.target.tls.CurvePreferences) == 1
	if alert, _ := alertOf(err); narrow && (alert == alertHandshakeFailure || errors.Is(err, errTLSHangUp)) {
		cause += "; the only key exchange on offer was " + r.spec.KeyExchange
	}
	r.blame(fmt.Sprintf("Could not connect to %s over %s: %s.", r.target.address(t), t, cause))
	for failure, sentence := range suspects {
		if errors.Is(err, failure) {
			r.suspect = sentence
		}
	}
}

// countEnd notes that a connection is closed.
func (r *run) countEnd(c *conn) {
	switch {
	case c.served:
		r.connectionLimit.serving--
	case !c.dropped || c.assigned == 0:
	case c.certificateWanted.Load():
		// In TLS 1.3 the server judges a client only after the client's handshake has ended.
		r.blame("Connections were closed before any answer: " + errCertificate.Error() + ".")
	default:
		r.connectionLimit.failed(c, r.now())
	}
}

// noteReason passes on why the server ended a connection, if err says.
func (r *run) noteReason(c *conn, err error) {
	if reasonGiven(err) {
		r.blame(fmt.Sprintf("Connections over %s ended in an error: %s.", c.slot.transport, explain(err)))
	}
}

// countDrop notes that the server has ended a connection, unless this side was first.
func (r *run) countDrop(c *conn) {
	if c.ctx.Err() == nil && !c.dropped {
		c.dropped = true
		r.outcome.Connections.ClosedByServer++
	}
}

// blame names a cause of failed connections or queries.
func (r *run) blame(sentence string) {
	r.outcome.Explained = true
	r.warn(sentence)
}

// warn keeps each sentence once.
func (r *run) warn(sentence string) {
	const most = 20
	if len(r.outcome.Warnings) < most {
		r.outcome.Warnings.Merge(sentence)
	}
}

// report passes on an interval if one is complete, and says when the next will be.
func (r *run) report(now time.Duration) time.Duration {
	for {
		// Intervals are whole seconds of the warm-up, and then of the measurement.
		origin := r.spec.Warmup.Std()
		end := origin + (r.intervalStart - origin).Truncate(time.Second) + time.Second
		if r.intervalStart < origin {
			end = min(origin, r.intervalStart.Truncate(time.Second)+time.Second)
		}
		// The last one waits for its answers, which would otherwise make a sliver with an absurd rate.
		if r.intervalStart < r.end && r.end <= end {
			if now < r.end+grace {
				return r.end + grace
			}
			r.endInterval(r.end)
		} else if now >= end {
			r.endInterval(end)
		} else {
			return end
		}
	}
}

func (r *run) endInterval(end time.Duration) {
	interval := load.Interval{
		EndSeconds: end.Seconds(),
		Warmup:     r.intervalStart < r.spec.Warmup.Std(),
		Tally:      r.interval.tally(end - r.intervalStart),
	}
	if end == r.end {
		interval.Arrived = new(r.interval.arrived)
	}
	r.outcome.Intervals = append(r.outcome.Intervals, interval)
	r.observer.Interval(interval)
	r.interval.latencies.Reset()
	r.interval = counter{latencies: r.interval.latencies, rcodes: map[int]int64{}}
	r.intervalStart = end
}

func (r *run) closeBooks(now time.Duration) {
	if i := r.interval; r.intervalStart < r.end {
		r.endInterval(r.end)
	} else if i.Intended+i.Sent+i.Answered+i.Unanswered()+i.Opened > 0 {
		r.endInterval(now)
	}
	o, warmup := &r.outcome, min(r.spec.Warmup.Std(), r.end)
	o.Total = r.warmup.tally(warmup).Plus(r.measured.tally(r.end - warmup))
	withArrivals := func(c *counter, from, to time.Duration) load.Tally {
		t := c.tally(to - from)
		arrived := c.arrived
		// With no trend, as many answers are under way at the end as a long warm-up would have left at the start.
		if !r.closedLoop() && c.trend.flat() {
			arrived = max(arrived, t.Answered)
		}
		return t.WithArrivals(r.spec.Shape, arrived, from.Seconds(), o.Total.Latency)
	}
	o.Measured = withArrivals(&r.measured, warmup, r.end)
	o.Connections.Handshake = r.handshakes.buckets()
	if r.bursts > 0 {
		o.Burst.Mean = float64(o.Total.Sent) / float64(r.bursts)
	}
	if r.depthCount > 0 {
		o.Pipeline.Mean = float64(r.depthSum) / float64(r.depthCount)
	}
	if len(r.phases) > 0 {
		o.Phases = map[string]load.Tally{}
	}
	for i, p := range r.spec.Phases {
		o.Phases[p.Name] = withArrivals(&r.phases[i], p.From.Std(), min(p.To.Std(), r.end))
	}
	if s := r.spec; s.Warmup > 0 && s.Transport != load.UDP && s.Replay == nil && s.QueriesPerConnection == 0 && s.IdleTimeout == 0 {
		o.Connections.Unready = int64(max(0, s.Connections-r.warmed))
	}
	r.addWarnings()
}

// addWarnings says what the finished books show to have gone wrong.
func (r *run) addWarnings() {
	o, s, c := &r.outcome, r.spec, r.outcome.Connections
	warn := func(applies bool, format string, args ...any) {
		if applies {
			r.warn(fmt.Sprintf(format, args...))
		}
	}
	r.nameLimits()
	warn(r.suspect != "" && c.Opened == 0, "%s", r.suspect)
	warn(c.Unready > 0 && o.Total.Answered > 0, "Only %d of %d connections were open and used in the warm-up, "+
		"so the measurement includes first handshakes: lengthen the warm-up.", r.warmed, s.Connections)
	if r.late*20 > r.dispatched {
		cause := "the generator could not keep up"
		if s.InFlight != 0 || s.Pipeline != 0 {
			cause = "the window or pipeline was full, or " + cause
		}
		r.warn(fmt.Sprintf("%d%% of the queries left over %s late, because %s. Their latency includes that wait.",
			100*r.late/r.dispatched, lateAfter, cause))
	}
	warn(r.droppedHere > 0, "The generator's own socket buffers dropped %d replies, which count as lost: "+
		"use more connections, or raise net.core.rmem_max.", r.droppedHere)
	warn(c.ClosedByServer > 0, "The server closed %d of %d connections.", c.ClosedByServer, c.Opened)
	warn(s.HoldIdle && c.Peak < int64(s.Connections),
		"At most %d of the %d connections were open at once.", c.Peak, s.Connections)
	warn(s.Replay == nil && !s.HoldIdle && r.dispatched < int64(s.Connections),
		"There were queries for only %d of the %d connections.", r.dispatched, s.Connections)
	if a := r.addresses; a != nil {
		warn(a.spent, "The replay has more clients than %s has addresses, so some share one.", s.Sources)
		// Made-up clients have no networks to be true to, so two in a /24 are no matter.
		warn(a.crowded && !a.spent && (s.Replay.Synthetic == nil || len(a.networks) > 2*len(a.hosts)), "The clients are from %d networks, and have the %d /24s of %s between them. "+
			"A limit on each /24 therefore holds several at once.", len(a.networks), len(a.hosts), s.Sources)
	}
	warn(s.Insecure && c.TLS != "", "The server's certificate was not verified.")
	warn(s.Replay != nil && r.end <= s.Warmup.Std(), "The replay ended within the warm-up, so nothing was measured.")
	for i, w := range o.Warnings {
		o.Warnings[i] = strings.Join(strings.Fields(w), " ") // some errors span lines
	}
}

// trend holds the sums for a regression of latency on the time at which a query was due.
type trend struct{ n, x, y, xx, xy, yy float64 }

func (t *trend) add(due, latency time.Duration) {
	x, y := float64(due)*1e-9, float64(latency)*1e-9
	t.n, t.x, t.y = t.n+1, t.x+x, t.y+y
	t.xx, t.xy, t.yy = t.xx+x*x, t.xy+x*y, t.yy+y*y
}

// flat reports whether the slope is within three standard errors of none. A handful of queries shows nothing.
func (t trend) flat() bool {
	const fewest, errors = 10, 3
	xx, xy, yy := t.n*t.xx-t.x*t.x, t.n*t.xy-t.x*t.y, t.n*t.yy-t.y*t.y
	return t.n >= fewest && xy*xy*(t.n-2) < errors*errors*(xx*yy-xy*xy)
}
