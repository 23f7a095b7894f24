package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/actor"
	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lab"
	"dnslab/internal/lab/pki"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// connectionsPerPod stays well below the 20,000 descriptors of the most modest hosts, and a pod's ports.
const connectionsPerPod = 16_000

// party is a server, as set up for a scenario.
type party struct {
	*lab.Party
	name   string
	cpus   []int
	config server.Config
	// replicas are its further pods, which share its cores.
	replicas []*lab.Party
}

// further is a load beside the main one, with an agent of its own in the first load pod.
type further struct {
	*lab.Party
	name    string
	planned plan.Further
	spec    load.Spec
}

// performer is an actor in its place.
type performer struct {
	*lab.Party
	act agent.Act
}

// stage is the lab, set up for one scenario.
type stage struct {
	// generators share the main load. The first runs on generatorCPUs.
	generators    []*lab.Party
	generatorCPUs []int
	cores         layout
	// servers runs from the server under test to the last one behind it. It is empty for the user's own.
	servers  []party
	further  []further
	actors   []performer
	zone     zone.Zone
	spec     load.Spec
	warnings []string
	// inLane gives a generator's part of the main load the ports that it is to ask.
	inLane func(load.Spec) load.Spec
}

// cpusOf returns the cores of a pod that sends load. On a machine with no other party it may use all.
func (st *stage) cpusOf(p *lab.Party) []int {
	if cpus := st.cores[p.Machine.ID].generator; cpus != nil {
		return cpus
	}
	return slices.Concat(p.Machine.Cores...)
}

// senders returns the pods whose packets a round-trip time delays.
func (st *stage) senders() []*lab.Party {
	all := slices.Clone(st.generators)
	for _, f := range st.further {
		all = append(all, f.Party)
	}
	for _, p := range st.actors {
		if catalog.Actors[p.act.Kind].Pod() != "" {
			all = append(all, p.Party)
		}
	}
	return all
}

// restart says which servers start anew though their configuration has not changed.
type restart int

const (
	restartNone restart = iota
	restartTarget
	// restartCaches spares only an authority behind the server under test.
	restartCaches
	restartAll
)

func loadPods(s plan.Scenario) int {
	if s.Pods == 0 && s.Load.Engine == "flame" {
		return 1
	}
	return cmp.Or(s.Pods, (max(1, s.Load.Connections)+connectionsPerPod-1)/connectionsPerPod)
}

// configure places every party, starts the servers that need it and hands the generators their queries.
func (b *Bench) configure(ctx context.Context, studyName string, s plan.Scenario, anew restart) (*stage, error) {
	path := catalog.Path(s.Load.Target, s.Servers)
	if len(path) == 0 && !s.Own() {
		return nil, fmt.Errorf("this dnslab has no server %q", s.Load.Target)
	}
	generators, err := b.Link.Generators(ctx, s.Load.Engine, loadPods(s))
	if err != nil {
		return nil, err
	}
	cores, warnings, err := b.layOut(ctx, s, path, generators)
	if err != nil {
		return nil, err
	}
	st := &stage{servers: make([]party, len(path)), generators: generators, cores: cores, warnings: warnings}
	st.generatorCPUs = st.cpusOf(generators[0])
	st.inLane = func(part load.Spec) load.Spec { return b.Link.InLane(s.Load.Target, part) }
	for i, name := range slices.Backward(path) {
		machine, err := b.Link.MachineOf(ctx, name)
		if err != nil {
			return nil, err
		}
		p := party{name: name, cpus: cores[machine.ID].upstream}
		if i == 0 {
			p.cpus = cores[machine.ID].server
		}
		authority, isAuthority := catalog.Servers[name].(server.Authority)
		if isAuthority {
			if st.zone, err = authority.Zone(s.Servers[name]); err != nil {
				return nil, err
			}
		}
		if p.config, err = catalog.Servers[name].Render(s.Servers[name], b.Link.Env(name, st.zone, len(p.cpus))); err != nil {
			return nil, err
		}
		// A server in front of a new one starts anew too: its cache and connections are of the old one.
		// That may have been replaced for another scenario, with a different server in front.
		stale := i+1 < len(path) && b.Link.Predates(name, st.servers[i+1].Party)
		fresh := stale || anew == restartAll || anew == restartCaches && !isAuthority || anew != restartNone && i == 0
		if p.Party, _, err = b.Link.Start(ctx, name, p.config, p.cpus, fresh); err != nil {
			return nil, err
		}
		st.adopt(&p)
		st.servers[i] = p
	}
	if s.Own() {
		st.zone = b.own.zone(s)
	}
	st.warnings = append(st.warnings, st.zone.Notes...)
	if err := b.placeLoads(ctx, st, studyName, s); err != nil {
		return nil, err
	}
	return st, b.placeActors(ctx, st, s)
}

