package trial

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/server/internet/hierarchytest"
	"dnslab/internal/unit"
	"dnslab/internal/workload/zone"
)

func ms(n int) unit.Duration { return unit.Duration(time.Duration(n) * time.Millisecond) }

func TestProofsAcceptOnlyTheRightReply(t *testing.T) {
	plain, authentic, failed := agent.Reply{Records: 1}, agent.Reply{Records: 1, Authentic: true}, agent.Reply{Rcode: dns.RcodeServerFailure}
	signed, unsigned, broken := zone.Proof{Name: "s.", Signed: true}, zone.Proof{Name: "u."}, zone.Proof{Name: "b.", Signed: true, Broken: true}
	for _, c := range []struct {
		proof     zone.Proof
		validates bool
		want      agent.Reply
	}{{signed, true, authentic}, {unsigned, true, plain}, {broken, true, failed}, {signed, false, plain}, {unsigned, false, plain}, {broken, false, plain}} {
		for _, reply := range []agent.Reply{plain, authentic, failed, {}, {Rcode: dns.RcodeNameError, Authentic: true}} {
			if err := checkProof(c.proof, c.validates, reply); (err == nil) != (reply == c.want) || err != nil && !strings.Contains(err.Error(), c.proof.Name) {
				t.Errorf("%+v, validating %v, with %+v: %v", c.proof, c.validates, reply, err)
			}
		}
	}
}

func TestSamplesFallOnEveryBorder(t *testing.T) {
	spec := load.Spec{Shape: load.Shape{Warmup: ms(500), Duration: ms(6500)}, Phases: []load.Phase{{From: ms(2000), To: ms(2250)}, {From: ms(2250), To: ms(7000)}}}
	flood := further{start: ms(3300).Std(), spec: load.Spec{Shape: load.Shape{Duration: ms(1000)}}}
	var at, listed []int64
	for _, m := range moments(spec, []further{flood}) {
		if at = append(at, m.at.Milliseconds()); m.sockets {
			listed = append(listed, m.at.Milliseconds())
		}
	}
	if !slices.Equal(at, []int64{0, 500, 1500, 2000, 2250, 2500, 3300, 3500, 4300, 4500, 5500, 6850}) || !slices.Equal(listed, []int64{2250, 4300, 5500, 6850}) {
		t.Errorf("samples at %v, with sockets at %v", at, listed)
	}
}

func TestPhasesMoveToAFurtherLoadsClock(t *testing.T) {
	phases := []load.Phase{{Name: "before", To: ms(2000)}, {Name: "across", From: ms(1000), To: ms(3000)}, {Name: "late", From: ms(4000), To: ms(9000)}}
	want := []load.Phase{{Name: "across", To: ms(1000)}, {Name: "late", From: ms(2000), To: ms(3000)}}
	if got := shiftPhases(phases, ms(2000), ms(3000)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyRandomNamesDifferBetweenScenarios(t *testing.T) {
	seeds := func(scenario string) []uint64 {
		random := load.Spec{Shape: load.Shape{RandomLabel: true}}
		up := Setup{further: []further{{name: "a", spec: random}, {name: "b", spec: random}}}
		up.sow(7, scenario)
		return []uint64{up.Load.Seed, up.further[0].spec.Seed, up.further[1].spec.Seed}
	}
	if on, off := seeds("on"), seeds("off"); on[0] != off[0] || on[1] == off[1] || on[1] == on[2] {
		t.Errorf("seeds %v and %v", on, off)
	}
}

func TestScalingLeavesThePlanAlone(t *testing.T) {
	planned := load.Shape{Replay: &load.Replay{Speed: 2}}
	if got := scaled(planned, 0.25).Replay.Speed; got != 0.5 || planned.Replay.Speed != 2 || scaled(planned, 0).Replay.Speed != 2 {
		t.Errorf("speed %v from %v", got, planned.Replay.Speed)
	}
}

func TestShortenedSilencesCountInTheRateAndTheScale(t *testing.T) {
	// 18 queries, 10 ms apart.
	path := unit.File(hierarchytest.Capture(t, hierarchytest.Varied[:18]))
	r := Series{captureRates: map[unit.File]float64{path: 18 / 0.17}}
	for gap, want := range map[unit.Duration]float64{0: 18 / 0.085, ms(8): 18 / 0.085, ms(1): 18 / 0.017} {
		l := plan.Load{Queries: path, Shape: load.Shape{Replay: &load.Replay{Speed: 2, MaxGap: gap}}}
		if got, err := r.replayRate(t.Context(), l); err != nil || math.Abs(got-want) > 0.01 {
			t.Errorf("max_gap %v: %v, %v; want %v", gap, got, err, want)
		}
		if slowed := scaled(l.Shape, 0.25).Replay.MaxGap; slowed != 4*gap {
			t.Errorf("max_gap %v becomes %v at a quarter of the rate", gap, slowed)
		}
	}
}

func TestAFitOnlyLowersARate(t *testing.T) {
	job, fit := Job{Factor: 0.1, Capacities: map[string]float64{"full": 1234}}, &plan.Fit{To: "full", Times: 2}
	for asked, want := range map[unit.Rate]unit.Rate{100: 100, 20_000: 2400} {
		paced, err := new(Series).fitted(t.Context(), job, plan.Load{Fit: fit, Shape: load.Shape{Rate: asked}})
		if err != nil || paced.Rate != want {
			t.Errorf("a rate of %v becomes %v: %v", asked, paced.Rate, err)
		}
		replay := load.Shape{Replay: &load.Replay{Speed: 1, Synthetic: &load.Synthetic{Rate: asked}}}
		replay, err = new(Series).fitted(t.Context(), job, plan.Load{Fit: fit, Shape: replay})
		if err != nil || replay.Rate != 0 || math.Abs(replay.Replay.Speed*float64(asked)-float64(want)) > 1e-6 {
			t.Errorf("a replay of %v becomes %+v: %v", asked, replay.Replay, err)
		}
	}
}
