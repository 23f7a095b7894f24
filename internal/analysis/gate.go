package analysis

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/unit"
)

// CannotTell is the failure of a gate that has found nothing wrong, but could not check all that it had to.
type CannotTell struct{ error }

// Gate fails for any problem. With doubts alone it gives a CannotTell.
func Gate(problems, doubts []string) error {
	all := slices.Concat(problems, doubts)
	if len(all) == 0 {
		return nil
	}
	err := errors.New(all[0])
	if len(all) > 1 {
		err = fmt.Errorf("%d checks did not pass:\n  %s", len(all), strings.Join(all, "\n  "))
	}
	if len(problems) == 0 {
		return CannotTell{err}
	}
	return err
}

// Regressions says why the run may not pass, and where it cannot be told whether it may.
func (c Comparison) Regressions(tolerance float64) (problems, doubts []string) {
	problems, doubts = []string{}, []string{}
	for _, name := range c.OnlyBaseline {
		problems = append(problems, name+" is missing from this run")
	}
	figures := 0
	for _, s := range c.Scenarios {
		name := s.Study + "/" + s.ID
		note := func(problem, doubt string) {
			if problem != "" {
				problems = append(problems, name+": "+problem)
			} else if doubt != "" {
				doubts = append(doubts, name+": "+doubt)
			}
		}
		if !s.Run.Valid {
			problems = append(problems, name+" has invalid trials")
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
		problems = append(problems, "nothing could be compared: both runs need a scenario and a metric in common")
	}
	return problems, doubts
}

func (c Change) judge(tolerance float64) (problem, doubt string) {
	beyond := func(ratio float64) bool {
		if c.higherIsBetter {
			return ratio < 1-tolerance
		}
		return ratio > 1+tolerance
	}
	r := c.Ratio
	switch {
	case c.Direction == Worse && r.Value == nil:
		return c.Metric + " is " + c.Note, ""
	case c.Direction == NotCompared:
		return "", c.Metric + " was not compared: " + c.Note
	case r.Value == nil:
	case c.Direction == Worse && beyond(*r.Value):
		return fmt.Sprintf("%s is %s of the baseline's", c.Metric, r.Times()), ""
	case beyond(*r.Low) || beyond(*r.High):
		return "", fmt.Sprintf("%s is %s of the baseline's, which is too wide to tell", c.Metric, r.Times())
	}
	return "", ""
}

// fate is the share of the queries that ended in one way, by trial. A figure of two runs can be set side
// by side only while these are alike: a server that drops or refuses queries does the rest faster.
type fate struct {
	name          string
	baseline, run []float64
	// least is the smallest change that counts.
	least float64
}

func fatesOf(a, b Scenario) (all []fate) {
	if a.NoLoad || min(len(a.Metrics["qps"].Rounds), len(b.Metrics["qps"].Rounds)) == 0 {
		return nil
	}
	add := func(name string, least float64, of func(load.Tally) float64) {
		shares := func(s Scenario) (values []float64) {
			for _, f := range s.Trials {
				if f.Valid {
					values = append(values, of(f.measured))
				}
			}
			return values
		}
		all = append(all, fate{name, shares(a), shares(b), least})
	}
	add("loss", 0.001, metric.LossShare)
	add("the share of queries that were not sent", 1-heldShare, func(t load.Tally) float64 { return unit.Fraction(t.Intended-t.Sent, t.Intended) })
	codes := maps.Clone(a.Rcodes)
	maps.Copy(codes, b.Rcodes)
	// NOERROR is the rest.
	delete(codes, "NOERROR")
	for _, rcode := range slices.Sorted(maps.Keys(codes)) {
		// A faster run gets further into a long list, where other names are missing.
		least := 0.001
		if rcode == "NXDOMAIN" {
			least = 0.01
		}
		add("the share of "+rcode, least, func(t load.Tally) float64 { return unit.Fraction(t.Rcodes[rcode], t.Answered) })
	}
	return all
}

func (f fate) judge(tolerance float64) (problem, doubt string) {
	// Up to this, a change that only some trials show is put down to the host.
	const noise = 0.01
	was, is := stats.Mean(f.baseline).Center, stats.Mean(f.run).Center
	change, least := stats.Welch(f.run, f.baseline), max(f.least, tolerance*min(was, 1-was))
	apart := slices.Min(f.run) > slices.Max(f.baseline) || slices.Max(f.run) < slices.Min(f.baseline)
	text := fmt.Sprintf("%s went from %s to %s", f.name, percent(was), percent(is))
	switch size := math.Abs(change.Center); {
	case size > least && (change.Low > 0 || change.High < 0), size > max(least, noise) && apart:
		return text, ""
	case size > max(least, noise):
		return "", text + ", and the trials differ too much to tell"
	}
	return "", ""
}
