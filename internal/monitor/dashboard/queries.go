// Package dashboard describes the Grafana dashboards, and generates grafana/dashboards from that.
package dashboard

import (
	"strings"
	"time"
)

//go:generate go test -run TestFilesAreCurrent . -update

// Step is the finest step at which the dashboards ask Prometheus.
const Step = time.Second

const annotationTitle = "Scenarios"

var annotation = live("dnslab_trial_info")

// Query is one thing that a dashboard asks Prometheus.
type Query struct {
	// Dashboard is the dashboard's uid, and Title the panel's or the annotation's title.
	Dashboard, Title string
	// PromQL has its variables filled in. Send it as a range query over a run, at Step: most series
	// end with their trial, so an instant query afterwards finds nothing.
	PromQL string
}

// Queries lists what every panel and annotation asks.
func Queries() []Query {
	fill := strings.NewReplacer("$study", ".*", "$scenario", ".*", "$__interval", Step.String())
	var queries []Query
	for _, b := range boards {
		queries = append(queries, Query{b.uid(), annotationTitle, annotation})
		for _, p := range b.panels {
			for _, t := range p.targets {
				queries = append(queries, Query{b.uid(), p.title, fill.Replace(t.expr)})
			}
		}
	}
	return queries
}
