package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/await"
)

// The gateway offers the servers to a load on another host: see compose/gateway.sh.
const (
	gateway = "gateway"
	// gatewayImage names its image in the state, where the load's engine may have a gateway image of its own.
	gatewayImage = "servers-gateway"
	gatewayHost  = 52
	// madeLabel holds a hash of all that its container was made from.
	madeLabel = "dnslab.made"

	// A host's pods all leave it from one address, which has 64,000 ports for each port that it asks. So
	// each port is offered in several lanes, and the pods of a load take them in turn.
	lanes    = 4
	laneStep = 10
)

// offeredPorts are a server's ports on the servers' host. BIND keeps its own, and each server after it
// has them a thousand higher than the one before.
func offeredPorts(name string) map[load.Transport]int {
	ports := maps.Clone(catalog.Servers[name].Ports())
	for t := range ports {
		ports[t] += 1000 * int(services[name].host-services["bind"].host)
	}
	return ports
}

// InLane gives one pod's part of a load the ports that are its turn.
func (l *Lab) InLane(name string, part load.Spec) load.Spec {
	address, err := netip.ParseAddrPort(part.Server)
	if err != nil || !l.offered(name) {
		return part
	}
	shift := part.Part % lanes * laneStep
	part.Server, part.Ports = netip.AddrPortFrom(address.Addr(), address.Port()+uint16(shift)).String(), maps.Clone(part.Ports)
	for t := range part.Ports {
		part.Ports[t] += shift
	}
	return part
}

// routes returns each port of the gateway, such as 53/udp, with where it leads, as gateway.sh takes that.
func routes(subnet netip.Prefix) map[string]string {
	const perLane = MaxLoadPods / lanes
	all := map[string]string{}
	for name, s := range services {
		for t, port := range offeredPorts(name) {
			protocol := "tcp"
			if t == load.UDP || t == load.DoQ || t == load.DoH3 {
				protocol = "udp"
			}
			for lane := range byte(lanes) {
				first := 2 + lane*perLane
				all[fmt.Sprint(port+int(lane)*laneStep, "/", protocol)] = fmt.Sprintf("%s:%d/%s-%s", runner.Host(subnet, s.host),
					catalog.Servers[name].Ports()[t], runner.Host(subnet, first), runner.Host(subnet, first+perLane-1))
			}
		}
	}
	return all
}

func (s *setup) getGatewayImage(ctx context.Context) (err error) {
	if s.Environment.Apart() {
		s.state.Images[gatewayImage], err = s.stores[s.engine].Build(ctx, gateway)
	}
	return err
}

// startGateway has the gateway's container running. It passes nothing on until openGateway.
func (s *setup) startGateway(ctx context.Context) error {
	if !s.Environment.Apart() {
		return nil
	}
	name, address, subnet := Service(gateway), s.Environment.Servers.Address, netip.MustParsePrefix(s.state.Subnet)
	// With other sources it is made anew, since those that it has let in would stay in.
	made := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, s.state.Images[gatewayImage], s.state.Revision, address, s.Environment.Load.From, routes(subnet))))
	switch c, err := s.engine.Container(ctx, name); {
	case err != nil:
		return err
	case c != nil && c.Config.Labels[docker.Label] == "":
		return fmt.Errorf("there is a container %s that dnslab did not make: rename or remove it", name)
	case c != nil && c.State.Running && !c.State.Paused && c.Config.Labels[madeLabel] == made:
		return nil
	}
	if err := s.engine.Remove(ctx, name); err != nil {
		return err
	}
	exposed, bindings := network.PortSet{}, network.PortMap{}
	for text := range routes(subnet) {
		port := network.MustParsePort(text)
		exposed[port], bindings[port] = struct{}{}, []network.PortBinding{{HostIP: address, HostPort: strconv.Itoa(int(port.Num()))}}
	}
	_, err := s.engine.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: s.state.Images[gatewayImage], ExposedPorts: exposed, Labels: map[string]string{docker.Label: "true", madeLabel: made},
			Entrypoint: []string{"sh", "-c", "iptables --wait -P FORWARD DROP && exec " + agent.Path + " keep"},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: AccessNetwork, PortBindings: bindings, DNS: []netip.Addr{netip.MustParseAddr("127.0.0.99")},
			CapDrop: []string{"ALL"}, CapAdd: []string{"NET_ADMIN", "NET_RAW"}, SecurityOpt: []string{"no-new-privileges:true"},
			Sysctls: map[string]string{"net.ipv4.ip_forward": "1", "net.ipv6.conf.all.disable_ipv6": "1"},
		},
		NetworkingConfig: &network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{
			AccessNetwork: {},
			SealedNetwork: {IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: runner.Host(subnet, gatewayHost)}},
		}},
	})
	if err == nil {
		err = s.engine.Copy(ctx, name, runner.AgentFiles(s.agent)...)
	}
	if err != nil {
		return fmt.Errorf("making the gateway: %w", err)
	}
	if _, err := s.engine.ContainerStart(ctx, name, client.ContainerStartOptions{}); err != nil {
		return fmt.Errorf("offering DNS at %s: %w\nservers.address must be an address of the servers' host, where nothing else has the ports in docs/cloud.md", address, err)
	}
	return nil
}

