package analysis

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/plan"
	"dnslab/internal/report/finding"
)

// Size is how an effect's interval lies against the published one. It is empty where there is none to set it against.
type Size string

// The sizes.
const (
	SizeWithin    Size = "within"
	SizeOutside   Size = "outside"
	SizeUnsettled Size = "unsettled"
)

// MarshalJSON writes no size as null.
func (s Size) MarshalJSON() ([]byte, error) { return json.Marshal(lo.EmptyableToPtr(string(s))) }

// weakest is the size of a claim that has these two.
func (s Size) weakest(other Size) Size {
	order := []Size{SizeOutside, SizeUnsettled, SizeWithin, ""}
	return order[min(slices.Index(order, s), slices.Index(order, other))]
}

// publication is a paper's effect, which may be only a bound.
type publication struct {
	logRatio float64
	bound    string
}

// judge sets an interval against the effects that fit: from half to twice the published one, or on its side of a bound.
func (p publication) judge(logRatio stats.Interval) (Size, Finding) {
	if p.logRatio == 0 {
		return "", nil
	}
	from, to := p.logRatio/2, p.logRatio*2
	fits, published := finding.FromTo.Of(times(from), times(to)), times(p.logRatio)
	switch p.bound {
	case plan.AtLeast:
		from, to, fits = p.logRatio, math.Copysign(math.Inf(1), p.logRatio), finding.OrBeyond.Of(times(p.logRatio))
	case plan.AtMost:
		from, to, fits = 0, p.logRatio, finding.FromTo.Of(times(0), times(p.logRatio))
	}
	if p.bound != "" {
		published = fits
	}
	switch low, high := min(from, to), max(from, to); {
	case low <= logRatio.Low && logRatio.High <= high:
		return SizeWithin, finding.SizeFits.Of(fits)
	case logRatio.High < low || high < logRatio.Low:
		return SizeOutside, finding.SizeDiffers.Of(times(logRatio.Center), published, finding.WouldMatch.If(p.bound == "", fits))
	}
	return SizeUnsettled, finding.SizeMayFit.Of(fits)
}

func times(logRatio float64) Finding { return finding.Factor.Of(math.Exp(logRatio)) }
