package lab

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/lab/runner"
	"dnslab/internal/record"
)

// seat tells a link's agents apart. A place may have several, since an agent runs one load at a time
// and has one set of cores.
type seat struct{ place, name string }

// Party is the agent beside a server or in a load pod.
type Party struct {
	*agent.Client
	// Machine is the machine under it.
	Machine agent.Machine
	// Replicas are the further pods of a server, as it was last started.
	Replicas []*Party

	place runner.Container
	// router is the agent whose connection tracking table a pod's traffic passes through.
	router *Party
	// meter is the agent that reads the machine's energy, where there is one.
	meter *Party
	// started identifies the configuration that the server runs with.
	started   string
	startedAt time.Time
	cpuLimit  float64
}

// Place is where the party runs.
func (p *Party) Place() runner.Container { return p.place }

// Probe reads the party's resources.
func (p *Party) Probe(ctx context.Context, request agent.Probe) (record.Sample, error) {
	sample, err := p.Client.Probe(ctx, request)
	if err == nil && p.meter != nil {
		sample.Joules, err = p.meter.Joules(ctx)
	}
	if err != nil || p.router == nil {
		return sample, err
	}
	table, err := p.router.Conntrack(ctx)
	sample.Conntrack, sample.ConntrackMax = table.Count, table.Max
	return sample, err
}

func (p *Party) limitCPU(ctx context.Context, cores float64) error {
	if p.place.LimitCPU == nil && cores > 0 {
		return fmt.Errorf("this runner cannot limit the CPU time of %s", p.place.Name)
	}
	if p.place.LimitCPU == nil || p.cpuLimit == cores {
		return nil
	}
	err := p.place.LimitCPU(ctx, cores)
	if err == nil {
		p.cpuLimit = cores
	}
	return err
}

// Beside returns one more agent in a party's place. The same name gives the same agent.
func (l *Link) Beside(ctx context.Context, p *Party, name string) (*Party, error) {
	return l.party(ctx, p.place, name)
}

// party returns an agent in a place, which has the lab's authority.
func (l *Link) party(ctx context.Context, place runner.Container, name string) (*Party, error) {
	at := seat{place.Name, name}
	if p := l.parties[at]; p != nil {
		return p, nil
	}
	p, err := l.agentIn(ctx, place, name)
	if err != nil {
		return nil, err
	}
	if place.Router != nil {
		p.router, err = l.agentIn(ctx, *place.Router, "")
	}
	if err == nil && l.meter != nil && p.Machine.ID == l.Machine.ID {
		p.meter, err = l.agentIn(ctx, *l.meter, "")
	}
	if err == nil {
		err = p.Put(ctx, "ca.crt", bytes.NewReader(l.certs.CA))
	}
	if err != nil {
		p.Close()
		delete(l.parties, at)
		return nil, err
	}
	return p, nil
}

func (l *Link) agentIn(ctx context.Context, place runner.Container, name string) (*Party, error) {
	if p := l.parties[seat{place.Name, name}]; p != nil {
		return p, nil
	}
	conn, err := place.Exec(ctx, agent.Path, "serve")
	if err != nil {
		return nil, err
	}
	// No limit is known yet, so that one left by an interrupted command is lifted.
	p := &Party{Client: agent.NewClient(place.Name, conn), place: place, cpuLimit: -1}
	if p.Machine, err = p.Client.Machine(ctx); err != nil {
		p.Close()
		return nil, err
	}
	// Cores are shared out by machine, so all on one must see the same.
	if p.Machine.ID == l.Machine.ID {
		p.Machine = l.Machine
	}
	l.parties[seat{place.Name, name}] = p
	return p, nil
}

// forget ends the agents in a place that is about to go, and in a router that only it uses.
func (l *Link) forget(place string) {
	for at, p := range l.parties {
		if at.place != place {
			continue
		}
		p.Close()
		delete(l.parties, at)
		maps.DeleteFunc(l.active, func(_ string, active *Party) bool { return active == p })
		if p.router != nil && !l.routes(p.router) {
			l.forget(p.router.place.Name)
		}
	}
}

func (l *Link) routes(router *Party) bool {
	for _, p := range l.parties {
		if p.router == router || p.meter == router {
			return true
		}
	}
	return false
}
