// Package analysis turns stored trials into figures, diagnoses and verdicts. It is pure: the same
// records always give the same summary. docs/method.md states its rules.
package analysis

import (
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
)

// Format is the version of summary.json.
const Format = 1

// Summary is summary.json. Its lists follow the order of the plans.
type Summary struct {
	Format int `json:"format"`
	// Scenarios holds those with at least one trial.
	Scenarios []Scenario `json:"scenarios"`
	// Skipped holds those that the lab skipped, and those that the run has not reached.
	Skipped []record.Skip `json:"skipped"`
	// Analyses holds those of which an input has a trial.
	Analyses   []Analysis  `json:"analyses"`
	Claims     []Claim     `json:"claims"`
	Controls   []Control   `json:"controls"`
	Thresholds []Threshold `json:"thresholds"`
	Notes      []Note      `json:"notes"`
	Changes    []Change    `json:"changes,omitempty"`
	Profiles   []Profile   `json:"profiles,omitempty"`
}

// Note is about a whole study.
type Note struct {
	Study string  `json:"study"`
	Text  Finding `json:"text"`
	// Warning means that the figures are not those that the study asks for.
	Warning bool `json:"warning"`
	// Scaled means that rates were lowered to suit the host.
	Scaled bool `json:"-"`
}

// Summarize works out everything that a run shows, from however many trials it has so far.
func Summarize(run *record.Run) Summary {
	s := Summary{
		Format: Format, Scenarios: []Scenario{}, Skipped: []record.Skip{}, Analyses: []Analysis{},
		Claims: []Claim{}, Controls: []Control{}, Thresholds: []Threshold{}, Notes: []Note{},
	}
	for i := range run.Plans {
		e := evidence{plan: &run.Plans[i], scenarios: map[string]Scenario{}, skipped: map[string]string{}, analyses: map[string]Analysis{}}
		for _, skip := range run.Skipped {
			if skip.Study == e.plan.Study {
				e.skipped[skip.ID] = skip.Reason
				s.Skipped = append(s.Skipped, skip)
			}
		}
		// Twins and arms that shared their cores give only ratios, so the summary lists none.
		for _, slot := range e.plan.Trials {
			if planned, ok := e.plan.Scenario(slot.Scenario); ok && slot.Round == 1 && planned.ID != plan.Original(planned.ID) {
				e.scenarios[planned.ID] = summarizeScenario(e.plan, planned, trialsOf(run, e.plan.Study, planned.ID))
			}
		}
		for _, planned := range e.plan.Scenarios {
			_, skipped := e.skipped[planned.ID]
			if trials := trialsOf(run, e.plan.Study, planned.ID); len(trials) > 0 {
				scenario := summarizeScenario(e.plan, planned, trials)
				e.addFailuresOfCopies(&scenario)
				e.scenarios[planned.ID] = scenario
				for _, part := range scenario.Parts {
					e.scenarios[part.ID] = part
				}
				s.Scenarios = append(s.Scenarios, scenario)
			} else if !skipped && e.scheduled(planned.ID) {
				s.Skipped = append(s.Skipped,
					record.Skip{Study: e.plan.Study, ID: planned.ID, Reason: finding.NotReached})
			}
		}
		if e.plan.Control != "" {
			s.Controls = append(s.Controls, e.control())
		}
		for _, planned := range e.plan.Analyses {
			if a, ok := e.derive(planned); ok {
				e.analyses[a.ID], e.scenarios[a.ID], s.Analyses = a, a.scenario(), append(s.Analyses, a)
			}
		}
		s.Notes = append(s.Notes, scaleNotes(e.plan, run.Scales[e.plan.Study])...)
		for _, claim := range e.plan.Claims {
			s.Claims = append(s.Claims, e.judge(claim))
		}
		for _, threshold := range e.plan.Thresholds {
			s.Thresholds = append(s.Thresholds, e.check(threshold))
		}
		for _, planned := range e.plan.Scenarios {
			if p := profileOf(run, e.plan.Study, planned.ID); p.Scenario != "" {
				s.Profiles = append(s.Profiles, p)
			}
		}
		if e.plan.Change != nil {
			c := e.change(run)
			c.Grew = s.Grew(c.Study, c.From, c.To)
			s.Changes = append(s.Changes, c)
		}
	}
	return s
}

