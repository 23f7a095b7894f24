// Package stall notices when a process has stood still: its host slept, or it was stopped or frozen.
package stall

import (
	"context"
	"sync"
	"syscall"
	"time"

	"dnslab/internal/x/await"
)

const (
	// Shortest is the shortest pause that counts. A busy host makes shorter ones, which are noise.
	Shortest = 2 * time.Second
	beat     = 100 * time.Millisecond
)

// Clock adds up the pauses of this process.
type Clock struct {
	mu          sync.Mutex
	first, last reading
	paused      time.Duration
}

// reading holds the wall clock, the monotonic one and the process's CPU time.
type reading struct{ wall, steady, cpu time.Duration }

var epoch = time.Now()

func read() reading {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for wrong arguments.
	now := time.Now()
	return reading{time.Duration(now.UnixNano()), now.Sub(epoch), time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
}

// Watch starts a clock, which runs until the context ends.
func Watch(ctx context.Context) *Clock {
	now := read()
	c := &Clock{first: now, last: now}
	go func() {
		for ticks := time.Tick(beat); await.Event(ctx, ticks); {
			c.Read()
		}
	}()
	return c
}

// Read returns the time since Watch, and how much of it was pauses.
func (c *Clock) Read() (elapsed, paused time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := read()
	c.paused += between(c.last, now)
	c.last = now
	return now.steady - c.first.steady, c.paused
}

func between(last, now reading) time.Duration {
	gap := now.steady - last.steady
	// The monotonic clock stands still while the host sleeps, and the wall clock does not.
	if slept := now.wall - last.wall - gap; slept >= Shortest {
		return slept + gap
	}
	// A process that used the CPU was only too busy to look at its clock.
	if gap >= Shortest && now.cpu-last.cpu < gap/10 {
		return gap
	}
	return 0
}
