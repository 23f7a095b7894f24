package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// This file holds the evidence that a CPU, a window, a buffer or a server's connections ran out, and that a
// server gave no good answers by choice, or because it stood still.

// outOfCPU names the process that ran out of CPU, if any did.
func (e *examination) outOfCPU() string {
	if c := e.Use().CPU; c != nil && c.Headroom() <= exhaustedRoom {
		return e.Target
	}
	type process struct {
		name string
		cpu  *metric.CPU
		on   record.Process
	}
	var processes []process
	for _, name := range e.serverNames() {
		processes = append(processes, process{name, e.Used[name].CPU, e.Servers[name]})
	}
	// A generator that sent all it should and read every answer kept up, however busy it looks.
	if !e.Paced() || e.missedRate() || e.GeneratorUse.UDPDrops > 0 {
		processes = append(processes, process{finding.TheGenerator, e.GeneratorUse.CPU, e.Generator})
	}
	processes = slices.DeleteFunc(processes,
		func(p process) bool { return p.cpu == nil || p.cpu.Headroom() > saturatedRoom })
	if len(processes) == 0 {
		return ""
	}
	return slices.MinFunc(processes, func(a, b process) int {
		// Processes on the same cores run out together: name the one that took the most.
		if overlap(a.on, b.on) && !a.cpu.Throttled() && !b.cpu.Throttled() {
			return cmp.Compare(b.cpu.UsedCores, a.cpu.UsedCores)
		}
		return cmp.Compare(a.cpu.Headroom(), b.cpu.Headroom())
	}).name
}

func overlap(a, b record.Process) bool { return a.Machine == b.Machine && lo.Some(a.CPUs, b.CPUs) }

// inFlight is the mean number of outstanding queries, by Little's law. A lost query keeps its
// place in the window for the whole timeout.
func (e *examination) inFlight() float64 {
	m := e.Measured
	waited := float64(m.Answered) * metric.MeanLatencyMS(m) / 1000
	return (waited + float64(m.Lost)*e.Shape.Timeout.Std().Seconds()) / m.Seconds
}

// windowFull is lenient, since a place stays empty while the sender wakes, which counts in a small window.
func (e *examination) windowFull() bool {
	return e.Outcome.Window > 0 &&
		(metric.MeanLatencyMS(e.Measured) == 0 || e.inFlight()+2 >= float64(e.Outcome.Window)/2)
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
	return e.missedRate() && e.Outcome.Window > 0 &&
		(e.windowFull() || e.OfferedQPS()*slowestSeconds >= float64(e.Outcome.Window))
}

func (e *examination) cpuEvidence() Finding {
	var all []Finding
	add := func(name string, c *metric.CPU) {
		if c == nil {
			return
		}
		var who any = name
		if c.Busiest != nil && c.Busiest.Headroom() <= saturatedRoom {
			who, c = finding.BusiestPod.Of(name), c.Busiest
		}
		used := finding.OfCores.Of(c.Percent, int(c.Cores))
		if c.LimitCores > 0 && c.LimitCores < c.Cores {
			used = finding.OfCap.Of(100*c.ChargedCores()/c.LimitCores, c.LimitCores)
		}
		throttled := finding.Throttled.If(c.ThrottledPercent >= 1, c.ThrottledPercent)
		all = append(all, finding.Used.Of(who, used, c.IdlePercent, throttled))
	}
	add(e.Target, e.Use().CPU)
	add(finding.TheGenerator, e.GeneratorUse.CPU)
	for _, name := range e.serverNames() {
		if name != e.Target {
			add(name, e.Used[name].CPU)
		}
	}
	if e.Planned.Own() {
		all = append(all, finding.UnseenCPU.Of())
	}
	return cmp.Or(finding.CPU.If(all != nil, all), finding.NoCPU.Of())
}

func (e *examination) dropEvidence() Finding {
	var where []Finding
	var dropped int64
	add := func(name string, r metric.Resources) {
		where = append(where, finding.Datagrams.If(r.UDPDrops > 0, r.UDPDrops, name))
		dropped += r.UDPDrops
	}
	for _, name := range e.serverNames() {
		add(name, e.Used[name])
	}
	add(finding.TheGenerator, e.GeneratorUse)
	// Each lost query blocks a place in the window until it times out, so even a few can stall a load.
	blocked := float64(min(dropped, e.Measured.Lost)) * e.Shape.Timeout.Std().Seconds() / e.Measured.Seconds
	share := unit.Fraction(dropped, e.Total.Sent)
	if share < droppedShare && unit.Fraction(blocked, float64(e.Outcome.Window)) < 0.5 {
		return nil
	}
	return finding.Dropped.Of(where, share)
}

