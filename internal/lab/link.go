package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"dnslab/internal/agent"
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/pki"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/command"
)

// CAFile is where servers and load pods find the lab's authority.
const CAFile = agent.Dir + "/ca.crt"

// Link is one command's connection to a lab that is up. It is for one goroutine, though the parties
// that it returns may be called from several.
type Link struct {
	*Lab
	State State
	// Machine is the machine under the servers.
	Machine agent.Machine
	// Unsealed is set in a cluster of the user's that does not enforce the seal. Whatever could send a query
	// outside must then be refused.
	Unsealed bool

	wired   runner.Wiring
	certs   pki.Bundle
	parties map[seat]*Party
	// active holds the party in which each server last started.
	active map[string]*Party
	// spare holds, by machine, the cores of everything that is not being measured.
	spare map[string][]int
	// provided holds the services, and pods the pods, that this link has seen running.
	provided map[string]bool
	pods     map[runner.Pod]runner.Container
	dns      clusterDNS
	// meter is a node that can read the energy of the servers' machine, or nil.
	meter *runner.Container
}

// Link connects to the lab and seals it. The caller holds the lock.
func (l *Lab) Link(ctx context.Context) (*Link, error) {
	state, err := l.State()
	if err != nil {
		return nil, err
	}
	stopped, err := l.stopped(ctx, "bind")
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrDown, err)
	} else if len(stopped) > 0 {
		return nil, fmt.Errorf("%w (%s is not running)", ErrDown, stopped[0])
	}
	if state.Revision != l.revision() {
		l.Progress.Say("Another build of dnslab made the lab, so it is brought up to date first.")
		if state, err = l.Up(ctx, Options{}); err != nil {
			return nil, err
		}
	}
	if err := l.RestoreHost(ctx); err != nil {
		return nil, err
	}
	if err := l.seal(ctx, state); err != nil {
		return nil, fmt.Errorf("%w\n%q repairs the lab", err, command.Self("up"))
	}
	// A measurement does not depend on the monitoring, and the feed says if that is missing.
	_ = l.Forward(ctx, &state)
	link, err := l.link(ctx, state)
	if err != nil {
		return nil, fmt.Errorf("%w\n%q repairs the lab", err, command.Self("up"))
	}
	return link, nil
}

func (l *Lab) link(ctx context.Context, state State) (*Link, error) {
	names := append(slices.Sorted(maps.Values(state.Addresses)), "127.0.0.1")
	if l.Environment.Apart() {
		names = append(names, l.Environment.Servers.Address.String())
	}
	certs, certsErr := pki.Ensure(l.Dir, time.Now(), names...)
	wired, wiredErr := l.wiring(state)
	if err := errors.Join(certsErr, wiredErr); err != nil {
		return nil, err
	}
	k := &Link{
		Lab: l, State: state, wired: wired, certs: certs,
		parties: map[seat]*Party{}, active: map[string]*Party{}, provided: map[string]bool{}, pods: map[runner.Pod]runner.Container{},
	}
	err := k.survey(ctx)
	if err == nil && l.Environment.Load.Runner == environment.Cluster {
		var holds bool
		holds, err = k.PolicyHolds(ctx)
		k.Unsealed = !holds
	}
	if err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

// survey learns what the servers' machine has.
func (l *Link) survey(ctx context.Context) error {
	bind, err := l.home(ctx, "bind")
	if err != nil {
		return err
	}
	l.Machine = bind.Machine
	nodes, err := l.nodes(ctx)
	if i := slices.IndexFunc(nodes, func(node *Party) bool { return node.Machine.ID == l.Machine.ID }); i >= 0 && err == nil {
		var joules float64
		if joules, err = nodes[i].Joules(ctx); joules > 0 {
			l.meter, bind.meter = &nodes[i].place, nodes[i]
		}
	}
	return err
}

func (l *Link) nodes(ctx context.Context) ([]*Party, error) {
	places, err := l.runner.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	nodes := make([]*Party, len(places))
	for i, place := range places {
		if nodes[i], err = l.agentIn(ctx, place, ""); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// Close ends the agents. The link stays usable: it starts new agents, and servers, as they are needed.
func (l *Link) Close() {
	for _, p := range l.parties {
		p.Close()
	}
	clear(l.parties)
	clear(l.active)
	clear(l.provided)
	clear(l.pods)
	l.dns.listed = false
	l.spare = nil
}

// Metered reports whether servers' samples hold the host's energy.
func (l *Link) Metered() bool { return l.meter != nil }

// Confine moves Kubernetes, the monitoring and every server to their machine's spare cores, given by
// the machine's id. Start then moves the servers that a trial needs to theirs.
func (l *Link) Confine(ctx context.Context, spare map[string][]int) error {
	for _, p := range l.active {
		if cpus := spare[p.Machine.ID]; cpus != nil {
			if err := p.Pin(ctx, agent.Pinning{Agent: cpus, Server: cpus}); err != nil {
				return err
			}
		}
	}
	if maps.EqualFunc(l.spare, spare, slices.Equal) {
		return nil
	}
	nodes, err := l.nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if cpus := spare[node.Machine.ID]; cpus != nil {
			if err := node.PinAll(ctx, cpus); err != nil {
				return err
			}
		}
	}
	var list []string
	for _, cpu := range spare[l.Machine.ID] {
		list = append(list, strconv.Itoa(cpu))
	}
	for _, service := range monitoring {
		// A measurement does not depend on the monitoring. If it does take the server's cores, the samples show that.
		_, _ = l.engine.ContainerUpdate(ctx, Service(service), client.ContainerUpdateOptions{Resources: &container.Resources{CpusetCpus: strings.Join(list, ",")}})
	}
	l.spare = spare
	return nil
}
