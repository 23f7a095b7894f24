package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"dnslab/internal/analysis"
	drawing "dnslab/internal/analysis/plot"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
	"dnslab/internal/unit"
)

// wide has many scenarios, phases, analyses, a claim of several parts and each kind of figure that takes them.
func wide(t *testing.T) *record.Run {
	t.Helper()
	path := filepath.Join(t.TempDir(), "wide.yaml")
	if err := os.WriteFile(path, []byte(`
study: wide
defaults:
  repeats: 3
  load: {engine: native, warmup: 0s, duration: 6s, timeout: 2s}
scenarios:
  - id: ${via}-${n}
    matrix: {via: [tcp, dot, doh], n: [1, 2, 5, 10, 20, 50, 100, 200]}
    load: {transport: "${via}", connections: "${n}"}
  - id: phased
    phases: [{name: first, to: 2s}, {name: last, from: 4s}]
analyses:
  - {id: shown, kind: slope, of: [tcp-*], with: {x: connections, y: [qps]}}
  - {id: unshown, kind: slope, of: [dot-*], with: {x: connections, y: [qps]}}
  - {id: failed, kind: slope, of: [doh-1]}
figures:
  - {id: bands, kind: bands, scenarios: [phased], metrics: [qps, p99_ms, cache_hit_percent]}
  - {id: curves, kind: percentiles, scenarios: [phased/first, phased/last]}
  - {id: lines, kind: lines, x: connections, metrics: [qps, kwh_per_day], lines: [{title: Plain, scenarios: [tcp-*]}, {title: Encrypted, scenarios: [dot-*]}]}
  - {id: groups, metrics: [qps, kwh_per_day], columns: [One, Ten], lines: [{title: Plain, scenarios: [tcp-1, tcp-10]}, {title: Encrypted, scenarios: [dot-1, dot-10]}]}
  - {id: energy, kind: table, metrics: [kwh_per_day], columns: [One, Ten], lines: [{title: Plain, scenarios: [tcp-1, tcp-10]}]}
  - {id: slopes, scenarios: [shown], metrics: [slope]}
  - {id: fit, kind: analysis, scenarios: [shown]}
claims:
  - id: both
    text: Both hold.
    published: yes they do
    synthetic: true
    all:
      - {text: It is fast., metric: qps, relation: above, of: [phased/last], limit: 10}
      - {text: It is frugal., metric: kwh_per_day, relation: above, of: [tcp-1], limit: 10}
`), 0o644); err != nil {
		t.Fatal(err)
	}
	run := recordtest.Lab{Seed: 4, Noise: 0.05, Scenarios: map[string]recordtest.Behaviour{"dot-200": {QPS: 20e3, ServerCPU: 0.4, GeneratorCPU: 0.99}}}.
		Run(must(must(study.Open(path)).Plan(study.Options{})))
	run.Scales = map[string]record.Scale{"wide": {AskedQPS: 1000, CapacityQPS: 500, Factor: 0.25}}
	return run
}

func TestPartsAnalysesAndLabelsReachEveryFormat(t *testing.T) {
	t.Parallel()
	run := wide(t)
	files := rendered(t, run)
	var terminal strings.Builder
	if err := Results(&terminal, run, analysis.Summarize(run), 1000); err != nil {
		t.Fatal(err)
	}
	files["terminal"] = terminal.String()
	wantIn(t, files, "report.md", "synthetic", "It is fast", "*(scaled rates)*")
	for _, name := range []string{"report.html", "terminal", "claims.csv"} {
		wantIn(t, files, name, "synthetic", "It is fast", "It is frugal", "modelled")
	}
	wantIn(t, files, "report.html", "2 parts: 1 reproduced, 1 not-measurable", "slowed to 25%", "unshown",
		"The analysis failed has no result", "Energy is modelled", "Phase last", "resumption off", "Cache hits: not measured")
	wantIn(t, files, "summary.csv", "wide,phased/last,", "wide,shown,", "kwh_per_day: modelled", ",slope,")
	wantIn(t, files, "figures/wide-bands.svg", "first", "last", "the mean of the trials", "scaled rates", "synthetic workload")
	wantIn(t, files, "figures/wide-curves.svg", "timeout, 2s", "phased/last")
	wantIn(t, files, "figures/wide-lines.svg", "log scale", "Encrypted", "(modelled)", "hollow point", "the range of the trials")
	wantIn(t, files, "figures/wide-groups.svg", "Encrypted", "Ten", "(modelled)")
	wantIn(t, files, "figures/wide-unshown.svg", "unshown")
	wantIn(t, files, "terminal", "25 of 25 scenarios are valid", "slowed to 25%")
	if strings.Contains(files["terminal"], "doh-200") {
		t.Error("the terminal lists every scenario of a long study")
	}
}

