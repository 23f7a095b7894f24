package coredns

import (
	"context"
	"regexp"
	"strings"

	"dnslab/internal/server"
)

var (
	zoneError = regexp.MustCompile(`\[WARNING\] plugin/(file|auto|hosts|secondary): `)
	// loaded holds what a plugin logs once it has a zone. The first says nothing of a folder that holds none,
	// and the second transfers its zone while CoreDNS already answers.
	loaded = []struct{ plugin, says string }{{"auto", "Inserting zone"}, {"secondary", "Transferred: "}}
)

// Zones is for a CoreDNS that has the user's own lines.
func Zones(plugins string) server.Zones {
	pending := func(_ context.Context, _ server.Get, log string) (zones []string, _ error) {
		for _, l := range loaded {
			uses := regexp.MustCompile(`(?m)^\s*`+l.plugin+`\s`).FindAllString(plugins, -1)
			if strings.Count(log, l.says) < len(uses) {
				zones = append(zones, "a zone for the plugin "+l.plugin)
			}
		}
		return zones, nil
	}
	return server.Zones{Failure: zoneError, Pending: pending}
}
