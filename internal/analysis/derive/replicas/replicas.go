// Package replicas is the analysis that says how many CoreDNS replicas of what size carry a demand
// within a limit on latency.
package replicas

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/unit"
)

// Kind takes loads at fixed rates on CoreDNS, under one or more sizes.
var Kind = derive.New(choose, func(s *Settings) {
	s.QPS, s.P99, s.Headroom = 10_000, unit.Duration(10*time.Millisecond), 0.3
})

// Settings are the keys under "with".
type Settings struct {
	QPS      unit.Rate     `json:"qps" jsonschema_description:"Queries a second at the peak. Default: 10k."`
	P99      unit.Duration `json:"p99" jsonschema_description:"The limit on the 99th percentile latency. Default: 10ms."`
	Headroom unit.Share    `json:"headroom" jsonschema_description:"The share of each replica's measured rate that stays free. Default: 30%."`
}

// Validate refuses a demand that has no answer.
func (s *Settings) Validate() error {
	if s.QPS <= 0 || s.P99 <= 0 || s.Headroom >= 1 {
		return errors.New("qps and p99 must be above zero, and headroom below 100%")
	}
	return nil
}

func (s *Settings) limitMS() float64 { return s.P99.Std().Seconds() * 1000 }

func choose(s *Settings, of []derive.Input) (derive.Result, error) {
	sizes, notes, err := sizesOf(of)
	if err != nil {
		return derive.Result{}, err
	}
	table := plot.Table{Title: "Replicas of each size", Columns: []string{"Size", "Held, queries/s (measured)",
		"p99 there, ms", "Next rate", "Replicas, with a spare", "Cores in all", "The count is"}}
	var best *advice
	for _, z := range sizes {
		a := z.advise(s)
		if a.count > a.Replicas && a.next.rate == 0 {
			notes = append(notes, fmt.Sprintf("The size with %s held the highest rate that was offered, so its "+
				"count is only an upper bound: measure higher rates.", a.each()))
		}
		table.Rows = append(table.Rows, a.row(s))
		if a.count > 0 && (best == nil || cmp.Or(cmp.Compare(a.cores(), best.cores()), cmp.Compare(a.count, best.count)) < 0) {
			best = &a
		}
	}
	r := derive.Result{Rounds: map[int]map[string]float64{}, Tables: []plot.Table{table}}
	demand := fmt.Sprintf("For %s queries/s with a p99 within %s", unit.Number(float64(s.QPS)), s.P99)
	if best == nil {
		r.Headline = demand + " there is no advice: no size held even its lowest rate. Measure lower rates, or on a quieter host."
		r.Notes = append(notes, r.Headline)
		return r, nil
	}
	if best.count != best.Replicas {
		r.Label = "modelled"
		notes = append(notes, "The count is modelled: it divides the demand by what was measured of a smaller set. It supposes that the load spreads evenly, "+
			"that each replica gets its CPU, and that the cores are as fast as this host's.")
	}
	r.Tables = []plot.Table{{
		Title: demand + ", run this", Columns: []string{"Replicas", "Each", "Queries/s each", "Memory each, MB", "The count is"},
		Rows: [][]string{{fmt.Sprint(best.total()), best.each(),
			unit.Number(float64(s.QPS) / float64(best.total())),
			unit.Number(best.held.rssMB / float64(best.Replicas)), best.basis()}},
	}, table}
	r.Notes = append(notes, fmt.Sprintf("That is the size that reserves least CPU, with %s of each replica's rate "+
		"free, even after the loss of one replica. "+
		"A size's true limit lies between the rate that held and the next, so more rates give a closer count.", s.Headroom))
	r.Headline = fmt.Sprintf("%s, run %d × CoreDNS with %s, of which one is spare (%s).",
		demand, best.total(), best.each(), best.basis())
	// The advice is one choice from all rounds, and so has no interval.
	r.Rounds[1] = map[string]float64{"replicas": float64(best.total()), "reserved_cores": best.cores()}
	return r, nil
}

// point is one rate. Its p99 is infinite where over 1% of the offered queries had no good answer.
type point struct{ rate, p99MS, rssMB float64 }

// size is CoreDNS under one set of settings, on some cores.
type size struct {
	Replicas int     `json:"replicas"`
	Sockets  int     `json:"sockets"`
	CPULimit float64 `json:"cpu_limit"`
	cpus     int
	// points rise by rate. Each is the middle round by p99, or of two the worse.
	points []point
}

