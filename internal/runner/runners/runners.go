// Package runners registers the runners.
package runners

import (
	"dnslab/internal/environment"
	"dnslab/internal/runner"
	"dnslab/internal/runner/cluster"
	"dnslab/internal/runner/kind"
	"dnslab/internal/runner/plain"
)

// All makes each runner, by its name in an environment file. Making one touches nothing.
var All = map[string]func(runner.Site) runner.Runner{
	environment.Kind:    kind.New,
	environment.Docker:  plain.New,
	environment.Cluster: cluster.New,
}
