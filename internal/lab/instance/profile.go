package instance

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/record"
	"dnslab/internal/server"
)

// perfScript samples every process of the server by the software clock, which a virtual machine has too.
// Debian's programs keep no frame pointers, so stacks are copied and unwound afterwards.
const perfScript = `
	pids=$(pgrep --delimiter , --session "$(cat /proc/1/root` + agent.Dir + `/server.pid)")
	perf record --quiet --no-buildid-cache --event cpu-clock --freq 997 --call-graph dwarf,32768 \
		--pid "$pids" --output /tmp/samples -- sleep "$0" || perf stat --event cpu-clock --pid "$pids" -- true
	perf script --input /tmp/samples --no-inline --fields ip,sym,dso`

// Profiler gets ready to sample a server's stacks, and returns what does so for a time.
func (s *Servers) Profiler(ctx context.Context, r server.Running) (func(context.Context, time.Duration) (record.Profile, error), error) {
	if r.Config.Stock {
		return nil, errors.New("the pods of a stock Deployment cannot be profiled")
	} else if port := r.Config.ProfilePort; port != 0 {
		return func(ctx context.Context, span time.Duration) (record.Profile, error) {
			url := fmt.Sprintf("http://%s:%d/debug/pprof/profile?seconds=%.0f", r.Inside().Host, port, span.Seconds())
			data, err := r.Agents[0].Get(ctx, url)
			if err != nil {
				return record.Profile{}, err
			}
			return foldPprof(data)
		}, nil
	} else if r.Kind.InPod() {
		return nil, errors.New("this server's configuration has no pprof, and perf cannot reach into a pod")
	}
	image, err := s.build(ctx, s.Store, "perf")
	return func(ctx context.Context, span time.Duration) (record.Profile, error) {
		run := []string{
			"run", "--rm", "--pull", "never", "--label", docker.Label + "=true", "--network", "none",
			"--pid", "container:" + r.Agents[0].Name(), "--cap-drop", "ALL", "--security-opt", "apparmor=unconfined",
		}
		// perf enters the server's mounts to read the names of its functions.
		for _, capability := range []string{"SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE", "SYSLOG", "IPC_LOCK", "DAC_READ_SEARCH"} {
			run = append(run, "--cap-add", capability)
		}
		output, err := s.Engine.Run(ctx, append(run, image, "sh", "-ec", perfScript, fmt.Sprint(span.Seconds()))...)
		if err != nil {
			return record.Profile{}, fmt.Errorf("perf could not run, which the host may forbid (kernel.perf_event_paranoid, or a rootless engine): %w", err)
		}
		return foldPerf(output), nil
	}, err
}

// fold writes a stack that is given from its innermost function.
func fold(frames []string) string {
	slices.Reverse(frames)
	return strings.Join(slices.Compact(frames), ";")
}

func foldPprof(data []byte) (record.Profile, error) {
	p, err := profile.ParseData(data)
	if err != nil {
		return record.Profile{}, fmt.Errorf("reading CoreDNS's profile: %w", err)
	}
	stacks := map[string]int{}
	for _, sample := range p.Sample {
		var frames []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				frames = append(frames, path.Base(line.Function.Name))
			}
		}
		stacks[fold(frames)] += int(sample.Value[0])
	}
	return record.Profile{Tool: "pprof", Stacks: stacks}, nil
}

// foldPerf reads lines of "ADDRESS FUNCTION (FILE)", with an empty one after each sample. A function
// with no name goes by its file, and the kernel's are marked.
func foldPerf(output string) record.Profile {
	stacks := map[string]int{}
	for sample := range strings.SplitSeq(output, "\n\n") {
		var frames []string
		for line := range strings.Lines(sample) {
			_, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
			cut := strings.LastIndex(rest, " (")
			if cut < 0 {
				continue
			}
			function, file := rest[:cut], path.Base(strings.Trim(rest[cut:], " ()[]"))
			switch {
			case function == "[unknown]":
				function = "[" + file + "]"
			case file == "kernel.kallsyms":
				function += record.InKernel
			}
			frames = append(frames, function)
		}
		if frames != nil {
			stacks[fold(frames)]++
		}
	}
	return record.Profile{Tool: "perf", Stacks: stacks}
}
