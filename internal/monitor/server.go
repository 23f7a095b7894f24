package monitor

import (
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

// longestGapMS is the longest time between two looks at a server within one load.
const longestGapMS = 5000

// look is what was last seen of a server.
type look struct {
	atMS   int64
	totals counter.Values
	sample record.Sample
}

// Reading records a server's counters, as grown since a load began. Each becomes a rate over the time
// since the reading before, so the first of a load shows nothing.
func (f *Feed) Reading(study, scenario, serverName string, totals counter.Values) {
	of := series{name: "dnslab_server_events_per_second", study: study, scenario: scenario, server: serverName}
	before, now, ok := f.follow(of, look{totals: totals})
	// Totals that fell belong to a new load.
	if !ok || totals[counter.Queries] < before.totals[counter.Queries] {
		return
	}
	gauges := map[series]float64{}
	for name, grown := range totals.Since(before.totals) {
		switch {
		case name == counter.ConnectionsOpen:
			gauges[of.named("server_connections")] = grown
		case grown >= 0:
			gauges[of.with("counter", name)] = grown * 1000 / float64(now-before.atMS)
		}
	}
	f.send(between(before.atMS, now, gauges))
}

// Resources records a sample of a server, as it is taken. clientLimit is the most connections that it accepts, or zero.
func (f *Feed) Resources(study, scenario, serverName string, s record.Sample, clientLimit int) {
	of := series{name: "dnslab_server_cpu_cores", study: study, scenario: scenario, server: serverName}
	before, now, ok := f.follow(of, look{sample: s})
	seconds := s.AtSeconds - before.sample.AtSeconds
	if !ok || seconds <= 0 || s.CPUSeconds < before.sample.CPUSeconds {
		return
	}
	gauges := map[series]float64{of.named("server_memory_bytes").with("kind", "process"): float64(s.RSSBytes)}
	if seconds >= shortestSeconds {
		gauges[of] = (s.CPUSeconds - before.sample.CPUSeconds) / seconds
	}
	if s.KernelBytes > 0 {
		gauges[of.named("server_memory_bytes").with("kind", "kernel")] = float64(s.KernelBytes)
	}
	if s.ConntrackMax > 0 {
		gauges[of.named("server_conntrack_ratio")] = float64(s.Conntrack) / float64(s.ConntrackMax)
	}
	batch := between(before.atMS, now, gauges)
	if s.Sockets != nil {
		// A list that stands alone must span a whole step of a dashboard, or it may not be seen.
		from := before.atMS
		if before.sample.Sockets == nil && s.AtSeconds > 2 {
			from = min(from, now-1100)
		}
		from = f.listedUntil(of, from, now)
		sockets := map[series]float64{}
		for _, state := range []string{"udp", "established", "time_wait"} {
			sockets[of.named("server_sockets").with("state", state)] = float64(s.Sockets[state])
		}
		if s.Clients != nil && clientLimit > 0 {
			sockets[of.named("server_clients")], sockets[of.named("server_clients_limit")] = float64(*s.Clients), float64(clientLimit)
		}
		batch = append(batch, between(from, now, sockets)...)
	}
	f.send(batch)
}

// follow stores a look and returns the one before, if that can be of the same load.
func (f *Feed) follow(of series, next look) (before look, nowMS int64, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, ok = f.looks[of]
	// between needs two milliseconds.
	next.atMS = max(f.now().UnixMilli(), before.atMS+2)
	f.looks[of] = next
	return before, next.atMS, ok && next.atMS-before.atMS <= longestGapMS
}

// listedUntil notes the end of a list of sockets, and returns its start, which cannot precede the end
// of the last one. A search's steps follow each other that closely.
func (f *Feed) listedUntil(of series, fromMS, toMS int64) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	fromMS, f.listed[of] = max(fromMS, f.listed[of]), toMS
	return fromMS
}

// between gives gauges for just the time that they describe, so that none outlasts its load.
func between(fromMS, toMS int64, gauges map[series]float64) []sample {
	return append(at(fromMS+1, gauges), ended(toMS, gauges)...)
}
