package trial

import (
	"errors"
	"strings"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

var limits = plan.Search{From: 100, To: 100_000, Loss: 0.005, P99: unit.Duration(10 * time.Millisecond), Precision: 0.05}

// served is one second at a rate, against a server that answers so many in 1 ms each.
func served(rate, capacity float64) load.Tally {
	sent, answered := int64(rate), int64(min(rate, capacity))
	return load.Tally{Intended: sent, Sent: sent, Answered: answered, Lost: sent - answered,
		Rcodes: map[string]int64{"NOERROR": answered}, Latency: load.Histogram{{LowUS: 1000, HighUS: 1000, Count: answered}}}
}

func sent(t load.Tally) (load.Spec, load.Outcome, error) {
	t.Seconds = 1
	return load.Spec{Shape: load.Shape{Rate: unit.Rate(t.Intended)}}, load.Outcome{Total: t, Measured: t}, nil
}

func TestSearchHoldsNoRateThatTheServerDoesNotServe(t *testing.T) {
	for name, overload := range map[string]func(t *load.Tally, served int64){
		"a backlog": func(t *load.Tally, served int64) {
			t.Arrived = &served
			waitUS := 1e6 * (t.Sent - served) / served
			t.Latency = load.Histogram{{Count: t.Sent / 4}, {LowUS: waitUS, HighUS: waitUS, Count: t.Sent - t.Sent/4}}
		},
		"refusals": func(t *load.Tally, served int64) { t.Rcodes["REFUSED"] += t.Sent - served },
	} {
		patient := limits
		patient.P99 = unit.Duration(time.Minute)
		found, err := search(patient, nil, func(rate float64, _ bool) (load.Spec, load.Outcome, error) {
			tally := served(rate, rate)
			// One name in ten is refused at any rate.
			tally.Rcodes["REFUSED"] = tally.Sent / 10
			overload(&tally, min(tally.Sent, 7000))
			return sent(tally)
		})
		if err != nil || found.CapacityQPS < 6650 || found.CapacityQPS > 7200 {
			t.Errorf("%s: %+v, %v", name, found, err)
		}
	}
}

func TestSearchFromUnderOneQueryASecondEnds(t *testing.T) {
	s := limits
	s.From, s.To = 0.4, 2
	found, err := search(s, nil, func(rate float64, _ bool) (load.Spec, load.Outcome, error) {
		if rate == 0 {
			t.Fatal("the search sent a closed loop")
		}
		return sent(served(rate, 7000))
	})
	if err != nil || found.CapacityQPS != 2 || !found.AtCeiling {
		t.Errorf("%+v, %v", found, err)
	}
}

func TestSearch(t *testing.T) {
	for name, c := range map[string]struct {
		short, long, low, high float64
		atCeiling              bool
	}{
		"finds a limit":             {7000, 7000, 6650, 7040, false},
		"long loads hold less":      {7000, 5000, 4000, 5030, false},
		"the ceiling holds":         {1e6, 1e6, 100_000, 100_000, true},
		"only short loads reach it": {1e6, 90_000, 80_000, 90_500, false},
		"the floor fails":           {50, 50, 0, 0, false},
		"nothing is confirmed":      {7000, 50, 0, 0, false},
	} {
		found, err := search(limits, nil, func(rate float64, confirm bool) (load.Spec, load.Outcome, error) {
			if confirm {
				return sent(served(rate, c.long))
			}
			return sent(served(rate, c.short))
		})
		if err != nil || found.CapacityQPS < c.low || found.CapacityQPS > c.high || found.AtCeiling != c.atCeiling {
			t.Errorf("%s: %+v, %v", name, found, err)
		}
		if last := found.Steps[len(found.Steps)-1]; found.CapacityQPS > 0 && (!last.Confirm || !last.Held || last.Rate != found.CapacityQPS) {
			t.Errorf("%s: the last load does not confirm the result: %+v", name, last)
		}
	}
}

func TestSearchSurvivesOnePause(t *testing.T) {
	loads := 0
	found, _ := search(limits, nil, func(rate float64, _ bool) (load.Spec, load.Outcome, error) {
		if loads++; loads == 3 {
			return sent(served(rate, 0.97*rate))
		}
		return sent(served(rate, 7000))
	})
	if found.CapacityQPS < 6650 {
		t.Errorf("%+v", found)
	}
}

func TestSearchStopsAtAnError(t *testing.T) {
	loads, died := 0, errors.New("died")
	found, err := search(limits, nil, func(rate float64, _ bool) (load.Spec, load.Outcome, error) {
		if loads++; loads == 3 {
			return load.Spec{}, load.Outcome{}, died
		}
		return sent(served(rate, 7000))
	})
	if !errors.Is(err, died) || loads != 3 || found.CapacityQPS != 0 {
		t.Errorf("%d loads, %+v, %v", loads, found, err)
	}
}

func TestBroken(t *testing.T) {
	for want, edit := range map[string]func(*load.Tally){
		"10.00% of the intended": func(t *load.Tally) { t.Rcodes = map[string]int64{"NOERROR": 900, "SERVFAIL": 100} },
		"50.00% of the intended": func(t *load.Tally) { t.Intended = 2001 },
		"p99 was 20 ms":          func(t *load.Tally) { t.Latency[0].LowUS, t.Latency[0].HighUS = 20_000, 20_000 },
		"no percentiles":         func(t *load.Tally) { t.Latency = nil },
	} {
		tally := served(1000, 1000)
		edit(&tally)
		if got := broken(limits, []string{"NOERROR"}, 0, tally); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