func sizesOf(of []derive.Input) (sizes []*size, notes []string, err error) {
	bySettings := map[string]*size{}
	for _, input := range of {
		z := &size{}
		if input.Target != "coredns" || json.Unmarshal(input.Servers["coredns"], z) != nil {
			return nil, nil, fmt.Errorf("%s is not a load on CoreDNS: set its load.target to coredns", input.ID)
		}
		z.Replicas = max(1, z.Replicas)
		trials := map[int]point{}
		for _, t := range input.Trials {
			v := t.Values
			if v["offered_qps"] == 0 {
				return nil, nil, fmt.Errorf("%s has no offered rate: give it a rate or a sweep", input.ID)
			}
			p := point{v["offered_qps"], v["p99_ms"], v["server_rss_mb"]}
			if v["server_cpu_percent"] > 0 {
				z.cpus = int(math.Round(100 * v["server_cpu_cores"] / v["server_cpu_percent"]))
			}
			if t.GeneratorShort {
				continue
			}
			if p.p99MS == 0 || !t.Held || v["failed_percent"] > 1 {
				p.p99MS = math.Inf(1)
			}
			trials[t.Round] = p
		}
		if len(trials) == 0 {
			notes = append(notes, input.ID+" is left out: the generator could not offer its rate, which says "+
				"nothing of CoreDNS.")
			continue
		}
		if z.cpus < z.Replicas*max(1, z.Sockets) {
			notes = append(notes, fmt.Sprintf("%s is left out: it had more replicas or sockets than cores, or its cores are not known.", input.ID))
			continue
		}
		key := fmt.Sprint(string(input.Servers["coredns"]), z.cpus)
		if bySettings[key] == nil {
			bySettings[key], sizes = z, append(sizes, z)
		}
		z = bySettings[key]
		ranked := slices.SortedFunc(maps.Values(trials), func(a, b point) int { return cmp.Compare(a.p99MS, b.p99MS) })
		z.points = append(z.points, ranked[len(ranked)/2])
	}
	if sizes == nil {
		return nil, nil, errors.New("every input had more replicas or sockets than cores, or a generator that fell " +
			"short: lower the rates, or raise server_cores on a host that has them")
	}
	for _, z := range sizes {
		slices.SortFunc(z.points, func(a, b point) int { return cmp.Compare(a.rate, b.rate) })
	}
	return sizes, notes, nil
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

// advice is how many replicas of one size meet the demand. The count is zero if no rate held.
type advice struct {
	*size
	// held is the highest rate that held along with all below it, and next the one that then did not.
	held, next point
	count      int
}

func (z *size) advise(s *Settings) advice {
	a := advice{size: z}
	for _, p := range z.points {
		if p.p99MS > s.limitMS() {
			a.next = p
			break
		}
		a.held = p
	}
	if a.held.rate > 0 {
		// An offered rate is counted, and so may be off by a query.
		a.count = max(z.Replicas, int(math.Ceil(0.999*float64(s.QPS)*float64(z.Replicas)/(a.held.rate*(1-float64(s.Headroom))))))
	}
	return a
}

// total has a spare replica, since one is down during every update and after a node fails.
func (a advice) total() int { return a.count + 1 }

func (a advice) cores() float64 { return float64(a.total()) * a.coresEach() }

// basis says whether these very replicas carried the demand.
func (a advice) basis() string {
	if a.count == a.Replicas {
		return "measured"
	}
	return "modelled"
}

func (a advice) row(s *Settings) []string {
	title, next := fmt.Sprintf("%d with %s", a.Replicas, a.each()), "none was tried"
	if math.IsInf(a.next.p99MS, 0) {
		next = unit.Number(a.next.rate) + ": over 1% not answered in time"
	} else if a.next.p99MS > s.limitMS() {
		next = fmt.Sprintf("%s: p99 of %s ms", unit.Number(a.next.rate), unit.Number(a.next.p99MS))
	}
	if a.count == 0 {
		return []string{title, "–", "–", next, "–", "–", "–"}
	}
	return []string{title, unit.Number(a.held.rate), unit.Number(a.held.p99MS), next, fmt.Sprint(a.total()),
		unit.Number(a.cores()), a.basis()}
}
