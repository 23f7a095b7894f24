package trial

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"dnslab/internal/agent/delay"
	"dnslab/internal/load"
	"dnslab/internal/monitor"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/unit"
)

// Series runs trials on a lab, one after another, and holds what each leaves to the next.
type Series struct {
	Servers Servers
	Pods    Pods
	Host    Host
	Feed    *monitor.Feed
	// OnInterval follows each main load.
	OnInterval func(load.Interval)

	// mu keeps the arms of a block apart, in spoiled and in OnInterval.
	mu, priming sync.Mutex

	queries map[queriesKey]queries
	// captureRates holds the mean rate of each capture that has been read.
	captureRates map[unit.File]float64
	// host holds the kernel settings in force, and startedUnder those that each instance last started under.
	host         map[string]int
	startedUnder map[server.ID]map[string]int
	// spoiled marks the instances that must start anew, though their configuration is the same.
	spoiled map[server.ID]bool
	// idle is the host's power at rest, in watts, as it was at idleAt.
	idle   float64
	idleAt time.Time
}

// NewSeries has run no trial yet.
func NewSeries(servers Servers, pods Pods, host Host, feed *monitor.Feed) *Series {
	return &Series{
		Servers: servers, Pods: pods, Host: host, Feed: feed, OnInterval: func(load.Interval) {},
		queries: map[queriesKey]queries{}, captureRates: map[unit.File]float64{},
		startedUnder: map[server.ID]map[string]int{}, spoiled: map[server.ID]bool{},
	}
}

// Job is a scenario to run.
type Job struct {
	Study    string
	Scenario plan.Scenario
	Target   Target
	// Factor slows its replays. Zero leaves them as they are.
	Factor float64
	// Capacities holds what each scenario answered that a load is fitted to.
	Capacities map[string]float64
	// Rehearsal leaves running a server that the scenario would restart for a trial.
	Rehearsal bool
	// Compared is set for a side of a change.
	Compared Comparison
	// Profiled has the server under test sampled.
	Profiled bool
	// seed is the round's.
	seed uint64
}

// Rehearse starts a job's configuration, and adds the versions of its programs. A mistake in it so shows
// before any load, in the server's own words.
func (r *Series) Rehearse(ctx context.Context, job Job, versions map[string]string) error {
	job.Rehearsal = true
	up, err := r.SetUp(ctx, job)
	if err == nil {
		err = up.proveResolvers(ctx)
	}
	if err != nil {
		return err
	}
	for _, s := range up.Servers {
		name := s.Name()
		if s.Config.Image != "" {
			name += " in " + s.Config.Image
		}
		if versions[name] != "" || s.Config.VersionCommand == nil {
			continue
		}
		output, err := s.Agents[0].Output(ctx, s.Config.VersionCommand)
		if err != nil {
			return err
		}
		versions[name], _, _ = strings.Cut(output, "\n")
	}
	if engine := job.Scenario.Load.Engine; engine != plan.NoEngine {
		versions[engine], err = up.Generators[0].EngineVersion(ctx, engine)
	}
	return err
}

// delayed is offer under the scenario's round-trip time, which is either the pods' or CoreDNS's.
func (r *Series) delayed(ctx context.Context, up *Setup, t *record.Trial) error {
	s := up.Scenario
	config := delay.Config{RTT: cmp.Or(s.UpstreamRTT, s.RTT).Std(), CPUs: up.cpusOf(up.Generators[0])}
	if config.RTT == 0 {
		return r.offer(ctx, up, t)
	}
	pods := up.senders()
	outside := slices.IndexFunc(up.Servers, func(s server.Running) bool { return !s.Kind.InPod() })
	if s.UpstreamRTT > 0 && outside > 0 {
		pods, config.To = up.Servers[outside-1].Agents, netip.PrefixFrom(up.Servers[outside].FromPods.Host, 32)
	} else {
		config.From = up.clientRanges()
	}
	stop, err := r.Pods.Delay(ctx, config, pods)
	if err != nil {
		return err
	}
	err = r.offer(ctx, up, t)
	warnings, stopErr := stop()
	t.Warnings = append(t.Warnings, warnings...)
	return errors.Join(err, stopErr)
}

// offer sends the scenario's load, or the loads of its search.
func (r *Series) offer(ctx context.Context, up *Setup, t *record.Trial) (err error) {
	s := up.Scenario
	t.Fault = record.FaultLoad
	send := r.measure
	if up.Profiled {
		send = r.profile
	}
	measure := func(spec load.Spec) error {
		return up.Target.Measure(ctx, up, t, func() error { return send(ctx, up, spec, t) })
	}
	if s.Search == nil {
		return measure(up.Load)
	}
	t.Search, err = search(*s.Search, s.Expect.Rcodes, func(rate float64, confirm bool) (load.Spec, load.Outcome, error) {
		if up.Load.RandomLabel {
			up.Load.Seed = vary(up.Load.Seed, "step")
		}
		spec := up.Load
		spec.Rate = unit.Rate(rate)
		if !confirm {
			spec.Duration = s.Search.Step
		}
		err := measure(spec)
		return spec, t.Outcome, err
	})
	return err
}

// sow gives each load and actor its seed. Random names differ between scenarios too, since a cache
// may outlive a trial.
func (up *Setup) sow(seed uint64, scenario string) {
	own := func(spec load.Spec, seed uint64) uint64 {
		if spec.RandomLabel {
			return vary(seed, scenario)
		}
		return seed
	}
	up.Load.Seed = own(up.Load, seed)
	for i, f := range up.further {
		up.further[i].spec.Seed = own(f.spec, vary(seed, f.name))
	}
	for i := range up.actors {
		up.actors[i].act.Seed = vary(seed, scenario)
	}
}

// vary makes another seed, small enough to survive any JSON reader.
func vary(seed uint64, name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return (seed*0x9e3779b97f4a7c15 ^ h.Sum64()) >> 12
}
