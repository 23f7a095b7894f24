package study

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dnslab/internal/metric"
	"dnslab/internal/plan"

	"github.com/samber/lo"
)

// twoSides has a claim on a and b. Both get the defaults, and b its own keys too.
func twoSides(t *testing.T, defaults, own, name string) plan.Plan {
	t.Helper()
	return mustPlan(t, fmt.Sprintf(`study: s
defaults: {%s}
scenarios: [{id: a}, {id: b, %s}]
claims: [{id: c, text: t, metric: %s, relation: higher, of: [a, b], margin: %s}]`,
		defaults, own, name, lo.Ternary(metric.Named(name).Is(metric.Latency), "1ms", "5%")), Options{})
}

func TestTheWayOfAComparison(t *testing.T) {
	const turns, atOnce = "in-turns", "at-once"
	const dnsperf, quota = "load: {engine: dnsperf}", "servers: {bind: {cpu_limit: 0.5}}"
	for _, c := range []struct{ defaults, own, metric, want string }{
		{"", "", "qps", turns},
		{"load: {rate: 1k}", "load: {transport: dot}", "p99_ms", turns},
		{"", "load: {target: coredns}", "qps", turns},
		{dnsperf, "", "qps", atOnce},
		{dnsperf, "load: {target: nsd}", "cpu_us_per_answer", atOnce},
		{"", dnsperf, "qps", atOnce},
		{quota, "", "qps", atOnce},
		{"load: {target: coredns, duration: 1m}", "", "qps", atOnce},
		{dnsperf, "load: {in_flight: 1000}", "qps", "longer queue"},
		{dnsperf, "load: {connections: 8}", "qps", "longer queue"},
		{dnsperf, "", "p50_ms", "closed loop's throughput"},
		{"load: {engine: dnsperf, rate: 1k}", "", "cpu_us_per_answer", "closed loop's throughput"},
		{"load: {transport: tcp, rate: 100, connections: 50}", "", "p50_ms", "quiet connections"},
		{dnsperf, "load: {target: coredns}", "qps", "a pod and a container"},
		{"", quota, "qps", "unlike CPU limits"},
		{"", "load: {duration: 2s}", "qps", "differ in"},
		{"", "", "kwh_per_day", "energy"},
		{"", "", "softirq_us_per_answer", "softirqs"},
		{"search: {}", "", "capacity_qps", "search"},
		{"", "cold_start: true", "qps", "cold start"},
		{"", "rtt: 10ms", "qps", "round trip"},
		{"", "pods: 2", "qps", "several pods"},
		{"", "instance: 2", "qps", "instance"},
		{"", "loads: {flood: {rate: 1k}}", "qps", "further loads"},
		{"", "load: {transport: tcp, lifetime: 1s}", "qps", turns},
		{"", "load: {transport: tcp, lifetime: 1s, rate: 1k}", "qps", "timers"},
		{quota, "load: {transport: tcp, lifetime: 1s}", "qps", "timers"},
		{quota, "servers: {bind: {cpu_limit: 0, cpu_share: 50%}}", "qps", atOnce},
		{"", "metered: true", "qps", "energy"},
		{"", `servers: {bind: {options: "rate-limit { responses-per-second 5; };"}}`, "qps", "rate limit"},
	} {
		p := twoSides(t, c.defaults, c.own, c.metric)
		if err := Check(p); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
		switch {
		case len(p.Blocks) == 1 && len(p.Unpaired) == 0:
			equal(t, fmt.Sprint(c), string(p.Blocks[0].Way), c.want)
			equal(t, "arms, with the twin", len(p.Blocks[0].Arms), 3)
		case len(p.Blocks) > 0 || len(p.Unpaired) != 2 || !strings.Contains(p.Unpaired[0].Reason, c.want):
			t.Errorf("%+v has the blocks %v, and the reasons %v", c, p.Blocks, p.Unpaired)
		}
	}
}

func TestOnlyWhatIsLeftOpenIsShortened(t *testing.T) {
	for defaults, want := range map[string][2]time.Duration{
		"":                        {300 * time.Millisecond, time.Second},
		"repeats: auto":           {300 * time.Millisecond, time.Second},
		"load: {warmup: 2s}":      {2 * time.Second, time.Second},
		"load: {engine: dnsperf}": {time.Second, time.Second},
		"load: {transport: dot, connections: 200}": {time.Second, time.Second},
		"load: {duration: 3s}":                     {time.Second, 3 * time.Second},
		"load: {rate: 100}":                        {time.Second, 3 * time.Second},
		"repeats: 6":                               {time.Second, 3 * time.Second},
	} {
		s := twoSides(t, defaults, "", "qps").Scenarios[1]
		equal(t, defaults, [2]time.Duration{s.Load.Warmup.Std(), s.Load.Duration.Std()}, want)
		equal(t, "open", s.Open, defaults != "repeats: 6")
	}
}

func TestEveryStudyWithRoundsEnoughHasAControl(t *testing.T) {
	for _, name := range Builtin() {
		s, err := Open(name)
		if err != nil {
			t.Fatal(err)
		}
		for profile, has := range map[string]bool{"smoke": false, "quick": true} {
			p, err := s.Plan(Options{Profile: profile, OwnMaxRate: 1000})
			if err != nil {
				t.Fatal(err)
			}
			twin := slices.Contains(p.Trials, plan.Slot{Scenario: plan.Twin(p.Control), Round: 3})
			equal(t, name+" under "+profile, twin, has && !p.Scenarios[0].Own())
		}
	}
}

func TestALongOrderingIsCutIntoBlocks(t *testing.T) {
	p := mustPlan(t, `study: s
scenarios: [{id: a, sweep: {from: 1k, to: 10k, points: 10}}]
claims: [{id: c, text: t, metric: p50_ms, relation: rising, of: [a], margin: 1ms}]`, Options{})
	equal(t, "arms", []int{len(p.Blocks[0].Arms), len(p.Blocks[1].Arms)}, []int{plan.MaxArms, 3})
	equal(t, "the step between them", len(p.Unpaired), 2)
	equal(t, "its sides' length", p.Scenarios[6].Load.Duration, p.Scenarios[7].Load.Duration)
}

func TestAStoredBlockIsChecked(t *testing.T) {
	for name, edit := range map[string]func(*plan.Plan){
		"a stranger":                     func(p *plan.Plan) { p.Blocks[0].Arms[0] = "x" },
		"unlike lengths":                 func(p *plan.Plan) { p.Scenarios[0].Load.Duration *= 2 },
		"no arms":                        func(p *plan.Plan) { p.Blocks[0].Arms = nil },
		"a new way":                      func(p *plan.Plan) { p.Blocks[0].Way = "sideways" },
		"dnsperf":                        func(p *plan.Plan) { p.Scenarios[0].Load.Engine, p.Scenarios[0].Load.Warmup = "dnsperf", 0 },
		"own figures from a shared core": func(p *plan.Plan) { p.Blocks[0].Way = plan.AtOnce },
	} {
		p := twoSides(t, "", "", "qps")
		edit(&p)
		if err := Check(p); err == nil || !strings.Contains(err.Error(), "side by side") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
