package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/study"
)

// compared plans a claim on the scenarios a and b, of which only b logs its queries.
func compared(t *testing.T, defaults string) []plan.Plan {
	t.Helper()
	s, err := study.Parse("s.yaml", []byte("study: s\ndefaults: {"+defaults+`}
scenarios: [{id: a}, {id: b, servers: {bind: {query_log: file}}}]
claims: [{id: c, text: t, metric: qps, relation: same, of: [a, b]}]`), ".")
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(study.Options{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return []plan.Plan{p}
}

func execute(t *testing.T, b *Bench) *record.Run {
	t.Helper()
	if err := b.Execute(t.Context(), watcher{}); err != nil {
		t.Fatal(err)
	}
	return opened(t, b.Dir)
}

// wantCounts takes how many trials each arm has, with any fault after a colon.
func wantCounts(t *testing.T, run *record.Run, want string) {
	t.Helper()
	got := lo.CountValuesBy(run.Trials, func(trial record.Trial) string {
		return strings.TrimSuffix(fmt.Sprint(trial.Scenario, ":", trial.Fault), ":")
	})
	if fmt.Sprint(got) != "map["+want+"]" {
		t.Errorf("the run holds %v, want %s", got, want)
	}
}

func TestArmsTakeTurnsOnNewServersOfTheirOwn(t *testing.T) {
	l := newFakeLab(t)
	b := l.ready(New("test", compared(t, "repeats: 6, load: {warmup: 100ms, duration: 200ms}")))
	logging := map[server.ID]bool{}
	l.onLoad = func(_ int, at *fakeInstance, _ *load.Outcome) error {
		logging[at.ID] = logging[at.ID] || strings.Contains(fmt.Sprint(at.Config.Files), "channel query_log")
		return nil
	}
	before := l.serial
	run := execute(t, b)
	wantCounts(t, run, "a:6 a~twin:6 b:6")
	if starts := l.serial - before; starts != 18 || len(l.instances) != 3 || len(l.pods) != 3 {
		t.Errorf("%d starts of %d instances, for %d pods", starts, len(l.instances), len(l.pods))
	}
	if used := lo.Count(lo.Values(logging), true); used < 2 {
		t.Errorf("b kept to %d instances", used)
	}
	if len(l.turns) != 6*3*12 {
		t.Errorf("%d turns of 25 ms", len(l.turns))
	}
	for cycle := range slices.Chunk(l.turns, 3) {
		if len(lo.Uniq(cycle)) != 3 {
			t.Fatalf("the turns went to %v", cycle)
		}
	}
	for _, trial := range run.Trials {
		bind := trial.Servers["bind"]
		at := lo.Map(bind.Samples, func(s record.Sample, _ int) float64 { return s.AtSeconds })
		if trial.Block.Way != plan.InTurns || bind.Counters[counter.Queries] != queriesPerLoad || fmt.Sprint(at) != "[0 0.1 0.3]" {
			t.Errorf("%s ran in %v, counted %v and was sampled at %v", trial.Scenario, trial.Block, bind.Counters, at)
		}
	}
}

func TestArmsThatShareACoreAlsoRunAlone(t *testing.T) {
	run := execute(t, newFakeLab(t).ready(New("test", compared(t, "repeats: 3, load: {engine: dnsperf}"))))
	wantCounts(t, run, "a:3 a~shared:3 a~shared~twin:3 b:3 b~shared:3")
	for _, trial := range run.Trials {
		if shared := strings.Contains(trial.Scenario, "~"); shared != (trial.Block != nil) {
			t.Errorf("%s ran in %v", trial.Scenario, trial.Block)
		}
	}
}

func TestALabWithNoRoomRunsTheArmsAlone(t *testing.T) {
	for _, engine := range []string{"native", "dnsperf"} {
		l := newFakeLab(t)
		l.cramped = true
		run := execute(t, l.ready(New("test", compared(t, "repeats: 3, load: {engine: "+engine+"}"))))
		wantCounts(t, run, "a:3 a~twin:3 b:3")
		if p := run.Plans[0]; len(l.instances) != 1 || len(p.Blocks) != 0 || len(p.Unpaired) != 2 || p.Control != "a" {
			t.Errorf("%s: %d instances, the blocks %v, the reasons %v, the control %s", engine, len(l.instances), p.Blocks, p.Unpaired, p.Control)
		}
	}
}

func TestAFaultOfOneArmIsNotTheOthers(t *testing.T) {
	for crashes, want := range map[int]string{1: "a:3 a~twin:3 b:3 b:server:1", 100: "a:3 a~twin:3 b:server:9"} {
		l := newFakeLab(t)
		b := l.ready(New("test", compared(t, "repeats: 3, load: {warmup: 0s, duration: 50ms}")))
		l.onLoad = func(_ int, at *fakeInstance, _ *load.Outcome) error {
			if crashes > 0 && strings.Contains(fmt.Sprint(at.Config.Files), "channel query_log") {
				crashes--
				at.status.Exit = "signal: aborted"
			}
			return nil
		}
		wantCounts(t, execute(t, b), want)
	}
}

func TestAnInterruptedBlockIsNotStored(t *testing.T) {
	l := newFakeLab(t)
	b := l.ready(New("test", compared(t, "repeats: 3, load: {warmup: 0s, duration: 50ms}")))
	ctx, interrupt := context.WithCancel(t.Context())
	l.onLoad = func(n int, _ *fakeInstance, _ *load.Outcome) error {
		if n == 5 {
			interrupt()
		}
		return nil
	}
	if err := b.Execute(ctx, watcher{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	wantCounts(t, opened(t, b.Dir), "a:1 a~twin:1 b:1")
	wantCounts(t, execute(t, resumed(t, newFakeLab(t), b.Dir)), "a:3 a~twin:3 b:3")
}

func TestOnlyArmsAtOnceRunAgainForAnother(t *testing.T) {
	for engine, want := range map[string]string{
		"native": "a:3 a~twin:3 b:3", "dnsperf": "a:3 a~shared:4 a~shared~twin:3 b:3 b~shared:4",
	} {
		b := newFakeLab(t).ready(New("test", compared(t, "repeats: 3, load: {engine: "+engine+", warmup: 0s, duration: 50ms}")))
		twin := slices.IndexFunc(execute(t, b).Trials, func(trial record.Trial) bool { return strings.HasSuffix(trial.Scenario, "twin") })
		if err := os.Remove(fmt.Sprintf("%s/trials/%06d.json", b.Dir, twin+1)); err != nil {
			t.Fatal(err)
		}
		wantCounts(t, execute(t, resumed(t, newFakeLab(t), b.Dir)), want)
	}
}

func TestWhichRoundsAreRun(t *testing.T) {
	const brief = "load: {warmup: 0s, duration: 50ms}"
	for name, c := range map[string]struct {
		defaults string
		within   time.Duration
		// settledAt is the number of rounds that settles the claim, and spent what the block has taken so far.
		settledAt int
		spent     time.Duration
		want      int
	}{
		"six for a settled claim":            {brief, 0, 3, 0, 6},
		"more until it is settled":           {brief, 0, 9, 0, 9},
		"but not beyond its minute":          {brief, 0, 9, time.Minute, 6},
		"unless the budget allows":           {brief, time.Hour, 9, time.Minute, 9},
		"only the first if there is no time": {brief, time.Nanosecond, 9, 0, 1},
		"no more than explicit repeats":      {"repeats: 4, " + brief, time.Hour, 9, 0, 4},
		"and no fewer":                       {"repeats: 4, " + brief, time.Nanosecond, 3, 0, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unsettled := func(run *record.Run) [][2]string {
				return lo.Ternary(len(run.Trials) < 3*c.settledAt, [][2]string{{"a", "b"}}, nil)
			}
			b := newFakeLab(t).ready(New("test", compared(t, c.defaults)))
			b.Within, b.Unsettled = c.within, unsettled
			b.time.blocks[keyOf(&b.Run.Plans[0], "a")] = spending{all: c.spent}
			want := fmt.Sprintf("a:%d a~twin:%[1]d b:%[1]d", c.want)
			wantCounts(t, execute(t, b), want)

			again := resumed(t, newFakeLab(t), b.Dir)
			if again.Unsettled = unsettled; c.want > 1 {
				wantCounts(t, execute(t, again), want)
			}
		})
	}
}
