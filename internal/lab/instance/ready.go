package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// ErrRejected means that a server would not start with a configuration.
var ErrRejected = errors.New("did not accept its configuration")

const (
	// startPatience is how long a server that does no work may take to be ready.
	startPatience = 20 * time.Second
	// startLimit is for one that keeps working, as it does on a large zone.
	startLimit = 15 * time.Minute
)

// awaitReady waits for a server that was just started to answer, with every zone loaded.
func awaitReady(ctx context.Context, in server.Running, a *agent.Agent) error {
	config := in.Config
	name, question := in.Name(), in.Inside().Question(load.UDP, config.ReadyZone, dns.TypeSOA)
	question.Timeout = 200 * time.Millisecond
	var status agent.Status
	// zones is what Zones.Check last said, which is in the server's own words.
	var zones error
	ready := func(ctx context.Context) error {
		reply, err := a.Ask(ctx, question)
		if err == nil {
			checked := config.Zones.Check(ctx, a.Get)
			if ctx.Err() == nil {
				zones = checked
			}
			if errors.Is(checked, server.ErrZone) {
				return await.Final(checked)
			}
			// A user's own configuration may have no answer to the lab's question.
			if checked == nil && (reply.Rcode != dns.RcodeServerFailure || in.Kind.Enclosed) {
				return nil
			}
			err = errors.New("it answers SERVFAIL")
		}
		now, statusErr := a.Status(ctx)
		if statusErr == nil {
			status = now
		} else if ctx.Err() == nil {
			return await.Final(statusErr)
		}
		if status.Exit != "" {
			zones = nil
			return await.Final(errors.New(status.Exit))
		}
		return err
	}
	err := whileWorking(ctx, a, cmp.Or(config.ReadyWithin, startPatience), name+" to answer for "+config.ReadyZone, ready)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case status.DiskFull:
		return fmt.Errorf("starting %s in %s: %w", name, a.Name(), syscall.ENOSPC)
	case zones != nil:
		return fmt.Errorf("%s %w: %s", name, ErrRejected, config.Redact(zones.Error()))
	}
	said := config.Redact(strings.Join(status.Log, "\n    "))
	return fmt.Errorf("%s %w (%w). Its last lines:\n    %s", name, ErrRejected, err, said)
}

// whileWorking is await.Until, begun again for as long as the server kept working through its patience.
func whileWorking(
	ctx context.Context, a *agent.Agent, patience time.Duration, what string, check func(context.Context) error,
) error {
	for start := time.Now(); ; {
		began := time.Now()
		before, beforeErr := a.Client.Probe(ctx, agent.Probe{})
		err := await.Until(ctx, what, patience, check)
		if err == nil || time.Since(began) < patience || time.Since(start) > startLimit {
			return err
		}
		after, afterErr := a.Client.Probe(ctx, agent.Probe{})
		if beforeErr != nil || afterErr != nil || !worked(before, after) {
			return err
		}
	}
}

// worked allows for the CPU time that being asked takes, and for a cap that leaves a server little.
func worked(before, after record.Sample) bool {
	wanted := after.CPUSeconds - before.CPUSeconds + after.ThrottledSeconds - before.ThrottledSeconds
	return wanted > (after.AtSeconds-before.AtSeconds)/10
}
