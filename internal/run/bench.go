// Package run carries out plans on the lab, and stores each trial as it ends.
package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/catalog"
	"dnslab/internal/lab"
	"dnslab/internal/load"
	"dnslab/internal/monitor"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// Bench runs the plans of one run. Every exported field must be set, but those of the first pass.
type Bench struct {
	Link *lab.Link
	Feed *monitor.Feed
	Run  *record.Run
	// HostSettings lets scenarios change machine-wide kernel settings while they run.
	HostSettings bool
	// FirstPass holds shortened plans, which run first, and OnFirstPass is called when every scenario has run once.
	FirstPass   []plan.Plan
	OnFirstPass func()

	// OnStart is called before each trial, with the time that the rest of the run should take.
	OnStart    func(plan *plan.Plan, slot plan.Slot, left time.Duration)
	OnInterval func(load.Interval)
	// OnTrial is called once a trial is stored, and OnStudy after each stretch of one study's but the last.
	OnTrial func(record.Trial)
	OnStudy func() error

	// dir is the folder of the trials under way.
	dir     string
	queries map[queriesKey]queries
	inputs  stamps
	// captureRates holds the mean rate of each capture that has been read.
	captureRates map[unit.File]float64
	// completed holds the trials that the run had before this command, and is false for those that failed.
	completed map[trialKey]bool
	// own is nil unless a scenario goes to the user's own server.
	own *outside
	// host holds the kernel settings of the latest trial.
	host map[string]int
	// failures counts the latest trials in a row that the lab failed in every attempt.
	failures int
}

type trialKey struct {
	study string
	plan.Slot
}

// needs lists what a plan uses of the lab.
func needs(plan *plan.Plan) (n lab.Needs) {
	for _, s := range plan.Scenarios {
		n.Servers, n.LoadPods = append(n.Servers, catalog.Path(s.Load.Target, s.Servers)...), max(n.LoadPods, loadPods(s))
		n.Cluster = n.Cluster || needsCluster(s) != ""
		for kind := range s.Actors {
			if known := catalog.Actors[kind]; known != nil && known.Pod() != "" && known.Pod() != actor.ApplicationPod && !slices.Contains(n.ActorPods, known.Pod()) {
				n.ActorPods = append(n.ActorPods, known.Pod())
			}
		}
	}
	return n
}

// BuildImages builds the images that only some studies need. It comes before Prepare.
func (b *Bench) BuildImages(ctx context.Context) error {
	for i := range b.Run.Plans {
		if err := b.Link.BuildImages(ctx, needs(&b.Run.Plans[i])); err != nil {
			return err
		}
	}
	return nil
}

// Prepare decides what is skipped, and starts every configuration once. So a mistake in one shows
// before any load, in the server's own words. It fills in the run's host, versions and images.
func (b *Bench) Prepare(ctx context.Context) error {
	b.queries, b.captureRates, b.completed = map[queriesKey]queries{}, map[unit.File]float64{}, map[trialKey]bool{}
	for _, t := range b.Run.Trials {
		b.completed[trialKey{t.Study, plan.Slot{Scenario: t.Scenario, Round: t.Round}}] = t.Error == ""
	}
	b.Run.Trials, b.inputs = nil, stamps{}
	if b.Run.Scales == nil {
		b.Run.Scales = map[string]record.Scale{}
	}
	b.Run.Images, b.Run.Skipped = map[string]string{}, []record.Skip{}
	if err := b.admitOwn(ctx); err != nil {
		return err
	}
	tried := map[string]bool{}
	for _, plan := range b.Run.Plans {
		for _, refusal := range plan.Refused {
			b.Run.Skipped = append(b.Run.Skipped, record.Skip{Study: plan.Study, ID: refusal.ID, Reason: refusal.Reason})
		}
		for _, s := range plan.Scenarios {
			if reason := b.whySkipped(s); reason != "" {
				b.Run.Skipped = append(b.Run.Skipped, record.Skip{Study: plan.Study, ID: s.ID, Reason: reason})
				continue
			}
			if b.Link.Unsealed {
				if err := refuseWaysOut(s); err != nil {
					return fmt.Errorf("scenario %s of %s: %w", s.ID, plan.Study, err)
				}
			}
			key, err := json.Marshal([]any{s.Servers, s.Load.Engine, s.Load.Queries, s.Load.List, s.Load.Replay != nil, s.Loads, len(s.Actors), loadPods(s)})
			if err == nil && !tried[string(key)] {
				tried[string(key)], err = true, b.rehearse(ctx, plan.Study, s)
			}
			if err != nil {
				return fmt.Errorf("scenario %s of %s: %w", s.ID, plan.Study, err)
			}
		}
	}
	return errors.Join(b.digest(b.Link.Environment), b.Link.Describe(ctx, b.Run))
}

func (b *Bench) whySkipped(s plan.Scenario) string {
	if len(s.Host) > 0 {
		if !b.HostSettings {
			return fmt.Sprintf("it sets %s for the whole machine, so it runs only when asked: add --host-settings, or with make HOST_SETTINGS=1",
				strings.Join(slices.Sorted(maps.Keys(s.Host)), " and "))
		}
		if err := b.Link.CanSetHost(s.Host); err != nil {
			return err.Error()
		}
	}
	if reason := b.lacksCluster(s); reason != "" {
		return reason
	}
	if b.Link.Unsealed && len(needs(&plan.Plan{Scenarios: []plan.Scenario{s}}).ActorPods) > 0 {
		return fmt.Sprintf("%v, and a real client may ask servers of its own choosing", lab.ErrUnsealed)
	}
	if s.RTT+s.UpstreamRTT > 0 && !b.Link.CanDelay() {
		return "it adds a round-trip time, which takes a privilege that dnslab does not ask of your cluster"
	}
	if why := whyTooMuchChurn(s); why != "" && !b.reusesPorts() {
		return why
	}
	if s.Own() {
		return b.own.lacks(s)
	}
	return b.Link.Lacks(s.Load.Engine)
}

func (b *Bench) rehearse(ctx context.Context, studyName string, s plan.Scenario) error {
	st, err := b.configure(ctx, studyName, s, restartNone)
	if err == nil {
		err = b.prove(ctx, st)
	}
	if err != nil {
		return err
	}
	for _, p := range st.servers {
		name := p.name
		if p.config.Image != "" {
			name += " in " + p.config.Image
		}
		if b.Run.Versions[name] != "" {
			continue
		}
		output, err := p.Output(ctx, p.config.VersionCommand)
		if err != nil {
			return err
		}
		b.Run.Versions[name], _, _ = strings.Cut(output, "\n")
	}
	if engine := s.Load.Engine; engine != plan.NoEngine {
		b.Run.Versions[engine], err = st.generators[0].EngineVersion(ctx, engine)
	}
	return err
}

// Slots returns the trials that a plan has still to run: not those of skipped scenarios, nor those
// that an earlier command completed.
func (b *Bench) Slots(p *plan.Plan) []plan.Slot {
	return slices.DeleteFunc(slices.Clone(p.Trials), func(slot plan.Slot) bool {
		return b.completed[trialKey{p.Study, slot}] || b.Run.Skips(p.Study, slot.Scenario)
	})
}

// open leaves running only what a study needs, and fits its rates to the host.
func (b *Bench) open(ctx context.Context, plan *plan.Plan, dir string) error {
	if err := b.Link.Keep(ctx, needs(plan)); err != nil {
		return err
	}
	if err := b.fit(ctx, plan); err != nil {
		return err
	}
	return b.Run.Save(dir)
}
