package report

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
)

// markMoved sets the page's verdicts beside those of other runs.
func (p *page) markMoved(others []*record.Run) {
	if len(others) == 0 {
		return
	}
	summaries := lo.Map(others, func(run *record.Run, _ int) analysis.Summary { return analysis.Summarize(run) })
	var claims, steady int
	for _, s := range p.Studies {
		for i := range s.Scoreboard {
			row := &s.Scoreboard[i]
			theirs := lo.Map(summaries, func(other analysis.Summary, _ int) string {
				c, has := lo.Find(other.Claims, func(c analysis.Claim) bool { return c.Study == row.Study && c.ID == row.ID })
				return lo.Ternary(has, string(c.Verdict), "no such claim")
			})
			claims++
			if row.Moved = lo.Count(theirs, string(row.Verdict)) < len(theirs); row.Moved {
				row.Note = strings.TrimSpace(row.Note + " In the other runs: " + strings.Join(theirs, ", ") + ".")
			} else {
				steady++
			}
		}
	}
	p.Notices = append(p.Notices, notice{weight: alert, Head: "Other runs.", Text: fmt.Sprintf(
		"Of %s, %d had the same verdict in this run and in %s. The rest are marked as moved.",
		plural(claims, "claim"), steady, plural(len(others), "other run"))})
}