func TestNoLoadHasNoLoadFigures(t *testing.T) {
	t.Parallel()
	s := recordtest.Scenario("idle")
	s.Load.Engine = plan.NoEngine
	files := rendered(t, recordtest.Lab{}.Run(recordtest.Plan(1, 1, s)))
	wantIn(t, files, "report.html", "no load", "the actors ran for 3s")
	for _, word := range []string{"No percentiles", "Answers/s", "<img"} {
		if strings.Contains(files["report.html"], word) {
			t.Errorf("report.html has %q", word)
		}
	}
}

func TestBandsAreMeansThatLossCannotFlatter(t *testing.T) {
	t.Parallel()
	var m moment[metric.Slot]
	for _, values := range []map[string]float64{{"qps": 1, "p99_ms": 3}, {"qps": 2, "p99_ms": 3}, {"qps": 9, "loss_percent": 5}} {
		m.trials = append(m.trials, metric.Slot{Values: values})
	}
	if p, _ := meanOf(m, "qps"); p != (point{y: 4, low: 1, high: 9}) {
		t.Errorf("qps is %+v", p)
	}
	if p, _ := meanOf(m, "p99_ms"); !p.lost {
		t.Errorf("p99 is %+v", p)
	}
}

func TestOnlyPhasesThatFitEveryLineAreMarked(t *testing.T) {
	t.Parallel()
	const second = unit.Duration(time.Second)
	lasting := func(end, early unit.Duration) subject {
		s := plan.Scenario{Phases: []load.Phase{{Name: "early", To: early}, {Name: "during", From: 3 * second, To: 5 * second},
			{Name: "late", From: 4 * second, To: 5 * second}, {Name: "after", From: 5 * second, To: end}}}
		s.Load.Duration = end
		return subject{planned: s}
	}
	got := commonPhases([]subject{lasting(6*second, second), lasting(9*second, 2*second)})
	if !slices.Equal(got, []drawing.Span{{From: 3, To: 5, Label: "during"}, {From: 5, To: 9, Label: "after"}}) {
		t.Errorf("marked %v", got)
	}
}

func TestASlowedReplayShowsTheRateThatWasSent(t *testing.T) {
	t.Parallel()
	slowed := plan.Load{Shape: load.Shape{Replay: &load.Replay{Speed: 0.1, Synthetic: &load.Synthetic{Rate: 135_000}}}}
	if got := offered(slowed); !strings.Contains(got, " 13,500 queries/s") {
		t.Errorf("offered %s", got)
	}
}

func TestSpansThatOverlapAreStacked(t *testing.T) {
	t.Parallel()
	a, b, c := drawing.Span{To: 5}, drawing.Span{From: 2, To: 3}, drawing.Span{From: 5, To: 9}
	if got := stacked(drawing.Track{Spans: []drawing.Span{c, b, a}}).rows; !slices.EqualFunc(got, [][]drawing.Span{{a, c}, {b}}, slices.Equal) {
		t.Errorf("rows are %v", got)
	}
}

