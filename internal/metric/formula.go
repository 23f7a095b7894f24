package metric

import (
	"cmp"
	"math"
	"slices"

	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/unit"
)

// formula works out a metric. It gives none, or an infinity, where there is no figure.
type formula = func(*Stretch) float64

// none passes through arithmetic, so a formula need not check each of its inputs.
var none = math.NaN()

func when(known bool, v float64) float64 {
	if !known {
		return none
	}
	return v
}

func positive(v float64) float64 { return when(v > 0, v) }

func cpu(r Resources) *CPU {
	return cmp.Or(r.CPU, &CPU{UsedCores: none, Percent: none, IdlePercent: none})
}

// LossShare stays within 1 where an engine books the warm-up's timeouts after it.
func LossShare(t load.Tally) float64 { return min(1, unit.Fraction(t.Unanswered(), t.Sent)) }

// MeanLatencyMS is zero where it is unknown.
func MeanLatencyMS(t load.Tally) float64 {
	if t.MeanLatencyMS > 0 {
		return t.MeanLatencyMS
	}
	var sum float64
	for _, b := range t.Latency {
		sum += float64(b.Count) * float64(b.LowUS+b.HighUS) / 2000
	}
	return unit.Fraction(sum, float64(t.Latency.Count()))
}

// ranked is false where the engine kept no histogram, or nothing was sent.
func ranked(t load.Tally) bool { return len(t.Latency) > 0 || t.Answered == 0 && t.Unanswered() > 0 }

// quantile is infinite where it falls among lost queries.
func quantile(q float64) formula {
	return func(s *Stretch) float64 {
		ms, ok := s.Measured.Latency.QuantileMS(q, s.Measured.Unanswered())
		if !ok {
			ms = math.Inf(1)
		}
		return when(ranked(s.Measured), ms)
	}
}

func within1MS(s *Stretch) float64 {
	m := s.Measured
	var fast int64
	for _, b := range m.Latency {
		if b.LowUS+b.HighUS <= 2000 {
			fast += b.Count
		}
	}
	return when(ranked(m), 100*unit.Fraction(fast, m.Latency.Count()+m.Unanswered()))
}

func failedPercent(s *Stretch) float64 {
	return 100 * min(1, unit.Fraction(s.failed()))
}

// meanWait counts the timeout for each query that failed, so that a server gains nothing by turning queries away.
func meanWait(s *Stretch) float64 {
	failed := failedPercent(s) / 100
	return positive((1-failed)*MeanLatencyMS(s.Measured)/1000 + failed*s.Shape.Timeout.Std().Seconds())
}

// amongHits is the median of the hits, or else of the misses. The server counts them, and the hits are taken
// to be the fastest answers.
func amongHits(hits bool) formula {
	return func(s *Stretch) float64 {
		share := cacheHits(s) / 100
		rank, some := share/2, share > 0
		if !hits {
			rank, some = (1+share)/2, share < 1
		}
		if !some || s.Outcome.Flaws.Program != "" || len(s.AllLoads) > 1 {
			return none
		}
		return quantile(rank)(s)
	}
}

func newConnections(s *Stretch) float64 {
	m, counted := s.Measured, !s.Outcome.Flaws.CoarseConnections && s.Shape.Transport != load.UDP
	return when(counted || m.Opened > 0 && s.Shape.Replay != nil, float64(m.Opened)/m.Seconds)
}

func medianHandshake(s *Stretch) float64 {
	ms, ok := s.Outcome.Connections.Handshake.QuantileMS(0.5, 0)
	return when(ok && s.Phase == "", ms)
}

func resumedPercent(s *Stretch) float64 {
	c, counted := s.Outcome.Connections, !s.Outcome.Flaws.CoarseConnections && s.Phase == ""
	return when(counted && c.TLS != "", 100*float64(c.Resumed)/float64(c.Opened))
}

// answersPerSecond is that of all loads together, since the server works for them all.
func (s *Stretch) answersPerSecond() float64 {
	if len(s.AllLoads) == 1 {
		return s.Measured.QPS()
	}
	return s.allLoads().QPS()
}

func (s *Stretch) perAnswer(perSecond float64) float64 {
	return when(!s.Shape.HoldIdle, perSecond/s.answersPerSecond())
}

