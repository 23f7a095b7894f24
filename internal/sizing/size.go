package sizing

import (
	"fmt"
	"math"
	"slices"

	"dnslab/internal/catalog"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// Answer is what a demand needs. Each Modelled holds the reasons why its figures go beyond what was
// measured, and is empty if they do not.
type Answer struct {
	Demand      Demand      `json:"demand"`
	CPU         CPU         `json:"cpu"`
	Latency     Latency     `json:"latency"`
	Memory      Memory      `json:"memory"`
	Connections Connections `json:"connections"`
	Parts       []Part      `json:"transports"`
	Warnings    check.Notes `json:"warnings"`
	Costs       Costs       `json:"costs"`
	// LongerIdle is nil unless a longer idle timeout would save cores.
	LongerIdle *LongerIdle `json:"with_longer_idle_timeout,omitempty"`
	// Confirmation is set by the caller, once it has run a Trial.
	Confirmation *Confirmation `json:"confirmation,omitempty"`

	perCore flows
}

// Range holds the least that may do, and what to provide.
type Range struct {
	Low  int `json:"low"`
	High int `json:"high"`
}

// CPU is the cores to provide, and how many of them are busy at the peak.
type CPU struct {
	// Cores is the top of Range.
	Cores       int     `json:"cores"`
	Range       Range   `json:"cores_range"`
	BusyCores   float64 `json:"busy_cores"`
	Utilisation float64 `json:"utilisation"`
	// DecidedBy is "headroom" or "p99".
	DecidedBy string      `json:"decided_by"`
	Modelled  check.Notes `json:"modelled"`
}

// Latency is that of the slowest transport, with no network in between.
type Latency struct {
	// P99MS is nil where it falls among lost queries.
	P99MS *float64 `json:"p99_ms"`
	// Met is false if no number of cores gives the limit. The cores then only keep the headroom.
	Met      bool        `json:"met"`
	Modelled check.Notes `json:"modelled"`
}

// Connections is how many can be open at the peak, and the limits to set for all cores together.
type Connections struct {
	Open      int `json:"open"`
	Limit     int `json:"limit"`
	OpenFiles int `json:"open_files"`
	// Settings names the server's own limits, where it has any.
	Settings string `json:"settings,omitempty"`
	// ReconnectSeconds is how long the spare CPU needs if all clients reconnect at once. It is always modelled.
	ReconnectSeconds *float64 `json:"modelled_reconnect_seconds"`
}

// Part is a flow with what it takes.
type Part struct {
	Flow
	QueryCPUUS     float64 `json:"query_cpu_us"`
	QueryCores     float64 `json:"query_cores"`
	MissCores      float64 `json:"miss_cores"`
	HandshakeCores float64 `json:"handshake_cores"`
	MemoryMB       float64 `json:"memory_mb"`
}

// otherFiles is kept for a server's listeners, logs and upstream sockets.
const otherFiles = 1024

// Size gives what the demand needs. Its errors are the user's to mend.
func (c Costs) Size(d Demand) (Answer, error) {
	if err := d.Validate(); err != nil {
		return Answer{}, err
	}
	// There may be no cache to miss. HAProxy passes every query on.
	if len(c.Settings) <= 1 || c.Server == "haproxy" {
		d.Misses = 0
	}
	a, err := c.size(d)
	if err == nil && d.Connected() {
		a.LongerIdle = a.longerIdle()
	}
	return a, err
}

func (c Costs) size(d Demand) (Answer, error) {
	all, err := c.flows(d)
	if err != nil {
		return Answer{}, err
	}
	a := Answer{Demand: d, Costs: c, Warnings: append([]string{}, c.Doubts...)}
	a.chooseCores(all)
	a.labelCPU()
	if len(a.CPU.Modelled) > 0 && len(a.Latency.Modelled) == 0 {
		a.Latency.Modelled.Add("The p99 is that of a measured core that was as busy, " +
			"and so rests on the same assumptions as the cores.")
	}
	a.addUp(all)
	a.addMemory()
	return a, nil
}

// fewestCores keep the headroom, and then meet the p99 limit. If none meet it, they only keep the headroom.
func (fs flows) fewestCores(d Demand) (cores, forHeadroom int, met bool) {
	at := func(ceiling float64) int { return int(math.Ceil(fs.work(ceiling) / ceiling)) }
	for u := d.ceiling(); u > 0.005; u -= 0.01 {
		perCore := fs.times(1 / float64(at(u)))
		if ms, _ := perCore.p99(perCore.utilisation(u)); ms <= d.limitMS() {
			return at(u), at(d.ceiling()), true
		}
	}
	return at(d.ceiling()), at(d.ceiling()), false
}

// ceiling is the busiest that a core may be. One that is never idle has no p99.
func (d Demand) ceiling() float64 { return min(1-float64(d.Headroom), 0.99) }

func (d Demand) limitMS() float64 { return 1000 * d.P99.Std().Seconds() }

// chooseCores sizes for costs at both ends of their uncertainty, and describes the larger answer at the measured costs.
func (a *Answer) chooseCores(all flows) {
	d, factor := a.Demand, all.uncertainty(a.Demand.ceiling())
	low, _, _ := all.times(1 / factor).fewestCores(d)
	high, forHeadroom, met := all.times(factor).fewestCores(d)
	a.perCore = all.times(1 / float64(high))
	u := a.perCore.utilisation(d.ceiling())
	a.CPU = CPU{
		Cores: high, Range: Range{min(low, high), high}, BusyCores: u * float64(high), Utilisation: u,
		DecidedBy: "headroom", Modelled: []string{},
	}
	ms, measured := a.perCore.p99(u)
	a.Latency = Latency{P99MS: finite(ms), Met: met || ms <= d.limitMS(), Modelled: []string{}}
	a.Latency.Modelled.If(!measured,
		"The p99 is a queueing model's, for handshakes or for a core that is busier than any measured.")
	if high == forHeadroom {
		return
	}
	fewer := all.times(factor / float64(forHeadroom))
	u = fewer.utilisation(d.ceiling())
	why := "the rate did not hold on a core about that busy"
	if ms, _ := fewer.p99(u); !math.IsInf(ms, 0) {
		why = "the p99 would be " + unit.Number(ms) + " ms"
	}
	a.CPU.DecidedBy = "p99"
	a.Warnings = slices.Insert(a.Warnings, 0,
		fmt.Sprintf("The headroom alone needs %s of the cores, each up to %.0f%% busy, but %s.",
			unit.Number(float64(forHeadroom)), 100*u, why))
}

func (a *Answer) labelCPU() {
	say, n, cores := a.CPU.Modelled.If, unit.Number, float64(a.CPU.Cores)
	say(cores > 1,
		"One core was measured. %s are taken to share the load evenly, and not to slow each other.", n(cores))
	for _, f := range a.perCore {
		top := f.cost.busiest()
		say(a.CPU.Utilisation > top.Utilisation, "A query over %s was measured on a core up to %.0f%% busy, "+
			"and is taken to cost the same on a busier one.", f.Transport, 100*top.Utilisation)
		say(f.Connections/cores > float64(top.Connections), "A query over %s was measured among %s connections, "+
			"and is taken to cost the same among more.", f.Transport, n(float64(top.Connections)))
		say(f.MissesPerSecond > 0 && f.cost.MissHits == nil,
			"The run has no misses over %s, so each is taken to cost as much as %d hits.", f.Transport, usualMissHits)
		if h := f.cost.Handshake; f.HandshakesPerSecond > 0 {
			say(f.HandshakesPerSecond > h.PerSecond, "A handshake over %s was measured at %s a second, "+
				"and is taken to cost the same at more.", f.Transport, n(h.PerSecond))
		}
	}
}

// addUp works out the connections and each transport's part.
func (a *Answer) addUp(all flows) {
	var open, reconnectCPUSeconds float64
	var resumed bool
	for _, f := range all {
		u := a.CPU.Utilisation
		a.Parts = append(a.Parts, Part{
			Flow: f, QueryCPUUS: f.cost.queryUS(u), QueryCores: f.queryCores(u),
			MissCores: f.missCores(u), HandshakeCores: f.handshakeCores(),
		})
		open += f.Connections
		if h := f.cost.Handshake; h != nil {
			reconnectCPUSeconds += f.Connections * h.CPUUS / 1e6
			resumed = resumed || h.Resumed
		}
	}
	limit := int(a.Demand.provide(open))
	if open == 0 {
		return
	}
	a.Connections = Connections{Open: int(open), Limit: limit, OpenFiles: limit + otherFiles, Settings: catalog.Servers[a.Costs.Server].Limit}
	if a.Costs.Server == "haproxy" {
		// It starts only with a descriptor for each side of every connection.
		a.Connections.OpenFiles += limit
	}
	a.Warnings.If(resumed, "All reconnect that fast only if their sessions resume. "+
		"A restart, or a failover to a server with other ticket keys, needs full handshakes.")
	if !slices.ContainsFunc(all, func(f Flow) bool { return f.Connections > 0 && f.cost.Handshake == nil }) {
		a.Connections.ReconnectSeconds = new(reconnectCPUSeconds / (float64(a.CPU.Cores) - a.CPU.BusyCores))
	}
}
