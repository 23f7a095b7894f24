package trial

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// setupLimit bounds a trial's set-up, of which an engine that hangs would otherwise make no end.
const setupLimit = 30 * time.Minute

// Setup is the lab, set up for one scenario.
type Setup struct {
	Job
	// Generators share the main load.
	Generators []*agent.Agent
	// Servers runs from the server under test to the last one behind it. It is empty for the user's own.
	Servers  []server.Running
	Zone     zone.Zone
	Endpoint server.Endpoint
	// Load is the main one.
	Load load.Spec

	// path holds the servers before they are started, and cores the shares by the id of each machine.
	path  []server.Instance
	cores map[string]shares
	// sources holds the addresses of each generator's clients, if they have their own.
	sources  []netip.Prefix
	further  []further
	actors   []acting
	faults   []scheduled
	warnings []string
	// alongside, if set, runs from the start of the load.
	alongside func(context.Context)
	// An arm of a block has one of these, which it shares with the others.
	gate  *agent.Gate
	turns *turns
}

// further is a load beside the main one, with an agent of its own in the first load pod.
type further struct {
	*agent.Agent
	name  string
	start time.Duration
	spec  load.Spec
}

// acting is an actor that is ready, with its agent. inPod is false for one beside the server.
type acting struct {
	*agent.Agent
	act   agent.Act
	inPod bool
}

// cpusOf returns the cores of a pod that sends load. On a machine with nothing else of the trial it may use all.
func (up *Setup) cpusOf(pod *agent.Agent) []int {
	if cpus := up.cores[pod.Machine.ID].generator; cpus != nil {
		return cpus
	}
	return slices.Concat(pod.Machine.Cores...)
}

// senders returns the agents that send queries from pods.
func (up *Setup) senders() []*agent.Agent {
	all := slices.Clone(up.Generators)
	for _, f := range up.further {
		all = append(all, f.Agent)
	}
	for _, a := range up.actors {
		if a.inPod {
			all = append(all, a.Agent)
		}
	}
	return all
}

func (up *Setup) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(up.warnings, warning) {
			up.warnings = append(up.warnings, warning)
		}
	}
}

// SetUp shares out the cores, starts the target, and hands the pods their loads and actors.
func (r *Series) SetUp(ctx context.Context, job Job) (*Setup, error) {
	arms, err := r.setUpAll(ctx, []Job{job})
	if err != nil {
		return nil, err
	}
	return arms[0], nil
}

// setUpAll is SetUp for the arms of a block, which get the same cores.
func (r *Series) setUpAll(ctx context.Context, jobs []Job) (arms []*Setup, _ error) {
	ctx, cancel := context.WithTimeout(ctx, setupLimit)
	defer cancel()
	for i, job := range jobs {
		arms = append(arms, &Setup{Job: job})
		if err := r.locate(ctx, arms[i]); err != nil {
			return nil, ofArm(i, err)
		}
	}
	if err := r.shareCores(ctx, arms); err != nil {
		return nil, err
	}
	for i, up := range arms {
		for _, step := range []func(context.Context, *Setup) error{up.Target.Start, r.readyLoads, r.readyActors, r.readyFaults} {
			if err := step(ctx, up); err != nil {
				return nil, ofArm(i, err)
			}
		}
	}
	return arms, r.giveSources(ctx, arms)
}

func (r *Series) locate(ctx context.Context, up *Setup) (err error) {
	for _, id := range server.Path(up.Scenario) {
		in, err := r.Servers.Locate(ctx, id)
		if err != nil {
			return err
		}
		up.path = append(up.path, in)
	}
	if !up.Scenario.Load.FromClients {
		up.Generators, err = r.Pods.Generators(ctx, up.Scenario)
		return err
	}
	// Only the server's own network has every client's address.
	inside, err := r.Pods.Beside(ctx, up.path[0].Home, "load")
	up.Generators = []*agent.Agent{inside}
	return err
}

func (r *Series) readyLoads(ctx context.Context, up *Setup) (err error) {
	s := up.Scenario
	up.warn(up.Zone.Notes...)
	for _, generator := range up.Generators {
		if up.Load, err = r.readyLoad(ctx, up, generator, s.Load, 0); err != nil {
			return err
		}
	}
	up.Load.Phases = s.Phases
	for i, name := range slices.Sorted(maps.Keys(s.Loads)) {
		planned := s.Loads[name]
		beside, err := r.Pods.Beside(ctx, up.Generators[0], fmt.Sprint("load ", i))
		if err != nil {
			return err
		}
		spec, err := r.readyLoad(ctx, up, beside, planned.Load, 1+i)
		if err != nil {
			return err
		}
		spec.Phases = shiftPhases(s.Phases, planned.Start, spec.Duration)
		up.further = append(up.further, further{beside, name, planned.Start.Std(), spec})
	}
	return nil
}

func (r *Series) readyLoad(ctx context.Context, up *Setup, pod *agent.Agent, l plan.Load, number int) (load.Spec, error) {
	queries, err := r.putQueries(ctx, pod, l, up)
	if err != nil {
		return load.Spec{}, err
	}
	up.warn(queries.warnings...)
	// A server's log may quote them.
	up.Zone.Private = up.Zone.Private || queries.subnets || l.FromClients
	shape, err := r.fitted(ctx, up.Job, l)
	if err != nil {
		return load.Spec{}, err
	}
	spec := up.Endpoint.Aim(load.Spec{Shape: shape, Engine: l.Engine, Queries: queries.path, Clients: queries.clients})
	spec.Course = len(up.Scenario.Faults) > 0
	if err := up.Target.Admit(ctx, pod, &spec, number); err != nil {
		return spec, err
	}
	return spec, pod.Pin(ctx, agent.Pinning{Agent: up.cpusOf(pod)})
}

func (r *Series) readyActors(ctx context.Context, up *Setup) error {
	s := up.Scenario
	for _, kind := range slices.Sorted(maps.Keys(s.Actors)) {
		a := acting{act: agent.Act{Kind: kind, Spec: actor.Spec{
			Settings: s.Actors[kind], Duration: s.End().Std(), Origin: up.Zone.Origin,
			Address: up.Endpoint.Host.String(), Ports: up.Endpoint.Ports, CAFile: server.CAFile, ServerName: server.TLSName,
		}}}
		tested, pod := up.Servers[0], catalog.Actors[kind].Pod()
		var err error
		if pod == "" {
			a.Agent, err = r.Pods.Beside(ctx, tested.Agents[0], "actor")
		} else {
			a.Agent, err = r.Pods.ActorPod(ctx, pod, tested.Instance)
		}
		if err != nil {
			return err
		}
		cpus := tested.CPUs
		if pod != "" {
			a.inPod, cpus = true, up.cpusOf(a.Agent)
		}
		if err := a.Pin(ctx, agent.Pinning{Agent: cpus}); err != nil {
			return err
		}
		up.actors = append(up.actors, a)
	}
	return nil
}
