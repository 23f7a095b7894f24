package report

import (
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

// compared has a claim that a answers half as much as b's 40,000, where it answers this much.
func compared(qps float64, edit func(*plan.Plan)) *record.Run {
	p := recordtest.Plan(1, 6, recordtest.Scenario("a"), recordtest.Scenario("b"))
	p.Source = &plan.Source{Title: "A paper"}
	p.Claims = []plan.Claim{
		{ID: "c", Text: "A is slower", Metric: "qps", Relation: "lower", Of: []string{"a", "b"}, Margin: 0.15, PublishedRatio: 0.5},
	}
	edit(&p)
	return recordtest.Lab{Noise: 0.001, Scenarios: map[string]recordtest.Behaviour{"a": {QPS: qps}}}.Run(p)
}

// openings returns what each format says first, or a terminal last.
func openings(t *testing.T, run *record.Run) map[string]string {
	t.Helper()
	files := rendered(t, run)
	files["report.html"], _, _ = strings.Cut(files["report.html"], "<section")
	markdown, _, _ := strings.Cut(files["report.md"], "<details>")
	var terminal strings.Builder
	if err := Results(&terminal, run, analysis.Summarize(run), 80); err != nil {
		t.Fatal(err)
	}
	_, end, _ := strings.Cut(terminal.String(), "\nFindings\n")
	return map[string]string{"page": pageText(files)["page"], "markdown": markdown, "terminal": oneLine(end)}
}

func TestFindingsFollowFromTheResults(t *testing.T) {
	t.Parallel()
	same := func(*plan.Plan) {}
	for _, c := range []struct {
		run  *record.Run
		want []string
	}{
		{compared(24e3, same), []string{"Of 1 published claim, 1 is reproduced.", "Throughput: 0.60× (", "here, and 0.50× in the paper"}},
		{compared(60e3, same), []string{"1 differs.", "Differs:", "Throughput: 1.50× ("}},
		{compared(24e3, func(p *plan.Plan) { p.Source = nil }), []string{"Of 1 claim, 1 is"}},
		{compared(24e3, func(p *plan.Plan) { p.Profile = "smoke" }), []string{"Smoke run."}},
		{compared(24e3, func(p *plan.Plan) { p.Claims[0].Synthetic = true }), []string{"Of 1 claim judged on a synthetic workload"}},
		{compared(24e3, func(p *plan.Plan) { p.Trials = nil }), []string{"1 is inconclusive (1 not measured)."}},
		{compared(16e3, func(p *plan.Plan) { p.Claims[0].PublishedBound = plan.AtLeast }), []string{"0.50× or beyond in the paper"}},
		{compared(24e3, func(p *plan.Plan) { p.Claims = nil }), []string{"a answered 24,0", "Limit: server CPU."}},
		{assorted(), []string{
			"Of 2 thresholds, 1 is broken (in lossy) and 1 holds.", "Invalid trials.",
			"The lowest: sweep-10000 answered", "is not its capacity",
		}},
	} {
		got := openings(t, c.run)
		for format := range got {
			wantIn(t, got, format, c.want...)
		}
	}
}

func ratioClaim(id string, verdict analysis.Verdict, ratio float64, claim plan.Claim) analysis.Claim {
	claim.ID, claim.Of = id, []string{"a", "b"}
	effect := analysis.Effect{Value: &ratio, Low: new(ratio / 2), High: new(ratio * 2)}
	step := analysis.Step{Verdict: verdict, Paired: analysis.Paired{Ratio: effect}}
	return analysis.Claim{Claim: claim, Verdict: verdict, Steps: []analysis.Step{step}}
}

func TestHighlightsPreferAPapersClaim(t *testing.T) {
	claims := lo.Map([]analysis.Claim{
		ratioClaim("synthetic", analysis.Reproduced, 9, plan.Claim{Synthetic: true, PublishedRatio: 9}),
		ratioClaim("ours", analysis.Reproduced, 9, plan.Claim{Ours: true}),
		ratioClaim("small", analysis.Reproduced, 1.2, plan.Claim{}),
		ratioClaim("large", analysis.Reproduced, 0.3, plan.Claim{}),
		ratioClaim("unsized", analysis.Differs, 9, plan.Claim{}),
		ratioClaim("sized", analysis.Differs, 1, plan.Claim{PublishedRatio: 2}),
		ratioClaim("open", analysis.Inconclusive, 9, plan.Claim{}),
		ratioClaim("chosen", analysis.NotMeasurable, 9, plan.Claim{Headline: true}),
	}, func(c analysis.Claim, _ int) score { return newScore(c) })
	got := lo.Map(highlights(claims, 3), func(h highlight, _ int) string { return h.ID })
	if !slices.Equal(got, []string{"large", "sized", "chosen"}) {
		t.Errorf("picked %q", got)
	}
}

func TestLanesPlaceOursAndThePapersApart(t *testing.T) {
	at := func(ratio float64) *place { return new(placeOf(ratio)) }
	for name, c := range map[string]struct {
		claim       plan.Claim
		paper       *place
		from, width place
	}{
		"a size":      {plan.Claim{Relation: "lower", PublishedRatio: 0.25}, at(0.25), 0, 50},
		"a bound":     {plan.Claim{Relation: "higher", PublishedRatio: 4, PublishedBound: plan.AtMost}, at(4), 50, 23},
		"an ordering": {plan.Claim{Relation: "rising", PublishedRatio: 0.25}, at(4), 50, 50},
		"a margin":    {plan.Claim{Relation: "not-higher", Margin: 1}, nil, 0, 61.5},
	} {
		got := newScore(ratioClaim("c", analysis.Partly, 2, c.claim)).Lanes()[0]
		ours := got.Low == 50 && got.Value == 61.5 && got.High == 73
		if !ours || lo.FromPtr(got.Paper) != lo.FromPtr(c.paper) || got.From != c.from || got.Width != c.width {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if got := []int{placeOf(0.01).Beyond(), placeOf(16).Beyond(), placeOf(50).Beyond()}; !slices.Equal(got, []int{-1, 0, 1}) {
		t.Errorf("beyond the scale: %v", got)
	}
	if s := newScore(ratioClaim("c", analysis.NotMeasurable, 2, plan.Claim{Relation: "higher"})); s.Lanes() != nil || s.Effects() != "" {
		t.Error("a claim that is not measurable shows a figure")
	}
}

// downloads returns what the page's links save, by name.
func downloads(page string) map[string]string {
	saved := map[string]string{}
	for _, link := range regexp.MustCompile(`download="([^"]+)" href="data:[^,]+,([^"]+)"`).FindAllStringSubmatch(page, -1) {
		saved[link[1]] = string(must(base64.StdEncoding.DecodeString(html.UnescapeString(link[2]))))
	}
	return saved
}

func TestEachFigureCanBeSavedWithItsData(t *testing.T) {
	t.Parallel()
	run := compared(24e3, func(p *plan.Plan) { p.Profile = "smoke" })
	files := must(render(run))
	saved := downloads(string(files["report.html"]))
	if len(saved) != 2*4 {
		t.Errorf("the page saves %q", lo.Keys(saved))
	}
	for name, text := range saved {
		if strings.HasSuffix(name, ".svg") && text != string(files["figures/"+name]) || !strings.Contains(text, "Smoke") {
			t.Errorf("%s is not the figure's file, or does not say that it is of a smoke run", name)
		}
	}
	cell := func(name, series string, nth int, column string) float64 {
		rows := must(csv.NewReader(strings.NewReader(saved[name])).ReadAll())
		own := lo.Filter(rows, func(row []string, _ int) bool { return strings.HasPrefix(row[1], series) })
		return must(strconv.ParseFloat(own[nth][slices.Index(rows[0], column)], 64))
	}
	got := fmt.Sprintf("%.2f %.2f %.0fk %.0f", cell("claims.csv", "this run", 0, "value"), cell("claims.csv", "the paper", 0, "value"),
		cell("test-throughput.csv", "a", 0, "value")/1000, cell("test-latency.csv", "a", 20, "x"))
	if got != "0.60 0.50 24k 90" {
		t.Errorf("our ratio, the paper's, a's throughput and a percentile are %s", got)
	}
}

func TestMarkdownStaysShortHoweverManyScenarios(t *testing.T) {
	t.Parallel()
	scenarios := lo.Times(200, func(i int) plan.Scenario { return recordtest.Scenario(fmt.Sprint("s", i)) })
	p := recordtest.Plan(1, 1, scenarios...)
	p.Figures = []plan.Figure{{ID: "one", Kind: "bars", Scenarios: []string{"s0"}}}
	for _, run := range []*record.Run{recordtest.Lab{}.Run(p), builtin(t, "quick")} {
		if n := len(rendered(t, run)["report.md"]); n > 8000 {
			t.Errorf("report.md has %d bytes", n)
		}
	}
}

func TestCompactLeavesTextAlone(t *testing.T) {
	const title = `1.2345 x="1.2345" style="a" <!-- b --> <g `
	if got := svgTexts(t, "svg", figure{Title: title, Panels: []panel{effectsPanel(section{})}}.svg()); !strings.Contains(got, title) {
		t.Errorf("the texts are %q", got)
	}
}

func TestTheTerminalOnlyCountsClaimsThatWereLeftOut(t *testing.T) {
	p := recordtest.Plan(1, 3, recordtest.Scenario("a"), recordtest.Scenario("b"))
	asked := plan.Claim{ID: "asked", Text: "It was asked", Metric: "qps", Relation: "same", Of: []string{"a", "b"}, Margin: 0.1}
	other := plan.Claim{ID: "other", Text: "It was not", Metric: "qps", Relation: "same", Of: []string{"a", "c"}, Margin: 0.1}
	p.LeftOut = []string{"c"}
	p.Claims = []plan.Claim{asked, other, {ID: "parts", Text: "Nor was this", Of: other.Of, All: []plan.Claim{other, other}}}
	run := recordtest.Lab{}.Run(p)
	var terminal strings.Builder
	if err := Results(&terminal, run, analysis.Summarize(run), 80); err != nil {
		t.Fatal(err)
	}
	text := terminal.String()
	if !strings.Contains(text, "Not listed: 2 claims") || !strings.Contains(text, asked.Text) || strings.Contains(text, "\ninconclusive") {
		t.Error(text)
	}
}
