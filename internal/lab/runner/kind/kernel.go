package kind

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// The kubelet sets these for the whole machine as it starts. The first two make it reboot on any kernel oops.
var kubeletSettings = []string{"kernel/panic", "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	"vm/overcommit_memory", "vm/panic_on_oom"}

// shieldKernel notes those settings, and returns a function that undoes what a new node did to them.
// The node does the writing, since it has the privilege. The built node never lets its kubelet at them.
func (r *Runner) shieldKernel(ctx context.Context) (undo func(context.Context)) {
	if r.node.Built != nil {
		return func(context.Context) {}
	}
	// The engine's machine may not be this one.
	read := func(ctx context.Context) map[string]string {
		listed, _ := r.Engine.Run(ctx, append([]string{"run", "--rm", "--network=none", "--cap-drop=ALL", "--workdir=/proc/sys",
			"--entrypoint=grep", r.node.Image, "-H", ""}, kubeletSettings...)...)
		values := map[string]string{}
		for line := range strings.Lines(listed) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			values[key] = value
		}
		return values
	}
	former := read(ctx)
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		now := read(ctx)
		for _, key := range slices.Sorted(maps.Keys(former)) {
			if now[key] == former[key] {
				continue
			}
			if _, err := r.Engine.Run(ctx, "exec", Node, "sh", "-c", `echo "$1" >"/proc/sys/$0"`, key, former[key]); err != nil {
				r.Progress.Say("       The kubelet changed %s on the engine's machine. To put it back: sudo sysctl %[1]s=%s", strings.ReplaceAll(key, "/", "."), former[key])
			}
		}
	}
}
