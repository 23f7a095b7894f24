package instance

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dnslab/internal/actor"
	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lab/runner"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// Pods runs loads and actors.
type Pods struct {
	*agents
	// known holds the agent in each pod that this command has seen running.
	known map[runner.Pod]*agent.Agent
}

// loadPod names the pod that has an engine's program.
func loadPod(engine string) string { return cmp.Or(catalog.Can(engine).Pod, runner.Load) }

// loadPods returns those that share a scenario's main load. Each has its own descriptors, and where
// the runner can, its own address and so its own ports.
func (p *Pods) loadPods(s plan.Scenario) []runner.Pod {
	name := loadPod(s.Load.Engine)
	pod := func(i int) runner.Pod {
		if i == 0 {
			return runner.Pod{Name: name, Image: p.Images[name]}
		}
		return runner.Pod{Name: fmt.Sprint(name, "-", i+1), Image: p.Images[name], Number: i, OnDemand: true}
	}
	if s.Arm != nil {
		return []runner.Pod{pod(s.Arm.Pod)}
	}
	pods := []runner.Pod{pod(0)}
	for i := 1; i < s.LoadPods() && name == runner.Load; i++ {
		pods = append(pods, pod(i))
	}
	return pods
}

// Generators returns an agent in each pod that shares a scenario's main load.
func (p *Pods) Generators(ctx context.Context, s plan.Scenario) (all []*agent.Agent, _ error) {
	pods := p.loadPods(s)
	if len(pods) > plan.MaxPods || s.Pods > len(pods) {
		return nil, fmt.Errorf("a load can use up to %d pods, or one if its engine has a pod of its own: "+
			"this one asks for %d with %s", plan.MaxPods, s.LoadPods(), s.Load.Engine)
	}
	for _, pod := range pods {
		a, err := p.provide(ctx, pod)
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

// First returns the agent in the first of the usual load pods.
func (p *Pods) First(ctx context.Context) (*agent.Agent, error) {
	return p.provide(ctx, runner.Pod{Name: runner.Load, Image: p.Images[runner.Load]})
}

// ActorPod returns the agent in an actor's pod, from which it is to ask an instance.
func (p *Pods) ActorPod(ctx context.Context, name string, asked server.Instance) (*agent.Agent, error) {
	if name == actor.ApplicationPod {
		pod := runner.Pod{Name: name, CopyOf: runner.Load}
		if asked.ID != CoreDNS || asked.FromPods.Host != p.containers[asked.Home].Service {
			pod.Name, pod.Resolver = podName(asked.ID)+"-client", asked.FromPods.Host
		}
		return p.provide(ctx, pod)
	}
	image, err := p.build(ctx, p.LoadStore, name)
	if err != nil {
		return nil, err
	}
	return p.provide(ctx, runner.Pod{Name: name, Image: image, OnDemand: true})
}

// actorPods names the pods of a scenario's actors that have an image of their own.
func actorPods(s plan.Scenario) (names []string) {
	for kind := range s.Actors {
		if pod := catalog.Actors[kind].Pod(); pod != "" && pod != actor.ApplicationPod {
			names = append(names, pod)
		}
	}
	return names
}

// Beside returns one more agent in the container of another. The same name gives the same agent.
func (p *Pods) Beside(ctx context.Context, a *agent.Agent, name string) (*agent.Agent, error) {
	return p.working(ctx, p.containers[a], name)
}

// Container is where an agent runs.
func (p *Pods) Container(a *agent.Agent) runner.Container { return p.containers[a] }

// provide has a pod running, and returns the agent in it.
func (p *Pods) provide(ctx context.Context, pod runner.Pod) (*agent.Agent, error) {
	if p.alive(p.known[pod]) {
		return p.known[pod], nil
	}
	if pod.CopyOf != "" && p.cluster() == nil {
		return nil, fmt.Errorf("the %s pod needs the runner kind", pod.Name)
	}
	ctx = await.Watched(ctx, p.Patience)
	c, err := p.Runner.Provide(ctx, p.Wiring, pod)
	if err != nil {
		return nil, err
	}
	// It may have taken the name of one that was made otherwise.
	p.forget(c.Name)
	a, err := p.working(ctx, c, "")
	p.known[pod] = a
	return a, err
}

// cluster is nil unless the pods are in a Kubernetes cluster that studies may change.
func (s *Site) cluster() runner.Changeable {
	cluster, _ := s.Runner.(runner.Changeable)
	return cluster
}

// keep removes the pods that start on demand, but for those that some scenarios use.
func (p *Pods) keep(ctx context.Context, scenarios []plan.Scenario) error {
	var names []string
	copies := false
	for _, s := range scenarios {
		names, copies = append(names, actorPods(s)...), copies || NeedsCluster(s) != ""
		for _, pod := range p.loadPods(s) {
			names = append(names, pod.Name)
		}
		for _, id := range server.Path(s) {
			names = append(names, podName(id))
		}
	}
	for pod, a := range p.known {
		if pod.OnDemand && !slices.Contains(names, pod.Name) || pod.CopyOf != "" && !copies {
			p.forget(p.containers[a].Name)
			delete(p.known, pod)
		}
	}
	if cluster := p.cluster(); cluster != nil && !copies {
		if err := cluster.RemoveCopies(ctx); err != nil {
			return err
		}
	}
	return p.Runner.Prune(ctx, names)
}
