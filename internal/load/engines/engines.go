// Package engines registers the load engines.
package engines

import (
	"dnslab/internal/load"
	"dnslab/internal/load/dnsperf"
	"dnslab/internal/load/flame"
	"dnslab/internal/load/native"
)

// All holds every engine by the name that studies and flags use.
var All = map[string]load.Engine{
	"dnsperf": dnsperf.Engine{},
	"flame":   flame.Engine{},
	"native":  native.Engine{},
}

// Distortion says what the named engine got wrong about a load.
func Distortion(spec load.Spec, o load.Outcome, path load.Path) load.Distortion {
	if engine, ok := All[spec.Engine].(load.Distorter); ok {
		return engine.Distortion(spec.Shape, o, path)
	}
	return load.Distortion{}
}
