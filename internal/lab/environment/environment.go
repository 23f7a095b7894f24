// Package environment reads the file that says where each part of the lab runs. Its zero value is
// the usual lab: everything on the engine that the user's docker command reaches.
package environment

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"dnslab/internal/unit"
)

// Environment is an environment file.
type Environment struct {
	Servers Servers `json:"servers,omitzero"`
	Load    Load    `json:"load,omitzero"`
	// Own is a server of the user's, outside the lab.
	Own *Own `json:"own,omitempty"`
}

// Servers is the host of the servers and the monitoring.
type Servers struct {
	// Docker is its engine, such as ssh://admin@vm-1. Empty is the one that the docker command reaches.
	Docker string `json:"docker,omitempty"`
	// Address is the private address on which it offers DNS to a load that runs elsewhere.
	Address netip.Addr `json:"address,omitzero"`
}

// The runners.
const (
	Kind    = "kind"
	Docker  = "docker"
	Cluster = "cluster"
)

// Load is where the load, the actors and CoreDNS run.
type Load struct {
	// Runner is Kind, Docker or Cluster. Read fills in the default: Cluster with a Context, else Kind.
	Runner string `json:"runner,omitempty"`
	// Docker is the engine of a Kind or Docker runner. Empty is the servers' engine.
	Docker string `json:"docker,omitempty"`
	// From holds the addresses that its queries come from, as the servers' host sees them. No other is answered.
	From []netip.Prefix `json:"from,omitempty"`
	// Nodes is how many nodes Kind makes. Zero is one.
	Nodes int `json:"nodes,omitempty"`

	// Context names an existing cluster in Kubeconfig. The current context is never used.
	Context    string    `json:"context,omitempty"`
	Kubeconfig unit.File `json:"kubeconfig,omitempty"`
	// Namespace is made for the pods there. Empty is dnslab.
	Namespace string `json:"namespace,omitempty"`
	// Registry is where the pods' images are pushed for that cluster to pull. Without one, its nodes must hold them.
	Registry string `json:"registry,omitempty"`
}

// Apart reports whether the load reaches the servers over a real network, at Servers.Address.
func (e Environment) Apart() bool {
	return e.Load.Runner == Cluster || e.Load.Docker != "" && e.Load.Docker != e.Servers.Docker
}

// Allowed is the seal's allow-list: the addresses outside the lab that the load may reach.
func (e Environment) Allowed() (allowed []netip.Addr) {
	if e.Apart() {
		allowed = append(allowed, e.Servers.Address)
	}
	if e.Own.Permit() == nil {
		allowed = append(allowed, e.Own.Address)
	}
	return allowed
}

// String says in a few words where the parts run.
func (e Environment) String() string {
	const usual = "your Docker engine"
	text := "servers on " + cmp.Or(e.Servers.Docker, usual) + ", load in "
	switch e.Load.Runner {
	case Cluster:
		return text + "the cluster " + e.Load.Context
	case Docker:
		text += "plain containers"
	default:
		text += "Kind"
	}
	if e.Apart() {
		text += " on " + e.Load.Docker
	}
	return text
}

// Describe says in one line where each part runs.
func (e Environment) Describe() string {
	servers := cmp.Or(e.Servers.Docker, "the usual engine")
	text := fmt.Sprintf("servers on %s, load by the runner %s on %s", servers, e.Load.Runner, cmp.Or(e.Load.Context, e.Load.Docker, "the same"))
	if e.Apart() {
		text += fmt.Sprintf(", DNS at %s for %v", e.Servers.Address, e.Load.From)
	}
	if e.Own != nil {
		text += fmt.Sprintf(", your own server at %s", e.Own.Address)
		if !slices.Contains(e.Allowed(), e.Own.Address) {
			text += " (not confirmed)"
		}
	}
	return text
}
