package instance

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"

	"dnslab/internal/agent"
	"dnslab/internal/server"
)

// Sources lets a pod ask a server from any address of one part of the clients' range, and returns that part.
// It is the zero value where the lab cannot do that.
func (p *Pods) Sources(ctx context.Context, pod *agent.Agent, asked server.Running, part, parts int) (netip.Prefix, error) {
	all, from := p.Wiring.Clients, p.containers[pod]
	// A replica on another node would have no way back.
	if !all.IsValid() || from.SendFrom == nil || asked.Kind.InPod() && p.Environment.Load.Nodes > 1 {
		return netip.Prefix{}, nil
	}
	sources := partOf(all, part, parts)
	if sources.Bits() > 24 {
		return netip.Prefix{}, nil
	}
	via, err := from.SendFrom(ctx, p.Wiring, sources)
	// A node has the route for the servers in its pods.
	if err == nil && (!asked.Kind.InPod() || p.cluster() == nil) {
		err = p.configureNetwork(ctx, asked.Agents[0].Name(), fmt.Sprintf("ip route flush root %s\nip route add %[1]s via %s\n", sources, via))
	}
	if err != nil {
		return sources, fmt.Errorf("giving the clients in %s addresses of their own: %w", pod.Name(), err)
	}
	return sources, nil
}

// partOf returns one of at least so many equal parts of an IPv4 range.
func partOf(all netip.Prefix, part, parts int) netip.Prefix {
	length := all.Bits() + bits.Len(uint(parts-1))
	first := binary.BigEndian.Uint32(all.Addr().AsSlice()) + uint32(part)<<(32-length)
	return netip.PrefixFrom(netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, first))), length)
}
