package runner

import (
	"context"
	"fmt"
	"io"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
)

// AgentFiles is what a plain container needs before it starts.
func AgentFiles(program []byte) []docker.File {
	return []docker.File{{Path: agent.Path, Mode: 0o755, Data: program}, {Path: agent.Dir + "/", Mode: 0o777}}
}

// Container is the place of a plain container.
func OnEngine(engine *docker.Engine, name string) Container {
	return Container{
		Name: name,
		Exec: func(ctx context.Context, argv ...string) (io.ReadWriteCloser, error) {
			return engine.Exec(ctx, name, argv...)
		},
		Terminal: func(ctx context.Context, argv ...string) error { return engine.Terminal(ctx, name, argv...) },
		LimitCPU: func(ctx context.Context, cores float64) error {
			// The usual period of 100 ms would put pauses of tens of milliseconds into the latencies.
			const periodUS = 10_000
			limit := container.Resources{CPUPeriod: periodUS, CPUQuota: -1}
			if cores > 0 {
				// The kernel takes no quota under 1 ms.
				limit.CPUPeriod = max(periodUS, int64(1001/cores))
				limit.CPUQuota = int64(cores * float64(limit.CPUPeriod))
			}
			if _, err := engine.ContainerUpdate(ctx, name, client.ContainerUpdateOptions{Resources: &limit}); err != nil {
				return fmt.Errorf("setting the CPU limit of %s: %w", name, err)
			}
			return nil
		},
	}
}