// Watts returns the processor packages' power above idle, where the host measures it.
func (s *Stretch) Watts() (watts float64, measured bool) {
	first, last, _ := s.Span(s.Server())
	watts = max(0, (last.Joules-first.Joules)/(last.AtSeconds-first.AtSeconds)-s.IdleWatts)
	return watts, s.IdleWatts > 0 && first.Joules > 0 && last.Joules > first.Joules
}

func energy(s *Stretch) float64 {
	// kWhPerDay turns joules for each answer into the energy of 10,000 answers a second for a day.
	const kWhPerDay = 10_000 * 86_400 / 3.6e6
	if watts, measured := s.Watts(); measured && s.Use().CPU != nil {
		return s.perAnswer(kWhPerDay * watts)
	}
	return s.perAnswer(kWhPerDay * s.WattsPerCore * cpu(s.Use()).UsedCores)
}

// sampled makes a formula of the server's samples at the ends of the stretch.
func sampled(of func(p record.Process, first, last record.Sample) float64) formula {
	return func(s *Stretch) float64 {
		first, last, ok := s.Span(s.Server())
		return when(ok, of(s.Server(), first, last))
	}
}

// onLinks is sampled, for the traffic of the server's links. A load from within its network crosses none.
func onLinks(of func(p record.Process, first, last record.Sample) float64) formula {
	return func(s *Stretch) float64 { return when(!s.Shape.FromClients, sampled(of)(s)) }
}

func throttledPeriods(p record.Process, first, last record.Sample) float64 {
	throttled, all := last.ThrottledPeriods-first.ThrottledPeriods, last.Periods-first.Periods
	return when(p.CPULimit > 0, 100*float64(throttled)/float64(all))
}

func rssBefore(p record.Process, _, _ record.Sample) float64 {
	return positive(float64(p.Before.RSSBytes) / 1e6)
}

func rssGrowth(p record.Process, _, last record.Sample) float64 {
	return when(last.RSSBytes > 0 && p.Before.RSSBytes > 0, float64(last.RSSBytes-p.Before.RSSBytes)/1e6)
}

func kernelGrowth(p record.Process, _, last record.Sample) float64 {
	return when(last.KernelBytes > 0, float64(last.KernelBytes-p.Before.KernelBytes)/1e6)
}

func packets(_ record.Process, first, last record.Sample) float64 {
	return float64(last.PacketsIn+last.PacketsOut-first.PacketsIn-first.PacketsOut) / (last.AtSeconds - first.AtSeconds)
}

func megabits(_ record.Process, first, last record.Sample) float64 {
	return 8e-6 * float64(last.BytesIn+last.BytesOut-first.BytesIn-first.BytesOut) / (last.AtSeconds - first.AtSeconds)
}

// sockets is the mean number in a state. No state means all those of TCP that have no metric of their own.
func sockets(state string) formula {
	return func(s *Stretch) float64 {
		listed, sum := s.socketLists(), 0
		for _, sample := range listed {
			for its, n := range sample.Sockets {
				if its == state || state == "" && its != "listen" && its != "udp" && its != "time_wait" {
					sum += n
				}
			}
		}
		return when(s.Use().CPU != nil && !s.Shape.FromClients, float64(sum)/float64(len(listed)))
	}
}

// socketLists returns the server's samples that list sockets, without the one that opens the window.
func (s *Stretch) socketLists() (listed []record.Sample) {
	for i, s := range s.samples(s.Server()) {
		if i > 0 && s.Sockets != nil {
			listed = append(listed, s)
		}
	}
	return listed
}

// ServerConnections is how many the server had at the window's end. The kernel knows nothing of QUIC's.
func (s *Stretch) ServerConnections() (open float64, known bool) {
	if listed := s.socketLists(); listed != nil && !s.Shape.FromClients &&
		slices.Contains([]load.Transport{load.TCP, load.DoT, load.DoH}, s.Shape.Transport) {
		last := listed[len(listed)-1]
		return float64(*cmp.Or(last.Clients, new(last.Sockets["established"]))), true
	}
	counters, _ := s.counters(s.Server())
	open, known = counters[counter.ConnectionsOpen]
	return open, known && s.Shape.Transport != load.UDP
}

