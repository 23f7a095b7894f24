package analysis

import (
	"math"

	"github.com/samber/lo"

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

// overrules says why a comparison cannot be decided: the twins surely differ, and by more than its margin.
// A margin in a metric's unit bears only on the control's own scenario, since another's figure may be of any size.
func (e evidence) overrules(r rule, of ...string) Finding {
	if e.plan.Control == "" {
		return nil
	}
	if !r.absolute {
		ratio := e.control().Ratio
		return finding.TwinsDiffer.If(ratio.Excludes(1) && math.Abs(*ratio.Value-1) > r.margin, ratio.Times(), r.size())
	}
	d := e.twins(r.metric).Difference
	gap := finding.Estimate{Interval: finding.Interval(d), Metric: r.metric, Difference: true}
	return finding.TwinsDiffer.If(lo.Contains(of, e.plan.Control) && d.Excludes(0) && math.Abs(*d.Value) > r.margin,
		gap, r.size())
}

// addFailuresOfCopies makes the invalid trials of a scenario's twin its own. Of those on shared cores it takes
// only the ones that could not be completed, since a share of a core may be too little to answer well.
func (e evidence) addFailuresOfCopies(s *Scenario) {
	shared, own := plan.Shared(s.ID), len(s.Invalid)
	for _, id := range []string{plan.Twin(s.ID), shared, plan.Twin(shared)} {
		for _, f := range e.scenarios[id].Invalid {
			if id == plan.Twin(s.ID) || f.Fault != "" {
				f.Reason = finding.AsCopy.Of(id, f.Reason)
				s.Invalid, s.Valid = append(s.Invalid, f), s.Valid && !f.spoils()
			}
		}
	}
	if len(s.Invalid) > own {
		s.warn(Warning{Kind: WarnInvalid, Text: s.Invalid[own].Reason})
	}
}
