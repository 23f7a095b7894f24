package load

import (
	"cmp"
	"math"

	"dnslab/internal/unit"
)

// Split shares a load out among n generators. Their rates, caps, connections and windows add up to the
// load's, and each client of a replay goes to one of them. It returns fewer than n where there are
// not enough connections, or room in the window, to go round. With no connections asked for, each
// generator has the default.
func Split(spec Spec, n int) []Spec {
	window := spec.WithDefaults().InFlight
	n = min(n, cmp.Or(spec.Connections, n), cmp.Or(window/max(1, spec.Batch), n), cmp.Or(spec.MaxRate, n))
	if n <= 1 {
		return []Spec{spec}
	}
	specs := make([]Spec, n)
	for i := range specs {
		share := func(total int) int { return (total + n - 1 - i) / n }
		s := spec
		s.Part, s.Parts = i, n
		s.Connections, s.InFlight, s.MaxRate = share(spec.Connections), share(window), share(spec.MaxRate)
		s.Rate = spec.Rate / unit.Rate(n)
		// dnsperf takes whole rates only.
		if rate := float64(spec.Rate); rate == math.Trunc(rate) && rate >= float64(n) {
			s.Rate = unit.Rate(share(int(rate)))
		}
		specs[i] = s
	}
	return specs
}

// Combine merges the outcomes of loads that ran side by side from the same start. Counts and
// histograms add up exactly. The peak of connections is the sum of the peaks, and the command is
// the first load's.
func Combine(outcomes ...Outcome) Outcome {
	if len(outcomes) == 1 {
		return outcomes[0]
	}
	var all Outcome
	var bursts, depths float64
	for _, o := range outcomes {
		if all.Command == nil {
			all.Command, all.Flaws = o.Command, o.Flaws
		}
		all.Total, all.Measured = all.Total.beside(o.Total), all.Measured.beside(o.Measured)
		for i, interval := range o.Intervals {
			if i == len(all.Intervals) {
				all.Intervals = append(all.Intervals, Interval{Warmup: interval.Warmup})
			}
			sum := &all.Intervals[i]
			sum.EndSeconds, sum.Tally = max(sum.EndSeconds, interval.EndSeconds), sum.beside(interval.Tally)
		}
		for name, tally := range o.Phases {
			if all.Phases == nil {
				all.Phases = map[string]Tally{}
			}
			all.Phases[name] = all.Phases[name].beside(tally)
		}
		all.Course = all.Course.beside(o.Course)
		all.Connections = all.Connections.plus(o.Connections)
		if o.Burst.Mean > 0 {
			bursts += float64(o.Total.Sent) / o.Burst.Mean
		}
		depths += o.Pipeline.Mean * float64(o.Measured.Sent)
		all.Burst.Max, all.Pipeline.Max = max(all.Burst.Max, o.Burst.Max), max(all.Pipeline.Max, o.Pipeline.Max)
		all.Window += o.Window
		all.Truncated += o.Truncated
		all.Withheld += o.Withheld
		all.Ignored += o.Ignored
		all.Warnings.Merge(o.Warnings...)
	}
	if bursts > 0 {
		all.Burst.Mean = float64(all.Total.Sent) / bursts
	}
	if depths > 0 {
		all.Pipeline.Mean = depths / float64(all.Measured.Sent)
	}
	return all
}

// beside adds queries that were sent over the same time.
func (t Tally) beside(u Tally) Tally {
	sum := t.Plus(u)
	sum.Seconds = max(t.Seconds, u.Seconds)
	if t.Arrived != nil || u.Arrived != nil {
		sum.Arrived = new(t.Arrivals() + u.Arrivals())
	}
	return sum
}

func (c Connections) plus(d Connections) Connections {
	return Connections{
		Opened: c.Opened + d.Opened, Peak: c.Peak + d.Peak, Failed: c.Failed + d.Failed,
		ClosedByServer: c.ClosedByServer + d.ClosedByServer, Resumed: c.Resumed + d.Resumed, Unready: c.Unready + d.Unready,
		Handshake: Merge(c.Handshake, d.Handshake), TLS: cmp.Or(c.TLS, d.TLS), StreamLimit: max(c.StreamLimit, d.StreamLimit),
	}
}
