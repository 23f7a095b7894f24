package runner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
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

// madeLabel holds a hash of all that a container was made from.
const madeLabel = "dnslab.made"

// Ours returns the container of a name, or nil, and refuses one that is not the lab's.
func Ours(ctx context.Context, engine *docker.Engine, name string) (*container.InspectResponse, error) {
	c, err := engine.Container(ctx, name)
	if c != nil && c.Config.Labels[docker.Label] == "" {
		return nil, fmt.Errorf("there is a container %s that dnslab did not make: rename or remove it", name)
	}
	return c, err
}

// Hold has a container running with the agent as its first process, and no privilege but those asked for.
// One that was made from the same options and agent is kept.
func Hold(
	ctx context.Context, engine *docker.Engine, program []byte, options client.ContainerCreateOptions, files ...docker.File,
) error {
	text, err := json.Marshal(options)
	if err != nil {
		return err
	}
	made := fmt.Sprintf("%.8x%.8x", sha256.Sum256(text), sha256.Sum256(program))
	c, err := Ours(ctx, engine, options.Name)
	if err != nil {
		return err
	}
	start := func() error {
		_, err := engine.ContainerStart(ctx, options.Name, client.ContainerStartOptions{})
		return err
	}
	// One that never started may lack its files. One that is paused, or whose network has gone, does not start.
	if c != nil && c.Config.Labels[madeLabel] == made && c.State.Status != container.StateCreated && start() == nil {
		return nil
	}
	options.Config.Labels[docker.Label], options.Config.Labels[madeLabel] = "true", made
	if err = create(ctx, engine, options, append(AgentFiles(program), files...)); err == nil {
		err = start()
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", options.Name, err)
	}
	return nil
}

func create(ctx context.Context, engine *docker.Engine, options client.ContainerCreateOptions, files []docker.File) error {
	if options.Config.Entrypoint == nil {
		options.Config.Entrypoint = []string{agent.Path, "keep"}
	}
	options.HostConfig.CapDrop, options.HostConfig.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges:true"}
	if err := engine.Remove(ctx, options.Name); err != nil {
		return err
	}
	if _, err := engine.ContainerCreate(ctx, options); err != nil {
		return err
	}
	return engine.Copy(ctx, options.Name, files...)
}

// Stop ends a container at once.
func Stop(ctx context.Context, engine *docker.Engine, name string) error {
	if _, err := engine.ContainerStop(ctx, name, client.ContainerStopOptions{Timeout: new(0)}); err != nil {
		return fmt.Errorf("stopping %s: %w", name, err)
	}
	return nil
}

// OnEngine is a plain container.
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
