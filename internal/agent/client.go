package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"time"

	"dnslab/internal/agent/delay"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/x/await"
)

// callLimit bounds every call but the wait for a load.
const callLimit = 30 * time.Second

// actorLimit is how long an actor may take beyond its duration, to start a browser for one.
const actorLimit = 2 * time.Minute

// ErrSilent means that an agent did not reply in time.
var ErrSilent = errors.New("no reply")

// Client calls one agent. Calls may overlap. Closing it ends the agent and any load, but no server.
type Client struct {
	name string
	rpc  *rpc.Client
}

// NewClient speaks to the agent at the other end of conn. The name appears in errors.
func NewClient(name string, conn io.ReadWriteCloser) *Client {
	return &Client{name, jsonrpc.NewClient(conn)}
}

// Name says where the agent runs.
func (c *Client) Name() string { return c.name }

// Close ends the agent.
func (c *Client) Close() error { return c.rpc.Close() }

func call[T any](ctx context.Context, c *Client, method string, args any, limit time.Duration) (T, error) {
	var reply, zero T
	done := make(chan error, 1)
	// Even sending can block, when the other end is frozen.
	go func() { done <- c.rpc.Call("Agent."+method, args, &reply) }()
	err := await.Result(ctx, limit, done, ErrSilent)
	if err == nil {
		return reply, nil
	}
	if errors.As(err, new(rpc.ServerError)) {
		return zero, err
	}
	return zero, fmt.Errorf("reaching %s: %w", c.name, err)
}

func (c *Client) do(ctx context.Context, method string, args any) error {
	_, err := call[None](ctx, c, method, args, callLimit)
	return err
}

// Put writes a file into Dir, readable by its owner only.
func (c *Client) Put(ctx context.Context, name string, content io.Reader) error {
	buffer := make([]byte, 256<<10)
	for offset := int64(0); ; offset += int64(len(buffer)) {
		n, readErr := io.ReadFull(content, buffer)
		last := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
		if readErr != nil && !last {
			return readErr
		}
		if err := c.do(ctx, "Put", Chunk{name, offset, buffer[:n]}); err != nil || last {
			return err
		}
	}
}

// Start stops the server, if one runs, and starts another.
func (c *Client) Start(ctx context.Context, p Process) error { return c.do(ctx, "Start", p) }

// Stop stops the server, if one runs.
func (c *Client) Stop(ctx context.Context) error { return c.do(ctx, "Stop", None{}) }

// Status says whether the server still runs.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "Status", None{}, callLimit)
}

// Pin places the agent and its server on cores.
func (c *Client) Pin(ctx context.Context, p Pinning) error { return c.do(ctx, "Pin", p) }

// PinAll places every process that the agent can see, which in a Kind node is the whole cluster.
func (c *Client) PinAll(ctx context.Context, cpus []int) error { return c.do(ctx, "PinAll", cpus) }

// Probe reads the container's resources.
func (c *Client) Probe(ctx context.Context, p Probe) (record.Sample, error) {
	return call[record.Sample](ctx, c, "Probe", p, callLimit)
}

// Machine describes the machine.
func (c *Client) Machine(ctx context.Context) (Machine, error) {
	return call[Machine](ctx, c, "Machine", None{}, callLimit)
}

// Get is a server.Get inside the container.
func (c *Client) Get(ctx context.Context, url string) ([]byte, error) {
	return call[[]byte](ctx, c, "Get", url, callLimit)
}

// Output runs a short command and returns what it printed.
func (c *Client) Output(ctx context.Context, argv []string) (string, error) {
	return call[string](ctx, c, "Output", argv, callLimit)
}

// Ask sends one query.
func (c *Client) Ask(ctx context.Context, q Question) (Reply, error) {
	return call[Reply](ctx, c, "Ask", q, callLimit)
}

// AskAll sends queries to a server, and returns the reply to each.
func (c *Client) AskAll(ctx context.Context, server string, queries []RawQuery) ([]RawReply, error) {
	// Enough for a server that answers none of them.
	limit := callLimit + time.Duration(len(queries))*time.Second/2
	return call[[]RawReply](ctx, c, "AskAll", RawQueries{server, queries}, limit)
}

// Tap sends one query over UDP, TCP or DoT, and returns its bytes.
func (c *Client) Tap(ctx context.Context, q Question) (Wire, error) {
	return call[Wire](ctx, c, "Tap", q, callLimit)
}

