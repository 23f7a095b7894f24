package analysis

import (
	"cmp"
	"math"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// Control is a scenario against its twin. Whatever parts them is the machine's doing.
type Control struct {
	Study    string   `json:"study"`
	Scenario string   `json:"scenario"`
	Metric   string   `json:"metric"`
	Way      plan.Way `json:"way"`
	Pairs    int      `json:"pairs"`
	// Ratio is the twin's figure over the scenario's.
	Ratio Effect  `json:"ratio"`
	Text  Finding `json:"text"`

	pairs Paired
}

// twins compares the control's two arms.
func (e evidence) twins(name string) Paired {
	return pairArms(e.scenarios[plan.Twin(e.plan.Control)], e.scenarios[e.plan.Control], name)
}

// control goes by the first metric that both arms have, of those that the machine and not the load decides.
func (e evidence) control() Control {
	s, _ := e.plan.Scenario(e.plan.Control)
	names := []string{"capacity_qps", "answers_per_cpu_second", "p50_ms", "core_verifications_per_second", "lookup_p50_ms", "server_cpu_cores"}
	if s.ClosedLoop() {
		names = []string{"qps"}
	}
	name := lo.FindOrElse(names, names[0], func(name string) bool { return e.twins(name).Ratio.Value != nil })
	p := e.twins(name)
	c := Control{
		Study: e.plan.Study, Scenario: plan.Original(s.ID), Metric: name, Way: e.plan.BlockOf(s.ID).Way,
		Pairs: p.Pairs, Ratio: p.Ratio, pairs: p,
	}
	c.Text = finding.NoControl.Of(c.Scenario, p.Pairs)
	if p.Ratio.Low != nil {
		c.Text = finding.Control.Of(c.Scenario, c.Way.Words(), metric.Named(name).Label, p.Ratio.Times(),
			max(1-*p.Ratio.Low, *p.Ratio.High-1))
	}
	return c
}

// drift is how far the machine may have moved an effect, with the finding that says so. It is zero unless the twins
// surely differ, and by more than the margin. A margin in a metric's unit bears only on the control's own scenario,
// since another's figure may be of any size.
func (e evidence) drift(r rule, of ...string) (float64, Finding) {
	if e.plan.Control == "" {
		return 0, nil
	}
	if r.absolute {
		d := e.twins(r.metric).Difference
		if !lo.Contains(of, e.plan.Control) || !d.Excludes(0) || math.Abs(*d.Value) <= r.margin {
			return 0, nil
		}
		gap := finding.Estimate{Interval: finding.Interval(d), Metric: r.metric, Difference: true}
		return max(-*d.Low, *d.High), finding.TwinsDiffer.Of(gap, r.size())
	}
	ratio := e.control().Ratio
	if !ratio.Excludes(1) || math.Abs(*ratio.Value-1) <= r.margin {
		return 0, nil
	}
	return math.Log(max(1 / *ratio.Low, *ratio.High)), finding.TwinsDiffer.Of(ratio.Times(), r.size())
}

// allowForDrift keeps a verdict only if the interval still gives it when widened by the drift.
func (e evidence) allowForDrift(s *Step, values []float64, r rule, of ...string) {
	drift, why := e.drift(r, of...)
	if why == nil || !s.Verdict.Decided() {
		return
	}
	wide := stats.Mean(values)
	wide.Low, wide.High = wide.Low-drift, wide.High+drift
	verdict, reason := r.decide(wide)
	if verdict != s.Verdict {
		s.Verdict, s.why, s.Size = Inconclusive, why, ""
		return
	}
	if s.why = reason; !r.absolute {
		s.Size, _ = r.published.judge(wide)
	}
}

// addFailuresOfCopies makes the invalid trials of a scenario's twin its own. Of those on shared cores it takes
// only the ones that could not be completed, since a share of a core may be too little to answer well.
func (e evidence) addFailuresOfCopies(s *Scenario) {
	shared, own := plan.Shared(s.ID), len(s.Invalid)
	for _, id := range []string{plan.Twin(s.ID), shared, plan.Twin(shared)} {
		for _, f := range e.scenarios[id].Invalid {
			if id == plan.Twin(s.ID) || f.Fault != "" {
				f.Reason = cmp.Or(finding.AsShared.If(id == shared, f.Reason), finding.AsCopy.Of(f.Reason))
				s.Invalid, s.Valid = append(s.Invalid, f), s.Valid && !f.spoils()
			}
		}
	}
	if len(s.Invalid) > own {
		s.warn(Warning{Kind: WarnInvalid, Text: s.Invalid[own].Reason})
	}
}
