package server

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"strings"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record/counter"
	"dnslab/internal/workload/zone"
)

// ID names an instance: one of any number of servers of a kind that can be up at once.
type ID struct {
	Kind string
	// Further counts the instances before it. The first of a kind has zero.
	Further int
}

// Path returns the instances that a scenario uses, from the server under test to the last one behind it.
func Path(s plan.Scenario) (ids []ID) {
	for _, kind := range s.Path() {
		id := ID{kind, max(0, s.Instance-1)}
		if s.Arm != nil {
			id.Further = s.Arm.Instances[kind]
		}
		ids = append(ids, id)
	}
	return ids
}

// Instance is a server's container or pod, whether or not the server runs.
type Instance struct {
	Kind *Kind
	ID   ID
	// Direct is where other servers ask it, and FromPods where pods do.
	Direct, FromPods Endpoint
	// Loopback is set for one that shares its network, and so cannot have 127.0.0.1.
	Loopback netip.Addr
	Machine  agent.Machine
	// Home is the agent in it. The server may run elsewhere: in another image, or in replicas as well.
	Home *agent.Agent
	// Standalone means that it has no Kubernetes API to watch.
	Standalone bool
}

// Env is what the instance is rendered with. behind is zero at the end of a path.
func (i Instance) Env(behind Instance, z zone.Zone, cores int) Env {
	env := Env{
		Cores: cores, Zone: z, Standalone: i.Standalone, Upstream: behind.Direct,
		Address: i.Direct.Host, Loopback: i.loopback(),
	}
	if i.Kind.InPod() {
		env.Upstream = behind.FromPods
	}
	return env
}

func (i Instance) loopback() netip.Addr { return cmp.Or(i.Loopback, netip.MustParseAddr("127.0.0.1")) }

// Inside is where the instance's own agent asks it.
func (r Running) Inside() Endpoint {
	if e := r.Config.Enclosure; e != nil {
		return Endpoint{Host: r.loopback(), Ports: map[load.Transport]int{load.UDP: e.Port, load.TCP: e.Port}}
	}
	return Endpoint{Host: r.loopback(), Ports: r.Kind.Ports}
}

// Launch is how an instance is to run.
type Launch struct {
	Config Config
	CPUs   []int
	// Behind is the Serial of the server that it asks. When that changes it starts anew too, since its
	// cache and its connections are of the old one.
	Behind int
	// FromClients has it asked from within its Enclosure, and not from pods.
	FromClients bool
	// MidTrial keeps its container, and so the agents that the trial is watching.
	MidTrial bool `json:"-"`
}

// Running is an instance that has been started.
type Running struct {
	Instance
	Launch
	// Agents has one for each replica, and at least one.
	Agents []*agent.Agent
	// Serial changes each time that it starts anew.
	Serial int
	// KeyType names the key in its certificate.
	KeyType string
	// Count takes the place of Counters for a stock Deployment.
	Count func(context.Context) (counter.Values, error)
}

// Inflict does a fault to a server, and returns once it is undone.
type Inflict = func(context.Context) (agent.Span, error)

// Name is the server's, for messages.
func (r Running) Name() string { return cmp.Or(r.Config.Program, r.Kind.Name) }

// Counters adds up those of some of the instance's replicas.
func (r Running) Counters(ctx context.Context, replicas ...*agent.Agent) (counter.Values, error) {
	if r.Count != nil {
		return r.Count(ctx)
	}
	all := counter.Values{}
	for _, replica := range replicas {
		get := func(ctx context.Context, url string) ([]byte, error) {
			return replica.Get(ctx, strings.Replace(url, "127.0.0.1", r.loopback().String(), 1))
		}
		own, err := r.Kind.Counters(ctx, get)
		if err == nil && r.Config.Counters != nil {
			var further counter.Values
			further, err = r.Config.Counters(ctx, get)
			own = lo.Assign(further, own)
		}
		if err != nil {
			return nil, err
		}
		for name, value := range own {
			all[name] += value
		}
	}
	return all, nil
}

// The lab's certificate has TLSName, and is signed by the authority that every pod has in CAFile.
const (
	TLSName = "dns.dnslab.test"
	CAFile  = agent.Dir + "/ca.crt"
)

// Endpoint is where a server is asked.
type Endpoint struct {
	Host  netip.Addr
	Ports map[load.Transport]int
	// Offsets, if any, are added to the ports by the pods of one load in turn.
	Offsets []int
}

// Address is the host and the port of a transport.
func (e Endpoint) Address(t load.Transport) string {
	return netip.AddrPortFrom(e.Host, uint16(e.Ports[t])).String()
}

// Aim points a load, or one pod's part of it, at the endpoint.
func (e Endpoint) Aim(spec load.Spec) load.Spec {
	if len(e.Offsets) > 0 {
		e.Ports = maps.Clone(e.Ports)
		for t := range e.Ports {
			e.Ports[t] += e.Offsets[spec.Part%len(e.Offsets)]
		}
	}
	if spec.PlainHTTP {
		e.Ports = maps.Clone(e.Ports)
		e.Ports[load.DoH] = e.Ports[load.PlainDoH]
	}
	spec.Server, spec.Ports = e.Address(spec.Transport), e.Ports
	return spec
}

// Question is a query over the nearest transport that both the server and an agent's single queries
// speak. One certificate serves every encrypted transport.
func (e Endpoint) Question(t load.Transport, name string, qtype uint16) agent.Question {
	choices := []load.Transport{t, load.DoH}
	if t.Encrypted() {
		choices = []load.Transport{load.DoT, load.DoH, load.UDP}
	}
	for _, t = range choices {
		if _, offered := e.Ports[t]; offered {
			break
		}
	}
	return agent.Question{
		Server: e.Address(t), Transport: t, Name: name, Type: qtype,
		CAFile: CAFile, ServerName: TLSName, Timeout: 500 * time.Millisecond,
	}
}
