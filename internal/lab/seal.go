package lab

import (
	"context"
	"fmt"

	"github.com/moby/moby/client"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/instance"
)

// seal closes every way out. It runs in "up" and again before any load.
//
// A server is sealed by being on the internal network alone. The runner seals its pods.
func (l *Lab) seal(ctx context.Context, state State) error {
	ours, _, err := l.engine.Containers(ctx)
	if err != nil {
		return err
	}
	for _, c := range ours {
		if c.Labels[serviceLabel] != instance.BIND.Kind && c.Labels[instance.AddressLabel] == "" {
			continue
		}
		for name := range c.NetworkSettings.Networks {
			if name == SealedNetwork {
				continue
			}
			_, err := l.engine.NetworkDisconnect(ctx, name, client.NetworkDisconnectOptions{Container: c.ID})
			if err != nil {
				return fmt.Errorf("taking %s off the network %s: %w", docker.Name(c), name, err)
			}
		}
	}
	if err := l.openGateway(ctx, state); err != nil {
		return err
	}
	wiring, err := l.wiring(state)
	if err != nil {
		return err
	}
	return l.runner.Seal(ctx, wiring)
}
