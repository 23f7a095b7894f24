// Package sizing works out what a server needs for a demand, from what a run measured it to pay for
// a query, a handshake and a connection. It is pure. docs/sizing.md states the model.
package sizing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"dnslab/internal/analysis"
	"dnslab/internal/analysis/derive/slope"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/x/check"
)

// Costs are one server's, on one core and under one set of settings.
type Costs struct {
	Server  string `json:"server"`
	Version string `json:"version,omitempty"`
	CPU     string `json:"cpu"`
	// Settings holds those of each server on the path.
	Settings map[string]json.RawMessage `json:"settings"`
	// BaseMB is the process's memory with no connection.
	BaseMB float64 `json:"base_mb"`
	// Reserved is how many connections the base has room for, in a server that takes it as it starts.
	Reserved   int                      `json:"reserved_connections,omitempty"`
	Transports map[load.Transport]*Cost `json:"transports"`
	// Doubts are sentences about the measurements.
	Doubts check.Notes `json:"-"`

	// sent is a load that was measured, whose queries a confirming trial repeats.
	sent   plan.Load
	expect plan.Expect
}

// Cost is that of one transport. What the run did not measure is nil.
type Cost struct {
	// Queries is in order of utilisation.
	Queries    []Point     `json:"queries"`
	Handshake  *Handshake  `json:"handshake,omitempty"`
	Connection *Connection `json:"connection,omitempty"`
	// MissHits is how many cache hits cost as much as a query that the server has to pass on.
	MissHits *float64 `json:"miss_in_hits,omitempty"`
	// Uncertainty is the factor by which its CPU may be off, either way.
	Uncertainty float64 `json:"uncertainty"`
}

// Point is one rate over lasting connections.
type Point struct {
	QPS float64 `json:"qps"`
	// Utilisation is the share of its core that the server used.
	Utilisation float64 `json:"utilisation"`
	CPUUS       float64 `json:"cpu_us"`
	// P99MS is nil where the rate did not hold, or the engine keeps no percentiles.
	P99MS       *float64 `json:"p99_ms"`
	Connections int      `json:"connections"`

	generatorUS float64
	// few is set where too few trials lie behind it to outvote a bad one.
	few bool
}

// Handshake is what it costs to open and close a connection, beyond its queries.
type Handshake struct {
	CPUUS float64 `json:"cpu_us"`
	// LatencyMS is the median that a client waited for one.
	LatencyMS float64 `json:"latency_ms"`
	PerSecond float64 `json:"measured_at_per_second"`
	Resumed   bool    `json:"resumed"`
	// TLS names the version, the key exchange and the certificate's key.
	TLS string `json:"tls,omitempty"`

	generatorUS float64
}

// Connection is the memory of one.
type Connection struct {
	ProcessKB float64 `json:"process_kb"`
	// KernelKB is nil where the host does not account for it.
	KernelKB *float64 `json:"kernel_kb"`
	Held     float64  `json:"measured_up_to"`
}

// measured is a scenario with its figures.
type measured struct {
	plan.Scenario
	figures analysis.Scenario
}

func (m measured) median(metric string) float64 { return lo.FromPtr(m.figures.Metrics[metric].Median) }

// microseconds turns a metric of answers per CPU-second round.
func (m measured) microseconds(metric string) float64 {
	if v := m.median(metric); v > 0 {
		return 1e6 / v
	}
	return 0
}

type role int

const (
	unused role = iota
	ofQueries
	ofHandshakes
	ofMisses
	ofConnections
)

// role goes by a scenario's shape, so that any study can supply costs. A closed loop has none: its
// queries come in batches, which makes each up to three times cheaper than a real client's.
func (m measured) role() role {
	l := m.Load
	switch {
	case m.figures.Repeats == 0, m.ServerCores != 1, m.ColdStart, m.RTT+m.UpstreamRTT != 0, m.Search != nil,
		len(m.Loads)+len(m.Actors)+len(m.Faults)+len(m.Host) > 0,
		l.HTTP1, l.PlainHTTP, l.Replay != nil, l.List != "", l.ReconnectAt != 0, l.Lifetime != 0, l.IdleTimeout != 0:
		return unused
	case l.HoldIdle:
		if m.Restart && m.median("rss_growth_mb") > 0 {
			return ofConnections
		}
	case l.Rate == 0, !m.offered(), m.median("answers_per_cpu_second") == 0:
	case l.RandomLabel:
		if l.QueriesPerConnection == 0 {
			return ofMisses
		}
	case l.QueriesPerConnection == 0:
		return ofQueries
	case l.QueriesPerConnection == 1 && l.Transport != load.UDP:
		return ofHandshakes
	}
	return unused
}

