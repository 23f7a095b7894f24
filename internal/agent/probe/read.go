//go:build linux

// Package probe reads a process's resources from its own cgroup and network namespace.
package probe

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"dnslab/internal/record"
)

// Reader reads the container that it runs in.
type Reader struct {
	// Root is "/" but in tests.
	Root string
}

// Request says what to read.
type Request struct {
	// CPUs are the cores that the process is pinned to.
	CPUs []int
	// PIDs are the processes whose resident memory is summed.
	PIDs []int
	// Sockets asks for the list of sockets, which walks the whole machine's table.
	Sockets bool
}

// Read takes a sample.
func (r Reader) Read(req Request) (record.Sample, error) {
	var s record.Sample
	// First, since rates are worked out from it and the time of the call.
	if err := r.cgroup(&s); err != nil {
		return s, fmt.Errorf("reading the cgroup: %w", err)
	}
	proc, err := procfs.NewFS(filepath.Join(r.Root, "proc"))
	if err != nil {
		return s, err
	}
	s.RSSBytes = resident(proc, req.PIDs)
	s.Conntrack, s.ConntrackMax = r.Conntrack()
	err = errors.Join(cores(proc, req.CPUs, &s), traffic(proc, &s))
	if req.Sockets {
		err = errors.Join(err, r.sockets(&s))
	}
	return s, err
}

// Conntrack returns the entries of this network namespace and the limit, or zeros without the module.
func (r Reader) Conntrack() (count, limit int64) {
	count, _ = r.number("proc/sys/net/netfilter/nf_conntrack_count", "")
	limit, _ = r.number("proc/sys/net/netfilter/nf_conntrack_max", "")
	return count, limit
}

// OOMKills counts the container's processes that the kernel has killed for lack of memory.
func (r Reader) OOMKills() int64 {
	return r.sum("sys/fs/cgroup/memory.events", "oom_kill") + r.sum("sys/fs/cgroup/memory/memory.oom_control", "oom_kill")
}

// cgroup relies on the runtime mounting a container's own cgroup at /sys/fs/cgroup.
func (r Reader) cgroup(s *record.Sample) error {
	const memoryStat = "sys/fs/cgroup/memory.stat"
	for _, stat := range []string{"sys/fs/cgroup/cpu.stat", "sys/fs/cgroup/cpu/cpu.stat"} {
		s.Periods, s.ThrottledPeriods = s.Periods+r.sum(stat, "nr_periods"), s.ThrottledPeriods+r.sum(stat, "nr_throttled")
	}
	usedUS, err := r.number("sys/fs/cgroup/cpu.stat", "usage_usec")
	if err == nil {
		// Without the cpu controller there is no throttling to report.
		throttledUS, _ := r.number("sys/fs/cgroup/cpu.stat", "throttled_usec")
		s.CPUSeconds, s.ThrottledSeconds = float64(usedUS)/1e6, float64(throttledUS)/1e6
		s.QuotaCores = r.quota("sys/fs/cgroup/cpu.max")
		s.UserSeconds = float64(r.sum("sys/fs/cgroup/cpu.stat", "user_usec")) / 1e6
		s.SystemSeconds = float64(r.sum("sys/fs/cgroup/cpu.stat", "system_usec")) / 1e6
		s.MemoryBytes, err = r.number("sys/fs/cgroup/memory.current", "")
		// Before Linux 5.18 there is no sum, only these parts of it.
		s.KernelBytes = cmp.Or(r.sum(memoryStat, "kernel"), r.sum(memoryStat, "slab_reclaimable", "slab_unreclaimable", "kernel_stack", "pagetables", "percpu")) +
			r.sum(memoryStat, "sock")
		return err
	}
	usedNS, err := r.number("sys/fs/cgroup/cpuacct/cpuacct.usage", "")
	if err != nil {
		return err
	}
	throttledNS, _ := r.number("sys/fs/cgroup/cpu/cpu.stat", "throttled_time")
	s.CPUSeconds, s.ThrottledSeconds = float64(usedNS)/1e9, float64(throttledNS)/1e9
	s.QuotaCores = r.quota("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "sys/fs/cgroup/cpu/cpu.cfs_period_us")
	// These are in hundredths of a second. Older kernels get the finer usage_user and usage_sys wrong.
	s.UserSeconds = float64(r.sum("sys/fs/cgroup/cpuacct/cpuacct.stat", "user")) / 100
	s.SystemSeconds = float64(r.sum("sys/fs/cgroup/cpuacct/cpuacct.stat", "system")) / 100
	s.MemoryBytes, err = r.number("sys/fs/cgroup/memory/memory.usage_in_bytes", "")
	s.KernelBytes = r.sum("sys/fs/cgroup/memory/memory.kmem.usage_in_bytes", "") + r.sum("sys/fs/cgroup/memory/memory.kmem.tcp.usage_in_bytes", "")
	return err
}

// quota reads files that hold a quota and its period, and gives them in cores. With no limit it is zero.
func (r Reader) quota(names ...string) float64 {
	var text []byte
	for _, name := range names {
		part, _ := os.ReadFile(filepath.Join(r.Root, name))
		text = append(text, part...)
	}
	var quota, period float64
	if _, err := fmt.Sscan(string(text), &quota, &period); err != nil {
		return 0
	}
	return max(0, quota/period)
}

// sum adds up those of a file's figures that this kernel has.
func (r Reader) sum(name string, keys ...string) (total int64) {
	for _, key := range keys {
		n, _ := r.number(name, key)
		total += n
	}
	return total
}

// number reads a file that holds one number, or with a key, lines of keys and numbers.
func (r Reader) number(name, key string) (int64, error) {
	text, err := os.ReadFile(filepath.Join(r.Root, name))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 0 && (key == "" || fields[0] == key) {
			return strconv.ParseInt(fields[len(fields)-1], 10, 64)
		}
	}
	return 0, fmt.Errorf("/%s has no figure %s", name, key)
}

