package plan

import (
	"cmp"

	"dnslab/internal/unit"
)

// Change asks whether one scenario may replace another: whether it answers alike, and what it costs.
type Change struct {
	// Of holds the scenario before the change, and the one after.
	Of [2]string `json:"of"`
	// LatencyOf holds the same two under a rate. In a closed loop, latency is only the time in the queue.
	LatencyOf [2]string `json:"latency_of,omitzero"`
	// FailIfSlower makes it a gate, with that tolerance.
	FailIfSlower unit.Share `json:"fail_if_slower,omitempty"`
}

// Tolerance is the largest difference in cost that counts as none.
func (c Change) Tolerance() unit.Share { return cmp.Or(c.FailIfSlower, 0.05) }

// Claims returns the comparisons that it rests on: of cost, and then any of latency.
func (c *Change) Claims() []Claim {
	if c == nil {
		return nil
	}
	same := func(metric string, of [2]string) Claim {
		return Claim{Metric: metric, Relation: "same", Of: []string{of[1], of[0]}, Margin: c.Tolerance()}
	}
	claims := []Claim{same("answers_per_cpu_second", c.Of)}
	if c.LatencyOf[0] != "" {
		claims = append(claims, same("p50_ms", c.LatencyOf))
	}
	return claims
}
