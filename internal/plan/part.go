package plan

import (
	"maps"
	"slices"
	"strings"

	"dnslab/internal/load"
)

// Part is a piece of a scenario with figures of its own: a phase, a further load, or a phase of that load.
type Part struct {
	ID string
	// Load names a further load, and is empty for the main one.
	Load string
	// Phase has no name where the part is the whole of a further load.
	Phase load.Phase
}

// Parts lists the phases, then each further load followed by the phases during which it sends.
func (s Scenario) Parts() []Part {
	var parts []Part
	for _, phase := range s.Phases {
		parts = append(parts, Part{ID: s.ID + "/" + phase.Name, Phase: phase})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		l, id := s.Loads[name], s.ID+"/"+name
		parts = append(parts, Part{ID: id, Load: name})
		for _, phase := range s.Phases {
			if phase.To > l.Start && phase.From < l.Start+l.Duration {
				parts = append(parts, Part{id + "/" + phase.Name, name, phase})
			}
		}
	}
	return parts
}

// Whole returns the id of the scenario that a part belongs to, and any other id as it is.
func Whole(id string) string {
	whole, _, _ := strings.Cut(id, "/")
	return whole
}
