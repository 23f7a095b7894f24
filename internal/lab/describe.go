package lab

import (
	"context"
	"maps"
	"slices"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/record"
)

// Describe records the machines, the lab's versions and its images in a run.
func (l *Link) Describe(ctx context.Context, run *record.Run) error {
	generator, err := l.Generator(ctx, "native")
	if err != nil {
		return err
	}
	run.Host, run.Runner, run.LoadHost = describeHost(l.Machine, l.engine), l.Environment.Load.Runner, record.Host{}
	if run.Runner == environment.Cluster {
		run.LoadHost = describeHost(generator.Machine, nil)
	} else if l.engine != l.loadEngine {
		run.LoadHost = describeHost(generator.Machine, l.loadEngine)
	}
	for name, image := range l.State.Images {
		for _, engine := range l.engines() {
			if run.Images[name] = engine.ImageID(ctx, image); run.Images[name] != "" {
				break
			}
		}
	}
	run.EditedFiles = map[string]string{}
	for name, edit := range dnslab.Edited {
		run.EditedFiles[name] = edit.SHA256
	}
	versions, err := l.runner.Versions(ctx)
	maps.Copy(run.Versions, versions)
	run.Versions["docker"] = l.engine.System.ServerVersion
	return err
}

// describeHost gives only the processor of a machine that has no engine to ask.
func describeHost(m agent.Machine, engine *docker.Engine) record.Host {
	h := record.Host{CPU: m.CPU, Cores: len(slices.Concat(m.Cores...))}
	if engine != nil {
		info := engine.System
		h.MemoryBytes, h.Arch, h.OS, h.Kernel, h.Cgroup = info.MemTotal, engine.Arch(), info.OperatingSystem, info.KernelVersion, "v"+info.CgroupVersion
	}
	return h
}
