package dnsperf

import (
	"fmt"
	"net/http"

	"dnslab/internal/load"
	"dnslab/internal/load/external"
)

// delayedACKMS is the longest that Linux holds an acknowledgement back.
const delayedACKMS = 40

// Distortion implements load.Distorter. dnsperf neither turns Nagle's algorithm off nor acknowledges
// at once, so over TCP a query or an answer can wait in a socket for the other side's next packet.
func (Engine) Distortion(s load.Shape, o load.Outcome, path load.Path) load.Distortion {
	if s.Transport == load.UDP {
		return external.Truncation(program, path.TruncatedShare)
	}
	s, _ = fit(s)
	post := s.Transport == load.DoH && s.Method != http.MethodGet
	// The gap between the queries of one connection.
	gapMS := 1000 * float64(s.Connections) / o.Measured.QPS()

	var d load.Distortion
	var waitMS float64
	if post {
		waitMS = delayedACKMS
		d.Latency = "dnsperf holds a DoH POST back for up to 40 ms in its own socket"
	} else if s.Rate > 0 {
		waitMS = min(gapMS, delayedACKMS)
		d.Latency = "dnsperf acknowledges late, so an answer can wait in the server's socket for the next query"
	}
	pipelined := gapMS < path.DelayMS && (s.Rate > 0 || s.InFlight > s.Connections)
	if pipelined && path.DelayMS > max(1, waitMS) {
		waitMS = path.DelayMS
		d.Latency = "dnsperf holds a query back until the one before it on the connection is acknowledged"
	}
	d.AboveMS, d.BelowMS = min(gapMS, waitMS)/2, 10*waitMS

	switch p90, _ := o.Measured.Latency.QuantileMS(0.9, 0); {
	case o.Ignored*1000 > o.Total.Sent:
		d.Answers = fmt.Sprintf("dnsperf counted as lost %d DoH responses that did arrive", o.Ignored)
	// A query that waits keeps its place in a closed loop's window.
	case s.Rate == 0 && p90 >= waitMS/2 && p90 < d.BelowMS:
		d.Pace = d.Latency + ", which sets the pace of a closed loop"
	}
	return d
}
