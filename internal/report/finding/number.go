package finding

import (
	"fmt"
	"strings"

	"dnslab/internal/metric"
	"dnslab/internal/unit"
)

func number(v float64, form string) string {
	if form == "%" {
		return percent(v)
	}
	return unit.Number(v)
}

// percent never rounds a part to all or to nothing.
func percent(share float64) string {
	switch p := 100 * share; {
	case p > 0 && p < 0.01:
		return "under 0.01%"
	case p > 99.9 && p < 100:
		return "over 99.9%"
	case p > 99 && p < 100:
		return fmt.Sprintf("%.1f%%", p)
	case p > 0 && p < 10:
		return fmt.Sprintf("%.2g%%", p)
	default:
		return fmt.Sprintf("%.0f%%", p)
	}
}

// Plural writes a count with its noun, if it has one.
func Plural(n int, noun string) string {
	if n != 1 && noun != "" {
		noun += "s"
	}
	return strings.TrimSpace(unit.Number(float64(n)) + " " + noun)
}

// Amount is a value of a metric, or the difference of two.
type Amount struct {
	Metric     string
	Value      float64
	Difference bool
}

func (a Amount) String() string {
	text := unit.Number(a.Value) + unitOf(a.Metric, a.Difference)
	if text == "1 queries" {
		return "1 query"
	}
	return text
}

// unitOf is what follows a metric's number.
func unitOf(name string, difference bool) string {
	switch m := metric.Named(name); {
	case m.Is(metric.Percent) && difference:
		return " percentage points"
	case m.Is(metric.Percent) || m.Unit == "":
		return m.Unit
	default:
		return " " + m.Unit
	}
}

// Interval is an estimate with its bounds, any of which may be missing.
type Interval struct{ Value, Low, High *float64 }

func (i Interval) words(unit string, number func(float64) string) string {
	switch {
	case i.Value == nil:
		return "no figure"
	case i.Low == nil:
		return number(*i.Value) + unit + " (no interval)"
	case *i.Low == *i.High:
		// Rounds that agree show no spread, which is not to say that there is none.
		return number(*i.Value) + unit + " (in every round)"
	}
	return fmt.Sprintf("%s%s (%s to %s)", number(*i.Value), unit, number(*i.Low), number(*i.High))
}

// Effect is a figure that a claim is judged by.
type Effect interface {
	fmt.Stringer
	// Bare leaves out the interval.
	Bare() string
	// Bounded reports whether it has one.
	Bounded() bool
}

func (i Interval) bare(unit string, number func(float64) string) string {
	if i.Value == nil {
		return "no figure"
	}
	return number(*i.Value) + unit
}

// Estimate is an Amount with an interval.
type Estimate struct {
	Interval
	Metric     string
	Difference bool
}

func (e Estimate) String() string { return e.words(unitOf(e.Metric, e.Difference), e.number) }

// Bare implements Effect.
func (e Estimate) Bare() string { return e.bare(unitOf(e.Metric, e.Difference), e.number) }

// Bounded implements Effect.
func (e Estimate) Bounded() bool { return e.Low != nil }

func (e Estimate) number(v float64) string {
	if e.Difference && v > 0 {
		return "+" + unit.Number(v)
	}
	return unit.Number(v)
}

// Ratio is written as in "0.83× (0.79 to 0.88)".
type Ratio Interval

func (r Ratio) String() string { return Interval(r).words("×", r.number) }

// Bare implements Effect.
func (r Ratio) Bare() string { return Interval(r).bare("×", r.number) }

// Bounded implements Effect.
func (r Ratio) Bounded() bool { return r.Low != nil }

func (r Ratio) number(v float64) string {
	switch {
	case v < 0.1 || v >= 10:
		return unit.Number(v)
	// Two digits must not make an interval seem to touch 1 when it does not.
	case r.Low != nil && (*r.Low > 1 && *r.Low-1 < 0.005 || *r.High < 1 && 1-*r.High < 0.005):
		return fmt.Sprintf("%.3f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
