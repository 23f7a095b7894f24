// Package kinds lists the analyses that a study can name.
package kinds

import (
	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/derive/connections"
	"dnslab/internal/analysis/derive/dnssec"
	"dnslab/internal/analysis/derive/replicas"
	"dnslab/internal/analysis/derive/slope"
)

// All holds each kind under the name that studies use.
var All = map[string]derive.Kind{
	"slope":        slope.Kind,
	"connections":  connections.Kind,
	"replicas":     replicas.Kind,
	"algorithms":   dnssec.Algorithms,
	dnssec.FitKind: dnssec.Fit,
	"stages":       dnssec.Stages,
	"popularity":   dnssec.Popularity,
	"projection":   dnssec.Projection,
	"deployment":   dnssec.Deployment,
}