// trialsOf returns a scenario's trials by round, and within one in the order of running. Those that
// could not be completed all stay. Any other counts only if it is its round's last.
func trialsOf(run *record.Run, studyName, id string) (trials []*record.Trial) {
	last := map[int]*record.Trial{}
	for i := range run.Trials {
		if t := &run.Trials[i]; t.Scenario == id && t.Study == studyName {
			trials, last[t.Round] = append(trials, t), t
		}
	}
	slices.SortStableFunc(trials, func(a, b *record.Trial) int { return a.Round - b.Round })
	return slices.DeleteFunc(trials, func(t *record.Trial) bool { return t.Error == "" && t != last[t.Round] })
}

// Scenario finds a scenario that has trials, a part of one, or an analysis in the form of a scenario.
func (s Summary) Scenario(studyName, id string) (Scenario, bool) {
	for _, whole := range s.Scenarios {
		if whole.Study != studyName || whole.ID != plan.Whole(id) {
			continue
		}
		if part, ok := lo.Find(whole.Parts, func(part Scenario) bool { return part.ID == id }); ok {
			return part, true
		} else if whole.ID == id {
			return whole, true
		}
	}
	if a, ok := s.Analysis(studyName, id); ok {
		return a.scenario(), true
	}
	return Scenario{}, false
}

// Analysis finds an analysis.
func (s Summary) Analysis(studyName, id string) (Analysis, bool) {
	return lo.Find(s.Analyses, func(a Analysis) bool { return a.Study == studyName && a.ID == id })
}

// Failure says why the command must not exit 0: a trial was invalid, or a threshold or a gate did not hold.
// A claim that differs is a result, and no failure.
func (s Summary) Failure() error {
	var problems, doubts []Finding
	for _, sc := range s.Scenarios {
		if first, spoilt := lo.Find(sc.Invalid, Trial.spoils); spoilt {
			problems = append(problems,
				finding.InvalidIn.Of(sc.Study, sc.ID, len(sc.Invalid), len(sc.Trials), first.Round, first.Reason))
		}
	}
	for _, t := range s.Thresholds {
		if t.Status == Broken {
			problems = append(problems, finding.Broke.Of(t.Study, t.Scenario, t.Text))
		} else if t.Status == NotChecked && !t.excused {
			doubts = append(doubts, finding.Unchecked.Of(t.Study, t.Scenario, t.Metric, t.Text))
		}
	}
	for _, c := range s.Changes {
		switch c.Gate {
		case Broken:
			problems = append(problems, finding.ChangeFails.Of(c.Verdict, c.Why))
		case NotChecked:
			doubts = append(doubts, finding.ChangeFails.Of(c.Verdict, c.Why))
		}
	}
	return Gate(problems, doubts)
}

// evidence is what one study's claims and thresholds are judged from.
type evidence struct {
	plan *plan.Plan
	// scenarios holds parts and analyses too.
	scenarios map[string]Scenario
	// skipped holds the lab's reasons, by scenario.
	skipped  map[string]string
	analyses map[string]Analysis
	// tests counts those of the claim that is being judged, any one of which can make it differ.
	tests int
}

func (e evidence) scheduled(id string) bool {
	return slices.ContainsFunc(e.plan.Trials, func(s plan.Slot) bool { return s.Scenario == id })
}

// absence says why a scenario has no trials, or is nil if it has some.
func (e evidence) absence(id string) Finding {
	if _, ok := e.scenarios[id]; ok {
		return nil
	}
	if inputs := e.inputs(id); inputs != nil {
		return finding.NoInput.Of(id, e.absence(inputs[0]))
	}
	id = plan.Whole(id)
	if reason, ok := e.skipped[id]; ok {
		return finding.Skipped.Of(id, reason)
	}
	if e.scheduled(id) {
		return finding.NotRun.Of(id)
	}
	return finding.NotChosen.Of(id)
}

// inputs returns those of an analysis, and nil for any other id. Only earlier analyses count among them.
func (e evidence) inputs(id string) []string {
	for i, a := range e.plan.Analyses {
		if a.ID == id && len(a.Of) > 0 && !slices.ContainsFunc(e.plan.Analyses[i:], func(later plan.Analysis) bool { return slices.Contains(a.Of, later.ID) }) {
			return a.Of
		}
	}
	return nil
}

// unmeasurable returns the lab's reason for skipping what an id has no figures without, if it did.
func (e evidence) unmeasurable(id string) Finding {
	if e.scenarios[id].Repeats > 0 {
		return nil
	}
	for _, input := range e.inputs(id) {
		if why := e.unmeasurable(input); why != nil {
			return why
		}
	}
	if _, skipped := e.skipped[plan.Whole(id)]; skipped {
		return e.absence(id)
	}
	return nil
}
