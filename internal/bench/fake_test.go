package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/rpc"
	"net/rpc/jsonrpc"
	"sync"
	"testing"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/agent/delay"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/monitor"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/trial"
)

// fakeLab has no containers. Its agents speak the real protocol, and each load adds queriesPerLoad to
// the counters of the instance that it is aimed at.
type fakeLab struct {
	t *testing.T
	// onLoad may spoil the nth load, counted from 1, or change what became of it.
	onLoad func(n int, at *fakeInstance, outcome *load.Outcome) error
	// Repair and Start fail with these.
	unrepairable, unstartable error
	lacks                     string
	// cramped leaves no room for a second arm.
	cramped bool
	version string

	mu        sync.Mutex
	instances map[server.ID]*fakeInstance
	pods      map[int]*agent.Agent
	// turns lists the instance that each turn went to.
	turns                  []server.ID
	loads, repairs, serial int
	kept                   []string
}

const queriesPerLoad = 100

type fakeInstance struct {
	server.Running
	launched string
	starts   int
	counters counter.Values
	status   agent.Status
}

var machine = agent.Machine{ID: "fake", Cores: [][]int{{0}, {1}, {2}, {3}}}

func newFakeLab(t *testing.T) *fakeLab {
	return &fakeLab{t: t, instances: map[server.ID]*fakeInstance{}, pods: map[int]*agent.Agent{}, version: "1"}
}

func (l *fakeLab) agent(name string, in *fakeInstance) *agent.Agent {
	ours, theirs := net.Pipe()
	service := rpc.NewServer()
	if err := service.RegisterName("Agent", &fakeAgent{lab: l, in: in, born: time.Now()}); err != nil {
		l.t.Fatal(err)
	}
	go service.ServeCodec(jsonrpc.NewServerCodec(theirs))
	l.t.Cleanup(func() { ours.Close() })
	return &agent.Agent{Client: agent.NewClient(name, ours), Machine: machine}
}

// ready takes a bench up to its first trial.
func (l *fakeLab) ready(b *Bench) *Bench {
	l.t.Helper()
	if b.Dir == "" {
		b.Dir = l.t.TempDir()
	}
	prometheus := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	feed := monitor.New(prometheus.URL)
	l.t.Cleanup(func() {
		feed.Close(context.Background())
		prometheus.Close()
	})
	if err := b.Admit(l.t.Context(), l, trial.NewSeries(l, l, l, feed), nil); err != nil {
		l.t.Fatal(err)
	}
	if err := b.Rehearse(l.t.Context()); err != nil {
		l.t.Fatal(err)
	}
	return b
}

func (l *fakeLab) Locate(_ context.Context, id server.ID) (server.Instance, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.instances[id] == nil {
		in, kind := &fakeInstance{}, *catalog.Servers[id.Kind]
		kind.Counters = func(context.Context, server.Get) (counter.Values, error) {
			l.mu.Lock()
			defer l.mu.Unlock()
			return maps.Clone(in.counters), nil
		}
		at := server.Endpoint{Host: netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + len(l.instances))}), Ports: kind.Ports}
		in.Instance = server.Instance{Kind: &kind, ID: id, Direct: at, FromPods: at, Machine: machine}
		in.Agents = []*agent.Agent{l.agent(id.Kind, in)}
		l.instances[id] = in
	}
	return l.instances[id].Instance, nil
}

func (l *fakeLab) Start(_ context.Context, id server.ID, launch server.Launch, fresh bool) (server.Running, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	in, wanted := l.instances[id], fmt.Sprint(launch.Config.Files, launch.CPUs, launch.Behind)
	if fresh && !launch.MidTrial {
		// As when the lab clears its sockets.
		in.Agents[0].Close()
		in.Agents = []*agent.Agent{l.agent(id.Kind, in)}
	}
	if fresh || in.launched != wanted {
		l.serial++
		in.starts++
		in.Launch, in.Serial, in.launched = launch, l.serial, wanted
		in.counters, in.status = counter.Values{counter.Queries: 0}, agent.Status{}
	}
	return in.Running, l.unstartable
}

func (l *fakeLab) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, in := range l.instances {
		in.launched = ""
	}
}

func (l *fakeLab) Repair(context.Context) error {
	l.repairs++
	return l.unrepairable
}

func (l *fakeLab) Keep(_ context.Context, scenarios []plan.Scenario) error {
	l.kept = nil
	for _, s := range scenarios {
		l.kept = append(l.kept, s.ID)
	}
	return nil
}

func (l *fakeLab) Lacks(s plan.Scenario) string {
	if s.ID == l.lacks {
		return "the lab lacks it"
	}
	return ""
}

func (l *fakeLab) Generators(_ context.Context, s plan.Scenario) ([]*agent.Agent, error) {
	number := cmp.Or(s.Arm, &plan.Arm{}).Pod
	if l.pods[number] == nil {
		l.pods[number] = l.agent("a pod", &fakeInstance{})
	}
	return []*agent.Agent{l.pods[number]}, nil
}