// Act is actor.Actor's Run, in the agent's container. Closing the client stops it.
func (c *Client) Act(ctx context.Context, act Act) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, "Act", act, act.Duration+actorLimit+callLimit)
}

// Joules reads the processor packages' energy, or zero where the host does not give it.
func (c *Client) Joules(ctx context.Context) (float64, error) {
	return call[float64](ctx, c, "Joules", None{}, callLimit)
}

// Prime asks a load's questions once each, to fill the caches on its path.
func (c *Client) Prime(ctx context.Context, spec load.Spec) (truncatedShare float64, err error) {
	return call[float64](ctx, c, "Prime", spec, callLimit)
}

// EngineVersion is load.Engine's Version, in the agent's container.
func (c *Client) EngineVersion(ctx context.Context, engine string) (string, error) {
	return call[string](ctx, c, "EngineVersion", engine, callLimit)
}

// Run is load.Engine's Run, in the agent's container. It has a deadline of its own, so that neither
// a stuck engine nor a lost agent can hold up a study.
func (c *Client) Run(ctx context.Context, spec load.Spec, observer load.Observer) (load.Outcome, error) {
	// A replay with no duration lasts as long as its capture. It has an event each second, unless it is stuck.
	silence := (spec.Warmup + spec.Duration + spec.Timeout).Std() + callLimit
	limit := silence
	if spec.Duration == 0 {
		limit += load.MaxDuration
	} else if spec.InTurns {
		// Each turn has a deadline of its own.
		silence, limit = load.LastTurn, load.LastTurn
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s did not end within %v", spec.Engine, limit))
	defer cancel()
	// The agent gets a moment to stop the load, even after Ctrl-C.
	defer func() { _, _ = call[None](context.WithoutCancel(ctx), c, "EndLoad", None{}, 2*time.Second) }()
	method := "StartLoad"
	h, isHeld := observer.(*held)
	if isHeld {
		method = "HoldLoad"
	}
	if err := c.do(ctx, method, spec); err != nil {
		return load.Outcome{}, err
	}
	for {
		event, err := call[Event](ctx, c, "NextEvent", None{}, silence)
		switch {
		case err != nil:
			return load.Outcome{}, err
		case event.Ready:
			if err := h.release(ctx, c); err != nil {
				return load.Outcome{}, err
			}
		case event.Started:
			if isHeld {
				h.started = h.zero.Add(event.At)
			}
			observer.Started()
		case event.Interval != nil:
			observer.Interval(*event.Interval)
		case event.Error != "":
			return *event.Outcome, errors.New(event.Error)
		default:
			return *event.Outcome, nil
		}
	}
}

// Turn lets the load that Run is sending in turns go on until a time on its own clock. The turn of a load
// that has ended is at load.LastTurn.
func (c *Client) Turn(ctx context.Context, spec load.Spec, until time.Duration) (load.Turn, error) {
	return call[load.Turn](ctx, c, "Turn", until, (spec.Warmup+spec.Duration+spec.Timeout).Std()+callLimit)
}

// StartDelay holds back packets that pass through the agent's network namespace, until StopDelay or Close.
func (c *Client) StartDelay(ctx context.Context, config delay.Config) error {
	return c.do(ctx, "StartDelay", config)
}

// StopDelay ends the delay, and says how it went.
func (c *Client) StopDelay(ctx context.Context) (delay.Stats, error) {
	return call[delay.Stats](ctx, c, "StopDelay", None{}, callLimit)
}

// Agent is a client, with what the lab knows of its surroundings.
type Agent struct {
	*Client
	// Machine is the machine under it.
	Machine Machine
	// Router is the agent whose connection tracking table its traffic passes through, and Meter the one
	// that reads its machine's energy. Either may be nil.
	Router, Meter *Agent
}

// Probe reads the container's resources, with those of its router and its meter.
func (a *Agent) Probe(ctx context.Context, request Probe) (record.Sample, error) {
	sample, err := a.Client.Probe(ctx, request)
	if err == nil && a.Meter != nil {
		sample.Joules, err = a.Meter.Joules(ctx)
	}
	if err != nil || a.Router == nil {
		return sample, err
	}
	table, err := call[Conntrack](ctx, a.Router.Client, "Conntrack", None{}, callLimit)
	sample.Conntrack, sample.ConntrackMax = table.Count, table.Max
	return sample, err
}
