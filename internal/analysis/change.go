package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// Outcome is the verdict on a change.
type Outcome string

// The outcomes.
const (
	SameCost         Outcome = "same"
	Slower           Outcome = "slower"
	Faster           Outcome = "faster"
	DifferentAnswers Outcome = "different-answers"
	Undecided        Outcome = "cannot-tell"
)

// Change is whether the scenario To may replace From.
type Change struct {
	Study   string  `json:"study"`
	From    string  `json:"from"`
	To      string  `json:"to"`
	Verdict Outcome `json:"verdict"`
	Why     Finding `json:"why"`
	// Ratio is To's answers for each CPU-second over From's.
	Ratio     Effect  `json:"ratio"`
	Rounds    int     `json:"rounds"`
	Tolerance float64 `json:"tolerance"`
	// Gate is set if the study has one, and is then held, broken or not-checked.
	Gate    Status          `json:"gate,omitempty"`
	Answers *record.Answers `json:"answers"`
	Figures []Figure        `json:"figures"`
	// Edits are what the lab changed in the two configurations, and Notes what the verdict does not cover.
	Edits []Finding `json:"edits"`
	Notes []Finding `json:"notes"`
	// Grew holds the functions that cost more, if both sides have a profile.
	Grew []Growth `json:"grew,omitempty"`

	// unsettled holds the comparison if more rounds would help.
	unsettled []Step
}

// Figure is one metric on both sides of a change. From and To are means of the rounds that Ratio is of.
type Figure struct {
	Metric string  `json:"metric"`
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Ratio  Effect  `json:"ratio"`
	// RateQPS is that of the load, and zero for a closed loop.
	RateQPS float64 `json:"rate_qps,omitempty"`
}

// Under load, the share of queries that fail may differ by so much between the sides before it is a doubt, or a difference.
const failuresInDoubt, failuresDiffer = 0.01, 0.1

func (e evidence) change(run *record.Run) Change {
	planned := *e.plan.Change
	c := Change{
		Study: e.plan.Study, From: planned.Of[0], To: planned.Of[1], Verdict: Undecided, Tolerance: float64(planned.Tolerance()),
		Figures: []Figure{}, Edits: []Finding{}, Notes: []Finding{},
	}
	if answers, compared := run.Answers[c.Study]; compared {
		c.Answers = &answers
	}
	from, to := e.scenarios[c.From], e.scenarios[c.To]
	e.addFigures(&c, planned)
	safe := e.judgeCost(&c, planned.Claims()[0])
	blind := c.addAdapted(from, to)
	gap, failures := e.failuresUnderLoad(planned)
	doubt := cmp.Or(finding.AnswersUnknown.If(c.Answers == nil), blind, finding.Text.If(gap > failuresInDoubt, failures),
		finding.SideInvalid.If(len(from.Trials)+len(to.Trials) > 0 && (!from.Valid || !to.Valid)))
	switch {
	case c.Answers != nil && c.Answers.Differing() > 0:
		c.Verdict, c.Why, c.unsettled = DifferentAnswers, finding.AnswersDiffer.Of(c.Answers.Differing(), c.Answers.Asked), nil
	case gap > failuresDiffer:
		c.Verdict, c.Why, c.unsettled = DifferentAnswers, failures, nil
	case doubt != nil && c.Verdict != Slower:
		c.Verdict, c.Why, safe = Undecided, doubt, false
	case doubt != nil:
		c.Notes = append(c.Notes, doubt)
	}
	switch {
	case planned.FailIfSlower == 0:
	case c.Verdict == Slower || c.Verdict == DifferentAnswers:
		c.Gate = Broken
	default:
		c.Gate = lo.Ternary(safe, Held, NotChecked)
	}
	return c
}

// judgeCost gives the verdict that the cost alone calls for, and reports whether it rules out a slower side.
func (e evidence) judgeCost(c *Change, claim plan.Claim) (safe bool) {
	judged := e.judge(claim)
	if c.Why = judged.Why; len(judged.Steps) == 0 {
		return false
	}
	step := judged.Steps[0]
	if c.Ratio, c.Rounds, c.unsettled = step.Ratio, step.Pairs, judged.Steps; c.Ratio.Low == nil {
		return false
	}
	drift, twins := e.drift(ruleOf(claim), claim.Of...)
	low, high := *c.Ratio.Low/math.Exp(drift), *c.Ratio.High*math.Exp(drift)
	if twins != nil {
		c.Notes = append(c.Notes, twins)
	}
	safe = low >= 1-c.Tolerance
	switch {
	case safe && high <= 1+c.Tolerance:
		c.Verdict, c.Why = SameCost, finding.CostsTheSame.Of(c.Tolerance)
	case high < 1-c.Tolerance:
		c.Verdict, c.Why = Slower, finding.CostsMore.Of(1-*c.Ratio.Value)
	case low > 1:
		c.Verdict, c.Why = Faster, finding.CostsLess.Of(*c.Ratio.Value-1)
	case safe:
		c.Why = finding.NotSlower.Of(c.Tolerance)
	default:
		c.Why = finding.MayBeSlower.Of(c.Tolerance)
	}
	return safe
}

