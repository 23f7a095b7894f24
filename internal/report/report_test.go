package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/report/finding"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rendered returns the run's files, with each SVG checked and reduced to its texts.
func rendered(t *testing.T, run *record.Run) map[string]string {
	t.Helper()
	files := map[string]string{}
	for name, data := range must(render(run)) {
		if files[name] = string(data); filepath.Ext(name) == ".svg" {
			files[name] = svgTexts(t, name, data)
		}
	}
	return files
}

func svgTexts(t *testing.T, name string, data []byte) string {
	t.Helper()
	if bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Inf")) {
		t.Errorf("%s has a coordinate that is no number", name)
	}
	var texts []string
	for decoder := xml.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if e, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"svg", "style", "g", "path", "text"}, e.Name.Local) {
			t.Errorf("%s has a <%s>", name, e.Name.Local)
		} else if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	return oneLine(strings.Join(texts, " "))
}

// pageText is report.html as it reads, with a bar before each cell.
func pageText(files map[string]string) map[string]string {
	text := regexp.MustCompile(`<t[dh]\b[^>]*>`).ReplaceAllString(files["report.html"], " | ")
	text = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`).ReplaceAllString(text, " ")
	return map[string]string{"page": oneLine(html.UnescapeString(text))}
}

func wantIn(t *testing.T, files map[string]string, name string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(files[name], part) {
			t.Errorf("%s lacks %q", name, part)
		}
	}
}

func TestEveryFormatTellsTheSame(t *testing.T) {
	t.Parallel()
	run := builtin(t, "quick")
	summary, files := analysis.Summarize(run), rendered(t, run)
	var stored analysis.Summary
	if err := json.Unmarshal([]byte(files["summary.json"]), &stored); err != nil || len(stored.Scenarios) != len(summary.Scenarios) {
		t.Fatalf("summary.json has %d scenarios: %v", len(stored.Scenarios), err)
	}
	rows := must(csv.NewReader(strings.NewReader(files["summary.csv"])).ReadAll())
	if len(rows) != 1+len(summary.Scenarios)+len(summary.Skipped) {
		t.Fatalf("summary.csv has %d rows", len(rows))
	}
	for i, s := range summary.Scenarios {
		if got := rows[i+1][slices.Index(rows[0], "qps_low")]; got != exact(s.QPS.Low) || got == "" {
			t.Errorf("%s has qps_low %q", s.ID, got)
		}
		wantIn(t, files, "report.html", s.ID, number(s.QPS.Median), interval(s.QPS), count(s.Received["bind"]), "bind -c bind.conf")
	}
	for _, c := range summary.Claims {
		wantIn(t, files, "report.md", "| **"+string(c.Verdict)+"** |")
		wantIn(t, files, "claims.csv", c.ID+","+string(c.Verdict))
	}
	for _, f := range run.Plans[0].Figures {
		path := "figures/bind-coredns-" + f.ID + ".svg"
		wantIn(t, files, "report.html", `download="`+filepath.Base(path))
		wantIn(t, files, path, f.Title)
	}
	wantIn(t, files, "figures/bind-coredns-ladder.svg", "Busy polling", "skipped", "answers/s", "95% intervals")
	wantIn(t, files, "figures/bind-coredns-direct-over-time.svg", "warm-up", "p99 latency", "(loss 0.3%)")
	wantIn(t, files, "figures/bind-coredns-cached.svg", "(cached)")
	wantIn(t, files, "report.html", "flame-tcp, flame-dot: Flamethrower sends each batch at once")
	wantIn(t, files, "report.md", "Synthetic CPU")
	if n := strings.Count(files["report.html"], `class="notice`); n != 0 {
		t.Errorf("a whole, valid run opens with %d warnings", n)
	}
}

