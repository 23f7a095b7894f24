package instance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/actor"
	"dnslab/internal/catalog"
	"dnslab/internal/lab/environment"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// ErrUnsealed refuses what could send a query outside, in a cluster of the user's where nothing would stop it.
var ErrUnsealed = errors.New("this cluster does not enforce NetworkPolicy, so its pods are not sealed")

// SealedInstead says what to do about ErrUnsealed.
const SealedInstead = "use a cluster whose network plugin enforces it, or the runner kind"

// Lacks says why the lab cannot run a scenario, which is then skipped, or returns nothing.
func (s *Servers) Lacks(scenario plan.Scenario) string {
	usersCluster, target := s.Environment.Load.Runner == environment.Cluster, catalog.Servers[scenario.Load.Target]
	switch what := NeedsCluster(scenario); {
	case what != "" && s.cluster() == nil:
		return "it needs " + what + ", and so a Kubernetes cluster that dnslab may change: use the runner kind"
	case what != "" && target != nil && target.Enclosed && s.Environment.Apart():
		return "it needs " + what + ", which the servers' host cannot reach: use one host"
	case scenario.Metered && s.meter == nil:
		return "it needs an energy meter, and the lab can read no RAPL on the servers' host"
	case target != nil && !target.InPod() && s.whyNoRoom(scenario.Load.Shape) != "":
		return s.whyNoRoom(scenario.Load.Shape)
	case target != nil && target.OnNode && scenario.LoadPods() > 1 && s.Environment.Load.Nodes > 1:
		return "only the first load pod's node has a node-local cache: use one pod, or one node"
	case s.Unsealed && len(actorPods(scenario)) > 0:
		return fmt.Sprintf("%v, and a real client may ask servers of its own choosing", ErrUnsealed)
	case usersCluster && scenario.RTT+scenario.UpstreamRTT > 0:
		return "it adds a round-trip time, which takes a privilege that dnslab does not ask of your cluster"
	case usersCluster && slices.ContainsFunc(scenario.Faults, func(f plan.Fault) bool { return f.OnLeg() && catalog.Servers[f.Server].InPod() }):
		return "it drops or slows packets between pods, which takes a privilege that dnslab does not ask of your cluster"
	case usersCluster && whyTooMuchChurn(scenario, s.churnPerPod()) != "":
		return whyTooMuchChurn(scenario, s.churnPerPod())
	}
	return s.Missing[loadPod(scenario.Load.Engine)]
}

// whyNoRoom says why the servers' machine cannot hold a load's connections, or returns nothing.
func (s *Servers) whyNoRoom(l load.Shape) string {
	// An encrypted connection takes about this much at each end.
	const bytesEach = 60e3
	bytes := bytesEach * float64(l.Connections) * lo.Ternary(s.Environment.Apart(), 1.0, 2)
	switch {
	case overTCP(l.Transport) && uint64(l.Connections) >= s.machine.OpenFiles:
		return fmt.Sprintf("it holds %d connections, and a server here may open only %d files: raise the engine's limit (nofile)",
			l.Connections, s.machine.OpenFiles)
	case l.Transport.Encrypted() && bytes > float64(s.machine.MemoryBytes):
		return fmt.Sprintf("its %d connections take about %.1f GB, and the servers' machine has %.1f GB",
			l.Connections, bytes/1e9, float64(s.machine.MemoryBytes)/1e9)
	}
	return ""
}

// settingsOf returns those of each server on a scenario's path. Starting one reports any mistake in them.
func settingsOf(s plan.Scenario) (all []server.Settings) {
	for _, name := range s.Path() {
		settings, _ := catalog.Servers[name].Decode(s.Servers[name])
		all = append(all, settings)
	}
	return all
}

// NeedsCluster names what in a scenario needs a Kubernetes cluster of the lab's own, or returns nothing.
func NeedsCluster(s plan.Scenario) string {
	for _, settings := range settingsOf(s) {
		if clustered, ok := settings.(server.Clustered); ok && clustered.NeedsCluster() != "" {
			return clustered.NeedsCluster()
		}
	}
	for kind := range s.Actors {
		if catalog.Actors[kind].Pod() == actor.ApplicationPod {
			return "a pod's search path"
		}
	}
	return ""
}

// Admit gets the images and the addresses that a scenario needs, or says why it must not run.
func (s *Servers) Admit(ctx context.Context, scenario plan.Scenario) error {
	for _, settings := range settingsOf(scenario) {
		if pod, ok := settings.(server.Unconfined); ok && s.Unsealed && pod.WayOut() != "" {
			return fmt.Errorf("%w, and the Corefile's line %q could send queries outside: remove it, or %s",
				ErrUnsealed, pod.WayOut(), SealedInstead)
		}
	}
	for _, name := range actorPods(scenario) {
		if _, err := s.build(ctx, s.LoadStore, name); err != nil {
			return err
		}
	}
	// A cluster of the user's may have no room for a block's pods, which only starting them shows.
	tryPods := scenario.Arm != nil && s.Environment.Load.Runner == environment.Cluster
	if tryPods {
		if _, err := s.pods.Generators(ctx, scenario); err != nil {
			return err
		}
	}
	for _, id := range server.Path(scenario) {
		if catalog.Servers[id.Kind].InPod() {
			if tryPods {
				if _, err := s.Locate(ctx, id); err != nil {
					return err
				}
			}
			continue
		}
		located, err := s.Pool.Locate(id)
		if err != nil {
			return err
		}
		if len(located.FromPods.Ports) == 0 {
			return fmt.Errorf("the gateway between the hosts has no ports for instance %d of %s: "+
				"use fewer instances, or one host", id.Further+1, id.Kind)
		}
		if _, err := s.build(ctx, s.Store, located.Kind.Image); err != nil {
			return err
		}
	}
	return nil
}

// probeCorefile forwards nothing. cluster/seal.yaml opens its DNS port to the pods, and shuts its metrics.
const probeCorefile = "probe.invalid:53 {\n    prometheus :9153\n}\n"

// probeScript names the ports that it can reach. The first shows that a failure is the policy's doing.
const probeScript = `for port in 53 9153; do
	timeout 2 bash -c ': <"/dev/tcp/$0/$1"' "$0" $port 2>/dev/null && echo $port
done; true`

// PolicyHolds reports whether the pods' NetworkPolicy is enforced. It replaces CoreDNS's configuration.
func (s *Servers) PolicyHolds(ctx context.Context) (bool, error) {
	coreDNS, coreDNSErr := s.provide(ctx, CoreDNS)
	pod, podErr := s.pods.First(ctx)
	if err := errors.Join(coreDNSErr, podErr); err != nil {
		return false, err
	}
	config, err := coreDNS.Kind.Render(nil, coreDNS.Env(server.Instance{}, zone.Generate(), 1))
	if err != nil {
		return false, err
	}
	config.Files["Corefile"] = probeCorefile
	coreDNS.launched, coreDNS.Launch = "", server.Launch{Config: config, CPUs: slices.Concat(coreDNS.Machine.Cores...)}
	if err := s.restart(ctx, coreDNS); err != nil {
		return false, err
	}
	address := s.containers[coreDNS.Home].Address
	output, err := pod.Output(ctx, []string{"bash", "-c", probeScript, address.String()})
	if err != nil {
		return false, err
	}
	reached := strings.Fields(output)
	if !slices.Contains(reached, "53") {
		return false, fmt.Errorf("%s cannot reach CoreDNS at %s: check the cluster's pod network", pod.Name(), address)
	}
	return len(reached) == 1, nil
}
