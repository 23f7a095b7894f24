package study

import (
	"dnslab/internal/actor"
	"dnslab/internal/catalog"
	"dnslab/internal/plan"
	"dnslab/internal/x/document"
)

// checkClusterDNS refuses what only a cluster's DNS can have, in a scenario that has none on its path.
func (p *planner) checkClusterDNS(s plan.Scenario, n *document.Node) {
	throughCoreDNS := s.Servers["coredns"] != nil
	switch at := n.Near("upstream_rtt"); {
	case s.UpstreamRTT == 0:
	case !throughCoreDNS:
		p.Add(at, "upstream_rtt is between CoreDNS and BIND: set load.target to coredns, or use rtt")
	case s.RTT > 0:
		p.Add(at, "a node adds one round-trip time at once: remove rtt or upstream_rtt")
	case s.UpstreamRTT >= 2*second:
		p.Add(at, "CoreDNS waits 2s for its upstream, so with an upstream_rtt of %s no answer comes: lower it", s.UpstreamRTT)
	case s.Load.Timeout > 0 && s.UpstreamRTT >= s.Load.Timeout:
		p.Add(at, "with an upstream_rtt of %s no answer comes within the timeout of %s: lower one, or raise the other", s.UpstreamRTT, s.Load.Timeout)
	}
	for kind := range s.Actors {
		if catalog.Actors[kind].Pod() == actor.ApplicationPod && !throughCoreDNS {
			p.Add(n.Near("actors", kind), "the actor %s asks the server in a pod's resolv.conf: set load.target to coredns or node-local", kind)
		}
	}
}
