package analysis

import (
	"dnslab/internal/analysis/stats"
	"dnslab/internal/metric"
	"dnslab/internal/record/counter"
)

func mergeResources(trials []metric.Resources) metric.Resources {
	all := metric.Resources{Sockets: map[string]int{}, Counters: map[string]float64{}}
	var cpus []*metric.CPU
	for _, r := range trials {
		all.Raise(r)
		all.PacketsIn += r.PacketsIn
		all.PacketsOut += r.PacketsOut
		all.BytesIn += r.BytesIn
		all.BytesOut += r.BytesOut
		all.UDPDrops += r.UDPDrops
		all.ListenDrops += r.ListenDrops
		for name, n := range r.Counters {
			if name == counter.ConnectionsOpen {
				all.Counters[name] = max(all.Counters[name], n)
			} else {
				all.Counters[name] += n
			}
		}
		if r.CPU != nil {
			cpus = append(cpus, r.CPU)
		}
	}
	all.CPU = medianCPU(cpus)
	return all
}

func medianCPU(cpus []*metric.CPU) *metric.CPU {
	if len(cpus) == 0 {
		return nil
	}
	var busiest []*metric.CPU
	for _, c := range cpus {
		if c.Busiest != nil {
			busiest = append(busiest, c.Busiest)
		}
	}
	median := func(field func(*metric.CPU) float64) float64 {
		values := make([]float64, len(cpus))
		for i, c := range cpus {
			values[i] = field(c)
		}
		return stats.Median(values).Center
	}
	return &metric.CPU{
		Cores:            cpus[0].Cores,
		LimitCores:       cpus[0].LimitCores,
		UsedCores:        median(func(c *metric.CPU) float64 { return c.UsedCores }),
		Percent:          median(func(c *metric.CPU) float64 { return c.Percent }),
		IdlePercent:      median(func(c *metric.CPU) float64 { return c.IdlePercent }),
		OthersPercent:    median(func(c *metric.CPU) float64 { return c.OthersPercent }),
		StealPercent:     median(func(c *metric.CPU) float64 { return c.StealPercent }),
		ThrottledPercent: median(func(c *metric.CPU) float64 { return c.ThrottledPercent }),
		Busiest:          medianCPU(busiest),
	}
}
