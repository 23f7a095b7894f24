package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/monitor"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// moment is when a sample is taken. Listing sockets is dear, so only some do.
type moment struct {
	at      time.Duration
	sockets bool
}

// moments are each second, the end of the warm-up, the borders of phases and further loads, and the end.
func moments(spec load.Spec, others []further) []moment {
	// A replay with no duration ends with its capture, at any time.
	warm, length := spec.Warmup.Std(), cmp.Or(spec.Duration.Std(), load.MaxDuration)
	end := warm + length
	if !spec.InTurns {
		// A little early, so that the load is still on when the request arrives.
		end -= min(150*time.Millisecond, length/4)
	}
	starts := []time.Duration{warm}
	var ends []time.Duration
	for _, p := range spec.Phases {
		starts, ends = append(starts, p.From.Std()), append(ends, p.To.Std())
	}
	for _, f := range others {
		starts, ends = append(starts, f.start), append(ends, f.start+f.spec.Duration.Std())
	}
	all := []moment{{end, true}}
	for _, at := range slices.Concat(starts, ends) {
		if at < end {
			all = append(all, moment{at: at})
		}
	}
	for at := time.Duration(0); at < warm; at += time.Second {
		all = append(all, moment{at: at})
	}
	// An engine's intervals count from the end of the warm-up too, so a slot's CPU and answers are of the same second.
	for at := warm; at < end-time.Second/2; at += time.Second {
		all = append(all, moment{at: at})
	}
	for i, m := range all {
		// A part's figures for sockets are those at its end.
		all[i].sockets = m.sockets || slices.Contains(ends, m.at) || m.at > warm && (m.at-warm)%(5*time.Second) == 0
	}
	slices.SortFunc(all, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	return slices.Compact(all)
}

// watcher reads the resources of a server's replicas through a load. That of the generators has only
// their Agents and CPUs.
type watcher struct {
	server.Running
	up *Setup
	// openEnded means that nobody knows when the load will end, so that the last sample is taken when it has.
	openEnded bool
	// base holds a server's counters before the load.
	base counter.Values
	// counting is held while a fault restarts the server.
	counting sync.Mutex
	feed     *monitor.Feed

	record record.Process
	// epoch is when the agent's clock read zero, by ours. The agent stamps each sample itself, since
	// under load a request takes a varying time to reach it.
	epoch time.Time
}

func (w *watcher) sample(ctx context.Context, sockets bool) (record.Sample, error) {
	if w.Config.Stock {
		return record.Sample{}, nil
	}
	samples, errs := make([]record.Sample, len(w.Agents)), make([]error, len(w.Agents))
	var reading sync.WaitGroup
	counted := map[string]bool{w.Agents[0].Machine.ID: true}
	for i, p := range w.Agents {
		// Pods on one machine share their cores, which only the first of them reads.
		var cpus []int
		if i == 0 {
			cpus = w.CPUs
		} else if !counted[p.Machine.ID] {
			cpus, counted[p.Machine.ID] = w.up.cpusOf(p), true
		}
		reading.Go(func() {
			samples[i], errs[i] = p.Probe(ctx, agent.Probe{CPUs: cpus, Sockets: sockets, Alive: true})
		})
	}
	reading.Wait()
	all := samples[0]
	for _, s := range samples[1:] {
		all.Add(s)
	}
	if len(samples) > 1 {
		for _, s := range samples {
			all.Pods = append(all.Pods, record.PodSample{
				CPUSeconds: s.CPUSeconds, ThrottledSeconds: s.ThrottledSeconds, QuotaCores: s.QuotaCores, Cores: s.Cores,
			})
		}
	}
	if w.up.Scenario.Arm != nil {
		// The other arms are in it.
		all.Joules = 0
	}
	return all, errors.Join(errs...)
}

func (w *watcher) trace(ctx context.Context) (err error) {
	if w.Config.Traced {
		if w.record.Trace, err = w.Kind.Trace(ctx, w.Agents[0].Get); err != nil {
			return fmt.Errorf("reading the trace of %s: %w", w.ID.Kind, err)
		}
	}
	return nil
}

func (w *watcher) readBefore(ctx context.Context) (err error) {
	// What came before the load is read, and so left out.
	if err := w.trace(ctx); err != nil {
		return err
	}
	asked := time.Now()
	w.record.Before, err = w.sample(ctx, false)
	w.epoch = asked.Add(-time.Duration(w.record.Before.AtSeconds * float64(time.Second)))
	return err
}

// follow takes the samples. It fails as soon as an agent or the server is gone.
func (w *watcher) follow(ctx context.Context, ended <-chan struct{}, start time.Time, at []moment) error {
	over := w.Config.Stock
	for _, m := range at {
		if over {
			break
		}
		select {
		case <-ended:
			if !w.openEnded {
				return nil
			}
			// The connections are closed by now.
			over, m.sockets = true, false
		case <-time.After(time.Until(start.Add(m.at))):
		}
		var reading sync.WaitGroup
		if w.Config.Followed {
			reading.Go(func() { w.read(ctx, func() time.Duration { return time.Since(start) }) })
		}
		// A resolver's sockets are few, and come and go.
		sample, err := w.sample(ctx, m.sockets || w.Config.Recursive)
		if reading.Wait(); err != nil {
			return err
		}
		w.keep(sample)
	}
	return nil
}

func (w *watcher) keep(sample record.Sample) {
	w.record.Samples = append(w.record.Samples, sample)
	if w.up.gate == nil {
		w.feed.Resources(w.up.Study, w.up.Scenario.ID, cmp.Or(w.ID.Kind, "generator"), sample, w.Config.ConnectionLimit)
	}
}

// read gives up on a server that is too busy to answer, so that the samples keep their times.
func (w *watcher) read(ctx context.Context, clock func() time.Duration) {
	if !w.counting.TryLock() {
		return
	}
	defer w.counting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 900*time.Millisecond)
	defer cancel()
	now, err := w.Counters(ctx, w.Agents...)
	if err != nil {
		return
	}
	grown := now.Since(w.base)
	w.record.Readings = append(w.record.Readings, record.Reading{AtSeconds: clock().Seconds(), Counters: grown})
	w.feed.Reading(w.up.Study, w.up.Scenario.ID, w.ID.Kind, grown)
}

