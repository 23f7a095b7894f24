package delay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Line is a running delay. A network namespace has one at a time.
type Line struct {
	stopping atomic.Bool
	holding  errgroup.Group
	stats    Stats
}

// Start delays packets until Stop. If the process dies they flow as before, and the next Start
// replaces the rules that it left.
func Start(ctx context.Context, c Config) (*Line, error) {
	if c.RTT < 0 || c.RTT == 0 && c.Loss <= 0 || c.RTT > MaxRTT {
		return nil, fmt.Errorf("the round-trip time is %s: it must be above 0 and at most %s", c.RTT, MaxRTT)
	}
	if len(c.From) == 0 || slices.ContainsFunc(c.From, func(p netip.Prefix) bool { return !p.Addr().Is4() }) {
		return nil, fmt.Errorf("a delay needs the IPv4 addresses of its hosts, and was given %v", c.From)
	}
	q, err := openQueue()
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EBUSY) {
		return nil, fmt.Errorf("opening the packet queue: %w: that takes root, and no other delay may be running", err)
	} else if err != nil {
		return nil, fmt.Errorf("opening the packet queue: %w: the kernel needs the module nfnetlink_queue", err)
	}
	l := new(Line)
	l.holding.Go(func() error {
		// Closing at once lets packets pass even if hold has failed.
		defer q.close()
		return l.hold(q, c)
	})
	if err := setRules(ctx, c); err != nil {
		_, _ = l.Stop() // the first error says more
		return nil, fmt.Errorf("%w: the kernel needs iptables' raw table and its NFQUEUE target", err)
	}
	return l, nil
}

// Lift lets further packets pass. Those that are held still wait for their time.
func (*Line) Lift() error { return setRules(context.Background(), Config{}) }

// Stop passes on what is still held. An error means that packets may have gone without their delay.
func (l *Line) Stop() (Stats, error) {
	cleared := l.Lift()
	l.stopping.Store(true)
	err := l.holding.Wait()
	return l.stats, errors.Join(err, cleared)
}

// hold releases each packet when its time has come.
func (l *Line) hold(q *queue, c Config) error {
	claimThread(c.CPUs)
	type packet struct {
		id  uint32
		due time.Time
	}
	var held []packet
	var ids, lost []uint32
	for {
		stopping := l.stopping.Load()
		var err error
		if ids, err = q.arrivals(ids[:0]); err != nil {
			return fmt.Errorf("reading the packet queue: %w", err)
		}
		now := time.Now()
		lost = lost[:0]
		for _, id := range ids {
			if c.Loss > 0 && rand.Float64() < c.Loss {
				lost = append(lost, id)
			} else {
				held = append(held, packet{id, now.Add(c.RTT)})
			}
		}
		for ids = ids[:0]; len(held) > 0 && len(ids) < batchSize && (stopping || !held[0].due.After(now)); held = held[1:] {
			ids = append(ids, held[0].id)
			if now.Sub(held[0].due) > max(c.RTT/10, time.Millisecond) {
				l.stats.Late++
			}
		}
		if err := cmp.Or(q.release(ids, verdictAccept), q.release(lost, verdictDrop)); err != nil {
			return fmt.Errorf("passing packets on: %w", err)
		}
		if l.stats.Lost += int64(len(lost)); c.RTT > 0 {
			l.stats.Delayed += int64(len(ids))
		}

		wait := 20 * time.Millisecond // to notice Stop
		if len(held) > 0 {
			wait = min(wait, time.Until(held[0].due))
		} else if stopping {
			l.stats.Dropped, err = q.dropped()
			return err
		}
		if wait > 0 && !stopping {
			q.await(wait)
		}
	}
}

// claimThread asks for a thread that wakes on time beside a busy generator. A refusal is no reason to
// stop, since Stats.Late shows its effect. The thread stays locked, so that it ends with its goroutine.
func claimThread(cpus []int) {
	runtime.LockOSThread()
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	_ = unix.SchedSetaffinity(0, &set)
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, -20)
}

// setRules makes these hosts the only ones whose packets are queued. The raw table comes before
// connection tracking, which would take a new flow's waiting packets for rival flows.
func setRules(ctx context.Context, c Config) error {
	const chain = "DNSLAB-DELAY"
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	rules := "*raw\n:" + chain + " - [0:0]\n"
	destinations := []string{""}
	if c.Ports != nil {
		destinations = nil
	}
	for _, port := range c.Ports {
		destinations = append(destinations, fmt.Sprint(" -p udp --dport ", port), fmt.Sprint(" -p tcp --dport ", port))
	}
	for _, only := range destinations {
		if c.To.IsValid() {
			only = " -d " + c.To.String() + only
		}
		for _, address := range c.From {
			rules += fmt.Sprintf("-A %s -s %s%s -j NFQUEUE --queue-num %d --queue-bypass\n", chain, address, only, queueNumber)
		}
	}
	// OUTPUT is for a host that is its own router.
	for _, hook := range []string{"PREROUTING", "OUTPUT"} {
		switch linked := exec.CommandContext(ctx, "iptables", "--wait", "-t", "raw", "-C", hook, "-j", chain).Run() == nil; {
		case len(c.From) > 0 && !linked:
			rules += "-I " + hook + " -j " + chain + "\n"
		case len(c.From) == 0 && linked:
			rules += "-D " + hook + " -j " + chain + "\n"
		}
	}
	restore := exec.CommandContext(ctx, "iptables-restore", "--wait", "--noflush")
	restore.Stdin = strings.NewReader(rules + "COMMIT\n")
	if output, err := restore.CombinedOutput(); err != nil {
		return fmt.Errorf("setting the delay's rules: %s", cmp.Or(strings.TrimSpace(string(output)), err.Error()))
	}
	return nil
}
