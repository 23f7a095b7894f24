package lesson

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/server"
	"dnslab/internal/study"
	"dnslab/internal/workload/zone"
)

// fakeLab renders real configurations, and makes the measurements up.
type fakeLab struct {
	plan       plan.Plan
	behaviours map[string]recordtest.Behaviour
	skips      map[string]string
	output     string
	measured   []string
}

func (f *fakeLab) Skips(id string) string { return f.skips[id] }
func (f *fakeLab) Records() string        { return "results/lessons/now" }

func (f *fakeLab) Setup(_ context.Context, id string) (Setup, error) {
	s, _ := f.plan.Scenario(id)
	address := netip.MustParseAddr("192.0.2.1")
	port := catalog.Servers[s.Load.Target].Ports[s.Load.Transport]
	setup := Setup{map[string]server.Config{}, load.Spec{Shape: s.Load.Shape, Server: netip.AddrPortFrom(address, uint16(port)).String(), ServerName: "dns.test"}}
	env := server.Env{Cores: 1, Zone: zone.Generate(), Address: address, Upstream: server.Endpoint{Host: address}}
	env.Zone.Anchor = ". DS 1 8 2 " + strings.Repeat("AB", 32)
	for name, settings := range s.Servers {
		var err error
		if setup.Servers[name], err = catalog.Servers[name].Render(settings, env); err != nil {
			return setup, err
		}
	}
	return setup, nil
}

func (f *fakeLab) Measure(_ context.Context, id string, each func(load.Interval)) (record.Trial, error) {
	s, _ := f.plan.Scenario(id)
	t := f.behaviours[id].Trial(s)
	t.Study, f.measured = f.plan.Study, append(f.measured, id)
	for _, fault := range s.Faults {
		t.Faults, t.Outcome.Course = append(t.Faults, record.Inflicted{Fault: fault, FromSeconds: 7, ToSeconds: 9}), load.NewCourse(s.End().Std())
	}
	for _, interval := range t.Outcome.Intervals {
		each(interval)
	}
	return t, nil
}

func (f *fakeLab) Tap(_ context.Context, id string) (agent.Wire, string, error) {
	message := append([]byte("\x1b[2J\x00\x01\x00\x00\x00\x00\x00\x00\x06secret\x04test"), make([]byte, 70)...)
	wire := agent.Wire{Packets: 9}
	if s, _ := f.plan.Scenario(id); s.Load.Transport.Encrypted() {
		message = append([]byte{23, 3, 3, 0, 70}, make([]byte, 70)...)
		for _, sent := range []bool{true, false, true} {
			wire.Flights = append(wire.Flights, agent.Flight{Handshake: true, Sent: sent, Data: message})
		}
	}
	wire.Flights = append(wire.Flights, agent.Flight{Sent: true, Data: message},
		agent.Flight{Data: slices.Concat(message, message)})
	return wire, "secret.test", nil
}

func (f *fakeLab) Command(context.Context, string, string) (string, error) { return f.output, nil }

// audience reads every page, and always makes the same guess.
type audience struct {
	screen.Screen
	t     *testing.T
	guess int
	pages []string
	draws []string
}

func (a *audience) text(page screen.Page) string {
	if len(page.Lines) > a.Height() {
		a.t.Errorf("a page has %d lines:\n%s", len(page.Lines), strings.Join(page.Lines, "\n"))
	}
	for _, line := range page.Lines {
		if ansi.StringWidth(line) > screen.Width || strings.Contains(line, "\x1b[2J") {
			a.t.Errorf("this line does not fit, or clears the screen: %q", line)
		}
	}
	return ansi.Strip(strings.Join(page.Lines, "\n"))
}

func (a *audience) Draw(page screen.Page, _ string) { a.draws = append(a.draws, a.text(page)) }

func (a *audience) Show(ctx context.Context, page screen.Page) (int, error) {
	a.pages = append(a.pages, a.text(page))
	_, err := a.Screen.Show(ctx, page)
	return min(a.guess, page.Choices), err
}

