package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

var percentiles = []struct {
	metric, name string
	quantile     float64
}{{"p50_ms", "p50", 0.50}, {"p95_ms", "p95", 0.95}, {"p99_ms", "p99", 0.99}, {"p90_ms", "p90", 0.90}}

// set leaves out what has no value, such as a cost for each of no answers.
func (f *Finding) set(metric string, v float64) {
	if f.Values == nil {
		f.Values = map[string]float64{}
	}
	if finite(v) != nil {
		f.Values[metric] = v
	}
}

func (f *Finding) remark(metric, label, note string) {
	if f.Remarks == nil {
		f.Remarks = map[string]Remark{}
	}
	f.Remarks[metric] = Remark{label, note}
}

// addValues adds the metrics that any stretch of a trial can have, down to a slot.
func (e *examination) addValues(f *Finding) {
	e.addServerValues(f)
	if e.noLoad() {
		return
	}
	if e.measured.Seconds > 0 {
		e.addTallyValues(f)
		e.addCosts(f)
	}
	e.addCounterValues(f)
	if open, known := e.serverConnections(); known {
		f.set("server_connections", open)
	}
}

// addLoadValues adds those that are known only of a whole load.
func (e *examination) addLoadValues(f *Finding) {
	if e.Search != nil {
		f.set("capacity_qps", e.Search.CapacityQPS)
	}
	if p := e.Servers[e.target]; max(1, p.Replicas)*max(1, p.Listeners) > max(1, len(p.CPUs)) {
		for _, metric := range []string{"qps", "capacity_qps"} {
			f.remark(metric, "too few cores", "With more replicas or sockets than cores, they take turns and can show no gain: a difference is their overhead, or noise.")
		}
	}
	if e.shape.Connections > 0 {
		f.set("connections", float64(e.shape.Connections))
	}
	if c := e.Outcome.Connections; e.phase == "" {
		if ms, ok := c.Handshake.QuantileMS(0.5, 0); ok {
			f.set("handshake_p50_ms", ms)
		}
		if c.TLS != "" && e.native() {
			f.set("resumed_percent", 100*float64(c.Resumed)/float64(c.Opened))
		}
	}
}

func (e *examination) native() bool { return cmp.Or(e.Spec.Engine, e.planned.Load.Engine) == "native" }

func (e *examination) addTallyValues(f *Finding) {
	m := e.measured
	if !e.shape.TooBrief(m) {
		f.set("qps", m.QPS())
	}
	f.set("loss_percent", 100*lossShare(m))
	f.set("failed_percent", 100*min(1, share(m.Unanswered()+m.Rcodes["SERVFAIL"], m.Sent)))
	if e.paced() {
		f.set("offered_qps", e.offeredQPS())
	}
	if e.native() && e.shape.Transport != load.UDP || m.Opened > 0 && e.shape.Replay != nil {
		f.set("connections_per_second", float64(m.Opened)/m.Seconds)
	}
	if mean := meanLatencyMS(m); mean > 0 {
		f.set("mean_ms", mean)
	}
	if len(m.Latency) == 0 && (m.Answered > 0 || m.Unanswered() == 0) {
		return
	}
	for _, p := range percentiles {
		if ms, ok := m.Latency.QuantileMS(p.quantile, m.Unanswered()); ok {
			f.set(p.metric, ms)
		} else {
			f.AmongLost = append(f.AmongLost, p.metric)
		}
	}
	var fast int64
	for _, b := range m.Latency {
		if b.LowUS+b.HighUS <= 2000 {
			fast += b.Count
		}
	}
	f.set("within_1ms_percent", 100*share(fast, m.Latency.Count()+m.Unanswered()))
}

// answersPerSecond is that of all loads together, since the server works for them all.
func (e *examination) answersPerSecond() float64 {
	if len(e.loads) == 1 {
		return e.measured.QPS()
	}
	return e.allLoads().QPS()
}

const (
	defaultWattsPerCore = 10
	// kWhPerDay turns joules for each answer into the energy of 10,000 answers a second for a day.
	kWhPerDay = 10_000 * 86_400 / 3.6e6
	modelled  = "modelled"
)

func (e *examination) addCosts(f *Finding) {
	answers := e.answersPerSecond()
	if c := e.generator.CPU; c != nil {
		f.set("generator_cpu_percent", c.Percent)
		f.set("answers_per_generator_cpu_second", answers/c.UsedCores)
	}
	c := e.servers[e.target].CPU
	if c == nil {
		return
	}
	f.set("answers_per_cpu_second", answers/c.UsedCores)
	if e.shape.HoldIdle || answers == 0 {
		return
	}
	f.set("cpu_us_per_answer", 1e6*c.UsedCores/answers)
	if first, last, _ := e.span(e.Servers[e.target]); e.IdleWatts > 0 && first.Joules > 0 && last.Joules > first.Joules {
		watts := (last.Joules - first.Joules) / (last.AtSeconds - first.AtSeconds)
		f.set("kwh_per_day", kWhPerDay*max(0, watts-e.IdleWatts)/answers)
		f.remark("kwh_per_day", "whole package", "Energy is the processor packages' above idle, by RAPL. It includes the generator's when that shares the machine.")
		return
	}
	f.set("kwh_per_day", kWhPerDay*e.wattsPerCore*c.UsedCores/answers)
	f.remark("kwh_per_day", modelled, fmt.Sprintf("Energy is modelled, not measured: the server's CPU time at %s W for a busy core (watts_per_core).", Number(e.wattsPerCore)))
}

