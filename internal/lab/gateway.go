package lab

import (
	"maps"

	"dnslab/internal/load"
	"dnslab/internal/server/servers"
)

// offeredPorts are a server's ports on the servers' host. BIND keeps its own, and each server after it
// has them a thousand higher than the one before.
func offeredPorts(name string) map[load.Transport]int {
	ports := maps.Clone(servers.All[name].Ports())
	for t := range ports {
		ports[t] += 1000 * int(services[name].host-services["bind"].host)
	}
	return ports
}