// read is all that was shown, with each run of spaces as one.
func (a *audience) read() string { return screen.Clean(strings.Join(a.pages, " ")) }

func (a *audience) wants(present bool, texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.read(), screen.Clean(text)) != present {
			a.t.Errorf("present should be %v for %q", present, text)
		}
	}
}

func play(t *testing.T, l *Lesson, lab *fakeLab, guess int) (*audience, *Player) {
	t.Helper()
	lab.plan = l.Played()
	a := &audience{Screen: screen.Plain(t.Output()), t: t, guess: guess}
	p := &Player{Lesson: l, Lab: lab, Screen: a, Grafana: "http://127.0.0.1:3000"}
	if err := p.Play(t.Context()); err != nil {
		t.Fatal(err)
	}
	return a, p
}

func builtin(t *testing.T, word string) *Lesson {
	t.Helper()
	l, err := Open(t.Context(), word)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// Each explanation of each lesson is reached, by a lab that gets faster, stays the same or gets slower.
func TestBuiltinsFitTheScreenHoweverTheyTurnOut(t *testing.T) {
	for _, b := range Builtins() {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			l := builtin(t, b.Number)
			var seconds float64
			for _, slot := range l.Played().Trials {
				s, _ := l.Plan.Scenario(slot.Scenario)
				seconds += s.Estimate().Seconds()
			}
			if l.Plan.Study != b.Name || seconds > 45 {
				t.Errorf("it is named %s, and has %.0f s of load", l.Plan.Study, seconds)
			}
			var all string
			// Under a fixed rate, throughput moves only in a lab that is too slow for it.
			for _, c := range [][2]float64{{20_000, 0.4}, {20_000, 1}, {20_000, 2}, {500, 0.4}, {500, 2}, {100, 2}} {
				lab, speed, factor := &fakeLab{behaviours: map[string]recordtest.Behaviour{}}, c[0], c[1]
				for _, slot := range l.Played().Trials {
					speed *= factor
					lab.behaviours[slot.Scenario] = recordtest.Behaviour{QPS: speed, LatencyMS: 1e7 / speed, GeneratorCPU: 1, ServerCPU: 0.8}
				}
				a, _ := play(t, l, lab, 1)
				all += a.read()
			}
			for _, step := range l.Steps {
				for _, outcome := range step.Outcomes {
					if start, _, _ := strings.Cut(screen.Clean(outcome.Explain), "{"); step.Claim != "" && !strings.Contains(all, start) {
						t.Errorf("never shown: %s", start)
					}
				}
			}
		})
	}
}

func TestTheChangeComesFromWhatIsRendered(t *testing.T) {
	for word, changes := range map[string][]string{
		"encryption": {"- dnsperf … -m udp + dnsperf … -m tcp Over TCP"},
		"tuning": {
			`"Room for all": bind: named.conf - tcp-clients 150; + tcp-clients 300; We raise`,
			"- dnsperf … -q 100 + dnsperf … -q 1000 What", "bind: logging.conf - severity info; + severity notice; What",
		},
		"cache": {"The lab + bind: CPU limit of 0.1 cores What", "coredns: Corefile - cache 900 {"},
		"reuse": {"command + dnslab load … --queries-per-connection 1 With"},
		"stall": {"- dnslab load … --in-flight 10 + dnslab load … --rate 1000 Which"},
	} {
		a, _ := play(t, builtin(t, word), &fakeLab{}, 0)
		a.wants(true, changes...)
	}
}

const small = `
study: small
scenarios: [{id: a, title: Before}, {id: b, title: After, load: {transport: tcp}}]
claims: [{id: c, text: It gets faster., metric: qps, relation: higher, of: [b, a]}]
lesson:
  steps:
    - title: One
      ask: Well?
      claim: c
      outcomes:
        - {when: higher, guess: Up, explain: "ROSE to {qps of b}."}
        - {when: same, guess: Level, explain: STAYED}
        - {when: lower, guess: Down, explain: FELL}
`

