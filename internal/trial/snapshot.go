package trial

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"dnslab/internal/record"
)

// snapshot is all arms at one moment: their clocks, and what their watchers read.
type snapshot struct {
	clocks  map[*arm]time.Duration
	samples map[*watcher]record.Sample
}

// mark is an arm as it was before a sample.
type mark struct {
	arm
	records []record.Process
}

func (a *arm) mark() mark {
	return mark{*a, lo.Map(a.watchers, func(w *watcher, _ int) record.Process { return w.record })}
}

// rewind takes back the samples since a mark, so that their moments come again.
func (a *arm) rewind(to mark) {
	*a = to.arm
	for i, w := range a.watchers {
		w.record = to.records[i]
	}
}

// own gives a watcher's sample on the arm's clock, with what its cores did in the arm's turns. Its cgroup's
// counters stay as they are, and so include what little it does in the others' turns.
func (a *arm) own(w *watcher, now snapshot) record.Sample {
	from, to, sample := a.sampled.samples[w], now.samples[w], now.samples[w]
	sample.AtSeconds = a.at.Seconds()
	if len(w.record.Samples) == 0 {
		return sample
	}
	use := coreUse{cores: len(w.CPUs), seconds: sample.AtSeconds - a.sampled.clocks[a].Seconds()}
	for other, read := range now.samples {
		if other.sharesCores(w) {
			used := read.CPUSeconds - a.sampled.samples[other].CPUSeconds
			if use.ofAll += used; other.up == a.Setup {
				use.ofArm += used
			}
		}
	}
	if a.watchers[0].sharesCores(w) {
		use.between = to.AtSeconds - from.AtSeconds
		for other, at := range now.clocks {
			use.between -= (at - a.sampled.clocks[other]).Seconds()
		}
	}
	sample.Cores = w.record.Samples[len(w.record.Samples)-1].Cores
	sample.Cores.Add(use.inTurns(from, to))
	return sample
}

func (w *watcher) sharesCores(other *watcher) bool {
	return other.Agents[0].Machine.ID == w.Agents[0].Machine.ID && slices.Equal(other.CPUs, w.CPUs)
}

// coreUse is what is known of some cores between two samples of an arm.
type coreUse struct {
	cores int
	// seconds is the time of the arm's turns. ofArm and ofAll are the CPU time that it used, and all the arms.
	seconds, ofArm, ofAll float64
	// between is the time between turns, for the generator's cores. Passing a turn on keeps one of them busy.
	between float64
}

// inTurns says what the cores did in the arm's turns. Other work, steal and the softirqs that the kernel
// charges to no process count as spread evenly.
func (u coreUse) inTurns(from, to record.Sample) record.Cores {
	wall, steal := to.AtSeconds-from.AtSeconds, to.Cores.StealSeconds-from.Cores.StealSeconds
	between := max(0, u.between)
	if wall <= between {
		return record.Cores{}
	}
	busy := min(to.Cores.BusySeconds-from.Cores.BusySeconds,
		float64(u.cores)*wall-(to.Cores.IdleSeconds-from.Cores.IdleSeconds)-steal)
	others := max(0, busy-u.ofAll-between) * u.seconds / (wall - between)
	own := record.Cores{BusySeconds: u.ofArm + others, StealSeconds: steal * u.seconds / wall}
	own.IdleSeconds = max(0, float64(u.cores)*u.seconds-own.BusySeconds-own.StealSeconds)
	if to.SoftIRQUncharged {
		// They are in the other work, and must not be taken for it. An arm had more than its even part if
		// that leaves it more idle time than the cores had.
		more := max(0, own.IdleSeconds-(to.Cores.IdleSeconds-from.Cores.IdleSeconds))
		own.SoftIRQSeconds = more + (to.Cores.SoftIRQSeconds-from.Cores.SoftIRQSeconds)*u.seconds/(wall-between)
		own.BusySeconds, own.IdleSeconds = own.BusySeconds+more, own.IdleSeconds-more
	}
	return own
}