func cores(proc procfs.FS, cpus []int, s *record.Sample) error {
	stat, err := proc.Stat()
	for _, n := range cpus {
		cpu := stat.CPU[int64(n)]
		s.Cores.BusySeconds += cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
		s.Cores.IdleSeconds += cpu.Idle + cpu.Iowait
		s.Cores.StealSeconds += cpu.Steal
		s.Cores.SoftIRQSeconds += cpu.SoftIRQ
	}
	// A tick cannot interrupt a hard interrupt, so only a kernel with IRQ_TIME_ACCOUNTING counts any time in them.
	s.SoftIRQUncharged = stat.CPUTotal.IRQ > 0
	return err
}

func traffic(proc procfs.FS, s *record.Sample) error {
	self, err := proc.Self()
	if err != nil {
		return err
	}
	links, linksErr := self.NetDev()
	delete(links, "lo")
	total := links.Total()
	s.PacketsIn, s.PacketsOut = int64(total.RxPackets), int64(total.TxPackets)
	s.BytesIn, s.BytesOut = int64(total.RxBytes), int64(total.TxBytes)
	snmp, snmpErr := self.Snmp()
	if drops := snmp.Udp.RcvbufErrors; drops != nil {
		s.UDPDrops = int64(*drops)
	}
	netstat, netstatErr := self.Netstat()
	if drops := netstat.ListenDrops; drops != nil {
		s.ListenDrops = int64(*drops)
	}
	return errors.Join(linksErr, snmpErr, netstatErr)
}

// resident adds up the memory of some processes. Forks of one program, such as NSD's, share their zones,
// which count once.
func resident(proc procfs.FS, pids []int) (bytes int64) {
	byProgram := map[string][]procfs.Proc{}
	for _, pid := range pids {
		// A process that has just ended holds no memory.
		if p, err := proc.Proc(pid); err == nil {
			program, _ := p.Executable()
			byProgram[program] = append(byProgram[program], p)
		}
	}
	for program, forks := range byProgram {
		var shared uint64
		for _, p := range forks {
			// Telling the pages apart means walking them, which is too dear to do where none are shared.
			if len(forks) == 1 || program == "" {
				stat, _ := p.Stat()
				bytes += int64(stat.ResidentMemory())
				continue
			}
			pages, _ := p.ProcSMapsRollup()
			bytes += int64(pages.PrivateClean + pages.PrivateDirty)
			shared = max(shared, pages.SharedClean+pages.SharedDirty)
		}
		bytes += int64(shared)
	}
	return bytes
}
