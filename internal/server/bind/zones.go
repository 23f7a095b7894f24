package bind

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/server"
)

// Zones is for named in any role.
var Zones = server.Zones{
	Failure: regexp.MustCompile(`not loaded due to errors|rpz: \S+: reload done: [^s]`),
	Pending: pending,
}

// policyStep is logged as named begins and ends the table of a policy zone, which takes effect only then.
var policyStep = regexp.MustCompile(`rpz: (\S+): reload (start|done)`)

func pending(ctx context.Context, get server.Get, log string) ([]string, error) {
	body, err := get(ctx, channel+"zones")
	if err != nil {
		return nil, err
	}
	var status struct {
		Views map[string]struct {
			Zones []struct {
				Name, Type string
				Serial     *int64
			}
		}
	}
	if err := json.Unmarshal(body, &status); err != nil {
		return nil, fmt.Errorf("reading BIND's list of zones: %w", err)
	}
	unloaded := map[string]bool{}
	for _, step := range policyStep.FindAllStringSubmatch(log, -1) {
		unloaded[step[1]] = step[2] == "start"
	}
	maps.DeleteFunc(unloaded, func(_ string, begun bool) bool { return !begun })
	for _, view := range status.Views {
		for _, z := range view.Zones {
			// A static stub has no SOA record, and so never a serial.
			if z.Serial == nil && z.Type != "static-stub" {
				unloaded[z.Name] = true
			}
		}
	}
	if len(unloaded) == 0 && !strings.Contains(log, "all zones loaded") {
		return []string{"all its zones"}, nil
	}
	return slices.Sorted(maps.Keys(unloaded)), nil
}
