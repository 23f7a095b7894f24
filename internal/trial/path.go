package trial

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// path is the Target of a scenario whose servers the lab runs.
type path struct{ *Series }

// Path returns the target of any scenario whose servers the lab runs.
func (r *Series) Path() Target { return path{r} }

// Start implements Target. It begins with the last server, whose settings decide the zone.
func (p path) Start(ctx context.Context, up *Setup) error {
	up.Servers = make([]server.Running, len(up.path))
	var behind server.Running
	for i, in := range slices.Backward(up.path) {
		launch := server.Launch{CPUs: up.cores[in.Machine.ID].upstream, Behind: behind.Serial, FromClients: up.Scenario.Load.FromClients}
		if i == 0 {
			launch.CPUs = up.cores[in.Machine.ID].server
		}
		settings, err := in.Kind.Decode(up.Scenario.Servers[in.Kind.Name])
		if varied, ok := settings.(server.Varied); ok {
			varied.Vary(up.seed)
		}
		authority, isAuthority := settings.(server.Authority)
		if err == nil && isAuthority && i == len(up.path)-1 {
			up.Zone, err = authority.Load()
		}
		if err == nil {
			env := in.Env(behind.Instance, up.Zone, len(launch.CPUs))
			if r, ok := settings.(server.Redundant); ok && r.Second() != "" {
				env.Upstream, env.Second = up.Servers[i+2].FromPods, env.Upstream
			}
			env.Profiled = up.Profiled && i == 0
			launch.Config, err = server.Render(settings, env)
		}
		if err != nil {
			return err
		}
		// Two processes of one configuration differ, so a block's rounds each need new ones. That, like a cold
		// start, spares only an authority behind the server under test.
		s := up.Scenario
		restarts := s.Restart && i == 0 || (s.ColdStart || s.Arm != nil) && (i == 0 || !isAuthority)
		if behind, err = p.start(ctx, in.ID, launch, restarts && !up.Rehearsal); err != nil {
			return err
		}
		up.Servers[i] = behind
		up.adopt(behind)
	}
	if up.Endpoint = behind.FromPods; up.Scenario.Load.FromClients {
		up.Endpoint = behind.Inside()
	}
	return nil
}

func (p path) start(ctx context.Context, id server.ID, launch server.Launch, fresh bool) (server.Running, error) {
	// A socket keeps the busy_read that it was opened under.
	fresh = fresh || p.spoiled[id] || !maps.Equal(p.startedUnder[id], p.host)
	p.spoiled[id], p.startedUnder[id] = false, p.host
	return p.Servers.Start(ctx, id, launch, fresh)
}

// adopt takes in what a started server brings beside itself.
func (up *Setup) adopt(s server.Running) {
	if s.Config.Lists != nil {
		lists := maps.Clone(s.Config.Lists)
		maps.Copy(lists, up.Zone.Lists)
		up.Zone.Lists = lists
	}
	if s.Config.Stock {
		up.warn("The pods of a stock Deployment have no cores of their own, and their CPU time and memory are not measured.")
	} else if ways := max(1, s.Config.Replicas) * max(1, s.Config.Sockets); ways > len(s.CPUs) {
		up.warn(fmt.Sprintf("The replicas of %s listen on more sockets (%d) than they have cores (%d), "+
			"so they take turns and can show no gain in throughput.", s.Kind.Name, ways, len(s.CPUs)))
	}
}

func (path) Admit(_ context.Context, _ *agent.Agent, spec *load.Spec, _ int) error {
	spec.CAFile, spec.ServerName = server.CAFile, server.TLSName
	return nil
}

func (p path) Around(ctx context.Context, up *Setup, t *record.Trial, work func() error) error {
	if up.faults != nil {
		// What a server has learnt of its upstream's health, or has lost from its cache, must not reach the next trial.
		defer func() {
			for _, s := range up.Servers {
				p.spoiled[s.ID] = true
			}
		}()
	}
	// Priming has a time limit, which arms must not share.
	p.priming.Lock()
	err := up.prime(ctx, t)
	if p.priming.Unlock(); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	// A cold start had no priming to show the truncation that its engine cannot see.
	if s := up.Scenario; s.ColdStart && !catalog.Can(s.Load.Engine).ReadsReplies {
		if err := up.fillCache(ctx, t); err != nil {
			return err
		}
	}
	tested := up.Servers[0]
	if t.Outcome.Total.Unanswered() == 0 || p.isSpoiled(tested.ID) {
		return nil
	}
	// A server that hangs keeps its process and may still give its counters, so it looks like loss.
	if err := up.reach(ctx); err != nil {
		t.Fault = record.FaultServer
		return fmt.Errorf("%s stopped answering: %w", tested.Kind.Name, err)
	}
	return nil
}

// Measure implements Target. A rate limit holds a load against its client for some seconds, so a
// server that has limited one starts anew before the next.
func (p path) Measure(ctx context.Context, up *Setup, t *record.Trial, send func() error) error {
	for i, s := range up.Servers {
		if !p.isSpoiled(s.ID) {
			continue
		}
		s.MidTrial = true
		anew, err := p.start(ctx, s.ID, s.Launch, true)
		if err != nil {
			return err
		}
		up.Servers[i] = anew
		if err := up.prime(ctx, t); err != nil {
			return err
		}
	}
	err := send()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range up.Servers {
		p.spoiled[s.ID] = t.Servers[s.Kind.Name].Counters[counter.RateLimited] > 0
	}
	return err
}

func (p path) isSpoiled(id server.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spoiled[id]
}
