// Package runners registers the runners.
package runners

import (
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/runner"
	"dnslab/internal/lab/runner/cluster"
	"dnslab/internal/lab/runner/kind"
	"dnslab/internal/lab/runner/plain"
)

// All makes each runner, by its name in an environment file. Making one touches nothing.
var All = map[string]func(runner.Site) runner.Runner{
	environment.Kind:    kind.New,
	environment.Docker:  plain.New,
	environment.Cluster: cluster.New,
}
