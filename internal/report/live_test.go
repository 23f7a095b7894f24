package report

import (
	"strings"
	"testing"
	"unicode/utf8"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
)

func TestTheLiveChartStartsAtZeroAndScrolls(t *testing.T) {
	live := NewLive(0)
	live.Second(9e6)
	for range liveColumns {
		live.Second(300)
	}
	for _, rate := range []float64{0, 1, 150} {
		live.Second(rate)
	}
	lines := live.Lines()[1:]
	for i, want := range []string{"█   ", "█  ▄", "█ ▁█"} {
		if !strings.HasSuffix(lines[i], want) || utf8.RuneCountInString(lines[i]) > 79 || !strings.Contains(lines[0], " 300 ") {
			t.Errorf("row %d is %q", i, lines[i])
		}
	}
}

func TestOnlyNewsOfAClaimIsTold(t *testing.T) {
	live := NewLive(2)
	for _, step := range []struct {
		verdict     analysis.Verdict
		told        bool
		settledLine string
	}{
		{analysis.Inconclusive, false, "0 of 2"},
		{analysis.Reproduced, true, "1 of 2 (1 reproduced)"},
		{analysis.Reproduced, false, "1 of 2 (1 reproduced)"},
		{analysis.Inconclusive, true, "0 of 2"},
	} {
		news := live.Judge([]analysis.Claim{{Claim: plan.Claim{Text: "It holds", Synthetic: true}, Verdict: step.verdict}}, 80)
		if strings.Contains(news, "It holds (synthetic workload)") != step.told || !strings.HasSuffix(live.Lines()[0], step.settledLine) {
			t.Errorf("%s: told %q, above %q", step.verdict, news, live.Lines())
		}
	}
}
