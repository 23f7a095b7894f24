// Package need works out how many cores a validating resolver needs, from a run or from an
// operator's own figures.
package need

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/derive/dnssec"
	"dnslab/internal/analysis/model"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// Traffic is one resolver's time slots.
type Traffic struct {
	Name  string
	Slots []model.Slot
	// Popularity is nil where it was not measured.
	Popularity model.Popularity
	// CPUUS is all of the resolver's CPU for each outgoing query, and zero where that was not measured.
	CPUUS float64
	Notes []string
}

// Speed is how many signatures one core verifies in a second.
type Speed struct {
	Algorithm string  `json:"algorithm"`
	PerSecond float64 `json:"core_verifications_per_second"`
	// From says who measured it, and on what.
	From string `json:"speed_from"`
}

// ReadCSV reads an operator's table. Its values are counts for a slot of the given length, or with
// none, rates per second.
func ReadCSV(path, decimal string, slot unit.Duration) (Traffic, error) {
	t := Traffic{Name: path}
	file, err := os.Open(path)
	if err != nil {
		return t, fmt.Errorf("%w: name a run's folder or a CSV file", err)
	}
	defer file.Close()
	t.Slots, t.Notes, err = model.ReadCSV(file, decimal, slot.Std())
	if err != nil {
		return t, fmt.Errorf("%s: %w", path, err)
	}
	if slot == 0 {
		t.Notes = append(t.Notes, "The values are taken as rates per second. If they are counts, give the slots' length with --slot.")
	}
	if q := model.Column(t.Slots, model.Q); oneWay(q) && !ramp(q, slot.Std()) {
		return t, fmt.Errorf("%s: Q keeps moving one way, as running totals do: give what each column grew by in a slot, "+
			"or if these are no totals, put the rows in a mixed order", path)
	}
	for i := 0; slot > 0 && i < len(t.Slots); i++ {
		for v := range model.Variables {
			t.Slots[i][v] /= slot.Std().Seconds()
		}
	}
	return t, nil
}

// oneWay reports whether nine steps in ten go the same way, which allows for restarts and for the newest row first.
func oneWay(q []float64) bool {
	var up, down int
	for i := 1; i < len(q); i++ {
		if q[i] > q[i-1] {
			up++
		} else if q[i] < q[i-1] {
			down++
		}
	}
	return up+down >= 9 && 10*max(up, down) >= 9*(up+down)
}

// ramp reports whether a series may be a load test: short, and near a straight line along which it at least doubles.
// The totals of even traffic are a straight line too, so only their length or their high start gives them away.
func ramp(q []float64, slot time.Duration) bool {
	first, last := q[0], q[len(q)-1]
	for i, value := range q {
		line := first + (last-first)*float64(i)/float64(len(q)-1)
		if math.Abs(value-line) > 0.15*line {
			return false
		}
	}
	return len(q) <= 100 && time.Duration(len(q))*slot <= time.Hour && max(first, last) >= 2*min(first, last)
}

// Run is a stored run.
type Run struct {
	dir     string
	run     *record.Run
	summary analysis.Summary
}

// Open reads a run's folder.
func Open(dir string) (Run, error) {
	run, err := record.Open(dir)
	if err != nil {
		return Run{}, err
	}
	return Run{dir, run, analysis.Summarize(run)}, nil
}

// inputs returns the scenarios and parts whose ids pick gives, if they have a valid trial.
func (r Run) inputs(pick func(*plan.Plan) []string) (found []derive.Input) {
	for i := range r.run.Plans {
		for _, id := range pick(&r.run.Plans[i]) {
			if in, ok := r.summary.Input(&r.run.Plans[i], id); ok && in.Trials != nil {
				found = append(found, in)
			}
		}
	}
	return found
}

func scenarios(p *plan.Plan) []string {
	return lo.Map(p.Scenarios, func(s plan.Scenario, _ int) string { return s.ID })
}

// fitted returns what the study itself fits a model to.
func fitted(p *plan.Plan) (ids []string) {
	for _, a := range p.Analyses {
		if a.Kind == dnssec.FitKind {
			ids = append(ids, a.Of...)
		}
	}
	return ids
}

// Speeds returns the medians of the run's benchmarks.
func (r Run) Speeds() (all []Speed) {
	speeds, _ := dnssec.Speeds(r.inputs(scenarios))
	for _, s := range speeds {
		all = append(all, Speed{s.Name, s.Median(), fmt.Sprintf("measured in %s, with %s on %s", r.dir, s.Library, r.run.Host.CPU)})
	}
	return all
}

// Traffic returns that of one scenario or part. With no id it returns, for each resolver, the first
// that the study fits a model to, or else that of the only scenario that could be fitted.
func (r Run) Traffic(id string) (all []Traffic, err error) {
	unusable := func(in derive.Input) bool { return len(dnssec.Slots(in.Trials...)) < model.FewestSlots }
	usable, chosen := slices.DeleteFunc(r.inputs(scenarios), unusable), slices.DeleteFunc(r.inputs(fitted), unusable)
	if id != "" {
		// The study knows which part of a scenario is past the cold start.
		chosen = slices.DeleteFunc(chosen, func(in derive.Input) bool { return plan.Whole(in.ID) != id })
		chosen = append(chosen, slices.DeleteFunc(r.inputs(func(*plan.Plan) []string { return []string{id} }), unusable)...)
	} else if len(chosen) == 0 && len(usable) == 1 {
		chosen = usable
	}
	if len(usable) == 0 {
		return nil, fmt.Errorf("%s has no scenario with %d time slots of Q, R, Rs, S and Sv: run \"dnslab bench dnssec-ecc\"", r.dir, model.FewestSlots)
	} else if len(chosen) == 0 {
		ids := lo.Map(usable, func(in derive.Input, _ int) string { return in.ID })
		return nil, errors.New("with --scenario, choose one that has the five variables: " + strings.Join(ids, ", "))
	}
	for _, in := range lo.UniqBy(chosen, func(in derive.Input) string { return in.Target }) {
		popularity, _ := dnssec.PopularityOf(in.Trials...) // estimate says what is done without it.
		all = append(all, Traffic{in.ID, dnssec.Slots(in.Trials...), popularity, cpuUS(in), []string{
			"This model is of the lab's traffic. For your own resolver, give a CSV of its figures.",
		}})
	}
	return all, nil
}

func cpuUS(in derive.Input) float64 {
	var each []float64
	for _, t := range in.Trials {
		if cores, q := t.Values["server_cpu_cores"], t.Values[model.Variables[model.Q].Metric]; cores > 0 && q > 0 {
			each = append(each, 1e6*cores/q)
		}
	}
	if each == nil {
		return 0
	}
	return model.Median(each)
}
