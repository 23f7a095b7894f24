package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/study"
)

// planned gives the scenarios one trial each, unless they say otherwise, and runs each round in their order,
// with no control.
func planned(t *testing.T, scenarios ...string) []plan.Plan {
	t.Helper()
	s, err := study.Parse("s.yaml", []byte("study: s\ndefaults: {repeats: 1}\nscenarios:\n- "+strings.Join(scenarios, "\n- ")), ".")
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(study.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p.Trials, p.Control = p.OwnTrials(), ""
	slices.SortFunc(p.Trials, func(a, b plan.Slot) int { return cmp.Or(a.Round-b.Round, strings.Compare(a.Scenario, b.Scenario)) })
	return []plan.Plan{p}
}

type watcher struct{ stored func() }

func (watcher) Starting(*plan.Plan, plan.Block, time.Duration) {}
func (watcher) Apart(string)                                   {}
func (watcher) Retrying(int, int)                              {}
func (watcher) Paused(bool) error                              { return nil }

func (w watcher) Stored(record.Trial, func() (*record.Run, error)) {
	if w.stored != nil {
		w.stored()
	}
}

func opened(t *testing.T, dir string) *record.Run {
	t.Helper()
	run, err := record.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// stored lists a folder's trials, as in "a1 b1:load b1", where a fault follows the colon.
func stored(t *testing.T, dir string) string {
	t.Helper()
	var all []string
	for _, trial := range opened(t, dir).Trials {
		all = append(all, strings.TrimSuffix(fmt.Sprint(trial.Scenario, trial.Round, ":", trial.Fault), ":"))
	}
	return strings.Join(all, " ")
}

// failing spoils some loads, by their numbers, or with none all.
func failing(numbers ...int) func(int, *fakeInstance, *load.Outcome) error {
	return func(n int, _ *fakeInstance, _ *load.Outcome) error {
		if numbers == nil || slices.Contains(numbers, n) {
			return errors.New("the engine broke")
		}
		return nil
	}
}

func TestRetries(t *testing.T) {
	thrice := func(trial string) string { return strings.TrimSpace(strings.Repeat(trial+" ", 3)) }
	crash := func(_ int, at *fakeInstance, _ *load.Outcome) error {
		at.status.Exit = "signal: aborted"
		return nil
	}
	for name, c := range map[string]struct {
		rounds    int
		spoil     func(*fakeLab)
		want, err string
		repairs   int
	}{
		"none for a sound lab":                    {2, func(*fakeLab) {}, "a1 a2", "", 0},
		"one after a failure":                     {2, func(l *fakeLab) { l.onLoad = failing(1) }, "a1:load a1 a2", "", 1},
		"three attempts, and then the next trial": {2, func(l *fakeLab) { l.onLoad = failing(1, 2, 3) }, thrice("a1:load") + " a2", "", 3},
		"a server that does not start":            {1, func(l *fakeLab) { l.unstartable = errors.New("no") }, thrice("a1:setup"), "", 3},
		"none for a trial that ended, however badly": {1, func(l *fakeLab) {
			l.onLoad = func(_ int, _ *fakeInstance, o *load.Outcome) error {
				o.Total.Answered, o.Total.Lost = 0, queriesPerLoad
				return nil
			}
		}, "a1", "", 0},
		"a full disk ends the run": {2, func(l *fakeLab) {
			l.onLoad = func(_ int, at *fakeInstance, _ *load.Outcome) error {
				at.status.DiskFull = true
				return nil
			}
		}, "a1:disk", syscall.ENOSPC.Error(), 0},
		"so does a lab beyond repair": {2, func(l *fakeLab) {
			l.onLoad, l.unrepairable = failing(1), errors.New("no engine")
		}, "a1:load", "could not be repaired: no engine", 1},
		"and five trials in a row that fail":     {6, func(l *fakeLab) { l.onLoad = failing() }, thrice("a5:load"), "5 trials in a row", 15},
		"but not a server that every load kills": {6, func(l *fakeLab) { l.onLoad = crash }, thrice("a6:server"), "", 18},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newFakeLab(t)
			b := l.ready(New("test", planned(t, fmt.Sprintf("{id: a, repeats: %d}", c.rounds))))
			c.spoil(l)
			err := b.Execute(t.Context(), watcher{})
			if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
				t.Errorf("the run ended with %v, want %q", err, c.err)
			}
			got := stored(t, b.Dir)
			if got != c.want && (c.rounds < 6 || !strings.HasSuffix(got, c.want)) || l.repairs != c.repairs {
				t.Errorf("after %d repairs it holds %s; want %d and %s", l.repairs, got, c.repairs, c.want)
			}
			if finished := !opened(t, b.Dir).Finished.IsZero(); finished != (err == nil) {
				t.Errorf("finished: %v", finished)
			}
		})
	}
}

