// Package metric is the one table of what figures, claims and thresholds can name, and works those
// figures out from stored records.
package metric

import (
	"math"
	"slices"
)

// Metric is a row of the table.
type Metric struct {
	Name, Label, Unit string
	Traits            Trait
	// Quantile is set for a percentile of the queries' latency.
	Quantile float64
	// Source is the kind of actor or analysis that gives it. It is empty for a metric of loads and servers.
	Source string
	of     formula
}

// Trait is a set of properties. Whatever treats one metric differently from another goes by these.
type Trait uint

// The traits. Each of the first four says how a study may write a value: as 5ms, 2s, 20k or 1%.
const (
	Latency Trait = 1 << iota
	Seconds
	Rate
	Percent
	// Higher is better. For any other metric, a rise is a regression.
	Higher
	// Signed may be below zero.
	Signed
	// UpToAll cannot be above 1, or as a Percent above 100.
	UpToAll
	// Pooled is taken over all the queries of a scenario, so that the interval of its trials' median is not its own.
	Pooled
	// Throughput understates a server that was not the limit. PerAnswer is a cost, which holds even then.
	Throughput
	PerAnswer
	// OfAnswers rests on the engine's count of answers, and OfWaits on the latency of every one of them.
	OfAnswers
	OfWaits
	// OfSearch needs a capacity search, OfPhase a phase or a fault, and OfFault a fault. OfCourse needs an engine that
	// follows its queries through one.
	OfSearch
	OfPhase
	OfFault
	OfCourse
	// Connections counts them. Energy is modelled where the host cannot measure it.
	Connections
	Energy
	// OfHardware is read for a whole core or machine, which cannot tell one arm's part from another's.
	OfHardware
	// ShowsCache says how much a cache answered, so that this is no doubt about it.
	ShowsCache
	// timed needs a load that was measured for some time. whole is not known for a slot.
	timed
	whole
)

// Is reports whether the metric has any of the traits.
func (m Metric) Is(traits Trait) bool { return m.Traits&traits != 0 }

// OfQueries reports whether it is a latency of the load's queries, which loss would flatter.
func (m Metric) OfQueries() bool { return m.Is(Latency) && m.Is(Pooled|OfWaits) }

// OfSharedCores reports whether servers that share a core have the ratio in it that they have alone.
func (m Metric) OfSharedCores() bool { return m.Is(Throughput|PerAnswer) && !m.Is(OfSearch|OfHardware) }

// Named finds a metric. One that this program does not know is labelled with its name.
func Named(name string) Metric {
	if i := slices.IndexFunc(All, func(m Metric) bool { return m.Name == name }); i >= 0 {
		return All[i]
	}
	return Metric{Name: name, Label: name}
}

// From returns the metrics that have this Source.
func From(source string) []Metric {
	return slices.DeleteFunc(slices.Clone(All), func(m Metric) bool { return m.Source != source })
}

// Names returns those of some metrics.
func Names(metrics []Metric) (names []string) {
	for _, m := range metrics {
		names = append(names, m.Name)
	}
	return names
}

// Values works out the metrics of loads and servers. It also names the percentiles that have no value
// because they fall among unanswered queries.
func (s *Stretch) Values() (values map[string]float64, amongLost []string) {
	values = map[string]float64{}
	for _, m := range All {
		if m.of == nil || m.Is(whole) && s.slot || m.Is(timed) && (s.NoLoad() || s.Measured.Seconds <= 0) {
			continue
		}
		switch v := m.of(s); {
		case math.IsInf(v, 0) && m.Quantile > 0:
			amongLost = append(amongLost, m.Name)
		case !math.IsInf(v, 0) && !math.IsNaN(v):
			values[m.Name] = v
		}
	}
	return values, amongLost
}