func (l *fakeLab) Admit(_ context.Context, s plan.Scenario) error {
	if l.cramped && s.Arm != nil && s.Arm.Pod > 0 {
		return errors.New("no address is left")
	}
	return nil
}

func (l *fakeLab) Beside(_ context.Context, _ *agent.Agent, name string) (*agent.Agent, error) {
	return l.agent(name, &fakeInstance{}), nil
}

func (*fakeLab) ActorPod(context.Context, string, server.Instance) (*agent.Agent, error) {
	return nil, errors.ErrUnsupported
}

func (*fakeLab) Delay(context.Context, delay.Config, []*agent.Agent) (func() ([]string, error), error) {
	return nil, errors.ErrUnsupported
}

func (*fakeLab) Machine() agent.Machine                          { return machine }
func (*fakeLab) Confine(context.Context, map[string][]int) error { return nil }
func (*fakeLab) Warnings(load.Spec, load.Outcome, int) []string  { return nil }
func (*fakeLab) SetHost(context.Context, map[string]int) error   { return nil }
func (*fakeLab) RestoreHost(context.Context) error               { return nil }
func (*fakeLab) Ping(context.Context) error                      { return nil }
func (*fakeLab) Reaches(netip.Addr) error                        { return nil }
func (*fakeLab) Describe(context.Context, *record.Run) error     { return nil }

// fakeAgent serves the calls that a trial makes.
type fakeAgent struct {
	lab  *fakeLab
	in   *fakeInstance
	born time.Time
	// events and aimedAt are those of its load.
	events  chan agent.Event
	aimedAt server.ID
	outcome *load.Outcome
}

func (*fakeAgent) Put(agent.Chunk, *agent.None) error       { return nil }
func (*fakeAgent) Pin(agent.Pinning, *agent.None) error     { return nil }
func (*fakeAgent) Ask(agent.Question, *agent.Reply) error   { return nil }
func (*fakeAgent) Prime(load.Spec, *float64) error          { return nil }
func (*fakeAgent) Probe(agent.Probe, *record.Sample) error  { return nil }
func (*fakeAgent) EndLoad(agent.None, *agent.None) error    { return nil }
func (*fakeAgent) Clock(agent.None, *time.Duration) error   { return nil }
func (*fakeAgent) Release(time.Duration, *agent.None) error { return nil }
func (*fakeAgent) EngineVersion(string, *string) error      { return nil }

func (a *fakeAgent) Output(_ []string, version *string) error {
	*version = a.lab.version
	return nil
}

func (a *fakeAgent) Status(_ agent.None, status *agent.Status) error {
	a.lab.mu.Lock()
	defer a.lab.mu.Unlock()
	*status = a.in.status
	status.Elapsed = time.Since(a.born)
	return nil
}

func (a *fakeAgent) StartLoad(spec load.Spec, _ *agent.None) error { return a.start(spec) }

func (a *fakeAgent) HoldLoad(spec load.Spec, _ *agent.None) error {
	return a.start(spec, agent.Event{Ready: true})
}

func (a *fakeAgent) Turn(until time.Duration, turn *load.Turn) error {
	a.lab.mu.Lock()
	defer a.lab.mu.Unlock()
	if turn.At = until; until == load.LastTurn {
		a.events <- agent.Event{Outcome: a.outcome}
	} else {
		a.lab.turns = append(a.lab.turns, a.aimedAt)
	}
	return nil
}

func (a *fakeAgent) start(spec load.Spec, first ...agent.Event) error {
	l := a.lab
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loads++
	all := load.Tally{Seconds: 1, Intended: queriesPerLoad, Sent: queriesPerLoad, Answered: queriesPerLoad}
	outcome := &load.Outcome{Total: all, Measured: all}
	a.events, a.outcome = make(chan agent.Event, 3), outcome
	for _, event := range append(first, agent.Event{Started: true}) {
		a.events <- event
	}
	if !spec.InTurns {
		a.events <- agent.Event{Outcome: outcome}
	}
	for _, in := range l.instances {
		if in.FromPods.Address(spec.Transport) != spec.Server {
			continue
		}
		a.aimedAt = in.ID
		in.counters[counter.Queries] += queriesPerLoad
		if l.onLoad != nil {
			return l.onLoad(l.loads, in, outcome)
		}
	}
	return nil
}

func (a *fakeAgent) NextEvent(_ agent.None, event *agent.Event) error {
	a.lab.mu.Lock()
	events := a.events
	a.lab.mu.Unlock()
	select {
	case *event = <-events:
	case <-a.lab.t.Context().Done():
	}
	return nil
}

func (*fakeLab) Sources(context.Context, *agent.Agent, server.Running, int, int) (netip.Prefix, error) {
	return netip.Prefix{}, nil
}

// Profiler is that of a host which forbids it.
func (*fakeLab) Fault(context.Context, server.Running, plan.Fault) (server.Inflict, error) {
	return nil, errors.ErrUnsupported
}

func (*fakeLab) Profiler(context.Context, server.Running) (func(context.Context, time.Duration) (record.Profile, error), error) {
	return nil, errors.New("the host forbids it")
}
