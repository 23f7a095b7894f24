package run

import (
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/lab"
	"dnslab/internal/lab/runner"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/server/coredns"
)

// harmless are the Corefile's plugins and options that name no server and read no other Corefile.
var harmless = strings.Fields(`any bufsize cache cancel chaos debug errors loadbalance log minimal nsid whoami
	success denial prefetch serve_stale servfail disable keepttl class consolidate
	except expire force_tcp prefer_udp health_check max_concurrent max_fails policy`)

// refuseWaysOut refuses, where the pods are not sealed, a scenario whose own lines could send CoreDNS's
// queries elsewhere. Every other server is sealed on its own host.
func refuseWaysOut(s plan.Scenario) error {
	settings, err := server.Decode[coredns.Settings](coredns.Server{}, s.Servers[runner.CoreDNS])
	if err != nil {
		return err
	}
	for line := range strings.Lines(settings.Plugins + "\n" + settings.Forward) {
		line = strings.TrimSpace(line)
		if line == "" || line == "}" || line[0] == '#' {
			continue
		}
		// After a brace, a line may go on with another plugin.
		hasBrace := strings.ContainsAny(strings.TrimSuffix(line, " {"), "{}")
		if hasBrace || !slices.Contains(harmless, strings.Fields(line)[0]) {
			return fmt.Errorf("%w, and the Corefile's line %q could send queries outside: remove it, or %s",
				lab.ErrUnsealed, line, lab.SealedInstead)
		}
	}
	return nil
}