// Measure takes a server's costs from a run. With no name, it takes the only server that has any.
// Of several settings of the server, it uses those that most scenarios have.
func Measure(run *record.Run, name string) (Costs, error) {
	if name != "" && catalog.Servers[name] == nil {
		return Costs{}, fmt.Errorf("there is no server %q: choose from %s", name, strings.Join(slices.Sorted(maps.Keys(catalog.Servers)), ", "))
	}
	summary, groups := analysis.Summarize(run), map[string][]measured{}
	for _, plan := range run.Plans {
		for _, s := range plan.Scenarios {
			figures, _ := summary.Scenario(plan.Study, s.ID)
			if m := (measured{s, figures}); m.role() != unused {
				key := fmt.Sprintf("%s %s", s.Load.Target, s.Servers)
				groups[key] = append(groups[key], m)
			}
		}
	}
	best := map[string][]measured{}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if target := groups[key][0].Load.Target; len(groups[key]) > len(best[target]) {
			best[target] = groups[key]
		}
	}
	names := slices.Sorted(maps.Keys(best))
	switch {
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "" && len(names) > 1:
		return Costs{}, fmt.Errorf("the run has the costs of %s: choose one with --server", strings.Join(names, ", "))
	case best[name] == nil:
		return Costs{}, fmt.Errorf("the run has no costs of %s: measure them with %s", cmp.Or(name, "any server"), command(cmp.Or(name, "dnsdist")))
	}
	return costsOf(run, name, best[name]), nil
}

// command is the one that measures a server's costs on every transport that it speaks.
func command(name string) string {
	text, ports := "dnslab bench sizing --set server="+name, catalog.Servers[name].Ports
	// set names the transports that the server speaks, where they are not the study's default.
	set := func(parameter string, wanted, usual []load.Transport) {
		spoken := slices.DeleteFunc(slices.Clone(wanted), func(t load.Transport) bool { return ports[t] == 0 })
		if !slices.Equal(spoken, usual) {
			text += fmt.Sprintf(" --set '%s=%s'", parameter, strings.ReplaceAll(fmt.Sprint(spoken), " ", ", "))
		}
	}
	usual := []load.Transport{load.UDP, load.TCP, load.DoT, load.DoH}
	set("transports", load.Transports, usual)
	set("connected", load.Transports[1:], usual[1:])
	set("fast", usual[:3], usual[:3])
	return `"` + text + `"`
}

func costsOf(run *record.Run, name string, all []measured) Costs {
	c := Costs{Server: name, Version: run.Versions[name], CPU: run.Host.CPU, Settings: all[0].Servers, Transports: map[load.Transport]*Cost{}}
	var few, noisy, short, missed bool
	byTransport := lo.GroupBy(all, func(m measured) load.Transport { return m.Load.Transport })
	for _, t := range load.Transports {
		with := lo.GroupBy(byTransport[t], measured.role)
		cost := &Cost{}
		for _, m := range with[ofQueries] {
			us := m.microseconds("answers_per_cpu_second")
			cost.Queries = append(cost.Queries, Point{
				QPS: m.median("qps"), Utilisation: m.median("qps") * us / 1e6, CPUUS: us, P99MS: m.p99(), few: m.few(),
				Connections: max(1, m.Load.Connections), generatorUS: m.microseconds("answers_per_generator_cpu_second"),
			})
			c.sent, c.expect = m.Load, m.Expect
			c.BaseMB = cmp.Or(c.BaseMB, m.median("server_rss_mb"))
			few, noisy = few || m.few(), noisy || m.figures.Warned(analysis.WarnNoisyHost)
			short, missed = short || m.Load.Duration.Std().Seconds() < 3, missed || m.figures.Warned(analysis.WarnCacheMissed)
		}
		if len(cost.Queries) == 0 {
			continue
		}
		slices.SortFunc(cost.Queries, func(a, b Point) int { return cmp.Compare(a.Utilisation, b.Utilisation) })
		for i := len(cost.Queries) - 2; i >= 0; i-- {
			// A busier core is no quicker, so whatever made this one slower was a pause.
			p, next := &cost.Queries[i], cost.Queries[i+1].P99MS
			if p.few && next != nil && (p.P99MS == nil || *p.P99MS > *next) {
				p.P99MS = next
			}
		}
		for _, m := range with[ofMisses] {
			us := m.microseconds("answers_per_cpu_second")
			cost.MissHits = new(us / cost.queryUS(m.median("qps")*us/1e6))
		}
		for _, m := range slices.Concat(with[ofQueries], with[ofHandshakes], with[ofMisses]) {
			cost.Uncertainty = max(cost.Uncertainty, m.uncertainty())
		}
		if ms := with[ofHandshakes]; len(ms) > 0 {
			// The dearest, where a run has them both with resumption and without.
			cost.Handshake = cost.handshakeOf(slices.MinFunc(ms, func(a, b measured) int {
				return cmp.Compare(a.median("answers_per_cpu_second"), b.median("answers_per_cpu_second"))
			}))
		}
		cost.Connection = connectionOf(with[ofConnections])
		c.Transports[t] = cost
	}
	// Only a new process shows the base: a used one keeps what earlier trials made it take.
	if m, ok := lo.Find(all, func(m measured) bool { return m.role() == ofConnections }); ok {
		c.BaseMB = m.median("server_rss_mb") - m.median("rss_growth_mb")
	}
	if slope.ReservedKB(name) > 0 {
		c.Reserved = all[0].firstTrial().Servers[name].ConnectionLimit
	}
	c.Doubts.If(missed, "Some queries missed the cache while the costs were measured, "+
		"which makes them dearer than hits: see that run's report.")
	c.Doubts.If(few || short,
		"Some costs rest on fewer than 3 trials, or on trials under 3 s. For a closer answer, run %s.", command(name))
	c.Doubts.If(noisy, "The host was noisy while the costs were measured: see that run's report.")
	return c
}

