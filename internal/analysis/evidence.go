package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// This file holds the evidence that a CPU, a window, a buffer or a server's connections ran out.

// outOfCPU names the party that ran out of CPU, if any did.
func (e *examination) outOfCPU() string {
	if c := e.Use().CPU; c != nil && c.Headroom() <= exhaustedRoom {
		return e.Target
	}
	type party struct {
		name string
		cpu  *metric.CPU
		on   record.Process
	}
	var parties []party
	for _, name := range e.serverNames() {
		parties = append(parties, party{name, e.Used[name].CPU, e.Servers[name]})
	}
	// A generator that sent all it should and read every answer kept up, however busy it looks.
	if !e.Paced() || e.missedRate() || e.GeneratorUse.UDPDrops > 0 {
		parties = append(parties, party{theGenerator, e.GeneratorUse.CPU, e.Generator})
	}
	parties = slices.DeleteFunc(parties, func(p party) bool { return p.cpu == nil || p.cpu.Headroom() > saturatedRoom })
	if len(parties) == 0 {
		return ""
	}
	return slices.MinFunc(parties, func(a, b party) int {
		// Parties on the same cores run out together: name the one that took the most.
		if overlap(a.on, b.on) && !a.cpu.Throttled() && !b.cpu.Throttled() {
			return cmp.Compare(b.cpu.UsedCores, a.cpu.UsedCores)
		}
		return cmp.Compare(a.cpu.Headroom(), b.cpu.Headroom())
	}).name
}

func overlap(a, b record.Process) bool {
	return a.Machine == b.Machine && slices.ContainsFunc(a.CPUs, func(core int) bool { return slices.Contains(b.CPUs, core) })
}

func (e *examination) sharesCoresWithGenerator() bool {
	return overlap(e.Server(), e.Generator) && e.Use().CPU.IdlePercent <= 100*saturatedRoom
}

// inFlight is the mean number of outstanding queries, by Little's law. A lost query keeps its
// place in the window for the whole timeout.
func (e *examination) inFlight() float64 {
	m := e.Measured
	return (float64(m.Answered)*metric.MeanLatencyMS(m)/1000 + float64(m.Lost)*e.Shape.Timeout.Std().Seconds()) / m.Seconds
}

// windowFull is lenient, since a place stays empty while the sender wakes, which counts in a small window.
func (e *examination) windowFull() bool {
	return e.Outcome.Window > 0 && (metric.MeanLatencyMS(e.Measured) == 0 || e.inFlight()+2 >= float64(e.Outcome.Window)/2)
}

func (e *examination) windowHeldBack() bool {
	if !e.Paced() {
		return e.windowFull()
	}
	// One stall is enough to fill a window that is nearly empty on average.
	var slowestSeconds float64
	if h := e.Measured.Latency; e.Measured.Lost > 0 {
		slowestSeconds = e.Shape.Timeout.Std().Seconds()
	} else if len(h) > 0 {
		slowestSeconds = float64(h[len(h)-1].HighUS) / 1e6
	}
	return e.missedRate() && e.Outcome.Window > 0 && (e.windowFull() || e.OfferedQPS()*slowestSeconds >= float64(e.Outcome.Window))
}

func (e *examination) cpuEvidence() string {
	var parts []string
	add := func(name string, c *metric.CPU) {
		if c == nil {
			return
		}
		if c.Busiest != nil && c.Busiest.Headroom() <= saturatedRoom {
			name, c = "the busiest pod of "+name, c.Busiest
		}
		cores := plural(int(c.Cores), "core")
		text := fmt.Sprintf("%s used %.0f%% of %s (%.0f%% idle", name, c.Percent, cores, c.IdlePercent)
		if c.LimitCores > 0 && c.LimitCores < c.Cores {
			text = fmt.Sprintf("%s used %.0f%% of its cap of %s cores (%.0f%% idle", name, 100*c.UsedCores/c.LimitCores, Number(c.LimitCores), c.IdlePercent)
		}
		if c.ThrottledPercent >= 1 {
			text += fmt.Sprintf(", throttled %.0f%% of the time", c.ThrottledPercent)
		}
		parts = append(parts, text+")")
	}
	add(e.Target, e.Use().CPU)
	add(theGenerator, e.GeneratorUse.CPU)
	for _, name := range e.serverNames() {
		if name != e.Target {
			add(name, e.Used[name].CPU)
		}
	}
	if e.Planned.Own() {
		parts = append(parts, "the server's was not seen")
	}
	if len(parts) == 0 {
		return "CPU use was not sampled."
	}
	return "CPU: " + strings.Join(parts, ", ") + "."
}

func (e *examination) dropEvidence() string {
	var places []string
	var dropped int64
	add := func(name string, r metric.Resources) {
		if r.UDPDrops > 0 {
			places = append(places, count(r.UDPDrops)+" datagrams at "+name)
			dropped += r.UDPDrops
		}
	}
	for _, name := range e.serverNames() {
		add(name, e.Used[name])
	}
	add(theGenerator, e.GeneratorUse)
	// Each lost query blocks a place in the window until it times out, so even a few can stall a load.
	blocked := float64(min(dropped, e.Measured.Lost)) * e.Shape.Timeout.Std().Seconds() / e.Measured.Seconds
	if unit.Fraction(dropped, e.Total.Sent) < droppedShare && unit.Fraction(blocked, float64(e.Outcome.Window)) < 0.5 {
		return ""
	}
	return fmt.Sprintf("full receive buffers dropped %s, %s of the queries sent", strings.Join(places, " and "), percent(unit.Fraction(dropped, e.Total.Sent)))
}

// connectionEvidence is empty unless the server turned connections away.
func (e *examination) connectionEvidence() string {
	if limit := e.Outcome.Connections.StreamLimit; limit > 0 {
		return fmt.Sprintf("%s takes %s requests at once on a connection, and further queries had to wait", e.Target, count(limit))
	}
	if !slices.Contains([]load.Transport{load.TCP, load.DoT, load.DoH}, e.Shape.Transport) {
		return ""
	}
	party, used := e.Server(), e.Use()
	// The kernel counts connections that wait in the listen queue as established too.
	established, listed := used.Sockets["established"]
	if limit := party.ConnectionLimit; limit > 0 && e.Shape.Connections > limit && (!listed || established >= limit*9/10 || used.ListenDrops > 0) {
		text := fmt.Sprintf("%s accepts %s connections and %s were asked for", e.Target, count(limit), count(e.Shape.Connections))
		if listed {
			text += fmt.Sprintf(" (%s established, %s dropped at the listen queue)", count(established), count(used.ListenDrops))
		}
		return text
	}
	// Drops during the warm-up are only the rush of connecting, which the kernel retries.
	if first, last, ok := e.Span(party); ok && last.ListenDrops > first.ListenDrops {
		return fmt.Sprintf("the listen queue of %s dropped %s connection attempts while measuring", e.Target, count(last.ListenDrops-first.ListenDrops))
	}
	return ""
}

func (e *examination) searchEvidence() string {
	text := Number(e.Search.CapacityQPS) + " queries/s held"
	if e.Search.CapacityQPS == 0 {
		text = "no rate held"
	}
	var lowest float64
	var why string
	for _, step := range e.Search.Steps {
		if !step.Held && step.Rate > e.Search.CapacityQPS && (lowest == 0 || step.Rate <= lowest) {
			lowest, why = step.Rate, step.Why
		}
	}
	if lowest > 0 {
		text += fmt.Sprintf(", and %s queries/s failed (%s)", Number(lowest), strings.TrimSuffix(why, "."))
	}
	return text
}
