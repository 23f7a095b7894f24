package lab

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/pki"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/command"
)

// Link is one command's connection to a lab that is up. It is for one goroutine.
type Link struct {
	lab     *Lab
	State   State
	Servers *instance.Servers
	Pods    *instance.Pods
}

// running returns the state of a lab that is up.
func (l *Lab) running(ctx context.Context) (State, error) {
	state, err := l.State()
	if err != nil {
		return state, err
	}
	stopped, err := l.stopped(ctx, "bind")
	if err != nil {
		return state, fmt.Errorf("%w (%w)", ErrDown, err)
	} else if len(stopped) > 0 {
		return state, fmt.Errorf("%w (%s is not running)", ErrDown, stopped[0])
	}
	return state, nil
}

// Link connects to the lab and seals it. The caller holds the lock.
func (l *Lab) Link(ctx context.Context) (*Link, error) {
	state, err := l.running(ctx)
	if err != nil {
		return nil, err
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
	var link *Link
	if err = l.seal(ctx, state); err == nil {
		// A measurement does not depend on the monitoring, and the feed says if that is missing.
		_ = l.Forward(ctx, &state)
		link, err = l.link(ctx, state)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%q repairs the lab", err, command.Self("up"))
	}
	return link, nil
}

func (l *Lab) link(ctx context.Context, state State) (*Link, error) {
	link := &Link{lab: l, State: state}
	link.Servers, link.Pods = instance.New(&instance.Site{})
	err := link.open(ctx)
	if err != nil {
		link.Close()
	}
	return link, err
}

// open fills the site in from the state.
func (k *Link) open(ctx context.Context) error {
	l, site := k.lab, k.Servers.Site
	program, programErr := l.agentProgram(l.engine.Arch())
	wiring, wiringErr := l.wiring(k.State)
	if err := cmp.Or(programErr, wiringErr); err != nil {
		return err
	}
	pool := l.pool(k.State)
	if site.Pool != nil && site.Pool.Given()[instance.BIND] == pool.Given()[instance.BIND] {
		// After a repair, instances keep the addresses that the certificate names.
		pool = site.Pool
	}
	*site = instance.Site{
		Environment: l.Environment, Engine: l.engine, Store: l.stores[l.engine], LoadStore: l.stores[l.loadEngine],
		Runner: l.runner, Wiring: wiring, Pool: pool, Program: program, Images: k.State.Images, Missing: k.State.Missing,
		Patience: l.patience(),
	}
	err := k.certify()
	if err == nil {
		err = k.Servers.Survey(ctx)
	}
	if err == nil && l.Environment.Load.Runner == environment.Cluster {
		var holds bool
		holds, err = k.Servers.PolicyHolds(ctx)
		site.Unsealed = !holds
	}
	return err
}

// certify has the certificate name every address that has been handed out.
func (k *Link) certify() error {
	names := []string{"127.0.0.1", k.State.Addresses[instance.CoreDNS.Kind]}
	for _, address := range k.Servers.Pool.Given() {
		names = append(names, address.String())
	}
	if k.lab.Environment.Apart() {
		names = append(names, k.lab.Environment.Servers.Address.String())
	}
	certs, err := pki.Ensure(k.lab.Dir, time.Now(), names...)
	if err == nil && !bytes.Equal(certs.CA, k.Servers.Certs.CA) {
		k.Servers.Reset()
		k.Servers.Certs = certs
	}
	return err
}

// Close ends the agents. The link stays usable: it starts new agents, and servers, as they are needed.
func (k *Link) Close() { k.Servers.Reset() }

// Lacks says why the lab cannot run a scenario, or returns nothing.
func (k *Link) Lacks(s plan.Scenario) string {
	if err := k.lab.CanSetHost(s.Host); err != nil {
		return err.Error()
	}
	return k.Servers.Lacks(s)
}

// Admit gets the images, addresses and certificates that a scenario needs, or says why it must not run.
func (k *Link) Admit(ctx context.Context, s plan.Scenario) error {
	if err := k.Servers.Admit(ctx, s); err != nil {
		return err
	}
	return k.certify()
}

// Keep stops the servers and pods that some scenarios do not use.
func (k *Link) Keep(ctx context.Context, scenarios []plan.Scenario) error {
	return k.Servers.Keep(ctx, scenarios)
}

// Defaults leaves BIND and CoreDNS running with their default settings, free to use every core, and
// nothing that is started on demand.
func (k *Link) Defaults(ctx context.Context) (bind, coreDNS server.Running, err error) {
	start := func(id server.ID, behind server.Running) (server.Running, error) {
		in, err := k.Servers.Locate(ctx, id)
		if err != nil {
			return server.Running{}, err
		}
		config, err := in.Kind.Render(nil, in.Env(behind.Instance, zone.Generate(), 1))
		if err != nil {
			return server.Running{}, err
		}
		return k.Servers.Start(ctx, id, server.Launch{Config: config, CPUs: slices.Concat(in.Machine.Cores...)}, false)
	}
	err = k.Keep(ctx, []plan.Scenario{{Hops: []string{instance.CoreDNS.Kind, instance.BIND.Kind}}})
	if err == nil {
		bind, err = start(instance.BIND, server.Running{})
	}
	if err == nil {
		coreDNS, err = start(instance.CoreDNS, bind)
	}
	return bind, coreDNS, err
}

// Reaches says why the pods cannot reach an address outside the lab. At an address that the
// lab uses itself, they would measure one of its parts in a server's name.
func (k *Link) Reaches(address netip.Addr) error {
	for _, network := range kindNetworks {
		if k.lab.Environment.Load.Runner == environment.Kind && network.Contains(address) {
			return fmt.Errorf(`%s is in %s, which Kind uses itself: run "down", and then "up" with the runner docker`, address, network)
		}
	}
	networks := []netip.Prefix{k.State.Subnet, k.State.LoadSubnet, netip.PrefixFrom(k.State.Clients.Addr(), k.State.Clients.Bits()-1).Masked()}
	if k.lab.Environment.Load.Runner != environment.Cluster {
		networks = append(networks, k.State.AccessSubnet)
	}
	for _, network := range networks {
		if network.Contains(address) {
			return fmt.Errorf(`%s is in the lab's own network %s, so no query would leave for it: `+
				`run "down" and then "up" with the same --env, which chooses another`, address, network)
		}
	}
	return nil
}
