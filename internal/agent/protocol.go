// Package agent is dnslab's side of dnslab-agent, the small program beside each server and in each
// load pod. The two speak JSON-RPC over the standard input and output of an exec, so the agent
// listens on no port. Package service is the agent's side.
package agent

import (
	"net/netip"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/agent/delay"
	"dnslab/internal/load"
	"dnslab/internal/record"
)

// The agent's files in every container.
const (
	// Path is the program.
	Path = "/dnslab/dnslab-agent"
	// Dir holds a server's configuration, or a load's queries.
	Dir = "/run/dnslab"
	// Log takes a server's output.
	Log = Dir + "/server.log"
)

// None is the argument or reply of a call that has none.
type None struct{}

// Chunk is part of a file in or below Dir. Offset zero starts the file anew. A name that ends in a slash makes a folder.
type Chunk struct {
	Name   string
	Offset int64
	Data   []byte
}

// Process is a server to start, in place of the one that runs.
type Process struct {
	Command []string
	Env     []string
	// Folder is its working directory.
	Folder string
	CPUs   []int
}

// Frozen is the Exit of a server that a signal has stopped, even if it has since gone on.
const Frozen = "frozen by a signal"

// Status is the state of the server's process, and of the agent's container.
type Status struct {
	// Exit says how the server ended or was frozen, and is empty while it runs.
	Exit string
	// Log is the last lines of its output.
	Log []string
	// Elapsed is the agent's age by its own clock, and Paused how much of that it stood still.
	Elapsed, Paused time.Duration
	// DiskFull means that there is no room left in Dir.
	DiskFull bool
}

// Pinning pins the agent and, where there is one, its server.
type Pinning struct {
	Agent, Server []int
}

// Probe asks for a sample.
type Probe struct {
	CPUs    []int
	Sockets bool
	// Alive makes it fail if the agent's server has ended or was frozen.
	Alive bool
}

// Conntrack is the use of a connection tracking table.
type Conntrack struct {
	Count, Max int64
}

// Machine describes the machine under a container.
type Machine struct {
	// ID is the same for all that share a kernel, and so its cores.
	ID  string
	CPU string
	// Cores lists the CPUs that the container may use. Those of one physical core stand together,
	// and the fastest cores come last.
	Cores [][]int
	// OpenFiles is how many descriptors a process in the container may have.
	MemoryBytes, OpenFiles uint64
	Tuning                 record.Tuning
}

// Question is one query.
type Question struct {
	Server    string
	Transport load.Transport
	// CAFile and ServerName verify the certificate of an encrypted transport.
	CAFile, ServerName string
	Name               string
	Type               uint16
	Timeout            time.Duration
}

// Reply is what matters of an answer.
type Reply struct {
	Rcode   int
	Records int
	// Authentic is the AD bit.
	Authentic bool
}

// RawQueries are sent as they are.
type RawQueries struct {
	Server  string
	Queries []RawQuery
}

// RawQuery is a message, with the address to send it from if that matters.
type RawQuery struct {
	Wire []byte
	From netip.Addr
	TCP  bool
}

// RawReply has no message if none came. Truncated means that it had to be fetched over TCP.
type RawReply struct {
	Wire      []byte
	Truncated bool
}

// Blow is a fault that an agent deals, and undoes after a time.
type Blow struct {
	For time.Duration
	// Signal is named, since the numbers differ between systems. It goes to the agent's server, which is started
	// again if that ends it, or from a node to a Container.
	Signal, Container string
	// Leg, in place of a signal, is what happens to packets.
	Leg *delay.Config
}

// Struck counts from the call.
type Struck struct {
	From, To, Took time.Duration
	Packets        int64
}

// Act is an actor to run.
type Act struct {
	Kind string
	actor.Spec
}

// Event is one thing that happened to a load.
type Event struct {
	// Ready means that a load of HoldLoad waits for Release.
	Ready bool
	// Started comes with At, the time on the agent's clock.
	Started  bool
	At       time.Duration
	Interval *load.Interval
	// Outcome comes last, with Error if the engine failed.
	Outcome *load.Outcome
	Error   string
}

// Flight is the bytes that went one way before any came back.
type Flight struct {
	// Handshake is set for those of TLS before the query.
	Handshake bool
	// Sent is set for those from the client.
	Sent bool
	Data []byte
}

// Wire is one query on a new connection, as its socket carried it: below TLS, above UDP or TCP.
type Wire struct {
	Flights []Flight
	// Packets counts both ways up to the answer. For TCP it is the kernel's count, with the handshake.
	Packets int
}
