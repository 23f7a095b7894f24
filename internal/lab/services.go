package lab

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/runner"
)

// serviceLabel holds the name of a container's Compose service.
const serviceLabel = "com.docker.compose.service"

// service is a server in compose/compose.yaml.
type service struct {
	// image is its folder in images/.
	image string
	// host is the last byte of its address, and more the number of addresses after it that are its too.
	host, more byte
	// standing means that "up" starts it. The others start on demand.
	standing bool
}

var services = map[string]service{
	"bind":          {image: "bind", host: 53, standing: true},
	"knot-resolver": {image: "resolvers", host: 54},
	"dnsdist":       {image: "resolvers", host: 55},
	"unbound":       {image: "resolvers", host: 56},
	"bind-resolver": {image: "resolvers", host: 57},
	"haproxy":       {image: "resolvers", host: 58},
	"knot":          {image: "authorities", host: 59},
	"internet":      {image: "authorities", host: 64, more: 63},
}

func onDemand(name string) bool {
	s, known := services[name]
	return known && !s.standing
}

// Needs are what a study uses of the lab.
type Needs struct {
	Servers []string
	// ActorPods are the pods of its actors, and LoadPods the most that one of its loads uses.
	ActorPods []string
	LoadPods  int
	// Cluster keeps the Services and copies of pods that it adds to the cluster.
	Cluster bool
}

// BuildImages builds the images that "up" leaves to the first study that needs them.
func (l *Link) BuildImages(ctx context.Context, needs Needs) error {
	for _, name := range needs.Servers {
		if onDemand(name) {
			if err := l.build(ctx, services[name].image); err != nil {
				return err
			}
		}
	}
	for _, name := range needs.ActorPods {
		if err := l.build(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (l *Link) build(ctx context.Context, folder string) error {
	if l.State.Images[folder] != "" {
		return nil
	}
	built, err := l.storeOf(folder).Build(ctx, folder)
	if err == nil {
		l.State.Images[folder] = built
	}
	return err
}

// provideService has the container of a server that starts on demand running.
func (l *Link) provideService(ctx context.Context, name string) error {
	if !onDemand(name) || l.provided[name] {
		return nil
	}
	if err := l.build(ctx, services[name].image); err != nil {
		return err
	}
	if err := l.compose(ctx, l.State, "create", name); err != nil {
		return err
	}
	program, err := l.agentProgram(l.engine.Arch())
	if err != nil {
		return err
	}
	// One that an interrupted command left running may lack its addresses.
	if err := l.stopContainer(ctx, name); err != nil {
		return err
	}
	if err := l.engine.Copy(ctx, Service(name), serverFiles(program)...); err != nil {
		return err
	}
	return l.startContainer(ctx, name)
}

func (l *Link) startContainer(ctx context.Context, name string) error {
	if _, err := l.engine.ContainerStart(ctx, Service(name), client.ContainerStartOptions{}); err != nil {
		return fmt.Errorf("starting %s: %w", Service(name), err)
	}
	if s := services[name]; s.more > 0 {
		var batch strings.Builder
		for i := range s.more {
			fmt.Fprintf(&batch, "address replace %s/32 dev eth0\n", runner.Host(netip.MustParsePrefix(l.State.Subnet), s.host+1+i))
		}
		// A container of its own does it, so that the server's never has the privilege.
		err := l.engine.Feed(ctx, strings.NewReader(batch.String()), "run", "--rm", "--interactive", "--pull", "never", "--label", docker.Label+"=true",
			"--network", "container:"+Service(name), "--cap-drop", "ALL", "--cap-add", "NET_ADMIN", l.State.Images[s.image], "ip", "-batch", "-")
		if err != nil {
			return fmt.Errorf("giving %s its addresses: %w", name, err)
		}
	}
	l.provided[name] = true
	return nil
}

func (l *Link) forgetService(name string) {
	l.forget(Service(name))
	delete(l.provided, name)
}

func (l *Lab) stopContainer(ctx context.Context, name string) error {
	if _, err := l.engine.ContainerStop(ctx, Service(name), client.ContainerStopOptions{Timeout: new(0)}); err != nil {
		return fmt.Errorf("stopping %s: %w", Service(name), err)
	}
	return nil
}

// clearSockets gives a server a new network namespace, if its own holds sockets in TIME_WAIT. They
// outlive the server by a minute, and would be counted in the next trial.
func (l *Link) clearSockets(ctx context.Context, name string) error {
	p := l.parties[seat{place: Service(name)}]
	if p == nil || !onDemand(name) {
		return nil
	}
	sample, err := p.Probe(ctx, agent.Probe{Sockets: true})
	if err != nil || sample.Sockets["time_wait"] == 0 {
		return err
	}
	l.forgetService(name)
	if err := l.stopContainer(ctx, name); err != nil {
		return err
	}
	return l.startContainer(ctx, name)
}

// Keep stops the servers and pods that a study does not need. The cluster's CoreDNS stays, and so
// does BIND's container, which holds the exporters' network.
func (l *Link) Keep(ctx context.Context, needs Needs) error {
	ours, _, err := l.engine.Containers(ctx)
	if err != nil {
		return err
	}
	var stopping errgroup.Group
	for _, c := range ours {
		if name := c.Labels[serviceLabel]; onDemand(name) && c.State == container.StateRunning && !slices.Contains(needs.Servers, name) {
			l.forgetService(name)
			stopping.Go(func() error { return l.stopContainer(ctx, name) })
		}
	}
	if err := stopping.Wait(); err != nil {
		return err
	}
	if !slices.Contains(needs.Servers, "bind") {
		bind, err := l.serverParty(ctx, "bind", "")
		if err == nil {
			err = bind.Stop(ctx)
		}
		if err != nil {
			return err
		}
	}
	return l.keepPods(ctx, needs)
}
