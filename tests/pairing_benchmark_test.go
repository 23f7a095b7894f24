//go:build e2e && benchmark && linux

package tests

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/stat"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
)

// quietAndNoisy runs a benchmark's first half on a quiet machine, and its second beside a burner.
func quietAndNoisy(t *testing.T, half func(t *testing.T)) {
	t.Run("quiet", half)
	t.Run("noisy", func(t *testing.T) {
		go burn(t.Context())
		half(t)
	})
}

// burn takes one core after another for up to 300 ms, with rests of up to a second.
func burn(ctx context.Context) {
	// Left locked, this thread ends with the goroutine.
	runtime.LockOSThread()
	for ; ctx.Err() == nil; time.Sleep(rand.N(time.Second)) {
		var core unix.CPUSet
		core.Set(rand.N(runtime.NumCPU()))
		_ = unix.SchedSetaffinity(0, &core) // Unpinned, it burns all the same.
		for end := time.Now().Add(rand.N(300 * time.Millisecond)); time.Now().Before(end); {
			continue
		}
	}
}

func halfWidth(e analysis.Effect) float64 { return math.Log(*e.High / *e.Low) / 2 }

// timed runs a study as a user would, with nothing set.
func timed(t *testing.T, file string) outcome {
	t.Helper()
	dir, start := t.TempDir(), time.Now()
	dnslab(t, 0, "bench", "--out", dir, file)
	o, took := open(t, dir), time.Since(start)
	step := o.Claims[0].Steps[0]
	t.Logf("%v in %d rounds and %.0f s; control %v", step.Ratio.Times(), step.Pairs, took.Seconds(), o.Controls[0].Ratio.Times())
	if took > time.Minute {
		t.Error("the target is 60 s")
	}
	return o
}

// mixed returns a scenario's keys for a zone with a chain of aliases, which this share of the queries ask for.
func mixed(t *testing.T, share float64) string {
	t.Helper()
	const queries = 10_000
	zone, list := new(strings.Builder), new(strings.Builder)
	zone.WriteString("$ORIGIN cost.test.\n$TTL 300\n@ SOA ns admin 1 1h 1h 1h 1h\n@ NS ns\nns A 192.0.2.1\nn0 A 192.0.2.1\n")
	const aliases = 8
	for i := range aliases {
		fmt.Fprintf(zone, "n%d CNAME n%d\n", i+1, i)
	}
	for i := range queries {
		dear := int(float64(i+1)*share) > int(float64(i)*share)
		fmt.Fprintf(list, "n%d.cost.test A\n", lo.Ternary(dear, aliases, 0))
	}
	return fmt.Sprintf("servers: {bind: {zone_file: %s}}, load: {queries: %s}",
		write(t, filepath.Join(t.TempDir(), "zone"), zone.String()), write(t, filepath.Join(t.TempDir(), "queries.txt"), list.String()))
}

// Every run's control is a pair of twins, and so are its two sides where neither costs more.
func TestBenchLabIntervals(t *testing.T) {
	const runs, cost = 10, 0.05
	// Each run takes the share of dear queries that, going by all the runs before it, makes that cost.
	share, shares, measured := cost, 0.0, 0.0
	costly := func(t *testing.T) outcome {
		o := timed(t, comparison(t, "", mixed(t, 0), mixed(t, share)))
		shares, measured = shares+share, measured + 1 / *o.Claims[0].Steps[0].Ratio.Value - 1
		if share = cost * shares / measured; !(share > 0 && share < 1) {
			t.Fatal("no share of dear queries makes the cost")
		}
		return o
	}
	costly(t)
	var twins, costs []analysis.Effect
	quietAndNoisy(t, func(t *testing.T) {
		for run := range runs {
			o := costly(t)
			twins, costs = append(twins, o.Controls[0].Ratio), append(costs, o.Claims[0].Steps[0].Ratio)
			if run%2 == 0 {
				o = timed(t, comparison(t, "", "", ""))
				twins = append(twins, o.Controls[0].Ratio, o.Claims[0].Steps[0].Ratio)
			}
		}
		widths := lo.Map(twins[len(twins)-2*runs:], func(e analysis.Effect, _ int) float64 { return halfWidth(e) })
		slices.Sort(widths)
		if t.Logf("RESULT the twins' median interval is ±%.1f%%", 100*widths[runs]); widths[runs] > 0.03 {
			t.Error("the target is ±3%")
		}
	})
	different := lo.CountBy(twins, func(e analysis.Effect) bool { return e.Excludes(1) })
	if t.Logf("RESULT %d of %d twins were called different", different, len(twins)); 8*different > len(twins) {
		t.Error("the target is at most 5 of 40")
	}
	mean := stat.GeometricMean(lo.Map(costs, func(e analysis.Effect, _ int) float64 { return 1 / *e.Value }), nil)
	// The cost that was made is never just 5%, so any excess is taken off each interval.
	found := lo.CountBy(costs, func(e analysis.Effect) bool { return *e.High*max(1, mean/(1+cost)) < 1 })
	if t.Logf("RESULT a cost of %.1f%%, less any above 5%%, was found in %d of %d runs", 100*(mean-1), found, len(costs)); 5*found < 4*len(costs) {
		t.Error("the target is 16 of 20")
	}
}

