package analysis

import (
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// applyConditions takes the verdict from a claim whose experiment did not ask its question. Its figures stay.
func (e evidence) applyConditions(c *Claim) {
	atOnce := slices.ContainsFunc(c.Steps, func(s Step) bool { return s.Way == plan.AtOnce })
	for _, given := range c.Given {
		ids := given.Of
		// The ratio is then of other trials. What limits those is the sharing, but they must not lose queries, say.
		if atOnce && metric.Named(given.Metric).Is(metric.Pooled) {
			ids = slices.Concat(ids, lo.Map(lo.Intersect(ids, c.Of), func(id string, _ int) string { return plan.Shared(id) }))
		}
		for _, id := range ids {
			s := e.scenarios[id]
			breaches := e.breaches(given, id)
			if why := e.unmeasurable(id); why != nil {
				c.withhold(NotMeasurable, finding.Unmet.Of(given.Text, why))
			} else if len(breaches) > 0 {
				why := finding.InSome.Of(breaches[0], len(breaches), s.Repeats)
				if 3*len(breaches) > s.Repeats {
					c.withhold(NotMeasurable, finding.Unmet.Of(given.Text, why))
				} else {
					c.Caveats = append(c.Caveats, finding.MostlyMet.Of(given.Text, why))
				}
			} else if s.Repeats == 0 {
				c.withhold(Inconclusive, finding.Unshown.Of(given.Text, id))
			}
		}
	}
	if c.Label == modelled && metric.Named(c.Metric).Is(metric.Energy) {
		c.withhold(NotMeasurable, finding.NoMeter.Of())
	}
}

// breaches says how each valid trial fails a condition, for those that do.
func (e evidence) breaches(given plan.Condition, id string) []Finding {
	amount := func(v float64) finding.Amount { return finding.Amount{Metric: given.Metric, Value: v} }
	label := metric.Named(given.Metric).Label
	return lo.Compact(lo.Map(slices.Concat(e.scenarios[id].Trials, e.analyses[id].rounds), func(f Trial, _ int) Finding {
		switch v, has := f.Values[given.Metric]; {
		case !f.Valid:
		case given.LimitedBy != "":
			return finding.OtherwiseLimited.If(string(f.Limit.Kind) != given.LimitedBy, id, f.Limit.Kind)
		case !has:
			return finding.LacksFigure.Of(id, given.Metric)
		case given.Min != nil && v < *given.Min:
			return finding.Breach.Of(label, id, amount(v), finding.BelowMin.Of(amount(*given.Min)))
		case given.Max != nil && v > *given.Max:
			return finding.Breach.Of(label, id, amount(v), finding.AboveMax.Of(amount(*given.Max)))
		}
		return nil
	}))
}

// withhold keeps the first condition that failed.
func (c *Claim) withhold(verdict Verdict, why Finding) {
	if c.Verdict == NotMeasurable {
		return
	}
	c.Verdict, c.Why, c.Size, c.RepeatsNeeded = verdict, why, "", 0
	for i := range c.Steps {
		c.Steps[i].Verdict, c.Steps[i].Size, c.Steps[i].unsettled = verdict, "", false
	}
}

// settledBy reports whether one of a claim's conditions has dealt with what a caveat about a scenario would say.
func settledBy(given []plan.Condition, id string, caveat Finding) bool {
	ofLimit := slices.ContainsFunc([]finding.Kind{finding.WasUnsaturated, finding.WasBound, finding.MayBeBound,
		finding.WasCrowded, finding.WasBehind}, caveat.Has)
	return slices.ContainsFunc(given, func(c plan.Condition) bool {
		ofCache := caveat.Has(finding.WasCached) && metric.Named(c.Metric).Is(metric.ShowsCache)
		return slices.Contains(c.Of, id) && (ofLimit && c.LimitedBy != "" || ofCache)
	})
}