// openGateway lets the load's hosts through, and no other. It is part of the seal.
func (l *Lab) openGateway(ctx context.Context, state State) error {
	if !l.Environment.Apart() {
		return nil
	}
	script, scriptErr := dnslab.Files.ReadFile("compose/gateway.sh")
	subnet, subnetErr := netip.ParsePrefix(state.Subnet)
	if err := errors.Join(scriptErr, subnetErr); err != nil {
		return err
	}
	var from []string
	for _, prefix := range l.Environment.Load.From {
		from = append(from, prefix.String())
	}
	args := []string{"exec", "--interactive", Service(gateway), "sh", "-s", state.Subnet, strings.Join(from, ",")}
	all := routes(subnet)
	for _, port := range slices.Sorted(maps.Keys(all)) {
		args = append(args, port+"/"+all[port])
	}
	cmd := l.engine.Command(ctx, args...)
	cmd.Stdin = strings.NewReader(string(script))
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("setting the rules of %s: %w: %s", Service(gateway), err, said)
	}
	return nil
}

// serverPlace is a service's container. Behind the gateway, its connections are tracked there.
func (l *Lab) serverPlace(name string) runner.Container {
	place := runner.OnEngine(l.engine, Service(name))
	if l.offered(name) {
		place.Router = new(runner.OnEngine(l.engine, Service(gateway)))
	}
	return place
}

// proveGateway asks BIND from a pod, and if that fails, says where the query was stopped.
func (l *Link) proveGateway(ctx context.Context) error {
	if !l.Environment.Apart() {
		return nil
	}
	generator, err := l.Generator(ctx, "native")
	if err != nil {
		return err
	}
	for _, t := range []load.Transport{load.UDP, load.TCP} {
		question := l.Question("bind", t, zone.Origin, dns.TypeSOA)
		err := await.Until(ctx, fmt.Sprintf("BIND to answer a pod at %s over %s", question.Server, t), 15*time.Second, func(ctx context.Context) error {
			_, err := generator.Ask(ctx, question)
			return err
		})
		if err == nil {
			continue
		}
		refused, _ := l.engine.Run(ctx, "exec", Service(gateway), "sed", "-E", `s/^src=([0-9.]+).*/\1/`, "/proc/net/xt_recent/refused")
		if refused != "" {
			return fmt.Errorf("%w\nThe gateway refused queries from %v, since load.from is %v: put the load's address there. "+
				"One on the network %s means that Docker relayed them and hid their source, as it does within one host, without root and in Docker Desktop",
				err, strings.Fields(refused), l.Environment.Load.From, AccessNetwork)
		}
		return fmt.Errorf("%w\nCheck that the firewall between the hosts lets TCP and UDP through to %s, and that load.from has the load's address",
			err, l.Environment.Servers.Address)
	}
	return nil
}
