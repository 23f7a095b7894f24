package native

import (
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

func TestThroughputLeavesOutABacklog(t *testing.T) {
	t.Parallel()
	together(t, []load.Transport{load.UDP, load.TCP}, func(t *testing.T, transport load.Transport) {
		// The server takes 4 ms for each query, one after the other.
		var free time.Time
		server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
			wait := max(0, time.Until(free)) + 4*time.Millisecond
			free = time.Now().Add(wait)
			return loadtest.Fault{Delay: wait}
		}})
		shape := load.Shape{Transport: transport, Rate: 500, Duration: 2 * second, Timeout: 10 * second}
		o := send(t, server.Spec(shape))
		within(t, "answered", o.Measured.Answered, 750, 1000)
		within(t, "answers a second", o.Measured.QPS(), 1, 275)
		equal(t, "backlogged", o.Backlogged(shape), true)
	})
}

func TestUnlikeDelaysAreNoBacklog(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: []time.Duration{0, 0, 2 * time.Second}[number(q)%3]}
	}})
	shape := load.Shape{Transport: load.TCP, Rate: 200, Duration: second, Timeout: 10 * second}
	o := send(t, server.Spec(shape))
	equal(t, "backlogged", o.Backlogged(shape), false)
	equal(t, "arrivals", o.Measured.Arrivals(), o.Measured.Answered)
}

func TestAClosedLoopCountsNoAnswerAfterItsEnd(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: 700 * time.Millisecond}
	}})
	o := send(t, server.Spec(load.Shape{Transport: load.TCP, InFlight: 10, Duration: second}))
	within(t, "answers a second", o.Measured.QPS(), 0, 10)
}