func resumed(t *testing.T, l *fakeLab, dir string) *Bench {
	t.Helper()
	b, err := Resume("test", dir, opened(t, dir))
	if err != nil {
		t.Fatal(err)
	}
	return l.ready(b)
}

func TestResumingRunsJustWhatIsMissing(t *testing.T) {
	l := newFakeLab(t)
	b := l.ready(New("test", planned(t, "{id: a, repeats: 2}", "{id: b, repeats: 2}")))
	ctx, interrupt := context.WithCancel(t.Context())
	l.onLoad = func(n int, at *fakeInstance, o *load.Outcome) error {
		if n == 5 {
			interrupt()
		}
		return failing(2, 3, 4, 5)(n, at, o)
	}
	const first = "a1 b1:load b1:load b1:load"
	if err := b.Execute(ctx, watcher{}); !errors.Is(err, context.Canceled) || stored(t, b.Dir) != first {
		t.Fatalf("interrupted, it holds %s: %v", stored(t, b.Dir), err)
	}

	again := resumed(t, newFakeLab(t), b.Dir)
	if _, err := again.Changes(); err != nil || again.Forecast().Trials != 3 {
		t.Fatalf("%d trials are left: %v", again.Forecast().Trials, err)
	}
	if err := again.Execute(t.Context(), watcher{}); err != nil || stored(t, b.Dir) != first+" b1 a2 b2" {
		t.Errorf("continued, it holds %s: %v", stored(t, b.Dir), err)
	}
	if run := opened(t, b.Dir); run.Finished.IsZero() || !run.Started.Equal(b.Run.Started) {
		t.Errorf("it ran from %v to %v", run.Started, run.Finished)
	}
}

func TestEarlierFailuresDoNotEndAContinuedRun(t *testing.T) {
	l := newFakeLab(t)
	l.onLoad = failing()
	b := l.ready(New("test", planned(t, "{id: a, repeats: 6}")))
	if err := b.Execute(t.Context(), watcher{}); err == nil {
		t.Fatal("a lab that always fails ran to the end")
	}
	if err := resumed(t, l, b.Dir).Execute(t.Context(), watcher{}); err != nil || !strings.HasSuffix(stored(t, b.Dir), "a6:load") {
		t.Errorf("it holds %s: %v", stored(t, b.Dir), err)
	}
}

func TestOnlyTheSameRunIsContinued(t *testing.T) {
	b := newFakeLab(t).ready(New("test", planned(t, "{id: a}", "{id: b}")))
	ctx, interrupt := context.WithCancel(t.Context())
	if err := b.Execute(ctx, watcher{interrupt}); err == nil {
		t.Fatal("it was not interrupted")
	}
	for want, change := range map[string]func(*fakeLab, *record.Run){
		`bind was "1" and is now "2"`: func(l *fakeLab, _ *record.Run) { l.version = "2" },
		"b of s is now skipped":       func(l *fakeLab, _ *record.Run) { l.lacks = "b" },
		"the plan is not the one":     func(_ *fakeLab, run *record.Run) { run.Plans[0].Scenarios[1].Load.Connections++ },
	} {
		l, run := newFakeLab(t), opened(t, b.Dir)
		change(l, run)
		continued, continueErr := Resume("test", b.Dir, run)
		repeated, repeatErr := Repeat("test", run)
		if err := errors.Join(continueErr, repeatErr); err != nil {
			t.Fatal(err)
		}
		if _, err := l.ready(continued).Changes(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("continuing gave %v, want %q", err, want)
		}
		if changes, err := l.ready(repeated).Changes(); err != nil || len(changes) != 1 || repeated.Forecast().Trials == 0 {
			t.Errorf("repeating gave %q, %v", changes, err)
		}
	}
}

func TestEveryBuiltInPlanKeepsItsDigestWhenStored(t *testing.T) {
	plans, _, err := study.PlanAll(t.Context(), study.Builtin(), study.Options{})
	first, dir := New("test", plans), t.TempDir()
	if err := errors.Join(err, first.digest(), first.Run.Save(dir)); err != nil {
		t.Fatal(err)
	}
	again := New("test", opened(t, dir).Plans)
	if err := again.digest(); err != nil || again.Run.Digests["plan"] != first.Run.Digests["plan"] {
		t.Errorf("%v became %v: %v", first.Run.Digests, again.Run.Digests, err)
	}
}

