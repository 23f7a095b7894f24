package report

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
)

// pairing says what a study's control showed, and which of its comparisons could not be made side by side.
func pairing(p *plan.Plan, summary analysis.Summary) (paragraphs []string) {
	for _, c := range summary.Controls {
		if c.Study == p.Study {
			paragraphs = append(paragraphs, c.Text.String())
		}
	}
	var reasons []string
	for _, alike := range lo.PartitionBy(p.Unpaired, func(r plan.Refusal) string { return r.Reason }) {
		ids := lo.Uniq(lo.Map(alike, func(r plan.Refusal, _ int) string { return r.ID }))
		reasons = append(reasons, fmt.Sprintf("%s (%s)", alike[0].Reason, strings.Join(ids, ", ")))
	}
	if reasons != nil {
		paragraphs = append(paragraphs, oneLine("Some comparisons are of trials that ran one after another, and so have "+
			"wider intervals. Side by side they could be biased, since "+strings.Join(reasons, "; ")+"."))
	}
	return paragraphs
}
