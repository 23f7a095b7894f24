package run

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
)

// setupLimit bounds a trial's set-up, of which an engine that hangs would otherwise make no end.
const setupLimit = 30 * time.Minute

// trial runs one trial. What goes wrong is in the record, so that the run can go on.
func (b *Bench) trial(ctx context.Context, plan *plan.Plan, slot plan.Slot) record.Trial {
	s, _ := plan.Scenario(slot.Scenario)
	t := record.Trial{
		Study: plan.Study, Scenario: s.ID, Round: slot.Round, Started: time.Now(), Ended: time.Now(),
		Servers: map[string]record.Process{}, Fault: record.FaultSetup,
	}
	st, err := b.setUp(ctx, plan.Study, s)
	if err == nil {
		err = b.guard(ctx, st, &t, func() error { return b.perform(ctx, st, s, plan.Seed, &t) })
	}
	if err != nil {
		// That also stops the actors.
		b.Link.Close()
	}
	if err = errors.Join(err, b.Link.RestoreHost(context.WithoutCancel(ctx))); err == nil {
		t.Fault = ""
	} else if t.Error = err.Error(); DiskFull(err) {
		t.Fault = record.FaultDisk
	}
	return t
}

func (b *Bench) setUp(ctx context.Context, studyName string, s plan.Scenario) (*stage, error) {
	ctx, cancel := context.WithTimeout(ctx, setupLimit)
	defer cancel()
	if err := b.Link.SetHost(ctx, s.Host); err != nil {
		return nil, err
	}
	anew := restartNone
	switch {
	// A socket keeps the busy_read that it was opened under.
	case !maps.Equal(b.host, s.Host):
		anew = restartAll
	case s.ColdStart:
		anew = restartCaches
	case s.Restart:
		anew = restartTarget
	}
	b.host = s.Host
	return b.configure(ctx, studyName, s, anew)
}

// perform primes the stage, and measures.
func (b *Bench) perform(ctx context.Context, st *stage, s plan.Scenario, seed uint64, t *record.Trial) (err error) {
	if !s.Own() {
		if err := b.prime(ctx, st, s, t); err != nil {
			return err
		}
	}
	t.Warnings = st.warnings
	if s.RTT+s.UpstreamRTT > 0 {
		stop, delayErr := b.delay(ctx, st, s)
		if delayErr != nil {
			return delayErr
		}
		defer func() {
			warnings, stopErr := stop()
			t.Warnings, err = append(t.Warnings, warnings...), errors.Join(err, stopErr)
		}()
	}
	// The scenarios of a round get the same random choices, so that they differ only as they were meant to.
	st.sow(seed+uint64(t.Round), s.ID)
	t.Fault = record.FaultLoad
	if err := b.offer(ctx, st, s, t); err != nil || s.Own() {
		return err
	}
	// Only the native engine sees truncation for itself, and a cold start had no priming to show it.
	if s.ColdStart && s.Load.Engine != "native" {
		if err := b.fillCache(ctx, st, s, t); err != nil {
			return err
		}
	}
	// A rate limit holds this load against its client for some seconds: against the question below, and the next trial.
	for _, p := range st.servers {
		if rateLimited(t, p) {
			p.Spoil()
		}
	}
	if t.Outcome.Total.Unanswered() == 0 || rateLimited(t, st.servers[0]) {
		return nil
	}
	// A server that hangs keeps its process and may still give its counters, so it looks like loss.
	if err := b.reach(ctx, st, s); err != nil {
		t.Fault = record.FaultServer
		return fmt.Errorf("%s stopped answering: %w", st.servers[0].name, err)
	}
	return nil
}

func rateLimited(t *record.Trial, p party) bool {
	return t.Servers[p.name].Counters[counter.RateLimited] > 0
}

// forgetRates restarts each server whose rate limit would hold a search's last load against its next.
func (b *Bench) forgetRates(ctx context.Context, st *stage, s plan.Scenario, t *record.Trial) error {
	for _, p := range st.servers {
		if !rateLimited(t, p) {
			continue
		}
		if _, _, err := b.Link.Start(ctx, p.name, p.config, p.cpus, true); err != nil {
			return err
		}
		if err := b.prime(ctx, st, s, t); err != nil {
			return err
		}
	}
	return nil
}

// offer sends the scenario's load, or the loads of its search.
func (b *Bench) offer(ctx context.Context, st *stage, s plan.Scenario, t *record.Trial) (err error) {
	measure := b.measure
	if s.Own() {
		measure = b.measureOwn
	}
	if s.Search == nil {
		return measure(ctx, st, st.spec, t)
	}
	t.Search, err = search(*s.Search, s.Expect.Rcodes, func(rate float64, confirm bool) (load.Spec, load.Outcome, error) {
		if st.spec.RandomLabel {
			st.spec.Seed = vary(st.spec.Seed, "step")
		}
		spec := st.spec
		if spec.Rate = unit.Rate(rate); !confirm {
			spec.Duration = s.Search.Step
		}
		err := b.forgetRates(ctx, st, s, t)
		if err == nil {
			err = measure(ctx, st, spec, t)
		}
		// A trial keeps only its last load.
		if t.Outcome.Withheld > 0 && !slices.Contains(t.Warnings, cappedStep) {
			t.Warnings = append(t.Warnings, cappedStep)
		}
		return spec, t.Outcome, err
	})
	return err
}

// sow gives each load and actor its seed. Random names differ between scenarios too, since a cache
// may outlive a trial.
func (st *stage) sow(seed uint64, scenario string) {
	own := func(spec load.Spec, seed uint64) uint64 {
		if spec.RandomLabel {
			return vary(seed, scenario)
		}
		return seed
	}
	st.spec.Seed = own(st.spec, seed)
	for i, f := range st.further {
		st.further[i].spec.Seed = own(f.spec, vary(seed, f.name))
	}
	for i := range st.actors {
		st.actors[i].act.Seed = vary(seed, scenario)
	}
}

// vary makes another seed, small enough to survive any JSON reader.
func vary(seed uint64, name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return (seed*0x9e3779b97f4a7c15 ^ h.Sum64()) >> 12
}
