package lab

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"golang.org/x/sys/unix"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/image"
	"dnslab/internal/lab/runner/kind"
	"dnslab/internal/x/command"
)

// Level is how a check came out.
type Level string

// A Warning lets the lab start. A Problem does not.
const (
	OK      Level = "ok"
	Warning Level = "warn"
	Problem Level = "FAIL"
)

// Check is one finding about the machine.
type Check struct {
	Level        Level
	Finding, Fix string
}

func (c Check) String() string {
	if c.Level == OK {
		return fmt.Sprintf("  %-4s %s", c.Level, c.Finding)
	}
	return fmt.Sprintf("  %-4s %s\n       %s", c.Level, c.Finding, c.Fix)
}

func check(good bool, otherwise Level, finding, fix string) Check {
	if good {
		otherwise = OK
	}
	return Check{otherwise, finding, fix}
}

const gigabyte = 1 << 30

// Doctor checks the engine and the machine under it. It changes nothing.
func (l *Lab) Doctor(ctx context.Context) []Check {
	if err := l.connect(ctx); err != nil && !l.lacksOwnEngine() {
		return []Check{{Problem, err.Error(), "Mend that, or servers.docker and load.docker in the environment file: see docs/elsewhere.md."}}
	} else if err != nil {
		return append(machineChecks(), Check{Problem, strings.SplitN(err.Error(), "\n", 2)[0],
			fmt.Sprintf("If you have Docker, start it. If not, %q installs it on Debian and Ubuntu; elsewhere install Docker Engine or Docker Desktop.", command.Self("up"))})
	}
	var checks []Check
	for _, engine := range l.engines() {
		found := engineChecks(engine.System)
		forKind := engine == l.loadEngine && l.Environment.Load.Runner == environment.Kind
		if forKind {
			found = append(found, kindChecks(engine.System)...)
		}
		if engine.Local() {
			need := uint64(8)
			if engine.ImageID(ctx, image.Base) != "" {
				need = 3
			}
			found = slices.Concat(found, diskCheck(engine.System.DockerRootDir, need), atLeast("net.core.rmem_max", 4<<20,
				"dnsdist and the miniature Internet get smaller buffers than they ask for, and drop bursts sooner."))
			if forKind {
				found = append(found, inotifyCheck(l.kindNodes(ctx))...)
			}
		}
		for _, c := range found {
			if l.engine != l.loadEngine {
				c.Finding = engine.Host + ": " + c.Finding
			}
			checks = append(checks, c)
		}
	}
	checks = append(checks, l.hostChecks(ctx)...)
	for _, plugin := range []struct {
		name    string
		missing Level
	}{{"compose", Problem}, {"buildx", Warning}} {
		_, err := command.Run(ctx, "docker", plugin.name, "version")
		finding := "docker " + plugin.name + " works"
		if err != nil {
			finding = "docker " + plugin.name + " does not work"
		}
		checks = append(checks, check(err == nil, plugin.missing, finding,
			"Install the plugin: docker-compose and docker-buildx on Debian 13, docker-compose-v2 and docker-buildx on Ubuntu."))
	}
	return checks
}

func engineChecks(info system.Info) []Check {
	major, _ := strconv.Atoi(strings.Split(info.ServerVersion, ".")[0])
	checks := []Check{
		// Before 26, the embedded resolver passes an internal network's queries to the outside (CVE-2024-29018).
		check(major >= 26, Problem, "Docker Engine "+info.ServerVersion,
			"The seal needs 26 or later. Upgrade it: dnslab never replaces an engine of yours."),
		check(info.OSType == "linux" && slices.Contains([]string{"x86_64", "aarch64"}, info.Architecture), Problem,
			info.OSType+" containers on "+info.Architecture, "The lab needs Linux containers on amd64 or arm64."),
		memoryCheck(uint64(info.MemTotal)),
		coresCheck(info.NCPU),
	}
	// A container would report the CPU time and memory of the whole login session as its server's.
	if info.CgroupDriver == "none" {
		checks = append(checks, Check{Problem, "The engine gives its containers no cgroups",
			"No runner can measure a server's CPU or memory there. A rootless engine needs cgroup v2 and systemd."})
	}
	return checks
}

// kindChecks find the engines that can run plain containers but no Kind node.
func kindChecks(info system.Info) (checks []Check) {
	if slices.Contains(info.SecurityOptions, "name=userns") {
		checks = append(checks, Check{Problem, "The engine remaps user namespaces", "A Kind node is privileged, which that rules out. " + kind.Instead + "."})
	}
	if slices.Contains(info.SecurityOptions, "name=rootless") && info.CgroupDriver != "none" {
		checks = append(checks, check(info.CgroupVersion == "2" && info.CPUSet && info.MemoryLimit, Problem,
			"A rootless engine on cgroup v"+info.CgroupVersion,
			"Kind needs cgroup v2 with cpu, cpuset, memory and pids delegated: set Delegate=yes for user@.service. "+kind.Instead+"."))
	}
	return checks
}

// machineChecks are those that need no engine, so that none is installed in vain.
func machineChecks() []Check {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	checks := append(diskCheck("/var/lib", 8), coresCheck(runtime.NumCPU()))
	if info, err := proc.Meminfo(); err == nil && info.MemTotalBytes != nil {
		checks = append(checks, memoryCheck(*info.MemTotalBytes))
	}
	return checks
}

// Some of what a machine is sold with is the kernel's, so the limits are a little under 2 and 4 GB.
func memoryCheck(bytes uint64) Check {
	level := Warning
	if bytes < 1.8*1e9 {
		level = Problem
	}
	return check(bytes >= 3.6*1e9, level, fmt.Sprintf("%.1f GB of memory", float64(bytes)/gigabyte),
		"The lab needs 2 GB to run and 4 GB to build. Raise it in Docker Desktop's Resources, in .wslconfig, or with a larger VM.")
}

func coresCheck(cores int) Check {
	return check(cores >= 2, Problem, fmt.Sprintf("CPU cores: %d", cores),
		"The server and the generator need a core each. Raise it in Docker Desktop's Resources, or use a larger VM.")
}

func diskCheck(dir string, needGB uint64) []Check {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return nil
	}
	free := stat.Bavail * uint64(stat.Bsize)
	return []Check{check(free >= needGB*gigabyte, Problem, fmt.Sprintf("%.1f GB free under %s", float64(free)/gigabyte, dir),
		fmt.Sprintf(`The lab needs %d GB. Free some: "docker system df" shows what Docker holds.`, needGB))}
}

// kindNodes counts the nodes that the load's engine will hold, those of the user's other clusters included.
func (l *Lab) kindNodes(ctx context.Context) int {
	_, others, _ := l.loadEngine.Containers(ctx)
	return max(1, l.Environment.Load.Nodes) + lo.CountBy(others, func(c container.Summary) bool {
		return c.Labels[docker.KindLabel] != "" && c.State == container.StateRunning
	})
}

// inotifyCheck holds that Linux's default of 128 is enough for one node, and asks for Kind's 512 for more.
func inotifyCheck(nodes int) []Check {
	return atLeast("fs.inotify.max_user_instances", lo.Ternary(nodes > 1, 512, 128), `A Kind node may fail with "too many open files".`)
}

// atLeast checks a setting of this machine's kernel, if it has that.
func atLeast(name string, want int, otherwise string) []Check {
	text, _ := os.ReadFile(sysctlPath(name))
	value, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil
	}
	return []Check{check(value >= want, Warning, fmt.Sprintf("%s is %d", name, value),
		fmt.Sprintf(`%s To raise it, run "sudo sysctl %s=%d".`, otherwise, name, want))}
}
