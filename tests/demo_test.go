//go:build e2e && slow

package tests

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"dnslab/internal/analysis"
	"dnslab/internal/lesson"
	"dnslab/internal/lesson/screen"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// shows holds what each lesson must print whatever the machine's speed.
var shows = map[string][]string{
	"encryption": {`2 packets, carrying`, `can read "test-record-1"`, "TLS handshake", `"test-record-1" appears nowhere`, "+ dnsperf … -m tcp"},
	"tuning":     {"- tcp-clients 150; + tcp-clients 300;", "- severity info; + severity notice;"},
	"cache":      {"+ bind: CPU limit of 0.1 cores", "- cache 900 {"},
	"reuse":      {"+ dnslab load … --queries-per-connection 1"},
	"dnssec":     {"trust-anchor:", "fully validated", "status: SERVFAIL", "The address was there all along"},
	"stall":      {"+ dnslab load … --rate 1000", "coordinated omission"},
}

func TestLessons(t *testing.T) {
	for _, b := range lesson.Builtins() {
		t.Run(b.Name, func(t *testing.T) {
			l, err := lesson.Open(t.Context(), b.Name)
			must(t, err)
			began := time.Now()
			p := start(t, "demo", b.Number, "--auto")
			t.Logf("%s\nIt took %v.", p.wait(t, 0), time.Since(began).Round(time.Second))
			for line := range strings.Lines(p.stdout.String()) {
				if utf8.RuneCountInString(line) > 80 || strings.Contains(line, "\x1b") || strings.Contains(line, "(no figure)") {
					t.Errorf("too wide, styled or incomplete: %q", line)
				}
			}
			text := screen.Clean(p.stdout.String())
			for _, want := range append(shows[b.Name], "not a verdict", screen.Clean("Goal: "+l.Goal)) {
				if !strings.Contains(text, want) {
					t.Errorf("it does not show %q", want)
				}
			}
			run, err := record.Open(filepath.Join(scratch, "results", "lessons", "latest"))
			must(t, err)
			if len(run.Trials) != len(l.Played().Trials) || run.Finished.IsZero() {
				t.Errorf("%d trials are stored, and the run finished at %v", len(run.Trials), run.Finished)
			}
			followsTheRecords(t, l, run, text)
		})
	}
	if conf := sh(t, inBIND("cat", "/run/dnslab/named.conf")...); !strings.Contains(conf, "tcp-clients 150;") {
		t.Errorf("BIND is not back at its defaults:\n%s", conf)
	}
}

// followsTheRecords wants each claim's stored figures, the explanation that they call for and no other,
// and as what changed only lines that the trials really ran with.
func followsTheRecords(t *testing.T, l *lesson.Lesson, run *record.Run, text string) {
	t.Helper()
	summary, ranWith := analysis.Summarize(run), ""
	for _, step := range l.Steps {
		for _, claim := range l.Plan.Claims {
			if claim.ID != step.Claim {
				continue
			}
			glance, whyNot := summary.Glance(l.Plan.Study, claim)
			figures := `went from ` + regexp.QuoteMeta(unit.Number(glance.Base)) + ` [^:]* to ` + regexp.QuoteMeta(unit.Number(glance.Figure)) + ` `
			if whyNot != nil || !regexp.MustCompile(figures).MatchString(text) {
				t.Errorf("%s: no match for %q. %s", claim.ID, figures, whyNot)
			}
			for _, outcome := range step.Outcomes {
				words := regexp.MustCompile(`\{.*?\}`).Split(screen.Clean(outcome.Explain), -1)
				shown := !slices.ContainsFunc(words, func(part string) bool { return !strings.Contains(text, part) })
				if shown != (outcome.When == glance.Direction) {
					t.Errorf("%s came out %s. Is the explanation for %s shown: %v", claim.ID, glance.Direction, outcome.When, shown)
				}
			}
		}
	}
	for _, trial := range run.Trials {
		ranWith += " " + strings.Join(trial.Outcome.Command, " ") + " "
		for _, stall := range trial.Faults {
			silent := func(i load.Interval) bool { return i.Seconds > 0.5 && i.Answered == 0 }
			if stall.Do == "freeze" && (stall.ToSeconds-stall.FromSeconds < 2 || !slices.ContainsFunc(trial.Outcome.Intervals, silent)) {
				t.Errorf("%s has no second without answers, after the pause %+v", trial.Scenario, stall)
			}
		}
	}
	for _, flag := range regexp.MustCompile(`(?:dnsperf|dnslab load) …( -\S+ \S+ )`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(ranWith, flag[1]) {
			t.Errorf("no trial ran with%s", flag[1])
		}
	}
}
