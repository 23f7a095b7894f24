package trial

import (
	"context"
	"fmt"
	"slices"

	"dnslab/internal/agent"
)

// shareCores gives a block's servers and generators their cores, and moves all else aside.
func (r *Series) shareCores(ctx context.Context, arms []*Setup) error {
	type wants struct {
		agent.Machine
		server, threads int
		upstream        bool
	}
	machines := []*wants{{Machine: r.Servers.Machine()}}
	on := func(m agent.Machine) *wants {
		i := slices.IndexFunc(machines, func(w *wants) bool { return w.ID == m.ID })
		if i < 0 {
			i, machines = len(machines), append(machines, &wants{Machine: m})
		}
		return machines[i]
	}
	for _, up := range arms {
		threads := map[*wants]int{}
		for _, generator := range up.Generators {
			w := on(generator.Machine)
			threads[w] += up.Scenario.Load.WithDefaults().Threads
			w.threads = max(w.threads, threads[w])
		}
		for i, in := range up.path {
			if i == 0 {
				on(in.Machine).server = up.Scenario.ServerCores
			} else {
				on(in.Machine).upstream = true
			}
		}
	}
	cores, spare := map[string]shares{}, map[string][]int{}
	for i, w := range machines {
		p := share(w.Cores, w.server, w.threads, w.upstream)
		p.machine = i
		cores[w.ID], spare[w.ID] = p, p.spare
		for _, up := range arms {
			up.cores = cores
			up.warn(p.warnings...)
		}
	}
	return r.Servers.Confine(ctx, spare)
}

// shares gives each process of a trial its CPUs.
type shares struct {
	// machine is as in record.Process.
	machine                     int
	server, generator, upstream []int
	// spare is for Kubernetes, the monitoring and servers that are not on the path.
	spare    []int
	warnings []string
}

// share shares out a machine's physical cores, each given as its CPUs. The server under test comes
// first, and never shares a core; then the generator, a server behind it, and everything else. With
// no server CPUs or no threads, that process is on another machine.
func share(cores [][]int, serverCPUs, threads int, hasUpstream bool) shares {
	if serverCPUs == 0 || threads == 0 {
		return shareAlone(cores, serverCPUs, threads, hasUpstream)
	}
	var p shares
	total := len(slices.Concat(cores...))
	if len(cores) == 1 && total > 1 {
		p.warnings = append(p.warnings, "The host has one physical core, so the server and the generator run on its two threads and slow each other.")
		cores = [][]int{cores[0][:total/2], cores[0][total/2:]}
	}
	take := taker(&cores)

	// A generator needs about as much CPU as the server that it saturates.
	p.server = take(min(serverCPUs, total/2), 1)
	// Each of dnsperf's threads is a pair: one sends and one receives.
	p.generator = take(max(2*threads, len(p.server)), 0)
	if len(p.server) == 0 {
		p.server = p.generator
		p.warnings = append(p.warnings, "The host has one CPU, which the server shares with everything else.")
	} else if len(p.server) < serverCPUs {
		p.warnings = append(p.warnings, fmt.Sprintf("The server has %d of the %d cores that the scenario asks for: the host has %d, and the generator needs its share.",
			len(p.server), serverCPUs, total))
	}
	if len(p.generator) < threads {
		p.warnings = append(p.warnings, fmt.Sprintf("The generator runs %d threads on fewer cores: %d.", threads, len(p.generator)))
	}

	sharing := "Kubernetes and the monitoring"
	if hasUpstream {
		if p.upstream = take(len(p.server), 0); len(p.upstream) == 0 {
			p.upstream, sharing = p.generator, "the upstream server, "+sharing
		}
	}
	if p.spare = slices.Concat(cores...); len(p.spare) == 0 {
		p.spare = p.generator
		p.warnings = append(p.warnings, fmt.Sprintf("The host has too few cores (%d) to keep the generator apart from %s.", total, sharing))
	}
	return p
}

// taker takes from the last core down: it is the fastest, and interrupts favour the first. A thread
// that is left over stays idle.
func taker(cores *[][]int) func(want, leave int) []int {
	return func(want, leave int) (cpus []int) {
		for last := len(*cores) - 1; len(cpus) < want && last >= leave; last-- {
			cpus, *cores = slices.Concat((*cores)[last], cpus), (*cores)[:last]
		}
		return cpus[:min(want, len(cpus))]
	}
}

// shareAlone is for a machine that has the server under test or the generator, or neither.
func shareAlone(cores [][]int, serverCPUs, threads int, hasUpstream bool) shares {
	var p shares
	all := slices.Concat(cores...)
	if len(cores) == 1 && len(all) > 1 {
		cores = [][]int{all[:len(all)/2], all[len(all)/2:]}
	}
	take := taker(&cores)
	// One core is kept from the server, for the monitoring and the network's interrupts.
	p.server = take(serverCPUs, min(1, len(cores)-1))
	if len(p.server) < serverCPUs {
		p.warnings = append(p.warnings, fmt.Sprintf("The server has %d of the %d cores that the scenario asks for: its host has %d, and keeps one for all else.",
			len(p.server), serverCPUs, len(all)))
	}
	if p.generator = take(2*threads, 0); len(p.generator) < threads {
		p.warnings = append(p.warnings, fmt.Sprintf("The generator runs %d threads on fewer cores: %d.", threads, len(p.generator)))
	}
	if hasUpstream {
		// Where it is alone, nothing else needs the cores.
		want := len(p.server)
		if want == 0 {
			want = len(all)
		}
		p.upstream = take(want, 1)
	}
	if p.spare = slices.Concat(cores...); len(p.spare) == 0 {
		p.spare = all
		p.warnings = append(p.warnings, fmt.Sprintf("A host has too few cores (%d) to keep its part of the trial apart from Kubernetes and the monitoring.", len(all)))
	}
	if len(p.upstream) == 0 {
		p.upstream = p.spare
	}
	if len(p.generator) == 0 {
		p.generator = p.spare
	}
	return p
}
