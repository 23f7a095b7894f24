// Package sizingtest makes up runs of a server whose costs are known.
package sizingtest

import (
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

// What the made-up server takes. A query costs QueryUS at 1,000 a second, and less at higher rates.
const (
	BaseMB      = 40
	ProcessKB   = 20
	KernelKB    = 4
	HandshakeUS = 1000
	MissHits    = 2
)

// QueryUS is by transport.
var QueryUS = map[load.Transport]float64{load.UDP: 40, load.TCP: 50, load.DoT: 60, load.DoH: 100, load.DoQ: 100}

// discount is by rate.
var discount = map[float64]float64{1000: 1, 4000: 0.8, 10000: 0.6, 20000: 0.5}

// Run is a run of a plan with those rates. Latency grows with the rate, from a p99 of about 1 ms.
func Run(plan plan.Plan) *record.Run {
	lab := recordtest.Lab{Scenarios: map[string]recordtest.Behaviour{}}
	for _, s := range plan.Scenarios {
		rate, us := float64(s.Load.Rate), QueryUS[s.Load.Transport]
		b := recordtest.Behaviour{QPS: 1e6, Cached: 1, LatencyMS: max(0.5, rate/2000)}
		switch {
		case s.Load.HoldIdle:
			b.Edit = func(t *record.Trial) { hold(t, s.Load.Target, s.Load.Connections) }
		case s.Load.RandomLabel:
			// At 1,000 a second the core is as busy as with 2,000 hits, which have this discount.
			b.ServerCPU, b.Cached = MissHits*0.92*us, 0
			b.Edit = func(t *record.Trial) {
				for _, tally := range []*load.Tally{&t.Outcome.Total, &t.Outcome.Measured} {
					tally.Rcodes = map[string]int64{"NXDOMAIN": tally.Answered}
				}
			}
		case s.Load.QueriesPerConnection == 1:
			// At 200 a second the core is a fifth busy, where a query has this discount.
			b.ServerCPU, b.GeneratorCPU = 0.78*us+HandshakeUS, HandshakeUS
		default:
			// At a million answers a second, cores are microseconds an answer.
			b.ServerCPU, b.GeneratorCPU = us*discount[rate], us/2
		}
		lab.Scenarios[s.ID] = b
	}
	return lab.Run(plan)
}

func hold(t *record.Trial, target string, connections int) {
	p := t.Servers[target]
	with := func(s *record.Sample, n int) {
		s.RSSBytes, s.KernelBytes = int64(BaseMB*1e6+ProcessKB*1e3*n), int64(1e6+KernelKB*1e3*n)
		s.Sockets = map[string]int{"established": n}
	}
	with(&p.Before, 0)
	with(&p.After, 0)
	for i := range p.Samples {
		with(&p.Samples[i], min(i, 1)*connections)
	}
	t.Servers[target] = p
}
