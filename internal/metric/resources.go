package metric

import (
	"cmp"
	"math"
	"sort"

	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

// Resources is what a server or the generator used. Over a scenario's trials, CPU figures are
// medians, levels are peaks and counts are totals.
type Resources struct {
	// CPU is nil where no two samples span the measured time.
	CPU *CPU `json:"cpu"`

	MemoryBytes  int64          `json:"memory_bytes"`
	RSSBytes     int64          `json:"rss_bytes"`
	Sockets      map[string]int `json:"sockets"`
	Conntrack    int64          `json:"conntrack"`
	ConntrackMax int64          `json:"conntrack_max"`

	// The counts run from drain to drain, warm-up included.
	PacketsIn   int64 `json:"packets_in"`
	PacketsOut  int64 `json:"packets_out"`
	BytesIn     int64 `json:"bytes_in"`
	BytesOut    int64 `json:"bytes_out"`
	UDPDrops    int64 `json:"udp_drops"`
	ListenDrops int64 `json:"listen_drops"`
	// Counters are a server's own.
	Counters map[string]float64 `json:"counters,omitempty"`
}

// CPU is a process's use of its cores from the end of the warm-up to the end of sending.
type CPU struct {
	// Cores is how many it ran on, and LimitCores its cap, or zero.
	Cores      float64 `json:"cores"`
	LimitCores float64 `json:"limit_cores,omitempty"`
	UsedCores  float64 `json:"used_cores"`
	// UnchargedCores is the softirq time of its cores, where the kernel charges that to no process. UsedCores
	// includes it, unless SoftIRQLeftOut: the cores were shared, so that whose it was cannot be told.
	UnchargedCores float64 `json:"uncharged_cores,omitempty"`
	SoftIRQLeftOut bool    `json:"softirq_left_out,omitempty"`
	// Split is nil where the samples have none, or too little time to divide.
	Split *Split `json:"split,omitempty"`
	// Percent is its own share of those cores. The next three are where the rest went.
	Percent       float64 `json:"percent"`
	IdlePercent   float64 `json:"idle_percent"`
	OthersPercent float64 `json:"others_percent"`
	StealPercent  float64 `json:"steal_percent"`
	// ThrottledPercent is the share of the time for which a cap held it back.
	ThrottledPercent float64 `json:"throttled_percent"`
	// Busiest is the pod with the least room, of a process that has several. The figures above are of them all.
	Busiest *CPU `json:"busiest,omitempty"`
}

// Headroom is the share of what the process may use that was still to be had. Idle pods are no help to a saturated one.
func (c *CPU) Headroom() float64 {
	room := c.IdlePercent / 100
	if c.LimitCores > 0 {
		room = min(room, 1-c.ChargedCores()/c.LimitCores)
	}
	if c.Throttled() {
		room = 0
	}
	if c.Busiest != nil {
		room = min(room, c.Busiest.Headroom())
	}
	return max(0, room)
}

// ChargedCores is what the kernel charged to the process, and counts against its cap.
func (c *CPU) ChargedCores() float64 {
	if c.SoftIRQLeftOut {
		return c.UsedCores
	}
	return c.UsedCores - c.UnchargedCores
}

// CrowdedOut reports whether others took much of the process's cores, and it was no cap that held it back.
func (c *CPU) CrowdedOut() bool { return c.OthersPercent+c.StealPercent > 25 && !c.Throttled() }

// Throttled reports whether a cap binds.
func (c *CPU) Throttled() bool { return c.ThrottledPercent >= 5 }

// Window is a stretch of a trial, in seconds since the main load's start.
type Window struct{ From, To float64 }

func (w Window) seconds() float64 { return w.To - w.From }

// within returns the readings from the one nearest the window's start to the one nearest its end,
// or none if they would not stand for it.
func within[T any](all []T, at func(T) float64, w Window) []T {
	if len(all) < 2 {
		return nil
	}
	nearest := func(moment float64) int {
		i := sort.Search(len(all)-1, func(i int) bool { return at(all[i]) >= moment })
		if i > 0 && moment-at(all[i-1]) <= at(all[i])-moment {
			i--
		}
		return i
	}
	first, last := nearest(w.From), nearest(w.To)
	if span := at(all[last]) - at(all[first]); span <= 0 || span < w.seconds()/2 || span > 2*w.seconds() {
		return nil
	}
	return all[first : last+1]
}

func (w Window) samples(p record.Process) []record.Sample {
	return within(p.Samples, func(s record.Sample) float64 { return s.AtSeconds }, w)
}

// Span returns the samples at the window's ends.
func (w Window) Span(p record.Process) (first, last record.Sample, ok bool) {
	samples := w.samples(p)
	if samples == nil {
		return first, last, false
	}
	first, last = samples[0], samples[len(samples)-1]
	return first, last, last.CPUSeconds >= first.CPUSeconds
}

// counters returns how much a followed server's counters grew in the window, and over how long.
func (w Window) counters(p record.Process) (grown counter.Values, seconds float64) {
	readings := within(p.Readings, func(r record.Reading) float64 { return r.AtSeconds }, w)
	if readings == nil {
		return nil, 0
	}
	first, last := readings[0], readings[len(readings)-1]
	return last.Counters.Since(first.Counters), last.AtSeconds - first.AtSeconds
}

// cpuBetween takes alone to mean that nothing else of the lab's was given the process's cores.
func cpuBetween(p record.Process, first, last record.Sample, alone bool) *CPU {
	seconds := last.AtSeconds - first.AtSeconds
	busy := last.Cores.BusySeconds - first.Cores.BusySeconds
	idle := last.Cores.IdleSeconds - first.Cores.IdleSeconds
	steal := last.Cores.StealSeconds - first.Cores.StealSeconds
	all := busy + idle + steal

	c := &CPU{Cores: float64(len(p.CPUs)), LimitCores: cmp.Or(p.CPULimit, last.QuotaCores)}
	if c.Cores == 0 {
		c.Cores = max(1, math.Round(all/seconds))
	}
	c.UsedCores = (last.CPUSeconds - first.CPUSeconds) / seconds
	// leftOut is neither the process's nor other work.
	var leftOut float64
	if last.SoftIRQUncharged {
		c.UnchargedCores, c.SoftIRQLeftOut = (last.Cores.SoftIRQSeconds-first.Cores.SoftIRQSeconds)/seconds, !alone
		if alone {
			c.UsedCores += c.UnchargedCores
		} else {
			leftOut = 100 * c.UnchargedCores / c.Cores
		}
	}
	c.Percent = min(100, 100*c.UsedCores/c.Cores)
	c.ThrottledPercent = min(100, 100*(last.ThrottledSeconds-first.ThrottledSeconds)/seconds/max(c.Cores, float64(p.Replicas)))
	c.IdlePercent = 100 - c.Percent
	if all > 0 {
		// A tickless kernel times idleness exactly but only samples busy time, so trust the first.
		c.IdlePercent = min(c.IdlePercent, 100*idle/seconds/c.Cores)
		c.StealPercent = 100 * steal / seconds / c.Cores
		c.OthersPercent = max(0, min(100*busy/seconds/c.Cores, 100-c.IdlePercent-c.StealPercent)-c.Percent-leftOut)
	}
	for i, pod := range p.Pods[:min(len(p.Pods), len(first.Pods), len(last.Pods))] {
		part := func(s record.Sample) record.Sample {
			of := s.Pods[i]
			s.CPUSeconds, s.ThrottledSeconds, s.QuotaCores, s.Cores = of.CPUSeconds, of.ThrottledSeconds, of.QuotaCores, of.Cores
			return s
		}
		own := cpuBetween(record.Process{CPUs: pod.CPUs, CPULimit: pod.CPULimit}, part(first), part(last), false)
		if c.Busiest == nil || own.Headroom() < c.Busiest.Headroom() {
			c.Busiest = own
		}
	}
	return c
}

// resourcesOf takes CPU from the window. Counts and levels are those of the whole trial, or else the window's too.
func (s *Stretch) resourcesOf(p record.Process) Resources {
	w := s.Window
	r := Resources{Sockets: map[string]int{}, Counters: p.Counters}
	before, after, samples := p.Before, p.After, p.Samples
	first, last, sampled := w.Span(p)
	if sampled {
		r.CPU = cpuBetween(p, first, last, s.alone(p))
		r.CPU.Split = splitBetween(r.CPU, first, last, s.alone(p))
	}
	if !s.Whole {
		r.Counters, _ = w.counters(p)
		if !sampled {
			return r
		}
		// The first sample shows what came before.
		before, after, samples = first, last, w.samples(p)[1:]
	}
	r.PacketsIn, r.PacketsOut = max(0, after.PacketsIn-before.PacketsIn), max(0, after.PacketsOut-before.PacketsOut)
	r.BytesIn, r.BytesOut = max(0, after.BytesIn-before.BytesIn), max(0, after.BytesOut-before.BytesOut)
	r.UDPDrops, r.ListenDrops = max(0, after.UDPDrops-before.UDPDrops), max(0, after.ListenDrops-before.ListenDrops)
	for _, s := range samples {
		r.Raise(Resources{MemoryBytes: s.MemoryBytes, RSSBytes: s.RSSBytes, Sockets: s.Sockets, Conntrack: s.Conntrack,
			ConntrackMax: s.ConntrackMax})
	}
	return r
}

// Raise lifts each level to the other's, where that is higher.
func (r *Resources) Raise(other Resources) {
	r.MemoryBytes = max(r.MemoryBytes, other.MemoryBytes)
	r.RSSBytes = max(r.RSSBytes, other.RSSBytes)
	r.Conntrack = max(r.Conntrack, other.Conntrack)
	r.ConntrackMax = max(r.ConntrackMax, other.ConntrackMax)
	for state, n := range other.Sockets {
		r.Sockets[state] = max(r.Sockets[state], n)
	}
}