func (c *Cost) handshakeOf(m measured) *Handshake {
	us, rate := m.microseconds("answers_per_cpu_second"), m.median("qps")
	h := &Handshake{
		CPUUS: max(0, us-c.queryUS(rate*us/1e6)), LatencyMS: m.median("handshake_p50_ms"), PerSecond: rate,
		Resumed: m.median("resumed_percent") > 50, generatorUS: m.microseconds("answers_per_generator_cpu_second"),
	}
	if t := m.firstTrial(); t.Outcome.Connections.TLS != "" {
		h.TLS = strings.TrimSuffix(t.Outcome.Connections.TLS+", "+t.Servers[m.Load.Target].Key, ", ")
	}
	return h
}

// firstTrial is the scenario's first that was completed. One with a role has a valid one.
func (m measured) firstTrial() *record.Trial {
	first, _ := lo.Find(m.figures.Trials, func(f analysis.Trial) bool { return f.Record.Error == "" })
	return first.Record
}

func connectionOf(held []measured) *Connection {
	if len(held) == 0 {
		return nil
	}
	var counts, processMB, kernelMB []float64
	for _, m := range held {
		// Only the generator counts those of Knot DNS over QUIC.
		counts = append(counts, cmp.Or(m.median("server_connections"), float64(m.Load.Connections)))
		processMB = append(processMB, m.median("rss_growth_mb"))
		kernelMB = append(kernelMB, m.median("kernel_growth_mb"))
	}
	kb := func(mb []float64) float64 {
		// Counts that are close give no slope, so the line then goes through the origin.
		_, slope := stat.LinearRegression(counts, mb, nil, slices.Max(counts) < 1.5*slices.Min(counts))
		return max(0, 1000*slope)
	}
	c := &Connection{ProcessKB: kb(processMB), Held: slices.Max(counts)}
	if target := held[0].Load.Target; target == "coredns" || target == "node-local" {
		// Under load, Go lets its heap grow to twice what is in use before it collects. Idle connections do not
		// show that.
		c.ProcessKB *= 2
	}
	if kernel := kb(kernelMB); kernel > 0 {
		c.KernelKB = &kernel
	}
	return c
}

// between reads a figure off the points at a utilisation. Beyond them it is the nearest one's.
func (c *Cost) between(utilisation float64, figure func(i int) float64) float64 {
	i := slices.IndexFunc(c.Queries, func(p Point) bool { return p.Utilisation >= utilisation })
	switch i {
	case -1:
		return figure(len(c.Queries) - 1)
	case 0:
		return figure(0)
	}
	from, to := c.Queries[i-1].Utilisation, c.Queries[i].Utilisation
	share := (utilisation - from) / (to - from)
	return (1-share)*figure(i-1) + share*figure(i)
}

// queryUS is what a query costs on a core that is so busy, whatever it is busy with.
func (c *Cost) queryUS(utilisation float64) float64 {
	return c.between(utilisation, func(i int) float64 { return c.Queries[i].CPUUS })
}

// usualMissHits stands in where the run has no misses. dnsdist and Knot Resolver pay up to 2.6, so it errs high.
const usualMissHits = 4

// missUS is what a miss adds to a query's cost. The hit is not taken off, which errs a little high.
func (c *Cost) missUS(utilisation float64) float64 {
	return *cmp.Or(c.MissHits, new(float64(usualMissHits))) * c.queryUS(utilisation)
}

func (c *Cost) busiest() Point { return c.Queries[len(c.Queries)-1] }
