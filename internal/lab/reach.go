package lab

import (
	"maps"
	"net"
	"strconv"

	"dnslab/internal/catalog"
	"dnslab/internal/lab/pki"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// withLoad reports whether the runner runs a server. Any other is a Compose service.
func withLoad(name string) bool { return name == runner.CoreDNS || name == runner.NodeLocal }

// offered reports whether pods reach a server through the gateway.
func (l *Lab) offered(name string) bool {
	_, isService := services[name]
	return isService && l.Environment.Apart()
}

// Host is the address at which pods reach a server.
func (l *Lab) Host(state State, name string) string {
	if l.offered(name) {
		return l.Environment.Servers.Address.String()
	}
	if name == runner.NodeLocal {
		return runner.NodeLocalAddress
	}
	return state.Addresses[name]
}

// Ports are those at which pods reach a server.
func (l *Lab) Ports(name string) map[load.Transport]int {
	if l.offered(name) {
		return offeredPorts(name)
	}
	return catalog.Servers[name].Ports()
}

// Address is where pods reach a server over a transport.
func (l *Link) Address(name string, t load.Transport) string {
	return net.JoinHostPort(l.Host(l.State, name), strconv.Itoa(l.Ports(name)[t]))
}

// Env is what a server is rendered with.
func (l *Link) Env(name string, z zone.Zone, cores int) server.Env {
	return l.env(l.State, name, z, cores)
}

func (l *Lab) env(state State, name string, z zone.Zone, cores int) server.Env {
	addresses := maps.Clone(state.Addresses)
	if withLoad(name) {
		for other := range addresses {
			addresses[other] = l.Host(state, other)
		}
	}
	if name == runner.NodeLocal {
		addresses[name] = l.Host(state, name)
	}
	return server.Env{Cores: cores, Addresses: addresses, Zone: z, TLSName: pki.Name, Standalone: l.standalone()}
}