func TestSweepsSearchesAndLoss(t *testing.T) {
	t.Parallel()
	files := rendered(t, assorted())
	wantIn(t, files, "figures/test-sweep.svg", "offered queries/s", "Loss")
	wantIn(t, files, "figures/test-search.svg", "Round 6")
	wantIn(t, files, "figures/test-throughput.svg", "†")
	wantIn(t, files, "figures/test-over-time.svg", "Mean latency")
	wantIn(t, files, "figures/test-latency.svg", "lossy (loss 3%)", "the engine kept no histogram")
	wantIn(t, files, "report.md", "| lost | 3% |", "the pod was evicted", "| broken |", "| held |",
		"> **Invalid trials.** 1 of 48", "**No percentiles.** In 1 of 8", "**Limited by the generator.**")
	wantIn(t, pageText(files), "page", "failed: loss 3% is above 1%")

	capped := recordtest.Scenario("capped")
	capped.Search = &plan.Search{From: 1000, To: 5000}
	files = rendered(t, recordtest.Lab{}.Run(recordtest.Plan(1, 1, capped)))
	wantIn(t, files, "figures/test-capacity.svg", "≥ 5,000")
	wantIn(t, files, "report.md", "| ≥ 5,000 |", "capped held at least 5,000 queries a second")
}

func TestBarsThatTheServerDidNotLimitArePale(t *testing.T) {
	t.Parallel()
	for kind, want := range map[analysis.LimitKind]bool{analysis.LimitBusyHost: true, analysis.LimitUpstreamCPU: true, analysis.LimitServerCPU: false} {
		s := analysis.Scenario{Limit: analysis.Limit{Kind: kind}, Metrics: map[string]analysis.Series{"qps": {Estimate: analysis.Estimate{Median: new(1000.0)}}}}
		if got := newBar(subject{Scenario: s}, "qps").pale; got != want {
			t.Errorf("%s: pale is %t", kind, got)
		}
	}
}

func TestUnusualRunsSayWhatTheyAre(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*record.Run){
		"Smoke run.": func(*record.Run) {},
		"Noisy host. The hypervisor took CPU time": eachTrial(func(t *record.Trial) {
			for i, s := range t.Generator.Samples {
				t.Generator.Samples[i].Cores.StealSeconds = s.AtSeconds / 5
			}
		}),
		"Few repeats.":               func(*record.Run) {},
		"Partial run. It holds 3 of": func(r *record.Run) { r.Trials = r.Trials[:3] },
		"Partial run. It holds 0 of": func(r *record.Run) { r.Trials = nil },
		"Nothing was run.":           func(r *record.Run) { *r = record.Run{} },
		"Nothing was measured.": eachTrial(func(t *record.Trial) {
			*t = record.Trial{Study: t.Study, Scenario: t.Scenario, Error: "no pod"}
		}),
		"reported nothing by the second":  eachTrial(func(t *record.Trial) { t.Outcome.Intervals = nil }),
		"There are no percentiles":        eachTrial(func(t *record.Trial) { t.Outcome.Measured.Latency = nil }),
		"| lost | lost | lost | lost | 1": eachTrial(func(t *record.Trial) { t.Outcome.Measured.Lost = 1e9 }),
		"| 0 | 0 | 0 | 0 |":               eachTrial(func(t *record.Trial) { t.Outcome.Measured.Latency = load.Histogram{{Count: 1e9}} }),
	} {
		run := builtin(t, "smoke")
		change(run)
		wantIn(t, pageText(rendered(t, run)), "page", want)
	}
}

func TestTheScoreboardGivesEveryCaveat(t *testing.T) {
	t.Parallel()
	run := builtin(t, "quick")
	files, caveats := rendered(t, run), 0
	for _, c := range analysis.Summarize(run).Claims {
		for _, caveat := range finding.Strings(c.Caveats...) {
			wantIn(t, files, "scoreboard.md", strings.Fields(caveat)[0], caveat[len(caveat)-15:])
			caveats++
		}
	}
	if caveats == 0 {
		t.Error("the run has no caveat")
	}
}

func TestAFirstPassIsMarkedInEveryFormat(t *testing.T) {
	t.Parallel()
	run := builtin(t, "smoke")
	run.Plans[0].Profile = plan.FirstPassProfile
	for name, text := range rendered(t, run) {
		if name != "claims.csv" && !strings.Contains(text, "Provisional") {
			t.Errorf("%s is not marked", name)
		}
	}
}

func eachTrial(change func(*record.Trial)) func(*record.Run) {
	return func(run *record.Run) {
		for i := range run.Trials {
			change(&run.Trials[i])
		}
	}
}

