package lab

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/prometheus/procfs"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/runner"
)

// findNetwork returns nil if there is none of that name.
func findNetwork(ctx context.Context, engine *docker.Engine, name string) (*network.Inspect, error) {
	found, err := engine.NetworkInspect(ctx, name, client.NetworkInspectOptions{})
	if errdefs.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("inspecting the network %s: %w", name, err)
	}
	return &found.Network, nil
}

// makeNetworks gives each engine the two networks. On the sealed one the runner has the hosts up to 51,
// and instance.Pool shares out the rest.
func (s *setup) makeNetworks(ctx context.Context) (err error) {
	// The load's engine is the last.
	for _, engine := range s.engines() {
		sealed, err := s.ensureNetwork(ctx, engine, SealedNetwork)
		if err != nil {
			return err
		}
		access, err := s.ensureNetwork(ctx, engine, AccessNetwork)
		if err != nil {
			return err
		}
		s.state.AccessSubnet = access.Subnet
		s.state.LoadSubnet, s.state.Clients = divide(sealed)
		s.state.Subnet = cmp.Or(s.state.Subnet, s.state.LoadSubnet)
	}
	s.state.Addresses = map[string]string{}
	for id, address := range s.pool(s.state).Given() {
		s.state.Addresses[id.Kind] = address.String()
	}
	s.wired, err = s.wiring(s.state)
	return err
}

// ensureNetwork makes a network unless it is there, and returns its addresses.
func (s *setup) ensureNetwork(ctx context.Context, engine *docker.Engine, name string) (network.IPAMConfig, error) {
	found, err := findNetwork(ctx, engine, name)
	if found == nil && err == nil {
		if err := s.createNetwork(ctx, engine, name); err != nil {
			return network.IPAMConfig{}, err
		}
		found, err = findNetwork(ctx, engine, name)
	}
	if err != nil || found == nil || len(found.IPAM.Config) == 0 {
		return network.IPAMConfig{}, errors.Join(fmt.Errorf("the network %s has no subnet", name), err)
	}
	return found.IPAM.Config[0], nil
}

func (s *setup) createNetwork(ctx context.Context, engine *docker.Engine, name string) error {
	options := client.NetworkCreateOptions{
		Driver: "bridge", EnableIPv6: new(false), Labels: map[string]string{docker.Label: "true"},
	}
	// Docker's own choice of a subnet may cover an outside address that lies behind the default route.
	if name == SealedNetwork || len(s.Environment.Allowed()) > 0 {
		taken, err := s.takenSubnets(ctx, engine)
		if err != nil {
			return err
		}
		subnet, err := freeSubnet(taken)
		if err != nil {
			return err
		}
		config := network.IPAMConfig{Subnet: subnet}
		if name == SealedNetwork {
			config.IPRange = netip.PrefixFrom(runner.Host(subnet, instance.DockersHosts), 25)
		}
		// Docker passes no packet on an internal network from an address outside it, so the clients' must lie within.
		if name == SealedNetwork && !s.Environment.Apart() {
			config.Subnet = widen(subnet, taken)
		}
		options.IPAM = &network.IPAM{Config: []network.IPAMConfig{config}}
	}
	if name == SealedNetwork {
		options.Internal = true
		// "Internal" alone leaves the host reachable, at the gateway's address.
		options.Options = map[string]string{"com.docker.network.bridge.inhibit_ipv4": "true"}
	}
	if _, err := engine.NetworkCreate(ctx, name, options); err != nil {
		return fmt.Errorf("making the network %s: %w (\"docker network prune\" frees unused subnets)", name, err)
	}
	return nil
}

// takenSubnets lists the environment's addresses, the engine's networks, and this machine's addresses and routes, a VPN's included.
func (s *setup) takenSubnets(ctx context.Context, engine *docker.Engine) ([]netip.Prefix, error) {
	taken, err := engine.Subnets(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing networks: %w", err)
	}
	taken = append(taken, s.Environment.Load.From...)
	for _, address := range s.Environment.Allowed() {
		taken = append(taken, netip.PrefixFrom(address, address.BitLen()))
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			taken = append(taken, prefix)
		}
	}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		routes, _ := proc.NetRoute()
		for _, route := range routes {
			// Shorter ones are default routes, which a VPN may split in two.
			if length := bits.OnesCount32(route.Mask); length >= 8 {
				destination := binary.NativeEndian.AppendUint32(nil, route.Destination)
				taken = append(taken, netip.PrefixFrom(netip.AddrFrom4([4]byte(destination)), length))
			}
		}
	}
	return taken, nil
}

func freeSubnet(taken []netip.Prefix) (netip.Prefix, error) {
	for _, block := range [][2]byte{{10, 53}, {172, 29}, {192, 168}} {
		for third := byte(52); third < 252; third += 4 {
			subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{block[0], block[1], third, 0}), homeBits)
			if !slices.ContainsFunc(taken, subnet.Overlaps) {
				return subnet, nil
			}
		}
	}
	return netip.Prefix{}, fmt.Errorf("every subnet that the lab can use, in 10.53.0.0/16, 172.29.0.0/16 and 192.168.0.0/16, "+
		"overlaps one of %v: disconnect the VPN or remove the network that takes them", taken)
}

// homeBits is the length of the subnet that holds the lab's own parts. The sealed network around it has room
// for clients if it is at least a /17, and is at most a /11.
const homeBits, narrowest, widest = 22, 17, 11

// widen returns the largest private range around a subnet that overlaps none that is taken.
func widen(subnet netip.Prefix, taken []netip.Prefix) netip.Prefix {
	private := map[byte]int{172: 12, 192: 16}[subnet.Addr().As4()[0]]
	for length := max(widest, private); length <= narrowest; length++ {
		wide := netip.PrefixFrom(subnet.Addr(), length).Masked()
		if !slices.ContainsFunc(taken, wide.Overlaps) {
			return wide
		}
	}
	return subnet
}

// divide finds the lab's own part of the sealed network. The clients have the half that it is not in.
func divide(sealed network.IPAMConfig) (home, clients netip.Prefix) {
	if sealed.Subnet.Bits() > narrowest {
		return sealed.Subnet, netip.Prefix{}
	}
	home = netip.PrefixFrom(sealed.IPRange.Addr(), homeBits).Masked()
	address, bit := home.Addr().As4(), sealed.Subnet.Bits()
	address[bit/8] ^= 0x80 >> (bit % 8)
	return home, netip.PrefixFrom(netip.AddrFrom4(address), bit+1).Masked()
}

// freePort returns the usual port, or the next one that nothing on this machine listens on.
func freePort(usual int) (int, error) {
	for port := usual; port < usual+100; port++ {
		address := fmt.Sprint("127.0.0.1:", port)
		// macOS lets a program listen here beside a server that listens on all addresses, so listening is no proof.
		// This comes first, since a child process that is just starting would keep our own listener open.
		if conn, err := net.DialTimeout("tcp4", address, time.Second); err == nil {
			conn.Close()
		} else if listener, err := net.Listen("tcp4", address); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("ports %d to %d on 127.0.0.1 are all taken: free one", usual, usual+99)
}
