package analysis_test

import (
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/record/recordtest"
)

func TestOwnServerIsNotSeenButThroughItsExporter(t *testing.T) {
	counted := func(n float64) func(*record.Trial) {
		return func(t *record.Trial) { t.Exported = &record.Exported{Counters: counter.Values{counter.Queries: n}} }
	}
	const absent = -1
	for name, c := range map[string]struct {
		recordtest.Behaviour
		received int64
		warning  analysis.WarningKind
		limit    analysis.LimitKind
	}{
		"no exporter":   {recordtest.Behaviour{}, absent, analysis.WarnSetup, analysis.LimitNone},
		"loss":          {recordtest.Behaviour{Loss: 0.2}, absent, analysis.WarnLoss, analysis.LimitUnknown},
		"agreeing":      {recordtest.Behaviour{Edit: counted(4000)}, 24_000, "", analysis.LimitNone},
		"other clients": {recordtest.Behaviour{Edit: counted(9000)}, 54_000, analysis.WarnOtherTraffic, analysis.LimitNone},
		"lagging":       {recordtest.Behaviour{Edit: counted(1000)}, 6000, analysis.WarnCountMismatch, analysis.LimitNone},
		"unread once": {recordtest.Behaviour{Edit: func(t *record.Trial) {
			if counted(4000)(t); t.Round == 2 {
				t.Exported = &record.Exported{Unread: "connection refused"}
			}
		}}, absent, analysis.WarnUncounted, analysis.LimitNone},
		"held back": {recordtest.Behaviour{Edit: func(t *record.Trial) {
			o := &t.Outcome
			o.Withheld, o.Total.Intended, o.Measured.Intended = 1000, 5000, 4000
		}}, absent, analysis.WarnRateCapped, analysis.LimitRateCap},
	} {
		planned := shaped(func(s *plan.Scenario) { s.Load.Target, s.Load.Rate, s.Load.InFlight, s.Servers = "own", 1000, 0, nil })
		lab := recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{"a": c.Behaviour}}
		s := analysis.Summarize(lab.Run(recordtest.Plan(1, 6, planned))).Scenarios[0]
		received, ok := s.Received["own"]
		if !ok {
			received = absent
		}
		if !s.Valid || received != c.received || s.Limit.Kind != c.limit || c.warning == "" && len(s.Warnings) > 0 || c.warning != "" && !s.Warned(c.warning) {
			t.Errorf("%s: valid %v, received %d, limit %v, warnings %q", name, s.Valid, received, s.Limit, s.Warnings)
		}
		if len(s.Servers) > 0 || !strings.Contains(s.Limit.Text.String(), "the server's was not seen") || len(s.Trials[0].Slots) == 0 {
			t.Errorf("%s: servers %v, limit %v, %d slots", name, s.Servers, s.Limit, len(s.Trials[0].Slots))
		}
		for metric := range s.Metrics {
			if strings.HasPrefix(metric, "server_") || strings.HasPrefix(metric, "upstream_") || strings.Contains(metric, "per_cpu") {
				t.Errorf("%s: it has %s", name, metric)
			}
		}
	}
}
