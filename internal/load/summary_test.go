package load

import (
	"strings"
	"testing"
)

func TestSummarize(t *testing.T) {
	answered := func(n int64) Histogram { return Histogram{{1000, 1000, n}} }
	for name, c := range map[string]struct {
		measured       Tally
		connections    int
		valid, withP95 bool
		warning        string
	}{
		"clean":         {Tally{Intended: 100, Sent: 99, Answered: 99, Latency: answered(99)}, 1, true, true, ""},
		"silence":       {Tally{Intended: 100, Sent: 100, Lost: 100}, 1, false, false, "No query was answered"},
		"nothing sent":  {Tally{}, 1, false, false, "No query was answered"},
		"a little loss": {Tally{Sent: 100, Answered: 97, Lost: 3, Latency: answered(97)}, 1, true, true, "p99 falls among"},
		"hang-ups":      {Tally{Sent: 100, Answered: 90, Lost: 4, Aborted: 6, Latency: answered(90)}, 1, true, false, "p95 and p99 fall among"},
		"no histogram":  {Tally{Sent: 100, Answered: 100}, 1, true, false, "no percentiles"},
		"missed rate":   {Tally{Intended: 100, Sent: 90, Answered: 90, Latency: answered(90)}, 1, true, true, "90 of 100 queries were sent"},
		"connections":   {Tally{Sent: 1, Answered: 1, Latency: answered(1)}, 4, true, true, "Only 1 of 4"},
		"refusals":      {Tally{Sent: 1, Answered: 1, Latency: answered(1), Rcodes: map[string]int64{"REFUSED": 1}}, 1, true, true, "1 REFUSED"},
	} {
		s := Summarize(Shape{Transport: TCP, Connections: c.connections}, Outcome{Measured: c.measured, Connections: Connections{Opened: 1}}, Distortion{})
		if s.Valid != c.valid || (s.LatencyMS.P95 != nil) != c.withP95 || s.Sent != s.Answered+s.Lost {
			t.Errorf("%s: %+v", name, s)
		}
		if got := strings.Join(s.Warnings, " "); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%s: warnings %q, want %q", name, got, c.warning)
		}
	}
}

func TestSummarizeNamesTheCause(t *testing.T) {
	stalled := Outcome{Measured: Tally{Seconds: 4, Sent: 10_100, Answered: 10_100, Latency: Histogram{{100, 100, 10_000}, {1e6, 1e6, 100}}}}
	slow := Outcome{Measured: Tally{Seconds: 4, Sent: 400, Answered: 400, Latency: Histogram{{1e6, 1e6, 400}}}}
	lossy := Outcome{Measured: Tally{Seconds: 4, Sent: 1000, Answered: 900, Lost: 100, Latency: Histogram{{100, 100, 900}}}, Ignored: 7}
	closed, paced := Shape{Transport: UDP}, Shape{Transport: UDP, Rate: 250}
	for _, c := range []struct {
		shape   Shape
		outcome Outcome
		warning string
		want    bool
	}{
		{closed, stalled, "took 1000 ms", true},
		{paced, stalled, "hide a stall", false},
		{closed, slow, "hide a stall", false},
		{closed, lossy, "held the rate down", true},
		{paced, lossy, "held the rate down", false},
		{paced, lossy, "7 replies were ignored", true},
		{paced, Outcome{Ignored: 5}, "5 replies came", true},
		{paced, Outcome{Truncated: 5}, "also speaks tcp", true},
	} {
		if got := strings.Join(Summarize(c.shape, c.outcome, Distortion{}).Warnings, " "); strings.Contains(got, c.warning) != c.want {
			t.Errorf("rate %v: %q among the warnings should be %v: %q", c.shape.Rate, c.warning, c.want, got)
		}
	}
}

func TestADistortedFigureIsLeftOut(t *testing.T) {
	m := Tally{Seconds: 1, Sent: 100, Answered: 100, MeanLatencyMS: 2, Latency: Histogram{{300, 300, 90}, {20_000, 20_000, 10}}}
	s := Summarize(Shape{Rate: 100}, Outcome{Measured: m}, Distortion{Latency: "it waits", AboveMS: 5, BelowMS: 100})
	if s.QPS == nil || s.LatencyMS.P50 == nil || s.LatencyMS.P95 != nil || s.MeanLatencyMS != 0 || !strings.Contains(s.Warnings[0], "it waits") {
		t.Errorf("with a distorted tail: %+v", s)
	}
	if s = Summarize(Shape{Rate: 100}, Outcome{Measured: m}, Distortion{Answers: "it miscounts"}); s.QPS != nil || s.LatencyMS.P50 != nil {
		t.Errorf("with distorted answers: %+v", s)
	}
}
