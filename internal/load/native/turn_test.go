package native

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

// giver hands out turns of one length, with a rest before each.
type giver struct {
	watcher
	length, rest, end time.Duration
	resting           atomic.Bool
	turns             []load.Turn
}

func (g *giver) NextTurn(last load.Turn) time.Duration {
	if g.turns = append(g.turns, last); last.At >= g.end {
		return load.LastTurn
	}
	g.resting.Store(true)
	defer g.resting.Store(false)
	time.Sleep(g.rest)
	return min(g.end, last.At+g.length)
}

func (g *giver) send(t *testing.T, spec load.Spec) load.Outcome {
	t.Helper()
	spec.Queries, spec.InTurns, g.end = listOf(t), true, (spec.Warmup + spec.Duration).Std()
	o, err := Engine{}.Run(t.Context(), spec, g)
	if err != nil {
		t.Fatal(err)
	}
	checkSums(t, o)
	return o
}

func TestTurnsJoinUpIntoOneLoad(t *testing.T) {
	t.Parallel()
	together(t, load.Transports, func(t *testing.T, transport load.Transport) {
		// A rest that counted would make queries late, and time out those that wait.
		g := &giver{length: 100 * time.Millisecond, rest: 1200 * time.Millisecond}
		var inRests atomic.Int64
		server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
			if g.resting.Load() {
				inRests.Add(1)
			}
			return loadtest.Fault{}
		}})
		o := g.send(t, server.Spec(load.Shape{Transport: transport, Rate: 100, Warmup: 100 * ms, Duration: 200 * ms, Timeout: second}))
		equal(t, "total", countsOf(o.Total), allAnswered(30))
		equal(t, "measured", countsOf(o.Measured), allAnswered(20))
		equal(t, "seconds", o.Measured.Seconds, 0.2)
		equal(t, "queries between turns", inRests.Load(), 0)
	})
}

func TestAnOverloadKeepsItsTurn(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: 600 * time.Millisecond}
	}})
	g := &giver{length: 20 * time.Millisecond}
	o := g.send(t, server.Spec(load.Shape{Transport: load.UDP, Rate: 200, Duration: 300 * ms}))
	equal(t, "total", countsOf(o.Total), allAnswered(60))
	equal(t, "turns, with the wait for the first", len(g.turns), 2)
}

func TestALostQueryHoldsItsPlaceButNotTheTurn(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Drop: q.N < 3}
	}})
	g := &giver{length: 50 * time.Millisecond}
	o := g.send(t, server.Spec(load.Shape{Transport: load.UDP, InFlight: 4, Duration: 500 * ms, Timeout: 2 * second}))
	equal(t, "lost", o.Total.Lost, 3)
	equal(t, "seen by the server", int64(server.Seen().Queries), o.Total.Sent)
	if len(g.turns) < 3 || o.Total.Answered == 0 {
		t.Errorf("%d answers came in the turns %v", o.Total.Answered, g.turns)
	}
}

func TestASlowServerGainsNothingFromTheRests(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: 100 * time.Millisecond}
	}})
	g := &giver{length: 25 * time.Millisecond, rest: 150 * time.Millisecond}
	o := g.send(t, server.Spec(load.Shape{Transport: load.UDP, InFlight: 1, Duration: 500 * ms}))
	within(t, "answers in half a second", float64(o.Total.Answered), 1, 5)
}

func TestAServerPaysForAStallAtTheEndOfATurn(t *testing.T) {
	t.Parallel()
	const stall = 400 * time.Millisecond
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Delay: lo.Ternary(q.N == 5 || q.N == 6, stall, 0)}
	}})
	g := &giver{length: 100 * time.Millisecond}
	g.send(t, server.Spec(load.Shape{Transport: load.UDP, InFlight: 2, Duration: 600 * ms}))
	stalled := func(turn load.Turn) bool { return turn.Drain > stall/2 && turn.At >= stall }
	if !slices.ContainsFunc(g.turns, stalled) {
		t.Errorf("no turn holds the stall: %v", g.turns)
	}
}

func TestALifetimeLeavesOutTheRests(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	// With the rests, the load lasts for nearly four lifetimes.
	g := &giver{length: 100 * time.Millisecond, rest: 100 * time.Millisecond}
	o := g.send(t, server.Spec(load.Shape{Transport: load.TCP, InFlight: 1, Lifetime: second, Duration: 1900 * ms, Timeout: 5 * second}))
	equal(t, "connections", o.Connections.Opened, 2)
}