// connectionEvidence is nil unless the server turned connections away.
func (e *examination) connectionEvidence() Finding {
	if limit := e.Outcome.Connections.StreamLimit; limit > 0 {
		return finding.StreamLimit.Of(e.Target, limit)
	}
	if !slices.Contains([]load.Transport{load.TCP, load.DoT, load.DoH}, e.Shape.Transport) && !e.Shape.AsRecorded() {
		return nil
	}
	limit, drops := e.Server().ConnectionLimit, e.Use().ListenDrops
	// The kernel counts connections that wait in the listen queue as established too.
	established, listed := e.Use().Sockets["established"]
	if limit > 0 && e.Shape.Connections > limit && (!listed || established >= limit*9/10 || drops > 0) {
		seen := finding.Established.If(listed, established, drops)
		return finding.Accepts.Of(e.Target, limit, e.Shape.Connections, seen)
	}
	// Drops during the warm-up are only the rush of connecting, unless connections failed.
	first, last, ok := e.Span(e.Server())
	if e.Outcome.Connections.Failed == 0 {
		drops = last.ListenDrops - first.ListenDrops
	}
	return finding.ListenDrops.If(ok && drops > 0, e.Target, drops)
}

func (e *examination) searchEvidence() Finding {
	capacity := e.Search.CapacityQPS
	held := cmp.Or(finding.NoneHeld.If(capacity == 0), finding.RateHeld.Of(capacity))
	lowest := e.lowestFailure()
	return cmp.Or(finding.RateFailed.If(lowest.Rate > 0, held, lowest.Rate, lowest.Why), held)
}

// lowestFailure is a search's step next above the capacity, or a zero one.
func (e *examination) lowestFailure() (lowest record.Step) {
	for _, step := range lo.FromPtr(e.Search).Steps {
		if !step.Held && step.Rate > e.Search.CapacityQPS && (lowest.Rate == 0 || step.Rate <= lowest.Rate) {
			lowest = step
		}
	}
	return lowest
}

// counterEvidence finds the first server on the path whose counter grew by a share of the queries.
func (e *examination) counterEvidence(key string, kind finding.Kind) Finding {
	for _, name := range e.Planned.Path() {
		counters, followed := e.Used[name].Counters, e.Used[name].Counters != nil
		// A part has counts of its own only from a server that is followed.
		if !followed {
			counters = e.Servers[name].Counters
		}
		// What was turned away elsewhere, or at another time, matters only if these clients noticed.
		noticed := followed && name == e.Target || !e.answeredWell()
		if n := counters[key]; noticed && unit.Fraction(n, float64(e.Total.Sent)) > 1-heldShare {
			counted := kind.Of(name, int64(n), int64(counters[counter.Queries]))
			return cmp.Or(finding.OverWholeTrial.If(!followed, counted), counted)
		}
	}
	return nil
}

func (e *examination) rateLimitEvidence() Finding {
	limited := e.counterEvidence(counter.RateLimited, finding.RateLimited)
	if limited != nil && !e.Spec.Sources.IsValid() && (e.Shape.Replay != nil || e.Shape.Connections > 1) {
		return finding.OneAddress.Of(limited)
	}
	return limited
}

func (e *examination) quotaEvidence() Finding {
	return e.counterEvidence(counter.OverQuota, finding.OverQuota)
}

// errorEvidence is nil unless a share of the answers were errors.
func (e *examination) errorEvidence() Finding {
	failed := unit.Fraction(e.Measured.Errors(), e.Measured.Answered)
	return finding.Errors.If(failed > 1-heldShare, failed, e.Measured.ErrorCodes())
}

// frozenEvidence says for how long the server under test stood still, if it did.
func (e *examination) frozenEvidence() Finding {
	if len(e.Faults) > 0 {
		return e.faultEvidence(true)
	}
	// A server that waits for another still reads its queries, which takes more CPU time than this.
	const fewestQueries, stillCores = 20, 0.01
	var seconds float64
	l := e.Load
	for _, i := range l.During(e.Window) {
		first, last, sampled := l.Covers(i).Span(e.Server())
		still := sampled && last.CPUSeconds-first.CPUSeconds < stillCores*i.Seconds
		begun := l.Outcome.Intervals[0].Answered > 0
		if begun && still && i.Sent >= fewestQueries && unit.Fraction(i.Answered, i.Sent) < 1-heldShare {
			seconds += i.Seconds
		}
	}
	return finding.StoodStill.If(seconds != 0, seconds, e.Target)
}
