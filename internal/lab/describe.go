package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/record"
)

// Describe records the machines, the lab's versions, its images and its files in a run.
func (k *Link) Describe(ctx context.Context, run *record.Run) error {
	l := k.lab
	generator, err := k.Pods.First(ctx)
	if err != nil {
		return err
	}
	run.Host, run.LoadHost = describeHost(k.Servers.Machine(), l.engine), record.Host{}
	run.Runner, run.Images = l.Environment.Load.Runner, map[string]string{}
	if run.Runner == environment.Cluster {
		run.LoadHost = describeHost(generator.Machine, nil)
	} else if l.engine != l.loadEngine {
		run.LoadHost = describeHost(generator.Machine, l.loadEngine)
	}
	for name, image := range k.State.Images {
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
	// No version shows an edit of the servers' files in a checkout.
	run.Digests["configuration"] = digest(dnslab.Files, "compose", "kind")
	// Not the addresses, which a cloud changes when it restarts the same machines.
	e := l.Environment
	layout := fmt.Appendln(nil, e.Apart(), max(1, e.Load.Nodes), e.Load.Context)
	run.Digests["environment"] = fmt.Sprintf("%x", sha256.Sum256(layout))
	versions, err := l.runner.Versions(ctx)
	maps.Copy(run.Versions, versions)
	run.Versions["docker"] = l.engine.System.ServerVersion
	return err
}

// describeHost gives only the processor and the tuning of a machine that has no engine to ask.
func describeHost(m agent.Machine, engine *docker.Engine) record.Host {
	h := record.Host{CPU: m.CPU, Cores: len(slices.Concat(m.Cores...)), Tuning: m.Tuning}
	if engine != nil {
		info := engine.System
		h.MemoryBytes, h.Arch, h.OS, h.Kernel, h.Cgroup = info.MemTotal, engine.Arch(), info.OperatingSystem, info.KernelVersion, "v"+info.CgroupVersion
	}
	return h
}
