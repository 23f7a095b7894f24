package server

import (
	"maps"
	"net/netip"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
)

// The lab's certificate has TLSName, and is signed by the authority that every pod has in CAFile.
const (
	TLSName = "dns.dnslab.test"
	CAFile  = agent.Dir + "/ca.crt"
)

// Endpoint is where a server is asked.
type Endpoint struct {
	Host  netip.Addr
	Ports map[load.Transport]int
	// Offsets, if any, are added to the ports by the pods of one load in turn.
	Offsets []int
}

// Address is the host and the port of a transport.
func (e Endpoint) Address(t load.Transport) string {
	return netip.AddrPortFrom(e.Host, uint16(e.Ports[t])).String()
}

// Aim points a load, or one pod's part of it, at the endpoint.
func (e Endpoint) Aim(spec load.Spec) load.Spec {
	if len(e.Offsets) > 0 {
		e.Ports = maps.Clone(e.Ports)
		for t := range e.Ports {
			e.Ports[t] += e.Offsets[spec.Part%len(e.Offsets)]
		}
	}
	spec.Server, spec.Ports = e.Address(spec.Transport), e.Ports
	return spec
}

// Question is a query over the nearest transport that both the server and an agent's single queries
// speak. One certificate serves every encrypted transport.
func (e Endpoint) Question(t load.Transport, name string, qtype uint16) agent.Question {
	choices := []load.Transport{t, load.DoH}
	if t.Encrypted() {
		choices = []load.Transport{load.DoT, load.DoH, load.UDP}
	}
	for _, t = range choices {
		if _, offered := e.Ports[t]; offered {
			break
		}
	}
	return agent.Question{
		Server: e.Address(t), Transport: t, Name: name, Type: qtype,
		CAFile: CAFile, ServerName: TLSName, Timeout: 500 * time.Millisecond,
	}
}
