package run

import (
	"context"
	"fmt"

	"dnslab/internal/lab"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// Scene is the lab, set up for a scenario, with no load on it.
type Scene struct {
	// Pod is the first load pod.
	Pod     *lab.Party
	Servers map[string]server.Config
	Zone    zone.Zone
	Load    load.Spec
}

// Set starts a scenario's servers, after Prepare, for a caller who wants to look at them.
func (b *Bench) Set(ctx context.Context, plan *plan.Plan, s plan.Scenario) (Scene, error) {
	st, err := b.setUp(ctx, plan.Study, s)
	if err != nil {
		return Scene{}, fmt.Errorf("setting up the scenario %s: %w", s.ID, err)
	}
	scene := Scene{Pod: st.generators[0], Servers: map[string]server.Config{}, Zone: st.zone, Load: st.spec}
	for _, p := range st.servers {
		scene.Servers[p.name] = p.config
	}
	return scene, nil
}

// Once runs a single trial, in place of Execute, and stores it in dir even if it failed.
func (b *Bench) Once(ctx context.Context, plan *plan.Plan, slot plan.Slot, dir string) (record.Trial, error) {
	if err := b.open(ctx, plan, dir); err != nil {
		return record.Trial{}, err
	}
	t := b.trial(ctx, plan, slot)
	if ctx.Err() != nil {
		return t, ctx.Err()
	}
	return t, b.Run.Add(dir, t)
}
