package instance

import (
	"fmt"
	"maps"
	"net/netip"

	"dnslab/internal/catalog"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/server"
)

const (
	// Servers' addresses end in firstHost and up.
	firstHost = 53
	// DockersHosts is the first of those that Docker hands out, in the same /24.
	DockersHosts = 128
	// offered is how many addresses, from firstHost, have ports on the gateway.
	offered = 12
)

// A host's pods all leave it from one address, which has 64,000 ports for each port that it asks. So the
// gateway offers each port several times, and the pods of a load take them in turn.
var portOffsets = []int{0, 10, 20, 30}

// Pool hands out addresses on the sealed network. The first instance of each kind gets the same one
// in every command, unless the kind takes any. The others get what is free when they are first asked for.
type Pool struct {
	subnet netip.Prefix
	// gateway is the address at which a load on another host reaches the servers, if there is one.
	gateway netip.Addr
	given   map[server.ID]netip.Addr
	taken   map[netip.Addr]bool
}

// NewPool has given out the addresses of the first instances.
func NewPool(subnet netip.Prefix, gateway netip.Addr) *Pool {
	p := &Pool{subnet, gateway, map[server.ID]netip.Addr{}, map[netip.Addr]bool{}}
	for _, kind := range catalog.Kinds {
		if !kind.InPod() && !kind.AnyAddress {
			_, _ = p.Locate(server.ID{Kind: kind.Name}) // There is room for one of each.
		}
	}
	return p
}

// Given holds the first address of each instance that has been located.
func (p *Pool) Given() map[server.ID]netip.Addr { return p.given }

// Locate says where an instance on the servers' engine is asked.
func (p *Pool) Locate(id server.ID) (server.Instance, error) {
	kind := catalog.Servers[id.Kind]
	if !p.given[id].IsValid() {
		address, found := p.take(max(1, kind.Addresses))
		if !found {
			return server.Instance{}, fmt.Errorf("the lab's network %s has no address left for instance %d of %s: "+
				"use fewer instances", p.subnet, id.Further+1, id.Kind)
		}
		p.given[id] = address
	}
	direct := server.Endpoint{Host: p.given[id], Ports: kind.Ports}
	return server.Instance{Kind: kind, ID: id, Direct: direct, FromPods: p.fromPods(direct)}, nil
}

// take finds adjacent addresses that start at a multiple of their number.
func (p *Pool) take(count int) (netip.Addr, bool) {
	home := netip.PrefixFrom(runner.Host(p.subnet, 0), 24)
	var free []netip.Addr
	for _, start := range []netip.Addr{runner.Host(p.subnet, firstHost), p.subnet.Addr().Next()} {
		free = nil
		// The last address is for broadcasts.
		for a := start; p.subnet.Contains(a.Next()); a = a.Next() {
			last := int(a.As4()[3])
			others := home.Contains(a) && (last < firstHost || last >= DockersHosts)
			if others || p.taken[a] || free == nil && last%count != 0 {
				free = nil
				continue
			}
			if free = append(free, a); len(free) == count {
				for _, address := range free {
					p.taken[address] = true
				}
				return free[0], true
			}
		}
	}
	return netip.Addr{}, false
}

// fromPods leads through the gateway, where each address has its ports a thousand higher than the one
// before. It has no ports for an address that the gateway does not offer.
func (p *Pool) fromPods(direct server.Endpoint) server.Endpoint {
	if !p.gateway.IsValid() {
		return direct
	}
	through := server.Endpoint{Host: p.gateway, Ports: map[load.Transport]int{}, Offsets: portOffsets}
	for n := range byte(offered) {
		if runner.Host(p.subnet, firstHost+n) == direct.Host {
			for t, port := range direct.Ports {
				through.Ports[t] = port + 1000*int(n)
			}
		}
	}
	return through
}

// Offers returns what the gateway leads to, and from where. Its ports are fixed when it is made, so an
// address that is still free has those of every kind.
func (p *Pool) Offers() (all []server.Instance) {
	every, ports := map[load.Transport]int{}, map[netip.Addr]map[load.Transport]int{}
	for id, address := range p.given {
		maps.Copy(every, catalog.Servers[id.Kind].Ports)
		if id.Further == 0 {
			ports[address] = catalog.Servers[id.Kind].Ports
		}
	}
	for n := range byte(offered) {
		direct := server.Endpoint{Host: runner.Host(p.subnet, firstHost+n), Ports: every}
		if own := ports[direct.Host]; own != nil {
			direct.Ports = own
		}
		all = append(all, server.Instance{Direct: direct, FromPods: p.fromPods(direct)})
	}
	return all
}
