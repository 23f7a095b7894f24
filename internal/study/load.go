package study

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/actor"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/trial/own"
	"dnslab/internal/x/document"
)

// settleLoad fills in the defaults that depend on other keys, and checks the load's queries.
func (p *planner) settleLoad(l *plan.Load, expect *plan.Expect, n *node) {
	if l.Replay != nil && len(l.Replay.Mix) == 0 {
		l.Replay.Mix = nil
	}
	if l.Fit != nil && l.Fit.Times == 0 {
		l.Fit = nil
	}
	if l.Stub && !n.Has("timeout") {
		l.Timeout = load.StubTimeout
	}
	if expect.Rcodes == nil && l.Target == plan.Own {
		// A server that refuses the pods does so quickly, and must not pass for a fast one.
		expect.Rcodes = []string{"NOERROR", "NXDOMAIN"}
	} else if expect.Rcodes == nil && l.Queries == "" {
		expect.Rcodes = []string{"NOERROR"}
	}
	p.checkQueries(l, n)
	if r := l.Replay; r != nil {
		// Only the environment knows what a server of the user's can be asked from, and over.
		ours := l.Target != plan.Own
		if !n.Has("replay", "own_addresses") {
			r.OwnAddresses = ours && !l.FromClients
		}
		if !n.Has("replay", "recorded_transports") {
			r.RecordedTransports = ours && !n.Has("transport") && r.Mix == nil && r.Synthetic == nil && p.study.streams[l.Queries]
		}
	}
}

// shapeOf is the load as an engine gets it. A search sets the rate of each step.
func shapeOf(s plan.Scenario) load.Shape {
	shape := s.Load.Shape
	if s.Search != nil {
		shape.Rate = s.Search.From
	}
	return shape
}

// checkEngine says why an engine cannot send the scenario's main load.
func checkEngine(s plan.Scenario, engine string) error {
	switch can := catalog.Can(engine); {
	case s.Own() && own.CheckEngine(engine) != nil:
		return own.CheckEngine(engine)
	case !can.Phases && len(s.Phases)+len(s.Loads) > 0:
		return fmt.Errorf("the engine %s cannot send a scenario with phases or loads: use the native engine", engine)
	case s.Load.FromClients && !can.FromClients:
		return fmt.Errorf("the engine %s cannot send from_clients: use the native engine", engine)
	case engine != plan.NoEngine:
		return catalog.Engines[engine].Check(shapeOf(s))
	case s.Search != nil || s.SweepOf != "":
		return errors.New("the engine none sends nothing, so it cannot search or sweep")
	}
	return nil
}

// checkClients says what is wrong with where a scenario's queries come from.
func checkClients(s plan.Scenario) error {
	kind := catalog.Servers[s.Load.Target]
	enclosed := kind != nil && kind.Enclosed
	for _, l := range s.AllLoads() {
		switch {
		case enclosed && l.Queries == "" && l.Engine != plan.NoEngine:
			return fmt.Errorf("the target %s has no zone that dnslab knows, so each load needs queries", kind.Name)
		case l.FromClients != s.Load.FromClients:
			return errors.New("from_clients must be the same for all the loads of a scenario")
		}
	}
	switch {
	case s.Load.FromClients && !enclosed:
		return errors.New("from_clients needs the target custom, whose network alone has every address")
	case s.Load.FromClients && (s.Pods > 1 || s.RTT > 0 || len(s.Actors) > 0):
		return errors.New("from_clients sends from beside the server, so it cannot have pods, rtt or actors")
	}
	return nil
}

