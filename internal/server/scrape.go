package server

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"dnslab/internal/record/counter"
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
			if counter.IsCount(value) {
				samples = append(samples, Sample{name, labels, value})
			}
		}
	}
	return samples, nil
}

// Assignments reads the numbers in lines of name=value.
func Assignments(text []byte) map[string]float64 {
	numbers := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		name, word, _ := strings.Cut(strings.TrimSpace(line), "=")
		if value, err := strconv.ParseFloat(word, 64); err == nil {
			numbers[name] = value
		}
	}
	return numbers
}
