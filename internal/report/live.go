package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
)

// Live is what a terminal shows below the output of a run, and redraws as that goes on.
type Live struct {
	rates []float64
	// verdicts holds each claim's latest, by study and id.
	verdicts map[[2]string]analysis.Verdict
	claims   int
}

const (
	liveRows    = 3
	liveColumns = 66
)

// NewLive begins the view of a run of so many claims.
func NewLive(claims int) *Live {
	return &Live{verdicts: map[[2]string]analysis.Verdict{}, claims: claims}
}

// Second adds a second of load to the chart.
func (l *Live) Second(answers float64) {
	l.rates = append(l.rates[max(0, len(l.rates)-liveColumns+1):], answers)
}

// Judge takes claims as they now stand. It returns the lines that say which were settled or changed since the last time.
func (l *Live) Judge(claims []analysis.Claim, width int) string {
	t := newTerminal(width)
	for _, c := range claims {
		key := [2]string{c.Study, c.ID}
		was := l.verdicts[key]
		if l.verdicts[key] = c.Verdict; was == c.Verdict || !was.Decided() && !c.Verdict.Decided() {
			continue
		}
		if t.Len() == 0 {
			t.say("Verdicts so far in " + c.Study + ", which later rounds may change:")
		}
		t.beside(string(c.Verdict), labelled(c.Text, newScore(c).Tags()...))
	}
	return strings.TrimSuffix(t.String(), "\n")
}

// Lines draws the chart and counts the claims, within 79 columns.
func (l *Live) Lines() []string {
	lines := l.chart()
	if l.claims == 0 {
		return lines
	}
	settled := lo.FilterMap(lo.Values(l.verdicts), func(v analysis.Verdict, _ int) (analysis.Claim, bool) {
		return analysis.Claim{Verdict: v}, v.Decided()
	})
	count := fmt.Sprintf("Claims settled so far: %d of %d", len(settled), l.claims)
	return append(lines, labelled(count, tallied(settled)))
}

// chart starts at zero. Whatever is above zero shows, so that a gap means no answers at all.
func (l *Live) chart() []string {
	if len(l.rates) == 0 {
		return nil
	}
	eighths, top := []rune(" ▁▂▃▄▅▆▇█"), slices.Max(l.rates)
	lines := []string{"Answers in each second of load, trial after trial"}
	for row := liveRows - 1; row >= 0; row-- {
		label := map[int]string{liveRows - 1: count(top), 0: "0"}[row]
		line := fmt.Sprintf("%10s │", label)
		for _, rate := range l.rates {
			filled := int(math.Ceil(8 * liveRows * rate / max(top, 1e-9)))
			line += string(eighths[min(8, max(0, filled-8*row))])
		}
		lines = append(lines, line)
	}
	return lines
}