// counts is the growth of a server's counters, with the time, the answers and the resources that go with it.
type counts struct {
	grown            counter.Values
	seconds, answers float64
	use              Resources
}

func (c counts) of(key string) float64 {
	n, ok := c.grown[key]
	return when(ok, n)
}

func (c counts) perSecond(key string) float64 { return c.of(key) / c.seconds }

// counted takes a whole trial's counts from drain to drain, where they were not followed.
func (s *Stretch) counted(server string) counts {
	if s.NoLoad() {
		return counts{}
	}
	if grown, seconds := s.counters(s.Servers[server]); grown != nil || !s.Whole {
		return counts{grown, seconds, seconds * s.answersPerSecond(), s.Used[server]}
	}
	return counts{s.Servers[server].Counters, s.Total.Seconds, float64(s.Total.Answered), s.Used[server]}
}

// behind has the last server's counts, unless that is the server under test.
func (s *Stretch) behind() counts {
	if s.LastServer() == s.Target {
		return counts{}
	}
	return s.counted(s.LastServer())
}

func upstream(key string) formula {
	return func(s *Stretch) float64 { return s.behind().perSecond(key) }
}

// upstreamQPS prefers what arrived, which is a better count than the sender's own.
func upstreamQPS(s *Stretch) float64 {
	if arrived := s.behind().perSecond(counter.Queries); arrived < math.Inf(1) {
		// An authority before the last server is a second upstream.
		if path := s.Planned.Path(); path[len(path)-2] == "nsd" {
			arrived += s.counted("nsd").perSecond(counter.Queries)
		}
		return arrived
	}
	return s.counted(s.Target).perSecond(counter.Forwarded)
}

func cacheHits(s *Stretch) float64 {
	c := s.counted(s.Target)
	return c.of(counter.CacheHits) / (max(c.grown[counter.Queries], c.grown[counter.CacheHits]) / 100)
}

// dialled counts a forwarder's connections over TLS, and over the further protocols.
func dialled(further ...string) formula {
	return func(s *Stretch) float64 {
		c := s.counted(s.Target)
		n := c.of(counter.UpstreamConnections + "tcp-tls")
		for _, protocol := range further {
			n += c.grown[counter.UpstreamConnections+protocol]
		}
		return n
	}
}

const (
	// A load has recovered once it has recoveredShare of its earlier good answers, at no more than
	// recoveredLatency times its earlier median (or 1 ms above it), for recoveredIntervals in a row.
	recoveredShare     = 0.9
	recoveredLatency   = 2
	recoveredIntervals = 3
)

// Recovery times the return from a fault, or in a phase to the level of the load's first. A load that did not recover
// counts with the phase's length.
func (s *Stretch) Recovery() (seconds float64, recovered bool) {
	if s.followsFaults() {
		return s.recoveryFromFaults()
	}
	first := slices.IndexFunc(s.Planned.Phases, func(p load.Phase) bool { return s.Outcome.Phases[p.Name].Sent > 0 })
	l := s.Load
	intervals := l.During(s.Window)
	if s.Phase == "" || first < 0 || s.Planned.Phases[first].Name == s.Phase || len(intervals) == 0 {
		return none, true
	}
	// Losses are booked a timeout late, so go by answers. Under a rate, set them against what was due.
	level := func(t load.Tally) float64 {
		good := float64(t.Answered - s.errors(t))
		if s.Paced() {
			return unit.Fraction(good, float64(t.Intended))
		}
		return unit.Fraction(good, t.Seconds)
	}
	usual := s.Outcome.Phases[s.Planned.Phases[first].Name]
	usualMS, timed := usual.Latency.QuantileMS(0.5, 0)
	ailing := func(i load.Interval) bool {
		ms, _ := i.Latency.QuantileMS(0.5, 0)
		due := !s.Paced() || i.Intended > 0
		return due && level(i.Tally) < recoveredShare*level(usual) || timed && ms > max(recoveredLatency*usualMS, usualMS+1)
	}
	for i := range intervals {
		if !slices.ContainsFunc(intervals[i:min(i+recoveredIntervals, len(intervals))], ailing) {
			return max(0, l.Covers(intervals[i]).From-max(s.From, l.Covers(intervals[0]).From)), true
		}
	}
	return s.seconds(), false
}