// checkLoad also chooses the engine where the file does not.
func (p *planner) checkLoad(points []plan.Scenario, n *node) {
	l, at := points[0].Load, n.Near("load")
	if l.Engine != plan.NoEngine && !p.checkTarget(l, at) {
		return
	}
	refusal := func(check func(plan.Scenario) error) error {
		for _, s := range points {
			if err := check(s); err != nil {
				return err
			}
		}
		return nil
	}
	if err := refusal(func(s plan.Scenario) error { return shapeOf(s).Validate() }); err != nil {
		p.addLoadProblems(at, err)
		return
	}
	// One engine for all, so that scenarios which a claim compares differ in nothing else.
	engine := cmp.Or(l.Engine, load.DefaultEngine)
	if p.options.Engine == "" || engine == plan.NoEngine {
		p.addLoadProblems(at, refusal(func(s plan.Scenario) error { return checkEngine(s, engine) }))
	}
	for i := range points {
		s := &points[i]
		s.Load.Engine = engine
		// The native engine has one thread, and takes more cores through more pods.
		if l.Engine+p.options.Engine == "" && l.Threads > 1 && s.Pods == 0 && !s.Own() {
			s.Pods, s.Load.Threads = min(l.Threads, plan.MaxPods), 0
		}
	}
}

// checkTarget reports whether the load's server listens on every transport that it uses.
func (p *planner) checkTarget(l plan.Load, n *node) bool {
	used := []load.Transport{l.Transport}
	if l.Replay != nil {
		used = slices.AppendSeq(used, maps.Keys(l.Replay.Mix))
		if l.Queries == "" && l.Replay.Synthetic == nil {
			p.Add(n.Near("replay"), "a replay needs a capture: name one in load.queries, or have traffic made up with replay.synthetic")
		}
	}
	// Only the environment knows where a server of the user's listens.
	if l.Target == plan.Own {
		return true
	}
	ports := catalog.Servers[l.Target].Ports
	for _, transport := range used {
		if transport = l.PortFor(transport); ports[transport] == 0 {
			var offered []string
			for _, t := range slices.Sorted(maps.Keys(ports)) {
				offered = append(offered, string(t))
			}
			p.Add(n.Near("transport"), "%s does not listen on %s: %s", l.Target, transport, document.Suggest("", offered))
			return false
		}
	}
	return true
}

// addLoadProblems reports each line of an error, if there is one, at the first key of the load that it names.
func (p *planner) addLoadProblems(n *node, err error) {
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			p.Add(n.Named(line), "%s", line)
		}
	}
}

// checkOwn reports what own.Check would find. n is the scenario, and written is n without the defaults.
func (p *planner) checkOwn(s plan.Scenario, n, written *node) {
	p.addLoadProblems(n, own.CheckSetup(s))
	p.addLoadProblems(n.Near("load"), own.CheckLoad(s.Load, s.Search != nil || n.Has("sweep")))
	for name, l := range s.Loads {
		p.addLoadProblems(n.Near("loads", name), own.CheckLoad(l.Load, false))
	}
	for _, key := range []string{"servers", "server_cores", "instance"} {
		if written.Has(key) {
			p.Add(written.Near(key), "%s cannot be used with a server of your own, since dnslab never configures that: remove it", key)
		}
	}
	if scale := p.study.root.Get("scale"); scale != nil && !scale.Null() {
		p.Add(scale, "scale loads a server as fast as it answers, so it cannot be in a study of a server of your own: remove it")
	}
}

// OwnMaxRate is the parameter that takes the value of Options.OwnMaxRate, in a study that declares it.
const OwnMaxRate = "own_max_rate"

// checkClusterDNS refuses what only a cluster's DNS can have, in a scenario that has none on its path.
func (p *planner) checkClusterDNS(s plan.Scenario, n *document.Node) {
	throughCoreDNS := s.Servers["coredns"] != nil
	switch at := n.Near("upstream_rtt"); {
	case s.UpstreamRTT == 0:
	case !throughCoreDNS:
		p.Add(at, "upstream_rtt is between CoreDNS and BIND: set load.target to coredns, or use rtt")
	case slices.Contains(s.Path(), "nsd") || isStock(s):
		p.Add(at, "upstream_rtt cannot be used with fallback or stock: schedule the fault slow for bind")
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

func isStock(s plan.Scenario) bool {
	settings, _ := catalog.Servers["coredns"].Decode(s.Servers["coredns"]) // A mistake in them is reported with them.
	_, stock := settings.(server.Replicated).Pods()
	return stock
}