// Each effect is measured side by side, and set against long trials alone on a quiet machine.
func TestBenchLabBias(t *testing.T) {
	type effect struct{ name, warmup, a, b string }
	var effects []effect
	for _, pair := range [][2]string{{"native", "300ms"}, {"dnsperf", "1s"}} {
		engine, warmup := pair[0], pair[1]
		side := func(load, servers string) string {
			return fmt.Sprintf("load: {engine: %s, %s}, servers: {target: {%s}}", engine, load, servers)
		}
		const tcp, dot = "transport: tcp, connections: 4", "transport: dot, connections: 4"
		const coreDNS, nsd, quota = "target: coredns", "target: nsd, connections: 32", "cpu_limit: 0.25"
		effects = append(effects,
			effect{engine + " log", warmup, side(tcp, ""), side(tcp, "query_log: file")},
			effect{engine + " dot", warmup, side(tcp, ""), side(dot, "")},
			effect{engine + " cache", warmup, side(coreDNS, ""), side(coreDNS, `cache: "off"`)},
			effect{engine + " nsd", warmup, side(tcp, ""), side(tcp+", target: nsd", "")},
			effect{engine + " threads", warmup, side(nsd, ""), side(nsd, `config: "server:\n  server-count: 4"`)})
		if engine == "dnsperf" {
			effects = append(effects,
				effect{"log under quotas", warmup, side(tcp, quota), side(tcp, quota+", query_log: file")},
				effect{"dot under quotas", warmup, side(tcp, quota), side(dot, quota)})
		}
	}
	// With no claims, every scenario runs alone.
	sides := lo.Uniq(lo.FlatMap(effects, func(e effect, _ int) []string { return []string{e.a, e.b} }))
	id := func(side string) string { return fmt.Sprint("s", slices.Index(sides, side)) }
	long := "study: test\ndefaults: {repeats: 8, load: {warmup: 1s, duration: 4s}}\nscenarios:\n"
	for _, side := range sides {
		long += fmt.Sprintf("- {id: %s, %s}\n", id(side), side)
	}
	alone := bench(t, 0, write(t, filepath.Join(t.TempDir(), "long.yaml"), long))

	quietAndNoisy(t, func(t *testing.T) {
		for _, e := range effects {
			t.Run(e.name, func(t *testing.T) {
				brief := "repeats: 6, load: {duration: 1s, warmup: " + e.warmup + "}"
				paired, a := bench(t, 0, comparison(t, brief, e.a, e.b)), alone.scenario(t, id(e.a))
				got, want := paired.Claims[0].Steps[0], analysis.Pair(alone.scenario(t, id(e.b)), a, "qps")
				t.Logf("RESULT %v %s, and %v alone; a's throughput is %.2f of that alone", got.Ratio.Times(), got.Way.Words(),
					want.Ratio.Times(), *paired.Scenarios[0].QPS.Median / *a.QPS.Median)
				gap := math.Abs(math.Log(*got.Ratio.Value / *want.Ratio.Value))
				if got.Way != plan.Alone && gap > math.Hypot(halfWidth(got.Ratio), halfWidth(want.Ratio)) {
					t.Error("the two ratios disagree")
				}
			})
		}
	})
}
