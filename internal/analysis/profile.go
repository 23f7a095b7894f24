package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// Profile is where a scenario's server spent its CPU time.
type Profile struct {
	Study    string         `json:"study"`
	Scenario string         `json:"scenario"`
	Tool     string         `json:"tool,omitempty"`
	Samples  int            `json:"samples"`
	Problem  string         `json:"problem,omitempty"`
	Stacks   map[string]int `json:"-"`
}

// Growth is a function's CPU time for each answer, with all that it calls, on two sides of a comparison.
type Growth struct {
	Function string  `json:"function"`
	FromUS   float64 `json:"from_us"`
	ToUS     float64 `json:"to_us"`
}

// profileOf returns the zero value for a scenario that has none.
func profileOf(run *record.Run, studyName, id string) (p Profile) {
	for _, t := range trialsOf(run, studyName, plan.Profiled(id)) {
		if t.Profile != nil {
			p = Profile{studyName, id, t.Profile.Tool, lo.Sum(lo.Values(t.Profile.Stacks)), t.Profile.Problem, t.Profile.Stacks}
		}
	}
	return p
}

// inclusive counts the samples in which each function is on the stack. Of the kernel's, only system calls count.
func (p Profile) inclusive() map[string]float64 {
	samples := map[string]float64{}
	for stack, n := range p.Stacks {
		for _, function := range lo.Uniq(strings.Split(stack, ";")) {
			if !strings.HasSuffix(function, record.InKernel) || strings.Contains(function, "_sys_") {
				samples[function] += float64(n)
			}
		}
	}
	return samples
}

// onlyUnder reports whether nearly all of a function's samples are of stacks that have another.
func (p Profile) onlyUnder(function, other string) bool {
	var all, both int
	for stack, n := range p.Stacks {
		if frames := strings.Split(stack, ";"); slices.Contains(frames, function) {
			if all += n; slices.Contains(frames, other) {
				both += n
			}
		}
	}
	return 10*both >= 9*all
}

// grew lists the functions whose cost rose by more than chance explains. The profiles give each one's share,
// and the measured trials what an answer costs, since the machine's speed differs between two profiles.
func grew(from, to Profile, fromUS, toUS float64) (list []Growth) {
	const most, sigmas = 6, 3
	if min(from.Samples, to.Samples) <= 0 || from.Tool != to.Tool {
		return nil
	}
	before, after := from.inclusive(), to.inclusive()
	eachBefore, eachAfter := fromUS/float64(from.Samples), toUS/float64(to.Samples)
	var all []Growth
	for _, function := range slices.Sorted(maps.Keys(after)) {
		g := Growth{function, before[function] * eachBefore, after[function] * eachAfter}
		noise := math.Sqrt(g.FromUS*eachBefore + g.ToUS*eachAfter)
		if g.ToUS-g.FromUS > max(sigmas*noise, toUS/100) {
			all = append(all, g)
		}
	}
	// Every caller grows as much as the cause does, so what is mostly new comes first.
	weight := func(g Growth) float64 {
		fresh := 1 - g.FromUS/g.ToUS
		return (g.ToUS - g.FromUS) * fresh * fresh * fresh
	}
	slices.SortStableFunc(all, func(a, b Growth) int { return cmp.Compare(weight(b), weight(a)) })
	for _, g := range all {
		repeats := func(listed Growth) bool {
			return to.onlyUnder(g.Function, listed.Function) && to.onlyUnder(listed.Function, g.Function)
		}
		if len(list) < most && !slices.ContainsFunc(list, repeats) {
			list = append(list, g)
		}
	}
	return list
}

// Grew lists the functions that cost more in one scenario than in another, if both have a profile.
func (s Summary) Grew(studyName, from, to string) []Growth {
	profile := func(id string) Profile {
		p, _ := lo.Find(s.Profiles, func(p Profile) bool { return p.Study == studyName && p.Scenario == id })
		return p
	}
	before, _ := s.Scenario(studyName, from)
	after, _ := s.Scenario(studyName, to)
	cost := pairArms(after, before, "cpu_us_per_answer")
	if cost.Ratio.Value == nil {
		return nil
	}
	return grew(profile(from), profile(to), cost.meanB, cost.meanA)
}
