package metric_test

import (
	"testing"

	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/catalog"
	"dnslab/internal/metric"
)

func TestEachRowHasItsOwnNameAndAKnownSource(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range metric.All {
		if seen[m.Name] {
			t.Errorf("%s has two rows", m.Name)
		}
		seen[m.Name] = true
		if m.Source != "" && metric.Actors[m.Source] == nil && kinds.All[m.Source] == nil {
			t.Errorf("%s comes from %s, which is no actor and no analysis", m.Name, m.Source)
		}
	}
}

func TestEveryActorsRecordCanBeRead(t *testing.T) {
	for kind := range catalog.Actors {
		if metric.Actors[kind] == nil || len(metric.From(kind)) == 0 {
			t.Errorf("the actor %s has no reader, or no metrics", kind)
		}
	}
}
