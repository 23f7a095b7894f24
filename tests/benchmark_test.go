//go:build e2e && benchmark

package tests

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"dnslab/internal/analysis"
	benchpkg "dnslab/internal/bench"
	"dnslab/internal/monitor"
	"dnslab/internal/study"
	"dnslab/internal/trial"
)

// These are benchmarks, for a machine on which nothing else runs. Each logs its figure, and fails if
// that misses its target.

func pair(t *testing.T, o outcome, a, b, metric string) analysis.Paired {
	t.Helper()
	p := analysis.Pair(o.scenario(t, a), o.scenario(t, b), metric)
	if p.Ratio.Value == nil {
		t.Fatalf("%s against %s: %+v", a, b, p)
	}
	t.Logf("RESULT %s / %s, %s: %s", a, b, metric, p.Ratio.Times())
	return p
}

// Each trial is followed by its own dnsperf command, run by hand in the same pod on the same core.
func TestBenchLabOverhead(t *testing.T) {
	l, _ := theLab(t)
	unlock, err := l.Lock()
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	link, err := l.Link(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	plans, _, err := study.PlanAll(t.Context(), []string{"bind-coredns"}, study.Options{Only: []string{"direct-tcp"}, Set: map[string]string{"repeats": "36", "share": "0"}})
	if err != nil {
		t.Fatal(err)
	}

	var logRatios []float64
	completed := regexp.MustCompile(`Queries completed: +(\d+)`)
	feed, b := monitor.New(link.State.Prometheus), benchpkg.New("test", plans)
	defer feed.Close(t.Context())
	b.Dir = t.TempDir()
	must(t, b.Admit(t.Context(), link, trial.NewSeries(link.Servers, link.Pods, l, feed), nil))
	must(t, b.Rehearse(t.Context()))
	for _, slot := range plans[0].OwnTrials() {
		stored, err := b.Once(t.Context(), slot)
		must(t, err)
		cpus := strings.ReplaceAll(strings.Trim(fmt.Sprint(stored.Generator.CPUs), "[]"), " ", ",")
		blocks := completed.FindAllStringSubmatch(sh(t, inPod(append([]string{"taskset", "-c", cpus}, stored.Outcome.Command...)...)...), -1)
		byHand, _ := strconv.ParseFloat(blocks[len(blocks)-1][1], 64)
		logRatios = append(logRatios, math.Log(float64(stored.Outcome.Total.Answered)/byHand))
	}
	n := float64(len(logRatios))
	mean, deviation := stat.MeanStdDev(logRatios, nil)
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	t.Logf("RESULT testbed / by hand, %.0f pairs: %.3f (%.3f to %.3f)", n, math.Exp(mean), math.Exp(mean-half), math.Exp(mean+half))
	if math.Exp(mean) < 0.95 {
		t.Error("the target is 0.95")
	}
}

func TestBenchLabPause(t *testing.T) {
	for _, id := range []string{"direct-dot", "coredns-dot-nocache"} {
		trials := bench(t, 0, "bind-coredns", "--only", id, "--set", "duration=1s").run.Trials
		var pauses []time.Duration
		for i := 1; i < len(trials); i++ {
			pauses = append(pauses, trials[i].Started.Sub(trials[i-1].Ended).Round(time.Millisecond))
		}
		if t.Logf("RESULT pauses between trials of %s: %v", id, pauses); slices.Max(pauses) > time.Second {
			t.Error("the target is 1 s")
		}
	}
}

func TestBenchEngines(t *testing.T) {
	o := bench(t, 0, "engines")
	for _, target := range []struct {
		transport string
		ratio     float64
	}{{"udp", 1.5}, {"tcp", 1.1}, {"dot", 1.1}, {"doh", 1.5}} {
		id := "closed-" + target.transport
		if got := *pair(t, o, id+"-native", id+"-dnsperf", "answers_per_generator_cpu_second").Ratio.Value; got < target.ratio {
			t.Errorf("%s: the target is %v", target.transport, target.ratio)
		}
	}
	for _, transport := range []string{"udp", "tcp", "dot"} {
		id := "steady-" + transport
		t.Logf("RESULT %s bursts: native %+v, dnsperf %+v", id, o.trial(t, id+"-native").Outcome.Burst, o.trial(t, id+"-dnsperf").Outcome.Burst)
		pair(t, o, id+"-native", id+"-dnsperf", "server_cpu_percent")
		if got := *pair(t, o, id+"-native", id+"-dnsperf", "qps").Ratio.Value; math.Abs(got-1) > 0.15 {
			t.Errorf("%s: the target is within 15%%", transport)
		}
	}
}
