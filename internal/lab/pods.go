package lab

import (
	"context"
	"fmt"
	"slices"

	"dnslab/internal/lab/runner"
)

// MaxLoadPods is how many addresses the lab's network keeps for load pods.
const MaxLoadPods = 48

// loadPod names the pod that has an engine's program. An engine with an image of its own has its own pod.
func loadPod(engine string) string {
	if engine == "flame" {
		return "flame"
	}
	return "load"
}

func furtherLoadPod(i int) string { return fmt.Sprint("load-", i+1) }

// Lacks says why the lab cannot run an engine, or returns nothing.
func (l *Link) Lacks(engine string) string { return l.State.Missing[loadPod(engine)] }

// Generator returns the first load pod that has an engine.
func (l *Link) Generator(ctx context.Context, engine string) (*Party, error) {
	name := loadPod(engine)
	return l.pod(ctx, runner.Pod{Name: name, Image: l.State.Images[name]})
}

// Generators returns a number of load pods that have an engine. Each has its own descriptors, and
// where the runner can, its own address and so its own ports.
func (l *Link) Generators(ctx context.Context, engine string, count int) ([]*Party, error) {
	if count > MaxLoadPods || count > 1 && loadPod(engine) != loadPod("native") {
		return nil, fmt.Errorf("a load can use up to %d pods with dnsperf or native, and one with flame: this one asks for %d with %s", MaxLoadPods, count, engine)
	}
	first, err := l.Generator(ctx, engine)
	generators := []*Party{first}
	for i := 1; i < count && err == nil; i++ {
		var p *Party
		p, err = l.pod(ctx, runner.Pod{Name: furtherLoadPod(i), Image: l.State.Images["load"], Number: i, OnDemand: true})
		generators = append(generators, p)
	}
	return generators, err
}

// ActorPod returns the pod that is made from images/NAME, after BuildImages.
func (l *Link) ActorPod(ctx context.Context, name string) (*Party, error) {
	return l.pod(ctx, runner.Pod{Name: name, Image: l.State.Images[name], OnDemand: true})
}

// pod has a pod running, and returns the agent in it.
func (l *Link) pod(ctx context.Context, pod runner.Pod) (*Party, error) {
	place, known := l.pods[pod]
	if !known {
		var err error
		if place, err = l.providePod(ctx, pod); err != nil {
			return nil, err
		}
		l.pods[pod] = place
	}
	return l.party(ctx, place, "")
}

func (l *Link) keepPods(ctx context.Context, needs Needs) error {
	keep := slices.Clone(needs.ActorPods)
	for i := 1; i < needs.LoadPods; i++ {
		keep = append(keep, furtherLoadPod(i))
	}
	for pod, place := range l.pods {
		if pod.OnDemand && !slices.Contains(keep, pod.Name) {
			l.forget(place.Name)
			delete(l.pods, pod)
		}
	}
	if !needs.Cluster {
		if err := l.restoreCluster(ctx); err != nil {
			return err
		}
	}
	return l.runner.Prune(ctx, keep)
}
