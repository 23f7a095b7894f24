package study

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/x/document"
)

func (p *planner) checkUnique(seen map[string]*node, id identifier, at *node) {
	key := strings.ToLower(string(id))
	if first := seen[key]; first != nil && id != "" {
		p.Add(at, "the id %q is already used on line %d: give each its own", id, first.Line)
	}
	seen[key] = at
}

func (p *planner) addClaims(entries []*node) {
	seen, schema := map[string]*node{}, property(fileSchema(), "claims").Items
	for _, n := range entries {
		var file fileClaim
		own := *schema
		if !n.Has("all") {
			own.Required = slices.Concat(own.Required, testKeys)
		}
		p.Decode(n, &own, "a claim", &file)
		p.checkUnique(seen, file.ID, n.Near("id"))
		var claim plan.Claim
		if n.Has("all") {
			claim = p.claimOfParts(n)
		} else {
			claim = p.test(file.fileTest, n)
		}
		claim.ID, claim.Text, claim.Published, claim.Note = string(file.ID), file.Text, file.Published, file.Note
		// A user's capture in place of the made-up traffic makes the verdict a real one.
		claim.Headline = file.Headline
		claim.Ours, claim.Synthetic = file.Ours, file.Synthetic && slices.ContainsFunc(claim.Of, func(id string) bool {
			s, _ := p.plan.Scenario(plan.Whole(id))
			return !s.Load.ReplaysCapture()
		})
		p.plan.Claims = append(p.plan.Claims, claim)
	}
}

// testKeys are what a claim needs, or else each of its parts.
var testKeys = []string{"metric", "relation", "of"}

// claimOfParts reads the parts under "all". The claim's own Of is theirs together.
func (p *planner) claimOfParts(n *node) (claim plan.Claim) {
	schema := *property(property(fileSchema(), "claims").Items, "all").Items
	schema.Required = testKeys
	shared := n.Without(slices.DeleteFunc(n.Names(), func(key string) bool { return key != "text" && schema.Properties.Value(key) != nil })...)
	if len(n.Get("all").Elements()) == 0 {
		p.Add(n.Near("all"), `all has no parts: list them, as in "- {of: [a, b]}"`)
	}
	for _, own := range n.Get("all").Elements() {
		if own.Kind != document.Mapping {
			continue
		}
		var file fileClaimPart
		own = document.Merge(shared, own)
		p.Decode(own, &schema, "a part of a claim", &file)
		part := p.test(file.fileTest, own)
		part.Text = cmp.Or(file.Text, strings.Join(part.Of, ", "))
		claim.All = append(claim.All, part)
		for _, id := range part.Of {
			if !slices.Contains(claim.Of, id) {
				claim.Of = append(claim.Of, id)
			}
		}
	}
	return claim
}

func (p *planner) test(file fileTest, n *node) plan.Claim {
	claim := plan.Claim{
		Metric: string(file.Metric), Relation: file.Relation, MarginPerKQPS: file.MarginPerKQPS,
		PublishedRatio: file.PublishedRatio, PublishedBound: file.PublishedBound,
	}
	if file.PublishedBound != "" && file.PublishedRatio == 0 {
		p.Add(n.Near("published_bound"), "published_bound needs the bound itself, as published_ratio")
	}
	before := len(p.Problems)
	found := p.expand(n.Get("of").Elements(), false)
	if want := misfit(file.Relation, len(found)); want != "" && len(p.Problems) == before && !p.incomplete && file.Of != nil {
		// The profile may have left out some of what a pattern matches.
		if found = p.find(n.Get("of").Elements(), false, true); misfit(file.Relation, len(found)) != "" {
			p.Add(n.Near("of"), "the relation %s takes %s, and this names %d", file.Relation, want, len(found))
		}
	}
	claim.Of = ids(found)
	p.checkMetric(file.Metric, found, n.Near("metric"))
	if file.Metric != "" && file.Relation != "" {
		p.setBounds(&claim, file, n)
	}
	if claim.PublishedOpposes() {
		p.study.doubts.Add(n.Near("published_ratio"), "warning: a published_ratio of %g is not %s, so no size is judged: "+
			"give the first scenario over the second", claim.PublishedRatio, claim.Relation)
	}
	for _, given := range n.Get("given").Elements() {
		claim.Given = append(claim.Given, p.condition(given, found))
	}
	return claim
}

func (p *planner) condition(n *node, of []subject) plan.Condition {
	var file fileCondition
	// Decoding the claim has reported what is malformed.
	if quiet := (document.Decoder{}); !quiet.Decode(n, property(property(fileSchema(), "claims").Items, "given").Items, "", &file) {
		return plan.Condition{}
	}
	if n.Has("of") {
		of = p.expand(n.Get("of").Elements(), false)
	}
	c := plan.Condition{Text: file.Text, Of: ids(of), LimitedBy: file.LimitedBy, Metric: string(file.Metric)}
	switch isAnalysis := func(s subject) bool { return s.scenario == nil }; {
	case len(of) == 0 && len(n.Get("of").Elements()) == 0 && n.Has("of"):
		p.Add(n.Near("of"), "this condition is of no scenario: name one, or remove of")
	case (c.LimitedBy == "") == (c.Metric == "") || c.LimitedBy != "" && file.Min+file.Max != "":
		p.Add(n, "a condition has either limited_by, or a metric with min, max or both")
	case c.LimitedBy != "" && slices.ContainsFunc(of, isAnalysis):
		p.Add(n.Near("limited_by"), "an analysis has no limit: name its scenarios under of")
	case c.Metric != "":
		p.checkMetric(file.Metric, of, n.Near("metric"))
		c.Min, c.Max = p.between(file.Min, file.Max, file.Metric, n, "condition")
	}
	return c
}

