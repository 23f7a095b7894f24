package replicas

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/unit"
)

// size is CoreDNS under one set of settings, on some cores.
type size struct {
	Replicas int     `json:"replicas"`
	Sockets  int     `json:"sockets"`
	CPULimit float64 `json:"cpu_limit"`
	cpus     int
	rssMB    float64
	// tried says for each round which rates held.
	tried  map[int]map[float64]bool
	rounds []bracket
}

// bracket holds a round's capacity: the highest rate that held along with all below it, and the next, which failed.
type bracket struct{ held, failed float64 }

func bracketOf(tried map[float64]bool) (b bracket) {
	for _, rate := range slices.Sorted(maps.Keys(tried)) {
		if !tried[rate] {
			return bracket{b.held, rate}
		}
		b.held = rate
	}
	return b
}

// open reports whether no rate failed.
func (b bracket) open() bool { return b.failed == 0 }

// middle is the median capacity, or of two the lower, with each so far from the rate that held towards the next.
func middle(rounds []bracket, within float64) float64 {
	rates := lo.Map(rounds, func(b bracket, _ int) float64 {
		if b.open() || b.held == 0 {
			return b.held
		}
		return b.held * math.Pow(b.failed/b.held, within)
	})
	slices.Sort(rates)
	return rates[(len(rates)-1)/2]
}

func sizesOf(s *Settings, of []derive.Input) (sizes []*size, notes []string, err error) {
	bySettings := map[string]*size{}
	for _, input := range of {
		z, err := sizeOf(s, input)
		switch {
		case err != nil:
			return nil, nil, err
		case len(z.tried) == 0:
			notes = append(notes, input.ID+" is left out: the generator could not offer its rate, which says nothing of CoreDNS.")
			continue
		case z.cpus < z.Replicas*max(1, z.Sockets):
			notes = append(notes, input.ID+" is left out: it had more replicas or sockets than cores, or its cores are not known.")
			continue
		}
		key := fmt.Sprint(string(input.Servers["coredns"]), z.cpus)
		if bySettings[key] == nil {
			bySettings[key], sizes = z, append(sizes, z)
		}
		known := bySettings[key]
		known.rssMB = max(known.rssMB, z.rssMB)
		for round, tried := range z.tried {
			known.tried[round] = lo.Assign(known.tried[round], tried)
		}
	}
	if sizes == nil {
		return nil, nil, errors.New("every input had more replicas or sockets than cores, or a generator that fell " +
			"short: lower the rates, or raise server_cores on a host that has them")
	}
	for _, z := range sizes {
		for _, round := range slices.Sorted(maps.Keys(z.tried)) {
			z.rounds = append(z.rounds, bracketOf(z.tried[round]))
		}
	}
	return sizes, notes, nil
}

func sizeOf(s *Settings, input derive.Input) (*size, error) {
	z, search := &size{tried: map[int]map[float64]bool{}}, input.Search
	if input.Target != "coredns" || json.Unmarshal(input.Servers["coredns"], z) != nil {
		return nil, fmt.Errorf("%s is not a load on CoreDNS: set its load.target to coredns", input.ID)
	} else if search != nil && search.P99 != s.P99 {
		return nil, fmt.Errorf("%s searches within a p99 of %s, and the advice is for %s: make them the same", input.ID, search.P99, s.P99)
	}
	z.Replicas = max(1, z.Replicas)
	for _, t := range input.Trials {
		v := t.Values
		if v["server_cpu_percent"] > 0 {
			z.cpus = int(math.Round(100 * v["server_cpu_cores"] / v["server_cpu_percent"]))
		}
		z.rssMB = max(z.rssMB, v["server_rss_mb"])
		switch found := v["capacity_qps"]; {
		case search != nil && t.FailedQPS == 0:
			z.tried[t.Round] = map[float64]bool{found: true}
		case search != nil:
			z.tried[t.Round] = map[float64]bool{found: true, t.FailedQPS: false}
		case v["offered_qps"] == 0:
			return nil, fmt.Errorf("%s has no offered rate: give it a search, a rate or a sweep", input.ID)
		case !t.GeneratorShort:
			quick := v["p99_ms"] > 0 && v["p99_ms"] <= 1000*s.P99.Std().Seconds()
			z.tried[t.Round] = map[float64]bool{v["offered_qps"]: t.Held && quick && v["failed_percent"] <= 1}
		}
	}
	return z, nil
}

// coresEach is what one replica may use.
func (z *size) coresEach() float64 {
	share := float64(z.cpus) / float64(z.Replicas)
	return min(share, cmp.Or(z.CPULimit, share))
}

func (z *size) each() string {
	text := fmt.Sprintf("no CPU limit, %s CPU to itself", unit.Number(z.coresEach()))
	if z.CPULimit > 0 {
		text = fmt.Sprintf("a CPU limit of %.0fm", 1000*z.CPULimit)
		if z.CPULimit > z.coresEach() {
			text += fmt.Sprintf(" (it had %s CPU)", unit.Number(z.coresEach()))
		}
	}
	if z.Sockets > 1 {
		text += fmt.Sprintf(", multisocket %d", z.Sockets)
	}
	return text
}
