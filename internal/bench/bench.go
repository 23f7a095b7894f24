// Package bench carries out the plans of a run: it orders their trials, tries again those that fail,
// stores each as it ends, and continues a run that was cut short.
package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"dnslab/internal/lab/environment"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/trial"
	"dnslab/internal/trial/own"
)

// Lab is what a run needs of the lab, beside what each trial does.
type Lab interface {
	// Lacks says why it cannot run a scenario, which is then skipped, or returns nothing.
	Lacks(s plan.Scenario) string
	// Reaches says why its pods cannot reach an address outside it.
	Reaches(address netip.Addr) error
	// Admit gets what a scenario needs, such as images, or says why it must not run.
	Admit(ctx context.Context, s plan.Scenario) error
	// Describe records its machines, versions and images, and adds its own digests.
	Describe(ctx context.Context, run *record.Run) error
	// Keep stops what some scenarios do not use.
	Keep(ctx context.Context, scenarios []plan.Scenario) error
	// Repair makes it fit for another trial, whatever became of the last.
	Repair(ctx context.Context) error
}

// Bench carries out one run. Its methods are called in the order Admit, Rehearse and Execute.
type Bench struct {
	Run *record.Run
	// Dir is the run's folder.
	Dir string
	// FirstPass gives every study its first round before any has its second.
	FirstPass bool
	// HostSettings lets scenarios change machine-wide kernel settings while they run.
	HostSettings bool
	// CPUProfile samples each scenario's server, in one more trial.
	CPUProfile bool
	// Within is the time that the command may take, or zero. Explicit repeats and first rounds come before it.
	Within time.Duration
	// Unsettled returns the pairs of arms whose comparison more rounds would help, from one study's trials.
	Unsettled func(*record.Run) [][2]string
	// Series is set by Admit.
	Series *trial.Series

	lab Lab
	// own is nil unless a scenario goes to the user's own server.
	own     *own.Server
	earlier *earlier
	inputs  stamps
	// compared holds, for each study whose answers this command has compared, what was found, by the scenarios that it concerns.
	compared map[string]map[string]trial.Comparison
	// failures counts the latest trials in a row that the lab failed in every attempt.
	failures int
	time     budget
	eta      *eta
}

// New begins a run of some plans, by this version of dnslab.
func New(version string, plans []plan.Plan) *Bench {
	return &Bench{inputs: stamps{}, compared: map[string]map[string]trial.Comparison{}, time: newBudget(), Run: &record.Run{
		Format: record.Format, Started: time.Now(), Command: os.Args, Plans: plans,
		Versions: map[string]string{"dnslab": version}, Scales: map[string]record.Scale{},
	}}
}

// Admit decides what is skipped, and has the lab get what the rest needs. It sends no query. The
// user's own server may be nil.
func (b *Bench) Admit(ctx context.Context, lab Lab, series *trial.Series, theirs *environment.Own) (err error) {
	b.lab, b.Series, b.Run.Skipped, b.Run.Own = lab, series, []record.Skip{}, nil
	if b.own, err = own.Admit(ctx, theirs, lab.Reaches, b.Run.Plans); err != nil {
		return err
	}
	for _, p := range b.Run.Plans {
		for _, refusal := range p.Refused {
			b.Run.Skipped = append(b.Run.Skipped, record.Skip{Study: p.Study, ID: refusal.ID, Reason: refusal.Reason})
		}
		for _, s := range p.Scenarios {
			if reason := b.whySkipped(s); reason != "" {
				b.Run.Skipped = append(b.Run.Skipped, record.Skip{Study: p.Study, ID: s.ID, Reason: reason})
			}
		}
	}
	if err := b.eachScenario(func(_ string, s plan.Scenario) error { return lab.Admit(ctx, s) }); err != nil {
		return err
	}
	for i := range b.Run.Plans {
		p := &b.Run.Plans[i]
		for _, s := range b.sides(p) {
			if err := lab.Admit(ctx, s); err != nil {
				return fmt.Errorf("comparing the answers of %s: %w", p.Study, err)
			}
		}
		for _, block := range p.Blocks {
			// All that an arm can lack beyond its scenario is room.
			for _, s := range b.arms(p, block) {
				if err := lab.Admit(ctx, s); err != nil {
					p.Separate(block, "the lab has no room for all their servers and pods at once")
					break
				}
			}
		}
	}
	return ctx.Err()
}

