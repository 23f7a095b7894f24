package study

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"dnslab/internal/agent/delay"
	"dnslab/internal/catalog"
	"dnslab/internal/plan"
	"dnslab/internal/record/acted"
	"dnslab/internal/server"
	"dnslab/internal/unit"
)

// addFaults comes after addActors, since a pause is one too.
func (p *planner) addFaults(s *plan.Scenario, faults []plan.Fault, n *node) {
	entries := n.Get("faults").Elements()
	if len(entries) != len(faults) {
		p.incomplete = true
		return
	}
	for i, f := range faults {
		f.Server = cmp.Or(f.Server, s.Load.Target)
		if f.Do == plan.Drop && !entries[i].Has("share") {
			f.Share = 1
		}
		if f.At < s.Load.Warmup && entries[i].Has("at") {
			p.Add(entries[i].Near("at"), "at counts from the load's start, so %s is within the warm-up of %s, where no failure is counted",
				f.At, s.Load.Warmup)
		}
		s.Faults = append(s.Faults, f)
	}
	s.SpellOutPause()
	entries = append(slices.Clip(entries), n.Near("actors", plan.PauseKey))
	for i, f := range s.Faults {
		// A server of the user's is refused with all else that it cannot have.
		if f.Do != "" && !s.Own() {
			p.addLoadProblems(entries[i], checkFault(*s, i))
		}
	}
}

// checkFault says what is wrong with one of a scenario's faults.
func checkFault(s plan.Scenario, i int) error {
	f := s.Faults[i]
	kind := catalog.Servers[f.Server]
	if kind == nil || !slices.Contains(s.Path(), f.Server) {
		return fmt.Errorf("server is %q, and a fault can only strike one that the scenario runs: choose from %v", f.Server, s.Path())
	}
	settings, _ := kind.Decode(s.Servers[f.Server]) // A mistake in them is reported with them.
	replicas, stock := 1, false
	if r, ok := settings.(server.Replicated); ok {
		replicas, stock = r.Pods()
	}
	switch {
	case f.Do == plan.Reload && kind.Reload.Signal == "":
		return fmt.Errorf("dnslab cannot reload %s: use restart", f.Server)
	case (f.Do == plan.Rollout || f.Do == plan.Resize) && !stock:
		return fmt.Errorf("a %s needs CoreDNS as a stock Deployment: strike coredns, and set stock: true among its settings", f.Do)
	case f.EndsProcess() && replicas > 1 && !stock:
		return errors.New("only Kubernetes would take a replica that has ended out of the Service: set stock: true for coredns")
	case f.Do == plan.Stop && stock:
		return errors.New("a Deployment starts a pod again by itself: use restart, or scale it down")
	case f.Replica > 0 && (f.OnLeg() || f.Do == plan.Rollout || f.Do == plan.Resize):
		return fmt.Errorf("replica has no effect on a %s: remove it", f.Do)
	case f.Do != plan.Freeze && (s.Load.HoldIdle || s.Actors[acted.LookupKind] != nil):
		return errors.New("hold_idle and the actor lookup take an outage for a broken trial: send a rate, with load.stub for look-ups")
	case f.Replica > replicas:
		return fmt.Errorf("replica is %d, and %s has %d", f.Replica, f.Server, replicas)
	}
	return cmp.Or(checkFaultKeys(f, stock), checkFaultTimes(s, i), checkLeg(s, f, kind))
}

func checkFaultKeys(f plan.Fault, stock bool) error {
	endsByItself := f.Do == plan.Restart || f.Do == plan.Reload || f.Do == plan.Rollout || f.Do == plan.Kill && stock
	for _, key := range []struct {
		name, example string
		given, needed bool
	}{
		{"for", "5s", f.For != 0, !endsByItself},
		{"share", "5%", f.Share != 0, f.Do == plan.Drop},
		{"delay", "200ms", f.Delay != 0, f.Do == plan.Slow},
		{"replicas", "1", f.Replicas != nil, f.Do == plan.Resize},
	} {
		if key.needed && !key.given {
			return fmt.Errorf(`%s is missing or zero, and this %s needs it, as in "%[1]s: %[3]s"`, key.name, f.Do, key.example)
		} else if key.given && !key.needed {
			return fmt.Errorf("%s has no effect on this %s: remove it", key.name, f.Do)
		}
	}
	if f.At < 0 || f.For < 0 || f.Delay < 0 || f.Delay.Std() > delay.MaxRTT || f.Share < 0 || f.Share > 1 {
		return fmt.Errorf("no time may be negative, a delay may be up to %s, and a share up to 100%%", delay.MaxRTT)
	}
	return nil
}

func checkFaultTimes(s plan.Scenario, i int) error {
	f := s.Faults[i]
	switch {
	case s.Search != nil || s.Load.Duration == 0:
		return errors.New("a fault needs one load of a set length: give load.duration, and no search")
	case f.At+f.For >= s.End():
		return fmt.Errorf("the fault ends at %s, and the load at %s with its warm-up: the server must be back before that",
			f.At+f.For, s.End())
	}
	for _, other := range s.Faults[:i] {
		// The legs to all pods pass through one queue.
		onNode := func(f plan.Fault) bool {
			return f.OnLeg() && catalog.Servers[f.Server] != nil && catalog.Servers[f.Server].InPod()
		}
		same := other.Server == f.Server && other.OnLeg() == f.OnLeg() || onNode(f) && onNode(other)
		if same && other.At < clearAt(f) && f.At < clearAt(other) {
			return fmt.Errorf("this fault meets the one at %s: leave half a second between them, and any delay", other.At)
		}
	}
	return nil
}

func checkLeg(s plan.Scenario, f plan.Fault, kind *server.Kind) error {
	switch {
	case f.OnLeg() && s.Load.FromClients:
		return fmt.Errorf("from_clients sends from beside the server, so there is no leg to %s", f.Do)
	case f.OnLeg() && kind.InPod() && s.RTT+s.UpstreamRTT > 0:
		return fmt.Errorf("a node holds packets back for one purpose at once: remove rtt and upstream_rtt, or this %s", f.Do)
	}
	return nil
}

// clearAt is when a fault leaves room for the next.
func clearAt(f plan.Fault) unit.Duration { return f.At + f.For + f.Delay + second/2 }