// addFigures leaves out a throughput that is not the server's capacity, and a latency that is only a queue.
func (e evidence) addFigures(c *Change, planned plan.Change) {
	add := func(of [2]string, metrics ...string) {
		s, _ := e.plan.Scenario(of[0])
		for _, name := range metrics {
			if p, _ := e.compare(e.scenarios[of[1]], e.scenarios[of[0]], name, false); p.Ratio.Value != nil {
				c.Figures = append(c.Figures, Figure{name, p.meanB, p.meanA, p.Ratio, float64(s.Load.Rate)})
			} else if p.AmongLost > 0 {
				c.Notes = append(c.Notes, finding.NoPercentile.Of(name))
			}
		}
	}
	main, _ := e.plan.Scenario(c.From)
	short, isShort := lo.Find([]Scenario{e.scenarios[c.From], e.scenarios[c.To]}, func(s Scenario) bool {
		return s.Repeats > 0 && s.Limit.Kind != LimitServerCPU
	})
	if main.ClosedLoop() && isShort {
		c.Notes = append(c.Notes, finding.NotSaturated.Of(short.ID, short.Limit.Kind))
	} else if main.ClosedLoop() {
		add(planned.Of, "qps")
	}
	add(planned.Of, "cpu_us_per_answer")
	timed := cmp.Or(planned.LatencyOf, planned.Of)
	if s, _ := e.plan.Scenario(timed[0]); !s.ClosedLoop() {
		add(timed, "p50_ms", "p99_ms")
	}
	add(planned.Of, "server_rss_mb")
}

// failuresUnderLoad returns the widest gap between the sides' shares of queries that were lost or got an error.
func (e evidence) failuresUnderLoad(planned plan.Change) (gap float64, why Finding) {
	failed := func(s Scenario) float64 {
		return unit.Fraction(s.Measured.Lost+load.Tally{Rcodes: s.Rcodes}.Errors(), s.Measured.Sent)
	}
	for _, pair := range [][2]string{planned.Of, planned.LatencyOf} {
		from, to := e.scenarios[pair[0]], e.scenarios[pair[1]]
		if own := math.Abs(failed(from) - failed(to)); min(from.Repeats, to.Repeats) > 0 && own > gap {
			gap, why = own, finding.FailsUnderLoad.Of(failed(from), from.ID, failed(to), to.ID)
		}
	}
	return gap, why
}

// adapted returns what was done to a scenario's configuration, and whether a limit that was lifted may have acted.
func adapted(s Scenario) (found record.Adapted, limited bool) {
	for _, f := range s.Trials {
		for _, p := range f.Record.Servers {
			if p.Adapted != nil {
				reached, counted := p.Counters[counter.LimitsReached]
				found, limited = *p.Adapted, limited || len(p.Adapted.Limits) > 0 && (reached > 0 || !counted)
			}
		}
	}
	return found, limited
}

// addAdapted lists what the lab changed. It says why that hides a difference between the sides, if it may.
func (c *Change) addAdapted(from, to Scenario) (blind Finding) {
	a, aLimited := adapted(from)
	b, bLimited := adapted(to)
	if len(from.Trials) == 0 || len(to.Trials) == 0 {
		return nil
	}
	apart := func(ofA, ofB []string) (only []Finding) {
		onlyA, onlyB := lo.Difference(ofA, ofB)
		for side, texts := range [][]string{onlyA, onlyB} {
			for _, text := range texts {
				only = append(only, finding.OnlyIn.Of(text, []string{c.From, c.To}[side]))
			}
		}
		return only
	}
	for _, edit := range lo.Intersect(a.Edits, b.Edits) {
		c.Edits = append(c.Edits, finding.Text.Of(edit))
	}
	c.Edits = append(c.Edits, apart(a.Edits, b.Edits)...)
	untested, limits, unknown := apart(a.Untested, b.Untested), apart(a.Limits, b.Limits), apart(a.Unknown, b.Unknown)
	if untested != nil {
		c.Notes = append(c.Notes, finding.Untested.Of(lo.Subset(untested, 0, 8)))
	}
	unlike := lo.Uniq(slices.Concat(a.Unlike, b.Unlike))
	return cmp.Or(finding.Unlike.If(len(unlike) > 0, unlike), finding.UnknownDiffers.If(unknown != nil, unknown),
		finding.LimitsDiffer.If(limits != nil && (aLimited || bLimited), limits))
}
