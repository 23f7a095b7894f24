package lab

import (
	"context"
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
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/await"
)

const (
	gateway = instance.Gateway
	// gatewayImage names its image in the state, where the load's engine may have a gateway image of its own.
	gatewayImage = "servers-gateway"
	gatewayHost  = 52
)

// routes returns each port of the gateway, such as 53/udp, with where it leads, as gateway.sh takes that.
func routes(subnet netip.Prefix, address netip.Addr) map[string]string {
	all := map[string]string{}
	for _, offer := range instance.NewPool(subnet, address).Offers() {
		pods := byte(plan.MaxPods / len(offer.FromPods.Offsets))
		for t, port := range offer.FromPods.Ports {
			protocol := "tcp"
			if t == load.UDP || t == load.DoQ || t == load.DoH3 {
				protocol = "udp"
			}
			for i, offset := range offer.FromPods.Offsets {
				first := 2 + byte(i)*pods
				all[fmt.Sprint(port+offset, "/", protocol)] = fmt.Sprintf("%s/%s-%s",
					offer.Direct.Address(t), runner.Host(subnet, first), runner.Host(subnet, first+pods-1))
			}
		}
	}
	return all
}

// startGateway has the gateway's container running. It passes nothing on until openGateway.
func (s *setup) startGateway(ctx context.Context) error {
	if !s.Environment.Apart() {
		return nil
	}
	name, address, subnet := Service(gateway), s.Environment.Servers.Address, s.state.Subnet
	exposed, bindings := network.PortSet{}, network.PortMap{}
	for text := range routes(subnet, address) {
		port := network.MustParsePort(text)
		exposed[port], bindings[port] = struct{}{}, []network.PortBinding{{HostIP: address, HostPort: strconv.Itoa(int(port.Num()))}}
	}
	err := runner.Hold(ctx, s.engine, s.agent, client.ContainerCreateOptions{
		Name: name,
		Config: &container.Config{
			Image: s.state.Images[gatewayImage], ExposedPorts: exposed,
			// With other sources it is made anew, since those that it has let in would stay in.
			Labels:     map[string]string{"dnslab.from": fmt.Sprint(s.Environment.Load.From), "dnslab.revision": s.state.Revision},
			Entrypoint: []string{"sh", "-c", "iptables --wait -P FORWARD DROP && exec " + agent.Path + " keep"},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: AccessNetwork, PortBindings: bindings, DNS: []netip.Addr{netip.MustParseAddr("127.0.0.99")},
			CapAdd:  []string{"NET_ADMIN", "NET_RAW"},
			Sysctls: map[string]string{"net.ipv4.ip_forward": "1", "net.ipv6.conf.all.disable_ipv6": "1"},
		},
		NetworkingConfig: &network.NetworkingConfig{EndpointsConfig: map[string]*network.EndpointSettings{
			AccessNetwork: {},
			SealedNetwork: {IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: runner.Host(subnet, gatewayHost)}},
		}},
	})
	if err != nil {
		return fmt.Errorf("offering DNS at %s: %w\nservers.address must be an address of the servers' host, where nothing else has the ports in docs/elsewhere.md", address, err)
	}
	return nil
}

// openGateway lets the load's hosts through, and no other. It is part of the seal.
func (l *Lab) openGateway(ctx context.Context, state State) error {
	if !l.Environment.Apart() {
		return nil
	}
	script, err := dnslab.Files.ReadFile("compose/gateway.sh")
	if err != nil {
		return err
	}
	var from []string
	for _, prefix := range l.Environment.Load.From {
		from = append(from, prefix.String())
	}
	subnet, sources := state.Subnet.String(), strings.Join(from, ",")
	args := []string{"exec", "--interactive", Service(gateway), "sh", "-s", subnet, sources}
	all := routes(state.Subnet, l.Environment.Servers.Address)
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

// proveGateway asks BIND from a pod, and if that fails, says where the query was stopped.
func (l *Lab) proveGateway(ctx context.Context, pod *agent.Agent, bind server.Endpoint) error {
	if !l.Environment.Apart() {
		return nil
	}
	for _, t := range []load.Transport{load.UDP, load.TCP} {
		question := bind.Question(t, zone.Origin, dns.TypeSOA)
		err := await.Until(ctx, fmt.Sprintf("BIND to answer a pod at %s over %s", question.Server, t), 15*time.Second, func(ctx context.Context) error {
			_, err := pod.Ask(ctx, question)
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
