package load

import (
	"math"
	"time"
)

// Course is what became of a load's queries, by when they were due. Intervals go by when things were seen,
// which for a loss is a timeout later.
type Course struct {
	StepSeconds float64 `json:"step_seconds"`
	Steps       []Step  `json:"steps"`
}

// Step holds the queries of one stretch.
type Step struct {
	// Good counts those that got an answer about their name. Failed counts the others, sent or not.
	Good   int64 `json:"good,omitempty"`
	Failed int64 `json:"failed,omitempty"`
	// Stalled counts the good ones that took a second or more, and SlowestMS is of the good ones too.
	Stalled   int64   `json:"stalled,omitempty"`
	SlowestMS float64 `json:"slowest_ms,omitempty"`
}

// NewCourse has steps of a tenth of a second, or longer ones for a load of over ten minutes.
func NewCourse(length time.Duration) *Course {
	const mostSteps = 6000
	step := max(100*time.Millisecond, length/mostSteps)
	return &Course{step.Seconds(), make([]Step, (length+step-1)/step)}
}

// Add counts a query. A nil course counts nothing.
func (c *Course) Add(due time.Duration, s Step) {
	if c != nil {
		c.Steps[min(len(c.Steps)-1, int(due/time.Duration(math.Round(c.StepSeconds*1e9))))].add(s)
	}
}

func (s *Step) add(other Step) {
	*s = Step{s.Good + other.Good, s.Failed + other.Failed, s.Stalled + other.Stalled, max(s.SlowestMS, other.SlowestMS)}
}

// beside adds the course of a load that ran over the same time. c may be nil.
func (c *Course) beside(other *Course) *Course {
	if other == nil {
		return c
	}
	if c == nil {
		c = &Course{other.StepSeconds, make([]Step, len(other.Steps))}
	}
	for i := range min(len(c.Steps), len(other.Steps)) {
		c.Steps[i].add(other.Steps[i])
	}
	return c
}
