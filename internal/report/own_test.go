package report

import (
	"strings"
	"testing"

	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
	"dnslab/internal/study"
)

func TestOwnServerHasNoFigureOfItsSide(t *testing.T) {
	run := recordtest.Lab{}.Run(must(must(study.Open("own-server")).Plan(study.Options{Profile: "smoke"})))
	run.Own = &record.Own{Address: "192.0.2.53", MaxRate: 1000}
	files := rendered(t, run)
	wantIn(t, files, "report.md", "192.0.2.53", "1,000 queries/s", "side was not seen")
	for _, figure := range []string{"Server CPU", "Counted by", "received_own"} {
		if strings.Contains(files["report.html"]+files["report.md"]+files["summary.csv"], figure) {
			t.Errorf("the report has %q", figure)
		}
	}
}
