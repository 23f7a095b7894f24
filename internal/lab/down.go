package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/tunnel"
)

// refuseStrangers stops "up" where Kind or Compose would take something of the user's for the lab's.
func refuseStrangers(ctx context.Context, engine *docker.Engine) error {
	_, others, err := engine.Containers(ctx)
	if err != nil {
		return err
	}
	for _, c := range others {
		if docker.Name(c) == Node || c.Labels[docker.KindLabel] == Name || c.Labels["com.docker.compose.project"] == Name {
			return fmt.Errorf("the container %s is in a cluster or Compose project named %s that dnslab did not make: rename or remove it", docker.Name(c), Name)
		}
	}
	for _, name := range []string{SealedNetwork, AccessNetwork} {
		if found, err := findNetwork(ctx, engine, name); err != nil {
			return err
		} else if found != nil && found.Labels[docker.Label] == "" {
			return fmt.Errorf("there is a network %s that dnslab did not make: remove it, or make it again under another name", name)
		}
	}
	return nil
}

// Down removes all that Up made but the images, and nothing else. The caller holds the lock.
func (l *Lab) Down(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	if err := l.RestoreHost(ctx); err != nil {
		return err
	}
	state, _ := filepath.Glob(filepath.Join(l.Dir, "*"))
	state = slices.DeleteFunc(state, func(path string) bool { return filepath.Base(path) == "lock" })
	err := l.connect(ctx)
	if errors.Is(err, docker.ErrNoEngine) && l.lacksOwnEngine() {
		if len(state) == 0 {
			return nil
		}
		// A lab was made, and its stopped containers are still in the engine.
		if err = engineScript(ctx, "start", "DNSLAB_INSTALL=no"); err == nil {
			err = l.connect(ctx)
		}
	}
	if err != nil && !l.lacksOwnEngine() {
		return l.downInPart(ctx, err)
	} else if err != nil {
		return err
	}
	if err := l.Progress.Step("Removing the lab's containers and networks", func() error { return l.remove(ctx) }); err != nil {
		return err
	}
	tunnel.CloseAll(ctx, l.Dir)
	for _, path := range state {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	// An engine that "up" started goes too, unless the user has since put it to use.
	if l.engine.Host != "unix:///var/run/docker.sock" {
		return nil
	}
	if _, others, err := l.engine.Containers(ctx); err != nil || len(others) > 0 {
		return err
	}
	return engineScript(ctx, "stop")
}

// remove goes on after a failure, so that one host that is away does not keep the other's part running.
func (l *Lab) remove(ctx context.Context) error {
	err := l.runner.Remove(ctx)
	for _, engine := range l.engines() {
		err = errors.Join(err, removeFrom(ctx, engine))
	}
	return err
}

func removeFrom(ctx context.Context, engine *docker.Engine) error {
	ours, _, err := engine.Containers(ctx)
	if err != nil {
		return err
	}
	var removing errgroup.Group
	for _, c := range ours {
		removing.Go(func() error { return engine.Remove(ctx, c.ID) })
	}
	volumes, err := engine.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("label", docker.Label)})
	if err := errors.Join(err, removing.Wait()); err != nil {
		return err
	}
	for _, volume := range volumes.Items {
		if _, err := engine.VolumeRemove(ctx, volume.Name, client.VolumeRemoveOptions{}); err != nil {
			return fmt.Errorf("removing the volume %s: %w", volume.Name, err)
		}
	}
	for _, name := range []string{SealedNetwork, AccessNetwork} {
		found, err := findNetwork(ctx, engine, name)
		if err == nil && found != nil && found.Labels[docker.Label] != "" {
			_, err = engine.NetworkRemove(ctx, name, client.NetworkRemoveOptions{})
		}
		if err != nil {
			return fmt.Errorf("removing the network %s: %w: disconnect any container of your own from it, then run \"down\" again", name, err)
		}
	}
	return nil
}
