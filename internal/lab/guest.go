package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/runner"
)

// guestLabel holds the name of the server that a guest stands in for.
const guestLabel = "dnslab.guest"

// guest runs a user's own image in the network namespace of one of the lab's servers. It has the same
// address, seal and exporters, and only one of the two runs its server at a time.
func (l *Link) guest(ctx context.Context, server, ref string) (*Party, error) {
	name := fmt.Sprintf("%s-%s-guest-%.4x", Name, server, sha256.Sum256([]byte(ref)))
	if p := l.parties[seat{place: name}]; p != nil {
		return p, nil
	}
	if err := l.stores[l.engine].PullNamed(ctx, ref); err != nil {
		return nil, fmt.Errorf("%s %w: %w", server, ErrRejected, err)
	}
	program, err := l.agentProgram(l.engine.Arch())
	if err != nil {
		return nil, err
	}
	_, err = l.engine.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: ref, User: "65534:65534", Entrypoint: []string{agent.Path, "keep"},
			Labels:      map[string]string{docker.Label: "true", guestLabel: server},
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: container.NetworkMode("container:" + Service(server)),
			CapDrop:     []string{"ALL"}, SecurityOpt: []string{"no-new-privileges:true"},
		},
	})
	if err == nil {
		err = l.engine.Copy(ctx, name, serverFiles(program)...)
	}
	if err == nil {
		_, err = l.engine.ContainerStart(ctx, name, client.ContainerStartOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", ref, err)
	}
	l.State.Images[ref] = ref
	return l.party(ctx, runner.OnEngine(l.engine, name), "")
}

// removeGuests removes the guests of the given servers, or of all.
func (l *Link) removeGuests(ctx context.Context, servers ...string) error {
	ours, _, err := l.engine.Containers(ctx)
	if err != nil {
		return err
	}
	for _, c := range ours {
		server := c.Labels[guestLabel]
		if server == "" || len(servers) > 0 && !slices.Contains(servers, server) {
			continue
		}
		l.forget(docker.Name(c))
		if err := l.engine.Remove(ctx, c.ID); err != nil {
			return err
		}
	}
	return nil
}