func TestTimelineLeavesOutInvalidTrialsAndTheDrain(t *testing.T) {
	t.Parallel()
	run := recordtest.Lab{}.Run(recordtest.Plan(1, 3, recordtest.Scenario("a")))
	run.Trials[0].Error = "failed"
	late := &run.Trials[1].Outcome
	late.Intervals = append(late.Intervals[1:], load.Interval{EndSeconds: 5, Tally: load.Tally{Seconds: 1, Lost: 7}})
	var seconds []float64
	var trials []int
	for _, m := range momentsOf(subjectsOf(run, &run.Plans[0], analysis.Summarize(run), names{})[0]) {
		seconds, trials = append(seconds, m.seconds), append(trials, len(m.trials))
	}
	if !slices.Equal(seconds, []float64{-0.5, 0.5, 1.5, 2.5}) || !slices.Equal(trials, []int{1, 2, 2, 2}) {
		t.Errorf("moments at %v hold %v trials", seconds, trials)
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	run := marked()
	files := rendered(t, run)
	var terminal strings.Builder
	summary := analysis.Summarize(run)
	if err := Results(&terminal, run, summary, 80); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if !regexp.MustCompile(`^(figures/[a-z0-9-]+\.svg|\w+\.\w+)$`).MatchString(name) {
			t.Errorf("a file is named %q", name)
		}
		if name != "summary.json" && strings.ContainsAny(text+terminal.String(), "\x1b\x00\u202e") {
			t.Errorf("%s or the terminal has a control character", name)
		}
	}
	if len(files) != 6+4 {
		t.Errorf("%d files, so figures of one id share a file", len(files))
	}
	if page := files["report.html"]; strings.Contains(page, "<script") || strings.Contains(page, "<img src=x") || !strings.Contains(page, "&lt;script&gt;") {
		t.Error("report.html does not hold the markup as text")
	}
	outsideFences := regexp.MustCompile("(?s)\n````text\n.*?\n````\n").ReplaceAllString(files["report.md"], "")
	if found := regexp.MustCompile(`[^\\](<script|<img|\[i\]|\| \x60)|\n# \.\.`).FindString(outsideFences); found != "" {
		t.Errorf("report.md has %q", found)
	}
	for _, name := range []string{"summary.csv", "claims.csv"} {
		for _, cell := range slices.Concat(must(csv.NewReader(strings.NewReader(files[name])).ReadAll())...) {
			if strings.HasPrefix(cell, "=") {
				t.Errorf("%s has the formula %q", name, cell)
			}
		}
	}
}

func TestWriteFollowsNoLink(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]string{"figures": ".", "report.html": "new"} {
		dir, elsewhere := t.TempDir(), t.TempDir()
		if err := os.Symlink(filepath.Join(elsewhere, target), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		if err := Write(dir, marked()); err == nil || len(must(os.ReadDir(elsewhere))) > 0 {
			t.Errorf("with %s a link, Write returned %v", name, err)
		}
	}
}

func TestTerminalFits80Columns(t *testing.T) {
	t.Parallel()
	long := recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{"a-very-long-name-from-a-matrix-udp": {QPS: 2e6, LatencyMS: 0.0456, Loss: 0.00002}}}.
		Run(recordtest.Plan(1, 1, recordtest.Scenario("a-very-long-name-from-a-matrix-udp")))
	var out strings.Builder
	for _, run := range []*record.Run{builtin(t, "quick"), assorted(), long} {
		if err := Results(&out, run, analysis.Summarize(run), 0); err != nil {
			t.Fatal(err)
		}
	}
	for line := range strings.Lines(out.String()) {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	wantIn(t, map[string]string{"out": out.String()}, "out", "a-very-lo…a-matrix-udp", "INVALID", "lost     3%", "% server CPU", "not-measurable", "paper: 188k", "note: ", "caveat [1]", "broken")
}

func TestAnAbsentFigureHasItsReasonInTheTerminal(t *testing.T) {
	doh := recordtest.Scenario("doh")
	doh.Load.Transport, doh.Load.Rate = "doh", 100
	run := recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{"doh": {LatencyMS: 24}}}.Run(recordtest.Plan(1, 1, doh))
	var terminal strings.Builder
	if err := Results(&terminal, run, analysis.Summarize(run), 200); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(terminal.String(), "doh: dnsperf holds a DoH POST") {
		t.Error(terminal.String())
	}
}
