package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/await"
)

// guard makes a shell's folder, $1, with $2 as its dnsperf. At its next line of input, or when that ends
// because dnslab was killed, it ends whatever has that folder in its environment. It prints a line after
// each of the two. The image has no kill but the shell's own.
const guard = `
	mkdir -p "$1/.bin" && printf %s "$2" >"$1/.bin/dnsperf" && chmod +x "$1/.bin/dnsperf" || exit
	echo
	read -r _
	for i in 1 2 3; do
		kill -KILL $(grep -lzsxF "DNSLAB_SHELL=$1" /proc/[0-9]*/environ | cut -d / -f 3)
	done 2>/dev/null
	rm -rf "$1"
	echo`

// inTurn runs one dnsperf at a time. Two at once would each report a share of the server as its speed.
const inTurn = `#!/bin/sh
exec 9>` + agent.Dir + `/dnsperf.lock
if ! flock --nonblock 9; then
	echo "Another dnsperf is running in this lab. Yours starts when it has ended." >&2
	flock 9
fi
exec /usr/bin/dnsperf "$@"
`

// Enter runs a command, or with none a shell, on the user's terminal and in a folder of its own. It leaves
// nothing running, since a forgotten load would spoil the next trials, and it leaves other shells alone.
func (r *Room) Enter(ctx context.Context, pod runner.Container, argv []string) error {
	home := agent.Dir + "/shell-" + rand.Text()[:8]
	guarding, err := pod.Exec(ctx, "sh", "-c", guard, "sh", home, inTurn)
	if err != nil {
		return err
	}
	defer guarding.Close()
	if err := hear(ctx, guarding); err != nil {
		return fmt.Errorf("making the shell's folder: %w", err)
	}
	if len(argv) == 0 && docker.OnTerminal() {
		// How the user's last command ended is no failure of dnslab's.
		argv = []string{"sh", "-c", `PS1='lab\$ ' bash --norc; true`}
	} else if len(argv) == 0 {
		argv = []string{"bash"}
	}
	command := []string{"env", "-C", home, "HOME=" + home, "DNSLAB_SHELL=" + home}
	for _, v := range r.Variables {
		command = append(command, v.Name+"="+v.Value)
	}
	command = append(command, "sh", "-c", `PATH=$HOME/.bin:$PATH exec env "$@"`, "sh")
	if err = pod.Terminal(ctx, append(command, argv...)...); err != nil {
		err = fmt.Errorf("running %s in the load pod: %w", argv[0], err)
	}
	// If this fails, so does hearing the reply.
	go func() { _, _ = fmt.Fprintln(guarding) }()
	if sweepErr := hear(context.WithoutCancel(ctx), guarding); sweepErr != nil {
		err = errors.Join(err, fmt.Errorf("ending what the shell started: %w", sweepErr))
	}
	return err
}

// hear waits for the guard's next line.
func hear(ctx context.Context, guarding io.Reader) error {
	done := make(chan error, 1)
	go func() {
		_, err := io.ReadFull(guarding, make([]byte, 1))
		done <- err
	}()
	return await.Result(ctx, 20*time.Second, done, agent.ErrSilent)
}
