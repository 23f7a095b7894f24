package lab

import (
	"context"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/runner"
)

// enterLimit is far more than a busy engine takes to start a command.
const enterLimit = 45 * time.Second

// dropBroken takes away each container that runs but cannot be entered, as when its cgroup or its mounts
// are gone. The engine calls it running, so nothing else would make it anew.
func (l *Lab) dropBroken(ctx context.Context) error {
	var checks errgroup.Group
	for _, engine := range l.engines() {
		ours, _, err := engine.Containers(ctx)
		if err != nil {
			return err
		}
		for _, c := range ours {
			checks.Go(func() error {
				if c.State != container.StateRunning || canEnter(ctx, engine, c) || ctx.Err() != nil {
					return ctx.Err()
				}
				l.Progress.Say("%s runs but cannot be entered, so it starts anew.", docker.Name(c))
				// Removing these would take their data.
				if service := c.Labels[serviceLabel]; service == "prometheus" || service == "grafana" {
					return runner.Stop(ctx, engine, c.ID)
				}
				return engine.Remove(ctx, c.ID)
			})
		}
	}
	return checks.Wait()
}

func canEnter(ctx context.Context, engine *docker.Engine, c container.Summary) bool {
	ctx, cancel := context.WithTimeout(ctx, enterLimit)
	defer cancel()
	// An official CoreDNS has no other program than the agent, which ends at once when it has no input.
	argv := []string{agent.Path, "serve"}
	if c.Labels[docker.KindLabel] != "" || slices.Contains(instance.Monitoring, c.Labels[serviceLabel]) {
		argv = []string{"true"}
	}
	_, err := engine.Run(ctx, append([]string{"exec", c.ID}, argv...)...)
	return err == nil
}
