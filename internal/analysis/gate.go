package analysis

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// CannotTell is the failure of a gate that has found nothing wrong, but could not check all that it had to.
type CannotTell struct{ error }

// Gate fails for any problem. With doubts alone it gives a CannotTell.
func Gate(problems, doubts []Finding) error {
	all := slices.Concat(problems, doubts)
	if len(all) == 0 {
		return nil
	}
	err := errors.New(cmp.Or(finding.ChecksFailed.If(len(all) > 1, len(all), all), all[0]).String())
	if len(problems) == 0 {
		return CannotTell{err}
	}
	return err
}

// Regressions says why the run may not pass, and where it cannot be told whether it may.
func (c Comparison) Regressions(tolerance float64) (problems, doubts []Finding) {
	problems, doubts = []Finding{}, []Finding{}
	for _, name := range c.OnlyBaseline {
		problems = append(problems, finding.Missing.Of(name))
	}
	figures := 0
	for _, s := range c.Scenarios {
		name := s.Study + "/" + s.ID
		note := func(problem, doubt Finding) {
			if problem != nil {
				problems = append(problems, finding.InRun.Of(name, problem))
			} else if doubt != nil {
				doubts = append(doubts, finding.InRun.Of(name, doubt))
			}
		}
		if !s.Run.Valid {
			problems = append(problems, finding.HasInvalid.Of(name))
		}
		for _, fate := range s.fates {
			note(fate.judge(tolerance))
		}
		for _, change := range s.Changes {
			note(change.judge(tolerance))
		}
		figures += len(s.Changes)
	}
	if figures == 0 {
		problems = append(problems, finding.NothingShared.Of())
	}
	return problems, doubts
}

func (c Shift) judge(tolerance float64) (problem, doubt Finding) {
	beyond := func(ratio float64) bool {
		if metric.Named(c.Metric).Is(metric.Higher) {
			return ratio < 1-tolerance
		}
		return ratio > 1+tolerance
	}
	r := c.Ratio
	switch {
	case c.Direction == Worse && r.Value == nil:
		return finding.WorseBy.Of(c.Metric, c.Note), nil
	case c.Direction == NotCompared:
		return nil, finding.NotCompared.Of(c.Metric, c.Note)
	case r.Value == nil:
	case c.Direction == Worse && beyond(*r.Value):
		return finding.Regressed.Of(c.Metric, r.Times()), nil
	case beyond(*r.Low) || beyond(*r.High):
		return nil, finding.TooWide.Of(c.Metric, r.Times())
	}
	return nil, nil
}

// fate is the share of the queries that ended in one way, by trial. A figure of two runs can be set side
// by side only while these are alike: a server that drops or refuses queries does the rest faster.
type fate struct {
	name          Finding
	baseline, run []float64
	// least is the smallest change that counts.
	least float64
}

func fatesOf(a, b Scenario) (all []fate) {
	if a.NoLoad || min(len(a.Metrics["qps"].Rounds), len(b.Metrics["qps"].Rounds)) == 0 {
		return nil
	}
	add := func(name Finding, least float64, of func(load.Tally) float64) {
		shares := func(s Scenario) []float64 {
			return lo.FilterMap(s.Trials, func(f Trial, _ int) (float64, bool) { return of(f.Measured), f.Valid })
		}
		all = append(all, fate{name, shares(a), shares(b), least})
	}
	add(finding.FateLost.Of(), 0.001, metric.LossShare)
	unsent := func(t load.Tally) float64 { return unit.Fraction(t.Intended-t.Sent, t.Intended) }
	add(finding.FateUnsent.Of(), 1-heldShare, unsent)
	codes := lo.Assign(a.Rcodes, b.Rcodes)
	// NOERROR is the rest.
	delete(codes, "NOERROR")
	for _, rcode := range slices.Sorted(maps.Keys(codes)) {
		// A faster run gets further into a long list, where other names are missing.
		least := 0.001
		if rcode == "NXDOMAIN" {
			least = 0.01
		}
		add(finding.FateCode.Of(rcode), least,
			func(t load.Tally) float64 { return unit.Fraction(t.Rcodes[rcode], t.Answered) })
	}
	return all
}

func (f fate) judge(tolerance float64) (problem, doubt Finding) {
	// Up to this, a change that only some trials show is put down to the host.
	const noise = 0.01
	was, is := stats.Mean(f.baseline).Center, stats.Mean(f.run).Center
	change, least := stats.Welch(f.run, f.baseline), max(f.least, tolerance*min(was, 1-was))
	apart := slices.Min(f.run) > slices.Max(f.baseline) || slices.Max(f.run) < slices.Min(f.baseline)
	text := finding.Went.Of(f.name, was, is)
	switch size := math.Abs(change.Center); {
	case size > least && (change.Low > 0 || change.High < 0), size > max(least, noise) && apart:
		return text, nil
	case size > max(least, noise):
		return nil, finding.TooVaried.Of(text)
	}
	return nil, nil
}
