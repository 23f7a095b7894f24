package analysis_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
)

// changed runs a gate of 5% from a, which gives 40,000 answers a second, to b.
func changed(t *testing.T, lab recordtest.Lab) *record.Run {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "q.txt"), []byte("a.example A\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s, err := study.Parse("s.yaml", []byte(`study: s
defaults: {load: {queries: q.txt, warmup: 1s, duration: 3s}}
scenarios: [{id: a}, {id: b}]
change: {of: [a, b], fail_if_slower: 5%}`), dir)
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(study.Options{})
	if err != nil {
		t.Fatal(err)
	}
	lab.Noise = max(lab.Noise, 0.002)
	run := lab.Run(p)
	run.Answers = map[string]record.Answers{"s": {Questions: 1, Asked: 1}}
	return run
}

func statusOf(s analysis.Summary) int {
	switch err := s.Failure(); {
	case err == nil:
		return 0
	case errors.As(err, new(analysis.CannotTell)):
		return 3
	}
	return 1
}

func TestTheVerdictOnAChange(t *testing.T) {
	adapted := func(a record.Adapted, reached float64) recordtest.Behaviour {
		return recordtest.Behaviour{Edit: func(t *record.Trial) {
			p := t.Servers["bind"]
			p.Adapted, p.Counters[counter.LimitsReached] = &a, reached
			t.Servers["bind"] = p
		}}
	}
	limit := record.Adapted{Limits: []string{"rate-limit { responses-per-second 5; };"}}
	for name, c := range map[string]struct {
		scenarios behaviours
		noise     float64
		want      analysis.Outcome
		status    int
	}{
		"a copy":                   {nil, 0, analysis.SameCost, 0},
		"a little slower":          {behaviours{"b": {QPS: 39_000}}, 0, analysis.SameCost, 0},
		"slower":                   {behaviours{"b": {QPS: 36_000}}, 0, analysis.Slower, 1},
		"faster":                   {behaviours{"b": {QPS: 44_000}}, 0, analysis.Faster, 0},
		"noise":                    {nil, 0.3, analysis.Undecided, 3},
		"twins that differ":        {behaviours{"a~twin": {QPS: 46_000}}, 0, analysis.Undecided, 3},
		"faster, and losing some":  {behaviours{"b": {QPS: 60_000, Loss: 0.03}}, 0, analysis.Undecided, 3},
		"faster, and losing many":  {behaviours{"b": {QPS: 60_000, Loss: 0.3}}, 0, analysis.DifferentAnswers, 1},
		"a limit that is not met":  {behaviours{"b": adapted(limit, 0)}, 0, analysis.SameCost, 0},
		"a limit that was lifted":  {behaviours{"b": adapted(limit, 2)}, 0, analysis.Undecided, 3},
		"the same limit on both":   {behaviours{"a": adapted(limit, 2), "b": adapted(limit, 2)}, 0, analysis.SameCost, 0},
		"a zone that was made up":  {behaviours{"a": adapted(record.Adapted{Unknown: []string{"a policy"}}, 0)}, 0, analysis.Undecided, 3},
		"views that are not found": {behaviours{"a": adapted(record.Adapted{Unlike: []string{"by destination"}}, 0)}, 0, analysis.Undecided, 3},
	} {
		s := analysis.Summarize(changed(t, recordtest.Lab{Scenarios: c.scenarios, Noise: c.noise}))
		if got := s.Changes[0]; got.Verdict != c.want || statusOf(s) != c.status {
			t.Errorf("%s: %s, with status %d. %v %v", name, got.Verdict, statusOf(s), got.Why, got.Ratio.Times())
		}
	}
}

func TestAFasterSideNeedsTheSameAnswers(t *testing.T) {
	run := changed(t, recordtest.Lab{Scenarios: behaviours{"b": {QPS: 80_000}}})
	run.Answers["s"] = record.Answers{Asked: 9, Differences: []record.Difference{{Kind: "k", Count: 1}}}
	if s := analysis.Summarize(run); s.Changes[0].Verdict != analysis.DifferentAnswers || statusOf(s) != 1 || !covers(s.Changes[0].Ratio.Low, s.Changes[0].Ratio.High, 2) {
		t.Errorf("%+v", s.Changes[0])
	}
	run.Answers = nil
	if s := analysis.Summarize(run); s.Changes[0].Verdict != analysis.Undecided || statusOf(s) != 3 {
		t.Errorf("with no answers compared: %+v", s.Changes[0])
	}
}

func TestWhatGrewIsTheCauseAndNotItsCallers(t *testing.T) {
	run := changed(t, recordtest.Lab{Scenarios: behaviours{"b": {QPS: 20_000}}})
	for id, stacks := range map[string]map[string]int{
		"a": {"main;serve;find": 1500, "main;serve;send": 1500},
		"b": {"main;serve;find": 750, "main;serve;send": 750, "main;serve;log;format": 1000, "main;serve;log;write": 500},
	} {
		run.Trials = append(run.Trials, record.Trial{Study: "s", Scenario: plan.Profiled(id), Round: 1, Profile: &record.Profile{Stacks: stacks}})
	}
	grew := analysis.Summarize(run).Changes[0].Grew
	if len(grew) < 3 || grew[0].Function != "log" || grew[0].FromUS != 0 || grew[0].ToUS < 24 || grew[0].ToUS > 26 {
		t.Fatalf("%+v", grew)
	}
	for _, g := range grew {
		if g.Function == "find" || g.Function == "send" {
			t.Errorf("%+v costs what it did", g)
		}
	}
}