const dig = `
    - title: Two
      scenario: a
      commands: [dig @$BIND x.test]
      hide: 'id: \d+'
      outcomes: [{when: NOERROR, explain: ANSWERED}]
`

func parse(t *testing.T, text string) (*Lesson, error) {
	t.Helper()
	s, err := study.Parse("small.yaml", []byte(text), ".")
	if err != nil {
		return nil, err
	}
	return Read(t.Context(), s)
}

func mustParse(t *testing.T, text string) *Lesson {
	t.Helper()
	l, err := parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestTheExplanationFollowsTheMeasurement(t *testing.T) {
	for name, c := range map[string]struct {
		after       recordtest.Behaviour
		has, hasNot []string
		fails       bool
	}{
		"as expected": {after: recordtest.Behaviour{QPS: 60_000},
			has:    []string{"from 40,000 answers/s (Before) to 60,000 answers/s (After): 50% higher", "Your guess held: Up", "ROSE to 60,000 answers/s.", "not a verdict", "bench small.yaml"},
			hasNot: []string{"surprise", "FELL", "STAYED"}},
		"the opposite": {after: recordtest.Behaviour{QPS: 10_000},
			has: []string{"75% lower", "did not hold", "A surprise. The lesson expected: It gets faster.", "FELL"}, hasNot: []string{"ROSE"}},
		"close": {after: recordtest.Behaviour{QPS: 44_000},
			has: []string{"too close to call, within 15%", "STAYED", "Your guess stays open", "neither shows nor rules out"}, hasNot: []string{"ROSE", "% higher", "surprise"}},
		"held back": {after: recordtest.Behaviour{QPS: 60_000, ServerCPU: 0.5, GeneratorCPU: 1},
			has: []string{"ROSE", `"After" was limited by the generator's CPU, so`}},
		"invalid": {after: recordtest.Behaviour{QPS: 60_000, Edit: func(t *record.Trial) { t.Error = "the pod went" }}, fails: true,
			has: []string{`The trial "After" was invalid`, "the pod went", "One: no result"}, hasNot: []string{"ROSE", "Your guess", "60,000 answers/s"}},
	} {
		t.Run(name, func(t *testing.T) {
			a, p := play(t, mustParse(t, small), &fakeLab{behaviours: map[string]recordtest.Behaviour{"b": c.after}}, 1)
			a.wants(true, c.has...)
			a.wants(false, c.hasNot...)
			if err := p.Failure(); (err != nil) != c.fails {
				t.Errorf("its failure: %v", err)
			}
		})
	}
}

func TestAScenarioIsMeasuredOnceAndDrawnAsItGoes(t *testing.T) {
	lab := &fakeLab{}
	a, _ := play(t, builtin(t, "encryption"), lab, 0)
	if !slices.Equal(lab.measured, []string{"udp", "tcp", "dot"}) {
		t.Errorf("measured %v", lab.measured)
	}
	var bars []int
	for _, draw := range a.draws {
		bars = append(bars, strings.Count(draw, "█"))
	}
	if len(slices.Compact(bars)) < 30 {
		t.Errorf("the chart did not grow each second: %v", bars)
	}
	a.wants(true, `can read "secret"`, `"secret" appears nowhere`, "other TLS records", "Grafana: http://127.0.0.1:3000/d/dnslab-load?var-study=encryption")
}

func TestTheGoalComesFirst(t *testing.T) {
	a, _ := play(t, mustParse(t, strings.Replace(small, "lesson:", "lesson:\n  goal: Learn it.", 1)), &fakeLab{}, 0)
	if !strings.HasPrefix(a.pages[0], "Goal: Learn it.") {
		t.Error(a.pages[0])
	}
	a, _ = play(t, mustParse(t, small), &fakeLab{}, 0)
	a.wants(false, "Goal:")
}

func TestWithoutGrafanaThereIsNoLink(t *testing.T) {
	if link := (&Player{Lesson: mustParse(t, small)}).grafanaLink(); link != nil {
		t.Error(link)
	}
}

func TestASkippedScenarioLeavesItsStepOut(t *testing.T) {
	lab := &fakeLab{skips: map[string]string{"b": "it has no router"}}
	a, p := play(t, mustParse(t, small), lab, 1)
	a.wants(true, "cannot run the scenario b: it has no router")
	if lab.measured != nil || p.Failure() != nil {
		t.Errorf("measured %v, failure %v", lab.measured, p.Failure())
	}
}

func TestCommands(t *testing.T) {
	a, p := play(t, mustParse(t, small+dig), &fakeLab{output: "status:\tNOERROR, id: 7\x1b[2J\n"}, 0)
	a.wants(true, "$ dig @$BIND x.test status: NOERROR, …", "ANSWERED")
	if err := p.Failure(); err != nil {
		t.Error(err)
	}
	a, p = play(t, mustParse(t, small+dig), &fakeLab{output: "timed out"}, 0)
	a.wants(true, "timed out", "foresaw no such output")
	if a.wants(false, "ANSWERED"); p.Failure() == nil {
		t.Error("unforeseen output is no failure")
	}
}

func TestAStallIsAGapAndNothingElseIs(t *testing.T) {
	tr := track{scenario: recordtest.Scenario("a")}
	for i, answered := range []int64{1e6, 1000, 0, 1} {
		tr.intervals = append(tr.intervals, load.Interval{EndSeconds: float64(i + 1), Tally: load.Tally{Seconds: 1, Answered: answered}})
	}
	lines := chart([]track{tr}, "qps", 2)
	if top, bottom := ansi.Strip(lines[1]), ansi.Strip(lines[2]); !strings.Contains(top, "1,000┤██████████ ") || !strings.Contains(bottom, "500┤██████████           ▁▁▁▁▁▁▁▁▁▁") {
		t.Errorf("got\n%s\n%s", top, bottom)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range [][3]string{
		{"claim: c", "claim: d", `9:14: there is no claim "d"`},
		{"claim: c", "clam: c", `9:7: unknown key "clam"`},
		{"claim: c", "claim: c\n      wire: a", "cannot have both claim and wire"},
		{"claim: c", "claim: c\n      hide: x", "hide has no effect here: it goes in a step with commands"},
		{"claim: c", "claim: c\n      chart: [qps, p50_ms, p99_ms]", "room for two"},
		{"claim: c", "claim: c\n      chart: [p50]", `did you mean "p50_ms"`},
		{"claim: c", "claim: c\n      metrics: [qsp]", `there is no metric "qsp"`},
		{"      ask: Well?\n", "", "needs a question"},
		{"when: same", "when: lower", "one outcome each"},
		{"guess: Level, ", "", `needs the key "guess"`},
		{"- {when: same, guess: Level, explain: STAYED}", "- ~", "one outcome each"},
		{"qps of b", "qps of z", "no step so far measures"},
		{"relation: higher", "relation: rising", "two scenarios against each other"},
		{"transport: tcp", "transport: tpc", `3:77: transport: unknown value "tpc"`},
		{"title: After", "search: {p99: 5ms}", "a lesson cannot show b"},
		{"title: After", "actors: {pause: {at: 9s}}", "the server must be back before"},
		{"lesson:", "lesson:\n  dashboard: bnd", `did you mean "bind"`},
		{"dig @$BIND", "dig @$UNBOUND", `there is no variable "UNBOUND"`},
		{"dig @$BIND", "dnsperf", "a command is one of"},
		{"x.test", "x.test | head", "there is no shell"},
		{"      scenario: a\n", "", `under "scenario"`},
		{"when: NOERROR", "when: (", "missing closing"},
		{"    - title: Two", "    - title: Empty\n    - title: Two", "nothing to show"},
		{"    - title: Two", "    - ~\n    - title: Two", "none of them empty"},
	} {
		_, err := parse(t, strings.Replace(small+dig, c[0], c[1], 1))
		var problems study.Problems
		if !errors.As(err, &problems) || len(problems) != 1 || !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("with %q: got %v, want only %q", c[1], err, c[2])
		}
	}
}
