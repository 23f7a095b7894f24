package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/record"
	"dnslab/internal/x/stall"
)

// statusLimit is how long an agent that has no load to carry may take to say how it is.
const statusLimit = 10 * time.Second

// vitals is how one agent was before and after a trial.
type vitals struct {
	*agent.Agent
	// server is empty for the agent of a load or an actor.
	server   string
	cpuLimit float64

	before, after agent.Status
	// err is why after could not be read.
	err error
	// answered is when before had come, and asked when after was asked for.
	answered, asked time.Time
}

// guard runs a trial's work, and fails it if any agent or server was not there throughout. It returns the
// cause, in place of the errors that follow from it.
func (r *Series) guard(ctx context.Context, up *Setup, t *record.Trial, work func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	own, all := stall.Watch(ctx), up.vitals()
	err := askEach(ctx, all, func(ctx context.Context, v *vitals) {
		v.before, v.err = v.Status(ctx)
		v.answered = time.Now()
	})
	if err != nil {
		return err
	}
	if err = work(); ctx.Err() != nil {
		return ctx.Err()
	}
	lost := askEach(ctx, all, func(ctx context.Context, v *vitals) {
		v.asked = time.Now()
		if v.after, v.err = v.Status(ctx); v.err != nil {
			v.after = v.before
		}
	})
	_, paused := own.Read()
	var engine error
	if lost != nil {
		// An engine that stops ends the servers' containers well before a node.
		engine = r.Host.Ping(ctx)
	}
	fault, cause := diagnose(all, paused, engine)
	if cause != nil {
		t.Fault, err = fault, cause
	}
	for _, v := range all {
		// Of a server's replicas, the first that failed speaks for it.
		if v.server == "" || t.Servers[v.server].Exit != "" {
			continue
		}
		stored := t.Servers[v.server]
		if fault == record.FaultServer {
			stored.Exit = v.exit()
		}
		// BIND logs the names whose look-ups loop, hang or take too many queries. A user's own configuration may log anything.
		if !up.Zone.Private && !up.Servers[0].Kind.Enclosed {
			stored.Log = v.after.Log
		}
		t.Servers[v.server] = stored
	}
	return err
}

// vitals leaves out an actor beside a server, which shares that server's fate.
func (up *Setup) vitals() (all []*vitals) {
	for _, s := range up.Servers {
		for _, replica := range s.Agents {
			all = append(all, &vitals{Agent: replica, server: s.Kind.Name, cpuLimit: s.Config.CPULimit})
		}
	}
	for _, sender := range up.senders() {
		all = append(all, &vitals{Agent: sender})
	}
	return all
}

// askEach returns the first error that an answer left in its vitals.
func askEach(ctx context.Context, all []*vitals, ask func(context.Context, *vitals)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, statusLimit, agent.ErrSilent)
	defer cancel()
	var asking errgroup.Group
	for _, v := range all {
		asking.Go(func() error {
			ask(ctx, v)
			return v.err
		})
	}
	return asking.Wait()
}

// paused is how long the agent stood still. On another machine, its clocks may have done so too.
func (v *vitals) paused() time.Duration {
	least := stall.Shortest
	if v.cpuLimit > 0 {
		// The agent waits for the same quota as its server.
		least = max(least, time.Duration(float64(least)/(4*v.cpuLimit)))
	}
	paused := max(v.after.Paused-v.before.Paused, v.asked.Sub(v.answered)-(v.after.Elapsed-v.before.Elapsed))
	if v.err != nil || paused < least {
		return 0
	}
	return paused.Round(time.Second)
}

// exit says what became of a server that did not run throughout.
func (v *vitals) exit() string {
	switch {
	case errors.Is(v.err, agent.ErrSilent):
		return "frozen with its container"
	case v.err != nil:
		return "its container or pod ended"
	case v.after.Exit == "" && v.paused() > 0:
		return fmt.Sprintf("frozen with its container for %v", v.paused())
	}
	return v.after.Exit
}

// diagnose names the first cause that applies. What strikes the whole lab comes before what it does
// to a server, but a server that is known to have ended is never passed over.
func diagnose(all []*vitals, ownPause time.Duration, engine error) (record.Fault, error) {
	var v *vitals
	some := func(applies func(*vitals) bool) bool {
		i := slices.IndexFunc(all, applies)
		if i >= 0 {
			v = all[i]
		}
		return i >= 0
	}
	switch {
	case some(func(v *vitals) bool { return v.after.DiskFull }):
		return record.FaultDisk, fmt.Errorf("in %s: %w", v.Name(), syscall.ENOSPC)
	case some(func(v *vitals) bool { return v.server != "" && v.after.Exit != "" }):
	case engine != nil:
		return record.FaultLab, engine
	case ownPause > 0:
		return record.FaultPause, fmt.Errorf("the host slept, or dnslab was stopped, for %v", ownPause.Round(time.Second))
	case some(func(v *vitals) bool { return v.server == "" && v.paused() > 0 }):
		return record.FaultPause, fmt.Errorf("%s stood still for %v: its host slept, or it was stopped", v.Name(), v.paused())
	case some(func(v *vitals) bool { return v.server == "" && v.err != nil }):
		return record.FaultLab, fmt.Errorf("%s was lost: it was deleted or frozen, or its node or engine stopped or was cut off", v.Name())
	case some(func(v *vitals) bool { return v.server != "" && v.exit() != "" }):
	default:
		return "", nil
	}
	return record.FaultServer, fmt.Errorf("%s failed during the trial (%s)", v.server, v.exit())
}

var (
	// fileError is how an engine or an agent, whose errors come as text, says that a file found no room.
	fileError = regexp.MustCompile(`\b(?:write|open|openat|mkdir|mkdirat|sync|close|rename|link|symlink|truncate) ` +
		`([^:\n]+): (?:copy_file_range: )?(?:` + syscall.ENOSPC.Error() + `|` + syscall.EDQUOT.Error() + `)`)
	kernelFile = regexp.MustCompile(`^/(?:sys|proc)/`)
)

// DiskFull reports whether an error comes from a full disk or quota. The kernel gives the same errors
// when it runs out of inotify watches, keyrings, namespaces or cgroups, so their words prove nothing:
// either a file could not be written, or an agent has measured its disk.
func DiskFull(err error) bool {
	if err == nil {
		return false
	}
	if match := fileError.FindStringSubmatch(err.Error()); match != nil {
		return !kernelFile.MatchString(match[1])
	}
	noRoom := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	return noRoom && !errors.As(err, new(*os.SyscallError))
}
