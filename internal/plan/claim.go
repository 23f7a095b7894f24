package plan

import "dnslab/internal/unit"

// Claim is a statement to judge. Its metric, direction and margin are fixed before measuring.
type Claim struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Published is the paper's figure, in words.
	Published string `json:"published"`
	// Headline puts it among the findings, whatever its verdict.
	Headline bool `json:"headline,omitempty"`
	// Ours marks a claim that the paper did not make.
	Ours   bool   `json:"ours,omitempty"`
	Metric string `json:"metric"`
	// Relation is one of:
	//   higher, lower, same, not-higher: Of[0] against Of[1], paired by round
	//   rising, falling: each of Of against the one before it
	//   above, below: Of[0] against Limit
	Relation string   `json:"relation"`
	Of       []string `json:"of"`
	// Margin is the largest effect that counts as none: a share. A latency may have MarginAbsolute in its place.
	Margin         unit.Share    `json:"margin,omitempty"`
	MarginAbsolute unit.Duration `json:"margin_absolute,omitempty"`
	Limit          float64       `json:"limit,omitempty"`
	// PublishedRatio is the paper's Of[0] / Of[1], where it gives a size. The size of the effect is its logarithm.
	PublishedRatio float64 `json:"published_ratio,omitempty"`
	// PublishedBound is AtLeast or AtMost where the paper gives that effect only as a bound.
	PublishedBound string `json:"published_bound,omitempty"`
	// MarginValue is a margin in the unit of a metric that is no latency, in place of Margin.
	MarginValue float64 `json:"margin_value,omitempty"`
	// MarginPerKQPS raises MarginValue to this much for each 1,000 answers a second of Of[0].
	MarginPerKQPS float64 `json:"margin_per_kqps,omitempty"`
	// Given holds what the experiment must have met for there to be a verdict.
	Given []Condition `json:"given,omitempty"`
	// All makes it a claim of several parts, each with a Text, Metric, Relation and Of of its own.
	// It gets the verdict of the weakest.
	All []Claim `json:"all,omitempty"`
	// Synthetic marks a claim whose verdict follows from how a made-up workload was built.
	Synthetic bool `json:"synthetic,omitempty"`
	// Note is shown with the verdict.
	Note string `json:"note,omitempty"`
}

// Condition is met if each of its scenarios had the limit, or has the metric between the bounds.
type Condition struct {
	Text      string   `json:"text"`
	Of        []string `json:"of"`
	LimitedBy string   `json:"limited_by,omitempty"`
	Metric    string   `json:"metric,omitempty"`
	Min       *float64 `json:"min,omitempty"`
	Max       *float64 `json:"max,omitempty"`
}

// PublishedOpposes reports whether the published ratio is on the other side of 1 from the claim's direction.
func (c Claim) PublishedOpposes() bool {
	firstIsHigher := map[string]float64{"higher": 1, "falling": 1, "lower": -1, "rising": -1}[c.Relation]
	return c.PublishedRatio > 0 && firstIsHigher*(c.PublishedRatio-1) < 0
}

// The bounds.
const (
	AtLeast = "at-least"
	AtMost  = "at-most"
)

// Comparison is two ids that a claim sets against each other.
type Comparison struct{ A, B, Metric string }

// Comparisons returns those of a claim and of its parts.
func (c Claim) Comparisons() (all []Comparison) {
	for _, part := range c.All {
		all = append(all, part.Comparisons()...)
	}
	for i := 1; i < len(c.Of) && c.All == nil; i++ {
		all = append(all, Comparison{c.Of[i-1], c.Of[i], c.Metric})
	}
	return all
}

// Threshold fails the command when a scenario's figure is outside it.
type Threshold struct {
	Scenario string   `json:"scenario"`
	Metric   string   `json:"metric"`
	Min      *float64 `json:"min,omitempty"`
	Max      *float64 `json:"max,omitempty"`
}
