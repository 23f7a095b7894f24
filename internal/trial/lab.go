// Package trial sets a lab up for a scenario, sends its loads, and records what happened.
package trial

import (
	"context"
	"net/netip"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/agent/delay"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
)

// Servers runs instances.
type Servers interface {
	// Machine is the one under the servers that are not in pods.
	Machine() agent.Machine
	// Locate says where an instance is.
	Locate(ctx context.Context, id server.ID) (server.Instance, error)
	// Confine moves all that runs to each machine's spare cores, which are given by the machine's id.
	Confine(ctx context.Context, spare map[string][]int) error
	// Start has an instance running as launched, and ready. Unless fresh is set, it leaves alone one that already is.
	Start(ctx context.Context, id server.ID, launch server.Launch, fresh bool) (server.Running, error)
	// Profiler gets ready to sample a server's stacks, and returns what does so for a time.
	Profiler(ctx context.Context, r server.Running) (func(context.Context, time.Duration) (record.Profile, error), error)
	// Fault gets ready to inflict one on a server.
	Fault(ctx context.Context, r server.Running, f plan.Fault) (server.Inflict, error)
	// Reset ends every agent, and with them any load, actor or fault.
	Reset()
}

// Pods runs loads and actors.
type Pods interface {
	// Generators returns an agent in each pod that shares a scenario's main load.
	Generators(ctx context.Context, s plan.Scenario) ([]*agent.Agent, error)
	// ActorPod returns the agent in an actor's pod, from which it is to ask an instance.
	ActorPod(ctx context.Context, name string, asked server.Instance) (*agent.Agent, error)
	// Beside returns one more agent in the container of another. The same name gives the same agent.
	Beside(ctx context.Context, a *agent.Agent, name string) (*agent.Agent, error)
	// Sources lets a pod ask a server from one of some parts of the clients' range, which it returns if it can.
	Sources(ctx context.Context, pod *agent.Agent, asked server.Running, part, parts int) (netip.Prefix, error)
	// Delay adds a round-trip time to what some pods ask, until stop.
	Delay(ctx context.Context, config delay.Config, pods []*agent.Agent) (stop func() (warnings []string, _ error), _ error)
	// Warnings says where so many pods may have been the limit of a load.
	Warnings(spec load.Spec, outcome load.Outcome, pods int) []string
}

// Host is what the lab runs on.
type Host interface {
	// SetHost changes machine-wide kernel settings until RestoreHost.
	SetHost(ctx context.Context, settings map[string]int) error
	RestoreHost(ctx context.Context) error
	// Ping fails unless each of its container engines answers.
	Ping(ctx context.Context) error
}

// Target is what one scenario's loads are sent to: a path of the lab's servers, or the user's own server.
// The methods are called in this order.
type Target interface {
	// Start has it running, and fills in the set-up's Servers, Zone and Endpoint.
	Start(ctx context.Context, up *Setup) error
	// Admit adds what a pod needs to send a load to it. The main load is number 0, and further ones follow by name.
	Admit(ctx context.Context, pod *agent.Agent, spec *load.Spec, number int) error
	// Around encloses the trial, and Measure each of its loads: one, or those of a search.
	Around(ctx context.Context, up *Setup, t *record.Trial, work func() error) error
	Measure(ctx context.Context, up *Setup, t *record.Trial, send func() error) error
}