func (e *examination) addServerValues(f *Finding) {
	party, used := e.Servers[e.target], e.servers[e.target]
	if used.RSSBytes > 0 {
		f.set("server_rss_mb", float64(used.RSSBytes)/1e6)
	}
	if used.CPU == nil {
		return
	}
	f.set("server_cpu_percent", used.CPU.Percent)
	f.set("server_cpu_cores", used.CPU.UsedCores)
	first, last, _ := e.span(party)
	if last.RSSBytes > 0 && party.Before.RSSBytes > 0 {
		f.set("rss_growth_mb", float64(last.RSSBytes-party.Before.RSSBytes)/1e6)
	}
	if last.KernelBytes > 0 {
		f.set("kernel_growth_mb", float64(last.KernelBytes-party.Before.KernelBytes)/1e6)
	}
	if party.CPULimit > 0 {
		f.set("throttled_periods_percent", 100*float64(last.ThrottledPeriods-first.ThrottledPeriods)/float64(last.Periods-first.Periods))
	}
	seconds := last.AtSeconds - first.AtSeconds
	f.set("packets_per_second", float64(last.PacketsIn+last.PacketsOut-first.PacketsIn-first.PacketsOut)/seconds)
	f.set("megabits_per_second", 8e-6*float64(last.BytesIn+last.BytesOut-first.BytesIn-first.BytesOut)/seconds)

	listed, sums := e.socketLists(), map[string]float64{}
	for _, s := range listed {
		for state, n := range s.Sockets {
			if state != "listen" {
				sums[cmp.Or(socketMetrics[state], "tcp_sockets")] += float64(n)
			}
		}
	}
	for _, metric := range []string{"tcp_sockets", "time_wait_sockets", "udp_sockets"} {
		f.set(metric, sums[metric]/float64(len(listed)))
	}
}

var socketMetrics = map[string]string{"udp": "udp_sockets", "time_wait": "time_wait_sockets"}

// socketLists returns the server's samples that list sockets, without the one that opens the window.
func (e *examination) socketLists() (listed []record.Sample) {
	for i, s := range e.samples(e.Servers[e.target]) {
		if i > 0 && s.Sockets != nil {
			listed = append(listed, s)
		}
	}
	return listed
}

// serverConnections is how many the server had at the window's end. The kernel knows nothing of QUIC's.
func (e *examination) serverConnections() (open float64, known bool) {
	if listed := e.socketLists(); listed != nil && slices.Contains([]load.Transport{load.TCP, load.DoT, load.DoH}, e.shape.Transport) {
		last := listed[len(listed)-1]
		return float64(*cmp.Or(last.Clients, new(last.Sockets["established"]))), true
	}
	counters, _ := e.counters(e.Servers[e.target])
	open, known = counters[counter.ConnectionsOpen]
	return open, known && e.shape.Transport != load.UDP
}

// counted returns the growth of a server's counters, and the time and the answers that go with it.
// Where they were not followed, a whole trial has them from drain to drain.
func (e *examination) counted(name string) (grown counter.Values, seconds, answers float64) {
	if grown, seconds = e.counters(e.Servers[name]); grown != nil || !e.whole {
		return grown, seconds, seconds * e.answersPerSecond()
	}
	return e.Servers[name].Counters, e.total.Seconds, float64(e.total.Answered)
}

func (e *examination) addCounterValues(f *Finding) {
	grown, seconds, answers := e.counted(e.target)
	per := func(metric, counter string, whole float64) {
		if n, ok := grown[counter]; ok {
			f.set(metric, n/whole)
		}
	}
	per("cache_hit_percent", counter.CacheHits, max(grown[counter.Queries], grown[counter.CacheHits])/100)
	per("verifications_per_second", counter.Verifications, seconds)
	per("verifications_per_answer", counter.Verifications, answers)
	per("upstream_qps", counter.Forwarded, seconds)
	if handshakes, dials := grown[counter.UpstreamConnections+"tcp-tls"]; dials {
		f.set("upstream_handshakes", handshakes)
		f.set("upstream_connections", handshakes+grown[counter.UpstreamConnections+"tcp"]+grown[counter.UpstreamConnections+"udp"])
	}

	last, _, _ := e.lastServer()
	grown, seconds, answers = e.counted(last)
	per("upstream_percent", counter.Queries, answers/100)
	if last == e.target {
		return
	}
	// What arrived is a better count than the sender's own.
	per("upstream_qps", counter.Queries, seconds)
	per("upstream_responses_per_second", counter.Responses, seconds)
	per("signed_responses_per_second", counter.SignedResponses, seconds)
	per("signatures_per_second", counter.Signatures, seconds)
	per("upstream_response_bytes", counter.ResponseBytes, grown[counter.Responses])
	per("signer_cpu_percent", counter.SignerCPUSeconds, seconds/100)
	if c := e.servers[last].CPU; c != nil {
		f.set("upstream_cpu_percent", c.Percent)
		f.set("upstream_idle_percent", c.IdlePercent)
	}
}
