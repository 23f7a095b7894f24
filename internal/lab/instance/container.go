package instance

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/runner"
	"dnslab/internal/plan"
	"dnslab/internal/server"
)

// The instances that "up" starts. BIND's container is a Compose service, and holds the exporters' network.
var (
	BIND    = server.ID{Kind: "bind"}
	CoreDNS = server.ID{Kind: runner.CoreDNS}
)

const (
	// AddressLabel holds the address of every other server's container.
	AddressLabel = "dnslab.address"
	// sharesLabel names the container whose network a user's image has.
	sharesLabel = "dnslab.shares"
	// Gateway is the service that offers the servers to a load on another host: see compose/gateway.sh.
	Gateway = "gateway"
)

// Container names the container of a service or an instance, as Compose would.
func Container(name string, further int) string {
	return fmt.Sprint(docker.Project, "-", name, "-", further+1)
}

// LogFolder is where a study may have BIND write its query log.
var LogFolder = docker.File{Path: "/var/log/named/", Mode: 0o777}

func (s *Servers) provideContainer(ctx context.Context, id server.ID) (server.Instance, *agent.Agent, error) {
	located, err := s.Pool.Locate(id)
	if err != nil {
		return located, nil, err
	}
	name, address := Container(id.Kind, id.Further), located.Direct.Host.String()
	// What an interrupted command left may hold its ports or its address.
	err = s.sweep(ctx, func(c container.Summary) bool {
		return c.Labels[sharesLabel] == name || c.Labels[AddressLabel] == address && docker.Name(c) != name
	})
	if err == nil && id != BIND {
		err = s.create(ctx, name, located)
	}
	if err != nil {
		return located, nil, err
	}
	c := runner.OnEngine(s.Engine, name)
	if s.Environment.Apart() {
		// Its connections are tracked there.
		c.Router = new(runner.OnEngine(s.Engine, Container(Gateway, 0)))
	}
	home, err := s.working(ctx, c, "")
	return located, home, err
}

// create has a container running that is like BIND's in compose/compose.yaml, but for its image and address.
func (s *Servers) create(ctx context.Context, name string, in server.Instance) error {
	image, err := s.build(ctx, s.Store, in.Kind.Image)
	if err != nil {
		return err
	}
	model, err := s.Engine.Container(ctx, Container(BIND.Kind, 0))
	if model == nil {
		return errors.Join(errors.New("BIND's container has gone"), err)
	}
	// Without the CPU limit that a scenario may have set.
	model.HostConfig.Resources = container.Resources{Ulimits: model.HostConfig.Ulimits}
	if in.Kind.Enclosed {
		maps.Copy(model.HostConfig.Sysctls, enclosedSysctls)
	}
	endpoint := &network.EndpointSettings{
		IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: in.Direct.Host},
		// Docker 28 would give it another at each start, and tell its neighbours of that only for its first address.
		MacAddress: append([]byte{0x02, 0x53}, in.Direct.Host.AsSlice()...),
	}
	if in.ID.Further == 0 {
		// The name that Prometheus scrapes.
		endpoint.Aliases = []string{in.Kind.Name}
	}
	err = runner.Hold(ctx, s.Engine, s.Program, client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: image, User: model.Config.User, Labels: map[string]string{AddressLabel: in.Direct.Host.String()},
		},
		HostConfig: model.HostConfig,
		NetworkingConfig: &network.NetworkingConfig{
			EndpointsConfig: map[string]*network.EndpointSettings{docker.SealedNetwork: endpoint},
		},
	}, LogFolder)
	if err != nil || in.Kind.Addresses <= 1 {
		return err
	}
	return s.addAddresses(ctx, name, in.Direct.Host, in.Kind.Addresses)
}

func (s *Servers) addAddresses(ctx context.Context, name string, address netip.Addr, count int) error {
	var script strings.Builder
	for range count - 1 {
		address = address.Next()
		fmt.Fprintf(&script, "ip address replace %s/32 dev eth0\n", address)
	}
	if err := s.configureNetwork(ctx, name, script.String()); err != nil {
		return fmt.Errorf("giving %s its addresses: %w", name, err)
	}
	return nil
}

// configureNetwork runs a script in a container's network, from a container of its own, so that the server's never has the privilege.
func (s *Site) configureNetwork(ctx context.Context, name, script string) error {
	image, err := s.build(ctx, s.Store, Gateway)
	if err != nil {
		return err
	}
	return s.Engine.Feed(ctx, strings.NewReader(script), "run", "--rm", "--interactive", "--pull", "never",
		"--label", docker.Label+"=true", "--network", "container:"+name, "--cap-drop", "ALL", "--cap-add", "NET_ADMIN",
		image, "sh", "-es")
}

