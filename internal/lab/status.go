package lab

import (
	"context"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"dnslab/internal/lab/docker"
)

// Part is one of the lab's containers.
type Part struct {
	Name, Status string
	Running      bool
}

// Parts lists the lab's containers, on each of its engines.
func (l *Lab) Parts(ctx context.Context) ([]Part, error) {
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	var parts []Part
	for _, engine := range l.engines() {
		ours, _, err := engine.Containers(ctx)
		if err != nil {
			return nil, err
		}
		for _, c := range ours {
			parts = append(parts, Part{docker.Name(c), c.Status, c.State == container.StateRunning})
		}
	}
	slices.SortFunc(parts, func(a, b Part) int { return strings.Compare(a.Name, b.Name) })
	return parts, nil
}

// Stopped names what "up" started and no longer runs.
func (l *Lab) Stopped(ctx context.Context, state State) ([]string, error) {
	standing := []string{"bind", "bind-exporter", "node-exporter", "prometheus"}
	if state.Grafana != "" {
		standing = append(standing, "grafana")
	}
	return l.stopped(ctx, standing...)
}

// stopped names the runner's parts, and those of some services, that do not run.
func (l *Lab) stopped(ctx context.Context, services ...string) ([]string, error) {
	parts, err := l.Parts(ctx)
	if err != nil {
		return nil, err
	}
	if l.Environment.Apart() {
		services = append(services, gateway)
	}
	names, err := l.runner.Stopped(ctx)
	for _, service := range services {
		if !slices.ContainsFunc(parts, func(p Part) bool { return p.Name == Service(service) && p.Running }) {
			names = append(names, Service(service))
		}
	}
	return names, err
}
