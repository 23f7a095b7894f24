package lab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/moby/moby/api/types/system"

	"dnslab/internal/x/command"
)

// Fact is a line of a bug report.
type Fact struct{ Name, Value string }

// Facts lists what a bug report needs. Each is picked by name, and none holds an address, a path, a user or an error's text.
func (l *Lab) Facts(ctx context.Context) []Fact {
	e := l.Environment
	facts := []Fact{
		{"Client", fmt.Sprintf("%s/%s, %s, root: %v", runtime.GOOS, runtime.GOARCH, runtime.Version(), os.Geteuid() == 0)},
		{"Runner", fmt.Sprintf("%s, nodes: %d, apart from the servers: %v", e.Load.Runner, max(1, e.Load.Nodes), e.Apart())},
	}
	for _, plugin := range []string{"compose", "buildx"} {
		version, _ := command.Run(ctx, "docker", plugin, "version")
		facts = append(facts, Fact{"docker " + plugin, cmp.Or(version, "does not work")})
	}
	for _, name := range []string{"net.core.rmem_default", "net.core.rmem_max", "net.core.wmem_max", "net.ipv4.tcp_congestion_control",
		"fs.inotify.max_user_instances", "net.netfilter.nf_conntrack_max"} {
		if text, err := os.ReadFile(sysctlPath(name)); err == nil {
			facts = append(facts, Fact{name, strings.TrimSpace(string(text))})
		}
	}
	parts, err := l.Parts(ctx)
	if err != nil {
		return append(facts, Fact{"Engine", "none answers"})
	}
	for _, engine := range l.engines() {
		facts = append(facts, engineFacts(engine.System)...)
	}
	for _, part := range parts {
		facts = append(facts, Fact{part.Name, part.Status})
	}
	return facts
}

func engineFacts(info system.Info) []Fact {
	firewall := "iptables"
	if info.FirewallBackend != nil {
		firewall = info.FirewallBackend.Driver
	}
	var security []string
	for _, option := range info.SecurityOptions {
		// The rest may be the path of a profile.
		name, _, _ := strings.Cut(strings.TrimPrefix(option, "name="), ",")
		security = append(security, name)
	}
	return []Fact{
		{"Engine", fmt.Sprintf("Docker %s on %s, Linux %s, %s", info.ServerVersion, info.OperatingSystem, info.KernelVersion, info.Architecture)},
		{"  Size", fmt.Sprintf("%d cores, %.1f GB of memory", info.NCPU, float64(info.MemTotal)/gigabyte)},
		{"  Control groups", fmt.Sprintf("v%s, driver %s", info.CgroupVersion, info.CgroupDriver)},
		{"  Storage", info.Driver},
		{"  Firewall", firewall},
		{"  Security", strings.Join(security, ", ")},
		{"  Other", fmt.Sprintf("snap: %v, proxy: %v", strings.HasPrefix(info.DockerRootDir, "/var/snap/"), info.HTTPProxy+info.HTTPSProxy != "")},
	}
}
