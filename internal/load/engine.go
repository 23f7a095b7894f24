package load

import (
	"context"
	"math"
	"time"
)

// DefaultEngine is dnslab's own, which can do everything.
const DefaultEngine = "native"

// Capabilities say what an engine can do, beyond the shapes that its Check accepts.
type Capabilities struct {
	// Phases means that it tallies phases apart, and can be one of several loads on one clock.
	Phases bool
	// Turns means that it obeys an observer that is a TurnGiver.
	Turns bool
	// MaxRate means that it keeps to Spec.MaxRate, even after a stall.
	MaxRate bool
	// ReadsReplies means that it checks each reply's question, and sees truncation.
	ReadsReplies bool
	// WholeQueries means that it sends the flags and EDNS of each query, and names with any bytes.
	WholeQueries bool
	// SecureOptions means that it verifies certificates, and takes a key exchange and a DoH template.
	SecureOptions bool
	// FromClients means that it can send each query from an address of its own.
	FromClients bool
	// CommonTypesOnly means that rare record types must be left out of its queries.
	CommonTypesOnly bool
	// Pod names its folder in images/, if the usual load pods lack its program. It then has that one pod.
	Pod string
}

// Engine sends load.
type Engine interface {
	Capabilities() Capabilities
	// Check says why the engine cannot express a shape. It looks at nothing but the shape.
	Check(Shape) error
	// Version names the program that would run, or says why it is not at hand.
	Version(context.Context) (string, error)
	// Run sends the load, waits for outstanding answers and returns. It ends by itself, at the latest
	// a few seconds after warm-up + duration + timeout, and within a second of the context's end, in
	// which case it returns what it has with the context's error. A dead server is no error: the
	// outcome shows no answers. In Total and Measured, Sent is Answered + Lost + Aborted, and
	// Seconds leaves out the final wait for answers.
	Run(context.Context, Spec, Observer) (Outcome, error)
}

// Commander is an engine that can tell Outcome.Command before it runs.
type Commander interface {
	Command(Spec) ([]string, error)
}

// Observer follows a load while it runs. Calls come from one goroutine at a time and must not block.
type Observer interface {
	// Started marks time zero: the first query is about to leave.
	Started()
	// Interval reports about one second of the load.
	Interval(Interval)
}

// Gate is an Observer that holds a load back, so that several start together.
type Gate interface {
	// Ready returns when the load may start.
	Ready()
}

// Await is called by an engine that has done all that it can before its first query.
func Await(o Observer) {
	if gate, ok := o.(Gate); ok {
		gate.Ready()
	}
}

// LastTurn lets a load run to its end.
const LastTurn = time.Duration(math.MaxInt64)

// TurnGiver is an Observer that lets a load with Spec.InTurns send only in turns, between which its
// clock stands still. Its outcome is then as that of one unbroken load.
type TurnGiver interface {
	// NextTurn is told how the last turn ended. It waits for the next, and says until when to send.
	NextTurn(last Turn) (until time.Duration)
}

// Turn is the end of one. The server has nothing more to do for the load by then.
type Turn struct {
	// At is the time on the load's clock. Drain is how long a closed loop waited for its last answers.
	At, Drain time.Duration
}
