//go:build linux

package service

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"dnslab/internal/agent"
	"dnslab/internal/agent/probe"
)

func cpuSet(cpus []int) *unix.CPUSet {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return &set
}

// startOn starts a command on the given cores, since servers size their thread pools by what they see.
func startOn(cpus []int, cmd *exec.Cmd) error {
	if len(cpus) == 0 {
		return cmd.Start()
	}
	started := make(chan error)
	go func() {
		// A child inherits from the thread that forks it. Left locked, this thread ends with the goroutine.
		runtime.LockOSThread()
		if err := unix.SchedSetaffinity(0, cpuSet(cpus)); err != nil {
			started <- fmt.Errorf("moving to cores %v: %w", cpus, err)
			return
		}
		started <- cmd.Start()
	}()
	return <-started
}

// pin moves every thread of a process. It looks again until it finds none that is new.
func pin(pid int, cpus []int) error {
	moved := map[string]bool{}
	for found := true; found; {
		found = false
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
		for _, thread := range threads {
			if moved[thread] {
				continue
			}
			moved[thread], found = true, true
			tid, _ := strconv.Atoi(filepath.Base(thread))
			if err := unix.SchedSetaffinity(tid, cpuSet(cpus)); err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("moving process %d to cores %v: %w", pid, cpus, err)
			}
		}
	}
	return nil
}

// Pin moves the agent and its server to their cores.
func (a *Agent) Pin(p agent.Pinning, _ *agent.None) error {
	runtime.GOMAXPROCS(len(p.Agent))
	err := pin(os.Getpid(), p.Agent)
	if err == nil && len(p.Server) > 0 {
		for _, pid := range a.session().pids {
			err = errors.Join(err, pin(pid, p.Server))
		}
	}
	return err
}

// PinAll moves every process in sight.
func (a *Agent) PinAll(cpus []int, _ *agent.None) error {
	all, err := procfs.AllProcs()
	for _, p := range all {
		err = errors.Join(err, pin(p.PID, cpus))
	}
	return err
}

// speed ranks a CPU among the machine's. It is zero where the kernel does not say.
func speed(cpu int) int {
	for _, name := range []string{"cpufreq/cpuinfo_max_freq", "cpu_capacity"} {
		text, _ := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/%s", cpu, name))
		if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			return value
		}
	}
	return 0
}

// allowedCPUs asks for every core, and sees which the container may have. Its processes may all be pinned.
func allowedCPUs() (allowed unix.CPUSet, err error) {
	read := make(chan error)
	go func() {
		// Left locked, this thread ends with the goroutine.
		runtime.LockOSThread()
		var all unix.CPUSet
		all.Fill()
		read <- errors.Join(unix.SchedSetaffinity(0, &all), unix.SchedGetaffinity(0, &allowed))
	}()
	err = <-read
	return allowed, err
}

// Machine describes the machine, and the cores that the container may use.
func (a *Agent) Machine(_ agent.None, m *agent.Machine) error {
	allowed, coresErr := allowedCPUs()
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	tuning, tuningErr := probe.Reader{Root: "/"}.Tuning()
	var system unix.Sysinfo_t
	var files unix.Rlimit
	if err := errors.Join(coresErr, bootErr, tuningErr, unix.Sysinfo(&system), unix.Getrlimit(unix.RLIMIT_NOFILE, &files)); err != nil {
		return fmt.Errorf("reading what the machine has: %w", err)
	}
	m.MemoryBytes, m.OpenFiles = system.Totalram*uint64(system.Unit), files.Cur
	m.ID, m.Tuning = strings.TrimSpace(string(boot)), tuning
	index := map[string]int{}
	for cpu, left := 0, allowed.Count(); left > 0; cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		left--
		siblings, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu))
		i, known := index[string(siblings)]
		if !known || err != nil {
			i = len(m.Cores)
			index[string(siblings)] = i
			m.Cores = append(m.Cores, nil)
		}
		m.Cores[i] = append(m.Cores[i], cpu)
	}
	// Laptops mix fast and slow cores, and number the slow ones last.
	slices.SortStableFunc(m.Cores, func(a, b []int) int { return cmp.Compare(speed(a[0]), speed(b[0])) })
	// Arm kernels often name no model.
	m.CPU = "unnamed " + runtime.GOARCH + " processor"
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if info, err := proc.CPUInfo(); err == nil && len(info) > 0 && info[0].ModelName != "" {
			m.CPU = info[0].ModelName
		}
	}
	return nil
}
