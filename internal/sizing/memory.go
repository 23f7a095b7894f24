package sizing

import (
	"cmp"
	"math"

	"dnslab/internal/analysis/derive/slope"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// Memory is the megabytes to provide, and the parts of what is in use with every client connected.
type Memory struct {
	// MB is the top of Range.
	MB        float64     `json:"mb"`
	Range     Range       `json:"mb_range"`
	BaseMB    float64     `json:"base_mb"`
	ProcessMB float64     `json:"process_mb"`
	KernelMB  float64     `json:"kernel_mb"`
	CacheMB   float64     `json:"cache_mb"`
	Modelled  check.Notes `json:"modelled"`
}

// cacheEntryKB is for one entry of a cache. The manual of dnsdist allows that much.
const cacheEntryKB = 0.8

// cacheMB is what the server's cache takes once it is full, which no trial is long enough to show.
func (c Costs) cacheMB() float64 {
	mb, _ := c.settings()["cache_mb"].(float64)
	entries, _ := c.settings()["cache_entries"].(float64)
	return mb + entries*cacheEntryKB/1000
}

// baseMB is the memory of so many processes with no connection, and a connection limit for all together.
func (c Costs) baseMB(processes, limit int) float64 {
	each := slope.ReservedKB(c.Server) / 1000
	return float64(processes)*max(0, c.BaseMB-each*float64(c.Reserved)) + each*float64(limit)
}

// chargedKB is the kernel's memory for a connection, as far as the host charges it to the server.
func (c *Connection) chargedKB() float64 { return *cmp.Or(c.KernelKB, new(0.0)) }

// unchargedKB is the rest of it.
func (f Flow) unchargedKB() float64 {
	if f.Transport != load.DoQ && f.Transport != load.DoH3 && record.LacksTCPSocket(f.cost.Connection.chargedKB()) {
		return record.TCPSocketKB
	}
	return 0
}

// provide adds the headroom. The small step back keeps a rounding error from becoming one more.
func (d Demand) provide(used float64) float64 { return math.Ceil(used/(1-float64(d.Headroom)) - 1e-6) }

// addMemory goes from the connections that clients who ask at random keep open and an empty cache,
// to a connection for every client and a full one.
func (a *Answer) addMemory() {
	// Some servers run a process for each core. For the others this errs on the safe side.
	m := Memory{BaseMB: a.Costs.baseMB(a.CPU.Cores, a.Connections.Limit), CacheMB: a.Costs.cacheMB(),
		Modelled: []string{}}
	say := m.Modelled.If
	say(a.CPU.Cores > 1, "Each core is taken to have a process of its own.")
	least := a.Costs.baseMB(a.CPU.Range.Low, a.Connections.Limit)
	var uncharged bool
	for i, p := range a.Parts {
		if p.Connections == 0 {
			continue
		}
		each := p.cost.Connection
		processMB := p.Connections * each.ProcessKB / 1000
		kernelMB := p.Connections * (each.chargedKB() + p.unchargedKB()) / 1000
		a.Parts[i].MemoryMB = processMB + kernelMB
		m.ProcessMB += processMB
		m.KernelMB += kernelMB
		least += (processMB + kernelMB) * p.OpenConnections / p.Connections
		uncharged = uncharged || p.unchargedKB() > 0
		a.Warnings.If(each.KernelKB == nil,
			"The run has no figure for the kernel's memory over %s, so that is left out.", p.Transport)
		say(p.Connections > each.Held, "Memory over %s was measured up to %s connections, "+
			"and is taken to go on in a straight line.", p.Transport, unit.Number(each.Held))
	}
	say(uncharged, "The host did not charge TCP sockets themselves to the server, so %g kB is added for each.",
		record.TCPSocketKB)
	m.MB = a.Demand.provide((m.BaseMB+m.ProcessMB+m.KernelMB)*(1+Tolerance) + m.CacheMB)
	m.Range = Range{int(a.Demand.provide(least / (1 + Tolerance))), int(m.MB)}
	a.Memory = m
}