func TestPlotsTakeAnyValues(t *testing.T) {
	t.Parallel()
	odd := []drawing.Point{{}, {X: 1, Y: -4}, {X: math.NaN(), Y: 1}, {X: 2, Y: math.Inf(1)}, {X: 3, Y: 2, Low: -1, High: 5}, {X: 1e9, Y: 1e-3}}
	var many []drawing.Point
	for i := 1.0; i <= 10_000; i++ {
		many = append(many, drawing.Point{X: i, Y: 1 / i})
	}
	found := analysis.Analysis{Label: "projected", Tables: []drawing.Table{{Columns: []string{"a"}, Rows: [][]string{{"b", "1"}, {}}}}}
	for style := drawing.Line; style <= drawing.Joined; style++ {
		for _, log := range []bool{false, true} {
			found.Plots = append(found.Plots, drawing.Plot{Title: fmt.Sprint("Style ", style), X: drawing.Axis{Log: log}, Y: drawing.Axis{Label: markup, Log: log},
				Series: []drawing.Series{{Name: markup, Style: style, Colour: -1, Points: odd}, {Style: style, Colour: 9, Points: many}, {Name: "empty"}},
				Rules:  []drawing.Rule{{Label: "limit", At: 3}, {Label: "again", At: 3}, {Label: "now", At: 2, Upright: true}, {At: math.NaN()}}})
		}
	}
	found.Plots = append(found.Plots, drawing.Plot{}, drawing.Plot{Tracks: []drawing.Track{{Name: "none"}, {Name: markup, Spans: []drawing.Span{{To: 9, Kind: "closed", Label: "12 queries"}, {From: 1, To: 1}}}}})
	f := analysisFigure(plan.Figure{}, []subject{{found: found}})
	if len(f.Panels) != 9 || len(f.Tables[0].Head) != 2 || f.Tables[0].Title != "(projected)" {
		t.Fatalf("%d panels, and the tables %+v", len(f.Panels), f.Tables)
	}
	svg := f.svg()
	wantIn(t, map[string]string{"svg": svgTexts(t, "svg", svg)}, "svg", "Style 3 (projected) (2 zeros not drawn)", "limit", "again", "now", "closed", "12 queries")
	if len(svg) > 1<<20 {
		t.Errorf("the drawing takes %d bytes", len(svg))
	}
}

func TestAStackAddsItsPartsAndHasNoTotalWithoutOne(t *testing.T) {
	of := func(values map[string]float64) subject {
		return subject{Scenario: analysis.Scenario{Metrics: lo.MapValues(values, func(v float64, _ string) analysis.Series {
			return analysis.Series{Estimate: analysis.Estimate{Median: &v}}
		})}}
	}
	metrics := []string{"rss_before_mb", "rss_growth_mb"}
	f := stackFigure(plan.Figure{Metrics: metrics}, []subject{
		of(map[string]float64{"rss_before_mb": 20, "rss_growth_mb": 5}), of(map[string]float64{"rss_before_mb": 20}),
	})
	values := lo.Map(f.Panels[0].data, func(d datum, _ int) float64 { return lo.FromPtrOr(d.value, -1) })
	if alt := f.Panels[0].Alt; !slices.Equal(values, []float64{25, 20, 5, -1}) || !strings.Contains(alt, "20 + 5 = 25; : not measured") {
		t.Errorf("%v: %s", values, alt)
	}
}

func TestEachTextKeepsItsWidthInAnyFont(t *testing.T) {
	style := bold(12)
	svg := string(drawSVG(100, 100, func(c draw.Canvas) {
		c.FillText(style, vg.Point{}, "<text ")
		c.FillText(style, vg.Point{}, "1,000")
	}))
	if last := svg[strings.LastIndex(svg, "<text "):]; !strings.HasPrefix(last, fmt.Sprintf(`<text textLength="%.1f" `, style.Width("1,000"))) {
		t.Error(svg)
	}
}