// between reads the min and the max of a threshold or a condition.
func (p *planner) between(least, most quantity, name metricName, n *node, what string) (low, high *float64) {
	low, high = p.quantity(least, name, n, "min"), p.quantity(most, name, n, "max")
	if least+most == "" {
		p.Add(n, "a %s needs min, max or both", what)
	} else if low != nil && high != nil && *low > *high {
		p.Add(n.Near("min"), "min is above max, so the %s can never hold", what)
	}
	return low, high
}

// misfit says what a relation takes, if that is not n scenarios.
func misfit(relation string, n int) string {
	fits, want := n == 2, "two different scenarios"
	switch relation {
	case "":
		fits = true
	case "above", "below":
		fits, want = n == 1, "one scenario"
	case "rising", "falling":
		fits, want = n >= 2, "two or more different scenarios"
	}
	if fits {
		return ""
	}
	return want
}

// setBounds reads a claim's limit and margin, whose units depend on its metric.
func (p *planner) setBounds(c *plan.Claim, file fileTest, n *node) {
	againstLimit := c.Relation == "above" || c.Relation == "below"
	if limit := p.quantity(file.Limit, file.Metric, n, "limit"); limit != nil {
		c.Limit = *limit
	}
	if againstLimit && !n.Has("limit") {
		p.Add(n.Near("relation"), "the relation %s needs a limit", c.Relation)
	} else if !againstLimit && n.Has("limit") {
		p.Add(n.Near("limit"), "the relation %s compares scenarios, and has no limit: remove it, or use above or below", c.Relation)
	}
	var err error
	m := metric.Named(c.Metric)
	latency, share := m.Is(metric.Latency), file.Margin == "" || strings.HasSuffix(string(file.Margin), "%")
	if c.MarginPerKQPS > 0 && (latency || share) {
		p.Add(n.Near("margin_per_kqps"), `margin_per_kqps raises a margin in the metric's unit: give the least one, as in "margin: 20"`)
	}
	switch {
	case latency && againstLimit && share:
	case share:
		c.Margin, err = unit.ParseShare(string(cmp.Or(file.Margin, "15%")))
	case latency:
		c.MarginAbsolute, err = unit.ParseDuration(string(file.Margin))
	default:
		if c.MarginValue, err = parseQuantity(file.Margin, file.Metric); err != nil || c.MarginValue < 0 {
			err = fmt.Errorf("%q is not a share, as in 15%%, nor an amount in the metric's unit (%s)", file.Margin, m.Unit)
		}
	}
	if err != nil {
		p.Add(n.Near("margin"), "the margin for %s: %v", c.Metric, err)
	}
}

func (p *planner) addThresholds(entries []*node) {
	for _, n := range entries {
		var file fileThreshold
		sound := p.Decode(n, property(fileSchema(), "thresholds").Items, "a threshold", &file)
		scenarios := p.expand(n.Get("scenario").Elements(), false)
		p.checkMetric(file.Metric, scenarios, n.Near("metric"))
		var low, high *float64
		if sound || file.Min+file.Max != "" {
			low, high = p.between(file.Min, file.Max, file.Metric, n, "threshold")
		}
		for _, s := range scenarios {
			p.plan.Thresholds = append(p.plan.Thresholds, plan.Threshold{Scenario: s.id, Metric: string(file.Metric), Min: low, Max: high})
		}
		if !p.spend(n, 10*len(scenarios)) {
			return
		}
	}
}

func (p *planner) quantity(q quantity, metric metricName, n *node, key string) *float64 {
	if q == "" || metric == "" {
		return nil
	}
	value, err := parseQuantity(q, metric)
	if err != nil {
		p.Add(n.Near(key), "%s for %s: %v", key, metric, err)
		return nil
	}
	return &value
}

// parseQuantity reads a number in a metric's unit: 20k, 5ms or 1%.
func parseQuantity(q quantity, name metricName) (float64, error) {
	text, m := string(q), metric.Named(string(name))
	limits := &jsonschema.Schema{}
	if m.Source == "" && !m.Is(metric.Signed) {
		limits.Minimum = "0"
	}
	switch {
	case m.Is(metric.Latency|metric.Seconds) && !document.IsNumber(text):
		d, err := unit.ParseDuration(text)
		if m.Is(metric.Latency) {
			return float64(d) / float64(time.Millisecond), err
		}
		return d.Std().Seconds(), err
	case m.Is(metric.Rate) && !strings.HasPrefix(text, "-"):
		rate, err := unit.ParseRate(text)
		return float64(rate), err
	case m.Is(metric.Percent):
		text = strings.TrimSpace(strings.TrimSuffix(text, "%"))
	}
	return document.ParseNumber(text, limits)
}