func (b *Bench) whySkipped(s plan.Scenario) string {
	if len(s.Host) > 0 && !b.HostSettings {
		return fmt.Sprintf("it sets %s for the whole machine, so it runs only when asked: "+
			"add --host-settings, or with make HOST_SETTINGS=1", strings.Join(slices.Sorted(maps.Keys(s.Host)), " and "))
	}
	if reason := b.lab.Lacks(s); reason != "" || !s.Own() {
		return reason
	}
	return b.own.Lacks(s)
}

// eachScenario leaves out those that are skipped.
func (b *Bench) eachScenario(do func(study string, s plan.Scenario) error) error {
	for _, p := range b.Run.Plans {
		for _, s := range b.scenarios(&p) {
			if err := do(p.Study, s); err != nil {
				return fmt.Errorf("scenario %s of %s: %w", s.ID, p.Study, err)
			}
		}
	}
	return nil
}

func (b *Bench) scenarios(p *plan.Plan) []plan.Scenario {
	return slices.DeleteFunc(slices.Clone(p.Scenarios), func(s plan.Scenario) bool { return b.Run.Skips(p.Study, s.ID) })
}

// arms leaves out those that are skipped.
func (b *Bench) arms(p *plan.Plan, block plan.Block) []plan.Scenario {
	block.Arms = slices.DeleteFunc(slices.Clone(block.Arms), func(id string) bool { return b.Run.Skips(p.Study, id) })
	return p.Arms(block)
}

// keep leaves running only what a plan needs.
func (b *Bench) keep(ctx context.Context, p *plan.Plan) error {
	all := append(b.scenarios(p), b.sides(p)...)
	for _, block := range p.Blocks {
		all = append(all, b.arms(p, block)...)
	}
	return b.lab.Keep(ctx, all)
}

// Rehearse starts every configuration once, so that a mistake in one shows before any load. It fills in
// the run's host, versions and images.
func (b *Bench) Rehearse(ctx context.Context) error {
	if b.own != nil {
		b.Run.Own = b.own.Own
		pods, err := b.Series.Pods.Generators(ctx, plan.Scenario{})
		if err == nil {
			err = b.own.Prove(ctx, pods[0])
		}
		if err != nil {
			return err
		}
	}
	tried := map[string]bool{}
	err := b.eachScenario(func(study string, s plan.Scenario) error {
		l := s.Load
		key, err := json.Marshal([]any{
			s.Servers, s.Instance, l.Engine, l.Queries, l.List, l.Replay != nil, s.Loads, len(s.Actors), s.Faults, s.LoadPods(), l.FromClients,
		})
		if err != nil || tried[string(key)] {
			return err
		}
		tried[string(key)] = true
		return b.Series.Rehearse(ctx, b.Job(study, s), b.Run.Versions)
	})
	if err == nil {
		err = b.digest()
	}
	if err != nil {
		return err
	}
	return b.lab.Describe(ctx, b.Run)
}

// Job gives a scenario its target, and what fits its rates to the host.
func (b *Bench) Job(study string, s plan.Scenario) trial.Job {
	scale := b.Run.Scales[study]
	job := trial.Job{Study: study, Scenario: s, Target: b.Series.Path(), Factor: scale.Factor, Capacities: scale.Capacities}
	if job.Compared = b.compared[study][plan.Original(s.ID)]; s.Own() {
		job.Target = b.own.Target(study, plan.Original(s.ID))
	}
	return job
}