// inImage runs another image than its kind's in an instance's network namespace. It has the same address, seal and
// exporters, and only one of the two containers runs its server at a time.
func (s *Servers) inImage(ctx context.Context, in *instance) (*agent.Agent, error) {
	ref, err := s.imageOf(ctx, in.Config)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-image-%.4x", in.Home.Name(), sha256.Sum256([]byte(ref)))
	if a := s.byRole[role{container: name}]; a != nil {
		return a, nil
	}
	if err := s.Store.PullNamed(ctx, ref); err != nil {
		return nil, fmt.Errorf("%s %w: %w", in.Name(), ErrRejected, err)
	}
	err = runner.Hold(ctx, s.Engine, s.Program, client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: ref, User: "65534:65534", Labels: map[string]string{sharesLabel: in.Home.Name()},
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: container.NetworkMode("container:" + in.Home.Name()),
			// Some programs, such as the official CoreDNS, are marked as needing this and do not start without it.
			CapAdd: []string{"NET_BIND_SERVICE"},
		},
	}, LogFolder)
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", ref, err)
	}
	if in.Config.Image != "" {
		s.Images[ref] = ref
	}
	return s.working(ctx, runner.OnEngine(s.Engine, name), "")
}

func (s *Servers) imageOf(ctx context.Context, config server.Config) (_ string, err error) {
	if config.Image != "" {
		return config.Image, nil
	}
	if config.LabImage != runner.CoreDNS {
		return s.build(ctx, s.Store, config.LabImage)
	}
	// The runner's may be in another engine.
	const name = "coredns for the servers"
	if s.Images[name] == "" {
		s.Images[name], err = s.Store.EnsureCoreDNS(ctx)
	}
	return s.Images[name], err
}

// clearSockets gives an instance a new network namespace, if its own holds sockets in TIME_WAIT. They
// outlive the server by a minute, and would be counted in the next trial.
func (s *Servers) clearSockets(ctx context.Context, id server.ID, recursive bool) error {
	// The exporters hold the first BIND's, and every instance of a kind must be treated alike. An enclosure may hold the load too.
	in := s.up[id]
	if in == nil || !s.alive(in.Home) || in.Kind.InPod() || id.Kind == BIND.Kind || in.Kind.Enclosed {
		return nil
	}
	// A new one takes half a second, and priming a proxy leaves a few in any case.
	const few = 20
	sample, err := in.Home.Probe(ctx, agent.Probe{Sockets: true})
	if err != nil || sample.Sockets["time_wait"] <= lo.Ternary(recursive, 0, few) {
		return err
	}
	s.forget(in.Home.Name())
	return runner.Stop(ctx, s.Engine, in.Home.Name())
}

// Keep stops the servers and pods that some scenarios do not use. The first CoreDNS stays, and so does
// the first BIND's container.
func (s *Servers) Keep(ctx context.Context, scenarios []plan.Scenario) error {
	var used []string
	changed := false
	for _, scenario := range scenarios {
		changed = changed || NeedsCluster(scenario) != ""
		for _, id := range server.Path(scenario) {
			used = append(used, Container(id.Kind, id.Further))
		}
	}
	if _, err := s.provide(ctx, BIND); err != nil {
		return err
	}
	for id, in := range s.up {
		if id != CoreDNS && !slices.Contains(used, Container(id.Kind, id.Further)) {
			if err := s.stop(ctx, in); err != nil {
				return err
			}
		}
	}
	err := s.sweep(ctx, func(c container.Summary) bool {
		return c.Labels[sharesLabel] != "" || c.Labels[AddressLabel] != "" && !slices.Contains(used, docker.Name(c))
	})
	if err == nil && !changed {
		err = s.setServices(ctx, CoreDNS, nil)
	}
	if err != nil {
		return err
	}
	return s.pods.keep(ctx, scenarios)
}

// sweep ends the lab's containers that are unwanted. A kind's first instance is only stopped, so that it
// keeps what it has worked out, such as signed zones.
func (s *Servers) sweep(ctx context.Context, unwanted func(container.Summary) bool) error {
	ours, _, err := s.Engine.Containers(ctx)
	if err != nil {
		return err
	}
	var ending errgroup.Group
	for _, c := range ours {
		if !unwanted(c) {
			continue
		}
		s.forget(docker.Name(c))
		ending.Go(func() error {
			if strings.HasSuffix(docker.Name(c), "-1") {
				return runner.Stop(ctx, s.Engine, c.ID)
			}
			return s.Engine.Remove(ctx, c.ID)
		})
	}
	return ending.Wait()
}
