package metric

import (
	"slices"

	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// Split says where a process's CPU time went. Its parts add up to CPU.UsedCores.
type Split struct {
	UserCores   float64 `json:"user_cores"`
	KernelCores float64 `json:"kernel_cores"`
	// SoftIRQCores is nil where it cannot be told. KernelCores then includes it, unless CPU.SoftIRQLeftOut.
	SoftIRQCores *float64 `json:"softirq_cores,omitempty"`
}

// KernelHoldsSoftIRQ reports whether the split's KernelCores is of both.
func (c *CPU) KernelHoldsSoftIRQ() bool { return c.Split.SoftIRQCores == nil && !c.SoftIRQLeftOut }

// MoveToSoftIRQ takes some of the kernel's part for softirqs, or all that there is.
func (s *Split) MoveToSoftIRQ(cores float64) {
	cores = min(cores, s.KernelCores)
	s.KernelCores, s.SoftIRQCores = s.KernelCores-cores, &cores
}

const (
	// leastSplitSeconds of CPU time are 10 to 100 ticks, by the kernel's build. Fewer say nothing.
	leastSplitSeconds = 0.1
	// mostOthers is how much other work its cores may do, as a share of a process's own, for their softirqs to
	// count as the process's.
	mostOthers = 0.25
)

// splitBetween divides what a process used, which the kernel times exactly, by the ticks that fell in each part.
// alone means that nothing else of the lab's was given its cores.
func splitBetween(c *CPU, first, last record.Sample, alone bool) *Split {
	// Taking the agent's ticks off can leave a part just under zero.
	user, system := max(0, last.UserSeconds-first.UserSeconds), max(0, last.SystemSeconds-first.SystemSeconds)
	if user+system < leastSplitSeconds {
		return nil
	}
	s := &Split{UserCores: c.ChargedCores() * user / (user + system)}
	s.KernelCores = max(0, c.UsedCores-s.UserCores)

	// A cgroup's system time holds the softirqs that ran on top of its tasks, but only a core counts them apart.
	softIRQ := last.Cores.SoftIRQSeconds - first.Cores.SoftIRQSeconds
	busy := last.Cores.BusySeconds - first.Cores.BusySeconds
	othersCores := c.Cores * c.OthersPercent / 100
	if alone && last.SoftIRQUncharged {
		s.MoveToSoftIRQ(c.UnchargedCores)
	} else if alone && othersCores <= mostOthers*c.UsedCores && softIRQ > 0 {
		s.MoveToSoftIRQ((c.UsedCores + othersCores) * unit.Fraction(softIRQ, busy))
	}
	return s
}

// alone reports whether a process shared its cores with no other of the trial, and with no other arm.
func (s *Stretch) alone(p record.Process) bool {
	pinned := 0
	count := func(other record.Process) {
		shared := func(cpu int) bool { return slices.Contains(p.CPUs, cpu) }
		if other.Machine == p.Machine && slices.ContainsFunc(other.CPUs, shared) {
			pinned++
		}
	}
	count(s.Generator)
	for _, server := range s.Servers {
		count(server)
	}
	return pinned <= 1 && s.Block == nil
}

// partPerAnswer makes a formula of one part of the server's CPU time, in microseconds for each answer.
func partPerAnswer(cores func(*CPU) float64) formula {
	return func(s *Stretch) float64 {
		c := s.Use().CPU
		if c == nil || c.Split == nil {
			return none
		}
		return s.perAnswer(1e6 * cores(c))
	}
}

func userCores(c *CPU) float64 { return c.Split.UserCores }

func kernelCores(c *CPU) float64 { return when(!c.KernelHoldsSoftIRQ(), c.Split.KernelCores) }

func softIRQCores(c *CPU) float64 {
	if c.Split.SoftIRQCores == nil {
		return none
	}
	return *c.Split.SoftIRQCores
}