func (w *watcher) readAfter(ctx context.Context) (err error) {
	if w.record.After, err = w.sample(ctx, false); err != nil {
		return err
	}
	return w.trace(ctx)
}

// finish returns the record, with its times counted from the load's start.
func (w *watcher) finish(start time.Time) record.Process {
	r := &w.record
	if w.Config.Stock {
		return record.Process{Replicas: w.Config.Replicas, Files: w.Config.Files}
	}
	r.CPUs, r.CPULimit, r.ConnectionLimit = w.CPUs, w.Config.CPULimit, w.Config.ConnectionLimit
	r.Machine = w.up.cores[w.Agents[0].Machine.ID].machine
	// A replica's threads hold it back as a cap does.
	threads := float64(w.Config.Threads)
	for _, p := range w.Agents {
		pod := record.Pod{CPUs: w.CPUs, CPULimit: min(cmp.Or(w.Config.CPULimit, threads), threads)}
		if p.Machine.ID != w.Agents[0].Machine.ID {
			// No one list names the cores of several machines. The samples hold the time of them all.
			pod.CPUs, r.CPUs = w.up.cpusOf(p), nil
		}
		if len(w.Agents) > 1 {
			r.Pods = append(r.Pods, pod)
		}
	}
	r.Listeners = w.Config.Sockets
	if w.Config.Replicas > 1 {
		r.Replicas, r.CPULimit = w.Config.Replicas, r.CPULimit*float64(w.Config.Replicas)
	}
	r.Files, r.Command, r.Adapted = w.Config.Files, w.Config.Command, w.Config.Adapted
	shift := func(s *record.Sample) { s.AtSeconds += w.epoch.Sub(start).Seconds() }
	shift(&r.Before)
	if n := len(r.Samples); w.up.turns != nil && n > 0 {
		// The load's own clock has stood still since.
		r.After.AtSeconds, r.After.Cores = r.Samples[n-1].AtSeconds, r.Samples[n-1].Cores
		return *r
	}
	shift(&r.After)
	for i := range r.Samples {
		shift(&r.Samples[i])
	}
	return *r
}