func (b *Bench) placeLoads(ctx context.Context, st *stage, studyName string, s plan.Scenario) (err error) {
	ready := func(generator *lab.Party, l plan.Load, nth int) (load.Spec, error) {
		queries, err := b.putQueries(ctx, generator, l, st.zone)
		if err != nil {
			return load.Spec{}, err
		}
		for _, warning := range queries.warnings {
			if !slices.Contains(st.warnings, warning) {
				st.warnings = append(st.warnings, warning)
			}
		}
		spec := load.Spec{Shape: scaled(l.Shape, b.Run.Scales[studyName].Factor), Engine: l.Engine, Queries: queries.path}
		if s.Own() {
			err = b.own.aim(ctx, generator, &spec, b.own.shares[[2]string{studyName, s.ID}][nth])
		} else {
			spec.Server, spec.Ports = b.Link.Address(s.Load.Target, l.Transport), b.Link.Ports(s.Load.Target)
			spec.CAFile, spec.ServerName = lab.CAFile, pki.Name
		}
		return spec, cmp.Or(err, generator.Pin(ctx, agent.Pinning{Agent: st.cpusOf(generator)}))
	}
	for _, generator := range st.generators {
		if st.spec, err = ready(generator, s.Load, 0); err != nil {
			return err
		}
	}
	st.spec.Phases = s.Phases
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		f := further{name: name, planned: s.Loads[name]}
		native, err := b.Link.Generator(ctx, f.planned.Engine)
		if err == nil {
			f.Party, err = b.Link.Beside(ctx, native, fmt.Sprint("load ", len(st.further)))
		}
		if err == nil {
			f.spec, err = ready(f.Party, f.planned.Load, 1+len(st.further))
		}
		if err != nil {
			return err
		}
		f.spec.Phases = shiftPhases(s.Phases, f.planned.Start, f.spec.Duration)
		st.further = append(st.further, f)
	}
	return nil
}

func (b *Bench) placeActors(ctx context.Context, st *stage, s plan.Scenario) error {
	for _, kind := range slices.Sorted(maps.Keys(s.Actors)) {
		target, known := st.servers[0], catalog.Actors[kind]
		if known == nil {
			return fmt.Errorf("this dnslab has no actor %q", kind)
		}
		p := performer{act: agent.Act{Kind: kind, Spec: actor.Spec{
			Settings: s.Actors[kind], Duration: (s.Load.Warmup + s.Load.Duration).Std(), Origin: st.zone.Origin,
			Address: b.Link.Host(b.Link.State, target.name), Ports: st.spec.Ports, CAFile: lab.CAFile, ServerName: pki.Name,
		}}}
		cpus := target.cpus
		var err error
		if pod := known.Pod(); pod != "" {
			if pod == actor.ApplicationPod {
				p.Party, err = b.Link.ApplicationPod(ctx, target.name)
			} else {
				p.Party, err = b.Link.ActorPod(ctx, pod)
			}
			if err == nil {
				cpus = st.cpusOf(p.Party)
			}
		} else {
			p.Party, err = b.Link.Beside(ctx, target.Party, "actor")
		}
		if err == nil {
			err = p.Pin(ctx, agent.Pinning{Agent: cpus})
		}
		if err != nil {
			return err
		}
		st.actors = append(st.actors, p)
	}
	return nil
}
