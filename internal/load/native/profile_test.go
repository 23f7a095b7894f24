package native

import (
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

func TestQueriesPerConnectionAndResumption(t *testing.T) {
	t.Parallel()
	together(t, connected, func(t *testing.T, transport load.Transport) {
		together(t, []bool{false, true}, func(t *testing.T, resume bool) {
			server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
				return loadtest.Fault{Delay: 150 * time.Millisecond}
			}})
			o := send(t, server.Spec(load.Shape{Transport: transport, Connections: 2, QueriesPerConnection: 3, Resume: resume, Duration: 500 * ms}))
			c, seen := o.Connections, server.Seen()
			equal(t, "total", countsOf(o.Total), allAnswered(3*c.Opened))
			equal(t, "connections", int64(seen.Connections), c.Opened)
			within(t, "most at once", c.Peak, 1, 2)
			equal(t, "closed by the server", c.ClosedByServer, 0)
			equal(t, "resumed, by the server's count", int64(seen.Resumed), c.Resumed)
			if resume && transport.Encrypted() {
				equal(t, "resumed", c.Resumed, c.Opened-2)
			} else {
				equal(t, "resumed", c.Resumed, 0)
			}
		})
	})
}

func TestHandshakeIsPartOfTheQueryThatWaited(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	o := send(t, server.Spec(load.Shape{Transport: load.DoT, Rate: 50, QueriesPerConnection: 1, Duration: 200 * ms}))
	equal(t, "total", countsOf(o.Total), allAnswered(10))
	equal(t, "connections", o.Connections.Opened, 10)
	for _, q := range []float64{0.1, 0.5, 1} {
		handshake, _ := o.Connections.Handshake.QuantileMS(q, 0)
		within(t, "handshake", handshake, 0.01, quantile(o.Total, q))
	}
}

func TestPipeline(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: 200 * time.Millisecond}
	}})
	o := send(t, server.Spec(load.Shape{Transport: load.TCP, Connections: 4, Pipeline: 3, Duration: 300 * ms}))
	within(t, "sent", o.Total.Sent, 12, 24)
	equal(t, "deepest pipeline", server.Seen().PeakPipeline, 3)
	equal(t, "deepest pipeline, as reported", o.Pipeline.Max, 3)
	within(t, "mean depth", o.Pipeline.Mean, 2, 3)
}

func TestLifetime(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	o := send(t, server.Spec(load.Shape{Transport: load.TCP, Rate: 400, Connections: 10, Lifetime: 2 * second, Duration: second}))
	equal(t, "total", countsOf(o.Total), allAnswered(400))
	// Staggering renews four of them before the end. Without it there would be none.
	within(t, "connections", o.Connections.Opened, 11, 15)
	equal(t, "closed by the server", o.Connections.ClosedByServer, 0)
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	o := send(t, server.Spec(load.Shape{Transport: load.TCP, Rate: 1, IdleTimeout: 20 * ms, Duration: 1100 * ms}))
	equal(t, "total", countsOf(o.Total), allAnswered(2))
	equal(t, "connections", o.Connections.Opened, 2)
	equal(t, "most at once", o.Connections.Peak, 1)
}

func TestHoldIdle(t *testing.T) {
	t.Parallel()
	together(t, connected, func(t *testing.T, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{})
		began := time.Now()
		o := send(t, server.Spec(load.Shape{Transport: transport, Connections: 8, HoldIdle: true, Duration: second}))
		equal(t, "held until the end", time.Since(began) >= time.Second, true)
		equal(t, "total", countsOf(o.Total), allAnswered(8))
		equal(t, "most at once", o.Connections.Peak, 8)
		equal(t, "source ports", server.Seen().SourcePorts, 8)
		eventually(t, "the server sees them closed", func() bool { return server.Seen().Open == 0 })
	})
}

func TestClosedLoopSharesItsWindowEvenly(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault { return loadtest.Fault{Drop: true} }})
	spec := server.Spec(load.Shape{Transport: load.UDP, Connections: 4, Duration: 60 * second, Timeout: 60 * second})
	o := sendUntil(t, spec, func(load.Tally) bool { return server.Seen().Queries == 100 })
	equal(t, "burst", o.Burst, load.Burst{Mean: 25, Max: 25})
	equal(t, "most on one source port", server.Seen().PeakPipeline, 25)
}

func TestBatchesAreWholeWhateverTheConnections(t *testing.T) {
	t.Parallel()
	together(t, []load.Transport{load.UDP, load.TCP, load.DoH}, func(t *testing.T, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{})
		spec := server.Spec(load.Shape{Transport: transport, Connections: 30, InFlight: 12, Batch: 5, Duration: 300 * ms})
		spec.Queries = listOf(t)
		o, err := Engine{}.Run(t.Context(), spec, &watcher{})
		// Both batches of the window may wait for one connection that is slow to open, and then leave together.
		whole := o.Total.Sent%5 == 0 && o.Burst.Max%5 == 0 && o.Burst.Mean >= 5 && o.Burst.Mean < 6
		if err != nil || o.Total.Sent < 10 || !whole {
			t.Errorf("%d were sent, in bursts of %+v: %v", o.Total.Sent, o.Burst, err)
		}
	})
}
