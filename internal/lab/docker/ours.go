package docker

import (
	"context"
	"fmt"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// The names by which the lab's parts are known in an engine.
const (
	// Project names the Compose project and the Kind cluster.
	Project = "dnslab"
	// SealedNetwork has no way out. AccessNetwork is an ordinary one, for what publishes a port.
	SealedNetwork = "dnslab-lab"
	AccessNetwork = "dnslab-access"
	// Label is on each network and container that the lab made, but for the nodes, which have KindLabel.
	Label     = "dnslab.lab"
	KindLabel = "io.x-k8s.kind.cluster"
)

// Containers splits the engine's containers into the lab's and the rest.
func (e *Engine) Containers(ctx context.Context) (ours, others []container.Summary, err error) {
	all, err := e.ContainerList(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return nil, nil, fmt.Errorf("listing containers: %w", err)
	}
	for _, c := range all.Items {
		if c.Labels[Label] != "" || c.Labels[KindLabel] == Project && c.HostConfig.NetworkMode == AccessNetwork {
			ours = append(ours, c)
		} else {
			others = append(others, c)
		}
	}
	return ours, others, nil
}

// Name is a container's name.
func Name(c container.Summary) string {
	if len(c.Names) == 0 {
		return c.ID
	}
	return strings.TrimPrefix(c.Names[0], "/")
}