func TestASkippedScenarioIsNeitherRunNorKeptUp(t *testing.T) {
	l := newFakeLab(t)
	l.lacks = "b"
	b := l.ready(New("test", planned(t, "{id: a}", "{id: b, load: {target: knot}}", "{id: c, host: {net.core.busy_poll: 50}}")))
	if err := b.Execute(t.Context(), watcher{}); err != nil || stored(t, b.Dir) != "a1" || len(opened(t, b.Dir).Skipped) != 2 {
		t.Errorf("it holds %s, and skipped %v: %v", stored(t, b.Dir), b.Run.Skipped, err)
	}
	if len(l.instances) != 1 || !slices.Equal(l.kept, []string{"a"}) {
		t.Errorf("%d instances, kept for %v", len(l.instances), l.kept)
	}
}

func TestWhichInstancesStartAnew(t *testing.T) {
	limit := func(_ int, at *fakeInstance, _ *load.Outcome) error {
		at.counters[counter.RateLimited]++
		return nil
	}
	const front, other = "load: {target: coredns}", "servers: {bind: {tcp_clients: 9}}"
	for name, c := range map[string]struct {
		a, b   string
		onLoad func(int, *fakeInstance, *load.Outcome) error
		// want counts the starts of the first BIND, the second BIND and the first CoreDNS, after the rehearsal.
		want [3]int
	}{
		"none for the same settings":              {front, front, nil, [3]int{0, 0, 0}},
		"one whose settings change":               {"", other, nil, [3]int{4, 0, 0}},
		"and what is in front of it":              {front, front + ", " + other, nil, [3]int{4, 0, 4}},
		"none where each has its own instance":    {"", "instance: 2, " + other, nil, [3]int{0, 0, 0}},
		"the server under test, on request":       {front + ", restart: true", front, nil, [3]int{0, 0, 2}},
		"all but the authority, for a cold start": {front + ", cold_start: true", front, nil, [3]int{0, 0, 2}},
		"one that has limited a rate":             {"", "instance: 2", limit, [3]int{1, 1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newFakeLab(t)
			b := l.ready(New("test", planned(t, "{id: a, repeats: 2, "+c.a+"}", "{id: b, repeats: 2, "+c.b+"}")))
			l.onLoad = c.onLoad
			for _, in := range l.instances {
				in.starts = 0
			}
			if err := b.Execute(t.Context(), watcher{}); err != nil {
				t.Fatal(err)
			}
			var got [3]int
			for i, id := range []server.ID{{Kind: "bind"}, {Kind: "bind", Further: 1}, {Kind: "coredns"}} {
				if in := l.instances[id]; in != nil {
					got[i] = in.starts
				}
			}
			if got != c.want {
				t.Errorf("starts: %v, want %v", got, c.want)
			}
			for _, trial := range opened(t, b.Dir).Trials {
				s, _ := b.Run.Plans[0].Scenario(trial.Scenario)
				if counted := trial.Servers[s.Load.Target].Counters[counter.Queries]; counted != queriesPerLoad {
					t.Errorf("%s%d: its server counted %v", trial.Scenario, trial.Round, counted)
				}
			}
		})
	}
}

func TestARestartBetweenTheStepsOfASearchIsNoFault(t *testing.T) {
	l := newFakeLab(t)
	b := l.ready(New("test", planned(t, "{id: a, search: {from: 100, to: 200}}")))
	l.onLoad = func(_ int, at *fakeInstance, outcome *load.Outcome) error {
		at.counters[counter.RateLimited]++
		outcome.Measured.Answered = queriesPerLoad * 0.95
		return nil
	}
	if err := b.Execute(t.Context(), watcher{}); err != nil {
		t.Fatal(err)
	}
	starts := l.instances[server.ID{Kind: "bind"}].starts
	if got := stored(t, b.Dir); got != "a1" || l.loads < 2 || starts != l.loads {
		t.Errorf("stored %q, after %d loads and %d starts", got, l.loads, starts)
	}
}

func TestALoadIsFittedToTheMedianOfThreeTrials(t *testing.T) {
	lab := newFakeLab(t)
	lab.onLoad = func(n int, _ *fakeInstance, o *load.Outcome) error {
		if n <= 3 {
			o.Measured.Seconds = []float64{0.1, 4, 2}[n-1]
		}
		return nil
	}
	b := lab.ready(New("test", planned(t, "{id: full}", "{id: half, load: {rate: 1k, fit: {to: full, times: 0.5}}}")))
	if err := b.Execute(t.Context(), watcher{}); err != nil {
		t.Fatal(err)
	}
	if got := opened(t, b.Dir).Scales["s"].Capacities["full"]; got != queriesPerLoad/2 {
		t.Errorf("the capacity is %v", got)
	}
}
