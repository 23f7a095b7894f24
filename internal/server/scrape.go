package server

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Sample is one series of a server's Prometheus metrics. A histogram's value is its count.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Scrape reads a page of Prometheus metrics.
func Scrape(ctx context.Context, get Get, url string) ([]Sample, error) {
	body, err := get(ctx, url)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("reading the metrics at %s: %w", url, err)
	}
	var samples []Sample
	for name, family := range families {
		for _, m := range family.GetMetric() {
			labels := map[string]string{}
			for _, pair := range m.GetLabel() {
				labels[pair.GetName()] = pair.GetValue()
			}
			// All but one of these are zero.
			value := m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetUntyped().GetValue() + float64(m.GetHistogram().GetSampleCount())
			// A gauge with nothing to report may say NaN.
			if isCount(value) {
				samples = append(samples, Sample{name, labels, value})
			}
		}
	}
	return samples, nil
}

// isCount keeps out NaN, and what could add up to infinity: JSON holds neither, so the trial would be lost.
func isCount(value float64) bool { return math.Abs(value) < 1e30 }

// Rename adds a server's own figures to c under the keys that names gives them. A figure that is
// missing is an error, so that one which a later version renames does not read as zero.
func (c Counters) Rename(own map[string]float64, names map[string]string) error {
	for name, key := range names {
		value, found := own[name]
		if !found || !isCount(value) {
			return fmt.Errorf("the server's statistics have no %s: check that the study's own lines leave them on", name)
		}
		c[key] += value
	}
	return nil
}
