package load

import (
	"cmp"
	"fmt"
	"math"
)

// Flaws are what an engine declares of its way of measuring. The zero value is an engine with none.
type Flaws struct {
	// Program names the engine in a sentence.
	Program string `json:"program"`
	// TakesTruncated means that it never asks again over TCP.
	TakesTruncated bool `json:"takes_truncated,omitempty"`
	// CoarseConnections means that it tells neither when a connection was opened nor whether it was resumed.
	CoarseConnections bool `json:"coarse_connections,omitempty"`
	// AcknowledgesLate means that it neither turns Nagle's algorithm off nor acknowledges at once, so over
	// TCP a query or an answer can wait in a socket for the other side's next packet.
	AcknowledgesLate bool `json:"acknowledges_late,omitempty"`
	// ConnectionsPerThread is the most that it opens, or zero for no limit.
	ConnectionsPerThread int `json:"connections_per_thread,omitempty"`
	// Batches means that over TCP it sends each batch of queries at once on a new connection, and then idles.
	Batches bool `json:"batches,omitempty"`
}

// Distortion is what an engine gets wrong about a load that it has sent. Its zero value is nothing.
type Distortion struct {
	// Answers says why the count of answers is not the server's, and so no rate or latency is.
	Answers string
	// Pace says why the engine, and not the server, set the throughput of a closed loop.
	Pace string
	// Latency says why a latency from AboveMS up to BelowMS may be the engine's own. One below that
	// range is too short to hold the engine's wait, and in one above it the wait is lost.
	Latency          string
	AboveMS, BelowMS float64
}

// Path is what is known of a load from elsewhere than its engine.
type Path struct {
	// TruncatedShare of the replies over UDP had TC set.
	TruncatedShare float64
	// DelayMS is the round trip that every query has.
	DelayMS float64
}

// Distortion works out what the engine's flaws did to this load.
func (o Outcome) Distortion(s Shape, path Path) (d Distortion) {
	switch f := o.Flaws; {
	case s.Transport == UDP:
		if f.TakesTruncated && path.TruncatedShare >= 0.001 {
			d.Answers = fmt.Sprintf(
				"%s takes a truncated reply for an answer, and %.3g%% of the replies were truncated",
				f.Program, 100*min(1, path.TruncatedShare))
		}
	case f.AcknowledgesLate:
		return o.ofLateAcknowledgements(s.WithDefaults(), path.DelayMS)
	case f.Batches:
		d.Latency = f.Program + " sends each batch at once on a new connection, so its latency is mostly its own queue"
		d.BelowMS = math.Inf(1)
		// The pause is lost only in a batch that takes ten times as long.
		if batchSeconds := float64(o.Window) / o.Measured.QPS(); s.Rate == 0 && batchSeconds < 0.5 {
			d.Pace = f.Program + " idles for 50 ms or more after each batch, which sets the pace of a closed loop"
		}
	}
	return d
}

// delayedACKMS is the longest that Linux holds an acknowledgement back.
const delayedACKMS = 40

func (o Outcome) ofLateAcknowledgements(s Shape, delayMS float64) (d Distortion) {
	program := o.Flaws.Program
	connections := min(s.Connections, cmp.Or(o.Flaws.ConnectionsPerThread*s.Threads, s.Connections))
	// The gap between the queries of one connection.
	gapMS := 1000 * float64(connections) / o.Measured.QPS()

	var waitMS float64
	if s.Transport == DoH && s.Method != "GET" { //nolint:usestdlibvars // This package may not import net/http.
		waitMS = delayedACKMS
		d.Latency = program + " holds a DoH POST back for up to 40 ms in its own socket"
	} else if s.Rate > 0 {
		waitMS = min(gapMS, delayedACKMS)
		d.Latency = program + " acknowledges late, so an answer can wait in the server's socket for the next query"
	}
	pipelined := gapMS < delayMS && (s.Rate > 0 || s.InFlight > connections)
	if pipelined && delayMS > max(1, waitMS) {
		waitMS = delayMS
		d.Latency = program + " holds a query back until the one before it on the connection is acknowledged"
	}
	d.AboveMS, d.BelowMS = min(gapMS, waitMS)/2, 10*waitMS

	switch p90, _ := o.Measured.Latency.QuantileMS(0.9, 0); {
	case o.Ignored*1000 > o.Total.Sent:
		d.Answers = fmt.Sprintf("%s counted as lost %d DoH responses that did arrive", program, o.Ignored)
	// A query that waits keeps its place in a closed loop's window.
	case s.Rate == 0 && p90 >= waitMS/2 && p90 < d.BelowMS:
		d.Pace = d.Latency + ", which sets the pace of a closed loop"
	}
	return d
}

// OfLatency says why a latency may not be shown, if there is a reason.
func (d Distortion) OfLatency(ms float64) string {
	if d.Answers == "" && ms >= d.AboveMS && ms < d.BelowMS {
		return d.Latency
	}
	return d.Answers
}

// OfMean is OfLatency for a tally's mean, which also holds every wait that its percentiles show.
func (d Distortion) OfMean(t Tally) string {
	for _, q := range []float64{0.5, 0.9, 0.95, 0.99} {
		if ms, ok := t.Latency.QuantileMS(q, t.Unanswered()); ok && d.OfLatency(ms) != "" {
			return d.OfLatency(ms)
		}
	}
	return d.OfLatency(t.MeanLatencyMS)
}

// Percentiles returns those of a tally that may be shown.
func (d Distortion) Percentiles(t Tally) Percentiles {
	p := t.Latency.Percentiles(t.Unanswered())
	for _, ms := range []**float64{&p.P50, &p.P95, &p.P99} {
		if *ms != nil && d.OfLatency(**ms) != "" {
			*ms = nil
		}
	}
	return p
}
