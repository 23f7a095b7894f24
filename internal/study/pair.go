package study

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

// pair makes blocks of the scenarios that claims compare, and chooses the control.
func (p *planner) pair() {
	var comparisons []plan.Comparison
	var compared []string
	for _, claim := range append(p.plan.Change.Claims(), p.plan.Claims...) {
		for _, c := range claim.Comparisons() {
			a, _ := p.plan.Scenario(plan.Whole(c.A))
			b, _ := p.plan.Scenario(plan.Whole(c.B))
			if min(a.Repeats, b.Repeats) < stats.MeanSamples || a.ID == b.ID {
				continue
			}
			comparisons = append(comparisons, plan.Comparison{A: a.ID, B: b.ID, Metric: c.Metric})
			compared = append(compared, a.ID, b.ID)
		}
	}
	var unpaired []plan.Refusal
	metered := p.metered()
	for _, c := range comparisons {
		a, _ := p.plan.Scenario(c.A)
		b, _ := p.plan.Scenario(c.B)
		way, why := wayFor(a, b, metric.Named(c.Metric))
		if way == plan.InTurns && (metered[a.ID] || metered[b.ID]) {
			way, why = plan.Alone, "energy and softirqs are read for a whole machine or core"
		}
		if way != plan.Alone && !p.join(way, armOf(way, a.ID), armOf(way, b.ID)) {
			way, why = plan.Alone, "at most eight scenarios run side by side"
		}
		if way == plan.Alone {
			unpaired = append(unpaired, plan.Refusal{ID: a.ID, Reason: why}, plan.Refusal{ID: b.ID, Reason: why})
		}
	}
	p.plan.Unpaired = nilIfEmpty(lo.Uniq(unpaired))
	p.shorten()
	p.addControl(compared)
}

// metered marks the scenarios that are judged on a metric of the hardware.
func (p *planner) metered() map[string]bool {
	metered := map[string]bool{}
	mark := func(name string, ids ...string) {
		for _, id := range ids {
			metered[plan.Whole(id)] = metered[plan.Whole(id)] || metric.Named(name).Is(metric.OfHardware)
		}
	}
	for _, claim := range p.plan.Claims {
		for _, c := range append([]plan.Claim{claim}, claim.All...) {
			mark(c.Metric, c.Of...)
		}
	}
	for _, t := range p.plan.Thresholds {
		mark(t.Metric, t.Scenario)
	}
	return metered
}

func armOf(way plan.Way, id string) string {
	if way == plan.AtOnce {
		return plan.Shared(id)
	}
	return id
}

// join puts two arms in one block, unless that would leave no room for a twin.
func (p *planner) join(way plan.Way, a, b string) bool {
	arms := lo.Union(p.plan.BlockOf(a).Arms, p.plan.BlockOf(b).Arms)
	if len(arms) >= plan.MaxArms {
		return false
	}
	p.plan.Blocks = slices.DeleteFunc(p.plan.Blocks, func(old plan.Block) bool { return slices.Contains(arms, old.Arms[0]) })
	p.plan.Blocks = append(p.plan.Blocks, plan.Block{Way: way, Arms: arms})
	return true
}

// shorten gives the arms brief trials, if the study left their length and their number to dnslab. The round
// is the sample, so many short ones tell more than a few long ones.
func (p *planner) shorten() {
	var arms []*plan.Scenario
	for i, s := range p.plan.Scenarios {
		if p.plan.BlockOf(s.ID).Way != plan.Alone || p.plan.BlockOf(plan.Shared(s.ID)).Way != plan.Alone {
			arms = append(arms, &p.plan.Scenarios[i])
		}
	}
	leftOpen := func(key string) bool {
		return lo.EveryBy(arms, func(s *plan.Scenario) bool {
			return s.Open && !p.loads[cmp.Or(s.SweepOf, s.ID)].Has(key)
		})
	}
	// The other side of a comparison alone would keep its length, and a low rate needs time for its percentiles.
	keeps := func(s *plan.Scenario) bool {
		unpaired := slices.ContainsFunc(p.plan.Unpaired, func(r plan.Refusal) bool { return r.ID == s.ID })
		return unpaired || s.Load.Rate > 0 && s.Load.Rate < 1000
	}
	if !leftOpen("duration") || slices.ContainsFunc(arms, keeps) {
		return
	}
	// Many connections take longer to open, and other engines count only whole seconds.
	brief := leftOpen("warmup") && lo.EveryBy(arms, func(s *plan.Scenario) bool {
		return catalog.Can(s.Load.Engine).Phases && (s.Load.Transport == load.UDP || s.Load.Connections <= 20)
	})
	for _, s := range arms {
		s.Load.Duration = second
		if brief {
			s.Load.Warmup = unit.Duration(300 * time.Millisecond)
		}
	}
}

// addControl gives a twin to a scenario that is measured as the claims' are, and best shows a change.
func (p *planner) addControl(compared []string) {
	candidates := lo.Filter(p.plan.Scenarios, func(s plan.Scenario, _ int) bool {
		// The user's own server gets no load that its study does not name.
		return s.Repeats >= stats.MeanSamples && !s.Own() && (compared == nil || slices.Contains(compared, s.ID))
	})
	if len(candidates) == 0 {
		return
	}
	wayOf := func(s plan.Scenario) plan.Way {
		if way := p.plan.BlockOf(s.ID).Way; way != plan.Alone {
			return way
		}
		return p.plan.BlockOf(plan.Shared(s.ID)).Way
	}
	rank := func(s plan.Scenario) []int {
		// A lab may have to skip these.
		doubtful := len(s.Host) > 0 || catalog.Can(s.Load.Engine).Pod != ""
		var rank []int
		for _, bad := range []bool{doubtful, wayOf(s) == plan.Alone, s.Expect.Loss >= 1, !s.ClosedLoop()} {
			rank = append(rank, lo.Ternary(bad, 1, 0))
		}
		return append(rank, int(s.Estimate().Milliseconds()))
	}
	s := slices.MinFunc(candidates, func(a, b plan.Scenario) int { return slices.Compare(rank(a), rank(b)) })
	p.plan.Control = armOf(wayOf(s), s.ID)
	for i, b := range p.plan.Blocks {
		if slices.Contains(b.Arms, p.plan.Control) {
			p.plan.Blocks[i].Arms = append(b.Arms, plan.Twin(p.plan.Control))
		}
	}
}
