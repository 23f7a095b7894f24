package external

import (
	"errors"
	"fmt"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/x/check"
)

// CheckPhases refuses phases, which are no part of a shape.
func CheckPhases(program string, spec load.Spec) error {
	if len(spec.Phases) == 0 {
		return nil
	}
	return fmt.Errorf("%s does not say when a lost query was sent, so it cannot tally phases: use the native engine", program)
}

// Check validates a shape, and names all in it that the program cannot do: the given refusals, and what
// neither dnsperf nor Flamethrower has. Each follows the program's name in a sentence.
func Check(program string, s load.Shape, refusals check.Notes) error {
	if err := s.Validate(); err != nil {
		return err
	}
	refuse := refusals.If
	refuse(s.Transport == load.DoQ || s.Transport == load.DoH3, "does not speak %s", s.Transport)
	refuse(s.Replay != nil, "cannot replay a capture or synthetic clients")
	refuse(s.Arrivals == "poisson", "cannot send with poisson arrivals")
	refuse(s.Batch != 0, "cannot send in batches of a set size (batch)")
	refuse(s.Pipeline != 0, "cannot cap the queries outstanding on one connection (pipeline)")
	refuse(s.Lifetime != 0 || s.IdleTimeout != 0, "cannot close a connection by its age (lifetime, idle_timeout)")
	refuse(s.HoldIdle, "cannot hold connections idle (hold_idle)")
	refuse(s.Stub, "cannot ask as a stub resolver does (stub)")
	refuse(s.RandomLabel, "cannot put a random label in front of each name (random_label)")
	refuse(s.ReconnectAt != 0, "cannot reopen its connections at a set time (reconnect_at)")
	refuse(s.RD != nil && !*s.RD || s.CD != nil && *s.CD || s.Cookies != nil && *s.Cookies || s.Subnet != "" && s.Subnet != load.NoSubnet,
		"cannot set the flags or options of a query (rd, cd, cookies, subnet)")
	refuse(s.HTTP1 || s.PlainHTTP, "speaks DoH only as HTTP/2 over TLS (http1, plain_http)")
	refuse(s.Resume, "cannot resume TLS sessions (resume)")
	refuse(s.Warmup.Std()%time.Second != 0,
		"reports once a second, so it cannot set apart a warmup that is not whole seconds")
	var problems []error
	for _, reason := range refusals {
		problems = append(problems, fmt.Errorf("%s %s: use the native engine", program, reason))
	}
	return errors.Join(problems...)
}
