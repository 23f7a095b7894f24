package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/actor"
	"dnslab/internal/catalog"
	"dnslab/internal/lab"
	"dnslab/internal/lab/runner"
	"dnslab/internal/plan"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// needsCluster names what in a scenario needs a Kubernetes cluster of the lab's own, or returns nothing.
func needsCluster(s plan.Scenario) string {
	for _, name := range catalog.Path(s.Load.Target, s.Servers) {
		if clustered, ok := catalog.Servers[name].(server.Clustered); ok {
			if what := clustered.NeedsCluster(s.Servers[name]); what != "" {
				return what
			}
		}
	}
	for kind := range s.Actors {
		if known := catalog.Actors[kind]; known != nil && known.Pod() == actor.ApplicationPod {
			return "a pod's search path"
		}
	}
	return ""
}

// lacksCluster says why the lab's runner cannot give a scenario its cluster, or returns nothing.
func (b *Bench) lacksCluster(s plan.Scenario) string {
	if what := needsCluster(s); what != "" && !b.Link.OwnsCluster() {
		return "it needs " + what + ", and so a Kubernetes cluster that dnslab may change: use the runner kind"
	}
	if s.Load.Target == runner.NodeLocal && loadPods(s) > 1 && b.Link.Environment.Load.Nodes > 1 {
		return "only the first load pod's node has a node-local cache: use one pod, or one node"
	}
	return ""
}

// adopt takes in what a started server brings beside itself.
func (st *stage) adopt(p *party) {
	p.replicas = p.Replicas
	if p.config.Lists != nil {
		lists := maps.Clone(p.config.Lists)
		maps.Copy(lists, st.zone.Lists)
		st.zone.Lists = lists
	}
	if ways := max(1, p.config.Replicas) * max(1, p.config.Sockets); ways > len(p.cpus) {
		st.warnings = append(st.warnings, fmt.Sprintf("The replicas of %s listen on more sockets (%d) than they have cores (%d), so they take turns and can show no gain in throughput.",
			p.name, ways, len(p.cpus)))
	}
}

// pods returns the server's own, and its further replicas.
func (p party) pods() []*lab.Party { return slices.Concat([]*lab.Party{p.Party}, p.replicas) }

// counters adds up those of the server's replicas.
func (p party) counters(ctx context.Context) (counter.Values, error) {
	all := counter.Values{}
	for _, pod := range p.pods() {
		own, err := catalog.Servers[p.name].Counters(ctx, pod.Get)
		if err != nil {
			return nil, err
		}
		for name, value := range own {
			all[name] += value
		}
	}
	return all, nil
}

// delay starts a scenario's round-trip time, which is either the pods' or CoreDNS's.
func (b *Bench) delay(ctx context.Context, st *stage, s plan.Scenario) (stop func() ([]string, error), err error) {
	if i := slices.IndexFunc(st.servers, func(p party) bool { return p.name == runner.CoreDNS }); i >= 0 && s.UpstreamRTT > 0 {
		return b.Link.DelayTo(ctx, st.servers[i+1].name, s.UpstreamRTT.Std(), st.generatorCPUs, st.servers[i].pods()...)
	}
	return b.Link.Delay(ctx, s.RTT.Std(), st.generatorCPUs, st.senders()...)
}
