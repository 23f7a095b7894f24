package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"dnslab/internal/analysis"
)

// briefScoreboard is for a run of several studies: a line for each claim, so that all fit on a screen or two.
func briefScoreboard(w io.Writer, summary analysis.Summary, width int) error {
	var out strings.Builder
	out.WriteString("\nScoreboard\n")
	marked := false
	fits := narrowerThan(max(width, 40))
	for i, c := range summary.Claims {
		if i == 0 || c.Study != summary.Claims[i-1].Study {
			own := slices.DeleteFunc(slices.Clone(summary.Claims), func(other analysis.Claim) bool { return other.Study != c.Study })
			fmt.Fprintf(&out, "\n%s\n", strings.Join(wrap(oneLine(c.Study)+": "+tallied(own), fits), "\n"))
		}
		mark := ""
		if len(c.Caveats) > 0 || c.Synthetic {
			mark, marked = "*", true
		}
		beside(&out, string(c.Verdict), c.Text+mark, width)
	}
	closing := plural(len(summary.Claims), "claim") + ": " + tallied(summary.Claims) + ". The report gives each figure beside the paper's."
	if marked {
		closing += " A * marks a caveat or a synthetic workload: read it there before quoting that verdict."
	}
	lines := wrap(closing, fits)
	_, err := fmt.Fprintf(w, "%s\n%s\n", out.String(), strings.Join(lines, "\n"))
	return err
}
