package environment

import (
	"cmp"
	"fmt"
	"os"

	"github.com/goccy/go-yaml"
)

// Read reads an environment file, or with no path gives the usual lab. A runner, if given, replaces the file's.
func Read(path, runner string) (Environment, error) {
	var e Environment
	if path != "" {
		raw, err := os.ReadFile(path)
		if err != nil {
			return e, err
		}
		if err := yaml.UnmarshalWithOptions(raw, &e, yaml.Strict()); err != nil {
			return e, fmt.Errorf("%s: %w", path, err)
		}
	}
	usual := Kind
	if e.Load.Context != "" {
		usual = Cluster
	}
	e.Load.Runner = cmp.Or(runner, e.Load.Runner, usual)
	return e, nil
}
