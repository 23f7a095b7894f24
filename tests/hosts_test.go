//go:build e2e && slow

package tests

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/x/await"
	"dnslab/internal/x/command"
)

// network is a bridge in a namespace of its own, with hosts on it. It has no way out, and this
// machine has no link to it. Each namespace is held by a process that ends with the test.
type network struct {
	// Subnet holds every host's address.
	Subnet netip.Prefix

	dir    string
	bridge *daemon
	last   netip.Addr
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("making hosts out of namespaces needs root")
	}
	// Not t.TempDir: a socket's path may have only 107 bytes.
	dir, err := os.MkdirTemp("", "hosts-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	n := &network{Subnet: netip.MustParsePrefix("10.77.0.0/24"), dir: dir, last: netip.MustParseAddr("10.77.0.10")}
	n.bridge = startDaemon(t, t.Output(), "unshare", "--net", "sh", "-ec", "ip link add switch up type bridge; echo; exec cat")
	t.Cleanup(n.bridge.kill)
	sh(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, "key"))
	return n
}

// host stands in for a machine. It shares this one's kernel and files, but for /run, /sys and the accounts.
type host struct {
	Name    string
	Address netip.Addr
	// Docker is its engine's unix:// endpoint, which works anywhere. SSH is the ssh:// one, which works on the other hosts.
	Docker, SSH string
	// Home is where its commands run, and State is its dnslab's state folder.
	Home, State string

	network        *network
	dir            string
	holder, engine *daemon
}

// bootHost runs in a new host's namespaces, given its folder, its name and the shared engine's data root.
const bootHost = `
	hostname "$1"
	ip link set lo up
	mount --bind "$0/passwd" /etc/passwd
	mount -t tmpfs -o mode=755 run /run
	mkdir /run/sshd /run/cgroup
	mount --rbind /sys/fs/cgroup /run/cgroup
	umount --lazy /sys
	mount -t sysfs sysfs /sys
	mount --move /run/cgroup /sys/fs/cgroup
	[ ! -d "$2" ] || mount --bind -o ro "$2" "$2"
	echo
	exec cat`

// host adds a host, with options such as withEngine and withSSH. Its ssh knows all the others.
func (n *network) host(t *testing.T, name string, options ...func(*testing.T, *host)) *host {
	t.Helper()
	n.last = n.last.Next()
	dir := filepath.Join(n.dir, name)
	h := &host{
		Name: name, Address: n.last, Docker: "unix://" + dir + "/docker.sock", SSH: "ssh://admin@" + n.last.String(),
		Home: dir + "/home", State: dir + "/home/.local/state/dnslab", network: n, dir: dir,
	}
	must(t, os.MkdirAll(h.Home+"/.ssh", 0o700))
	// ssh takes the home folder from here, and not from $HOME. Unlike root, admin cannot be locked in /etc/shadow.
	write(t, dir+"/passwd", fmt.Sprintf("root:x:0:0::%[1]s:/bin/sh\nadmin:*:0:0::%[1]s:/bin/sh\n", h.Home)+
		"sshd:*:65533:65534::/run/sshd:/bin/false\nnobody:*:65534:65534::/:/bin/false\n")
	write(t, h.Home+"/.ssh/config", fmt.Sprintf("IdentityFile %[1]s/key\nUserKnownHostsFile %[1]s/known_hosts\n", n.dir))

	h.holder = startDaemon(t, t.Output(), "unshare", "--net", "--mount", "--uts", "sh", "-ec", bootHost, dir, name, sharedRoot(t))
	t.Cleanup(h.powerOff)
	port := fmt.Sprint("port", h.Address.As4()[3])
	sh(t, "nsenter", "--net", "--target", n.bridge.pid(),
		"ip", "link", "add", port, "up", "master", "switch", "type", "veth", "peer", "name", "eth0", "netns", h.holder.pid())
	sh(t, h.command("sh", "-ec", `ip address add "$0/24" dev eth0; ip link set eth0 up`, h.Address.String())...)
	for _, option := range options {
		option(t, h)
	}
	return h
}

// user adds the host that somebody works at. It has no engine.
func (n *network) user(t *testing.T) *host { return n.host(t, "user") }

// command returns a command line that runs inside the host. Signals reach the program itself.
func (h *host) command(argv ...string) []string {
	// With DOCKER_HOST set, dnslab installs and starts no engine, even where none answers.
	return append([]string{"nsenter", "--net", "--mount", "--uts", "--target", h.holder.pid(),
		"env", "--chdir", h.Home, "-u", "XDG_STATE_HOME", "-u", "DOCKER_CONTEXT", "-u", "KUBECONFIG", "-u", "SSH_AUTH_SOCK",
		"HOME=" + h.Home, "DOCKER_HOST=" + h.Docker}, argv...)
}

// docker runs a docker command, which must succeed, on the host's engine.
func (h *host) docker(t *testing.T, args ...string) string {
	t.Helper()
	return sh(t, append([]string{"docker", "--host", h.Docker}, args...)...)
}

// start starts dnslab inside the host.
func (h *host) start(t *testing.T, args ...string) *process {
	t.Helper()
	argv := h.command(append([]string{program}, args...)...)
	p := &process{Cmd: command.New(t.Context(), argv[0], argv[1:]...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	must(t, p.Start())
	return p
}

func (h *host) dnslab(t *testing.T, status int, args ...string) string {
	t.Helper()
	return h.start(t, args...).wait(t, status)
}

func (h *host) bench(t *testing.T, status int, args ...string) outcome {
	t.Helper()
	dir := t.TempDir()
	t.Log(h.dnslab(t, status, append([]string{"bench", "--out", dir}, args...)...))
	return open(t, dir)
}

// processes lists those in the host's network namespace, which only the test can have put there.
func (h *host) processes() (pids []int) {
	ours, err := os.Readlink("/proc/" + h.holder.pid() + "/ns/net")
	links, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	for _, link := range links {
		if theirs, _ := os.Readlink(link); err == nil && theirs == ours {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (h *host) powerOff() {
	for _, pid := range h.processes() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	h.holder.kill()
}

// supervise is the first process of a daemon's own PID namespace, so that all that the daemon started
// ends with it, mounts included. It asks the daemon to stop when its standard input ends.
const supervise = `mount -t tmpfs -o mode=755 run /run; mkdir /run/sshd; "$@" >&2 & echo; read -r; kill $!; wait $!`

// daemon starts a program in the host, with its output in NAME.log.
func (h *host) daemon(t *testing.T, name string, argv ...string) *daemon {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(h.dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer log.Close()
	return startDaemon(t, log, h.command(append([]string{
		"PATH=/var/lib/dnslab-engine/bin:" + os.Getenv("PATH") + ":/usr/sbin:/sbin",
		"unshare", "--pid", "--kill-child", "--mount-proc", "bash", "-c", supervise, name}, argv...)...)...)
}

func (h *host) logOnFailure(t *testing.T, name string) {
	if text, _ := os.ReadFile(filepath.Join(h.dir, name+".log")); t.Failed() {
		t.Logf("%s on %s:\n%s", name, h.Name, strings.Join(command.Tail(string(text), 10), "\n"))
	}
}

// withSSH gives a host an sshd, which lets admin in from the other hosts.
func withSSH(t *testing.T, h *host) {
	t.Helper()
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		t.Fatalf("%v: install Debian's openssh-server, whose service need not run", err)
	}
	sh(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", h.dir+"/host-key")
	sh(t, "sh", "-c", `echo "$0 $(cat "$1")" >>"$2"`, h.Address.String(), h.dir+"/host-key.pub", h.network.dir+"/known_hosts")
	config := write(t, h.dir+"/sshd_config", fmt.Sprintf(
		"ListenAddress %s\nHostKey %s/host-key\nAuthorizedKeysFile %s/key.pub\nStrictModes no\nSetEnv DOCKER_HOST=%s \"PATH=%s\"\n",
		h.Address, h.dir, h.network.dir, h.Docker, os.Getenv("PATH")))
	d := h.daemon(t, "sshd", sshd, "-D", "-e", "-f", config)
	t.Cleanup(func() {
		d.kill()
		h.logOnFailure(t, "sshd")
	})
	h.await(t, "sshd", "ssh", "-o", "BatchMode=yes", h.SSH, "true")
}

// withEngine gives a host a Docker engine of its own, with no images and no registry.
func withEngine(t *testing.T, h *host) {
	t.Helper()
	t.Cleanup(func() {
		if h.engine != nil {
			h.engine.kill()
		}
		h.logOnFailure(t, "dockerd")
		if err := await.Until(context.Background(), "the cgroups of "+h.Name+" to empty", time.Minute, h.removeCgroups); err != nil {
			t.Error(err)
		}
	})
	h.startEngine(t)
}

func (h *host) cgroup() string { return "dnslab-" + filepath.Base(h.network.dir) + "-" + h.Name }

func (h *host) removeCgroups(context.Context) error {
	tops, _ := filepath.Glob("/sys/fs/cgroup/*/" + h.cgroup())
	var groups []string
	for _, top := range append(tops, "/sys/fs/cgroup/"+h.cgroup()) {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
	}
	for _, group := range slices.Backward(groups) {
		if err := os.Remove(group); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) startEngine(t *testing.T) {
	t.Helper()
	h.engine = h.daemon(t, "dockerd", "dockerd", "--host", h.Docker, "--data-root", h.dir+"/docker",
		"--config-file", write(t, h.dir+"/daemon.json", "{}"), "--storage-driver", "overlay2",
		"--exec-opt", "native.cgroupdriver=cgroupfs", "--cgroup-parent", "/"+h.cgroup())
	h.await(t, "the engine", "docker", "version")
}

// stopEngine stops the engine in good order, and with it every container.
func (h *host) stopEngine(t *testing.T) {
	t.Helper()
	must(t, h.engine.stdin.Close())
	_ = h.engine.Wait()
	h.engine = nil
}

func (h *host) await(t *testing.T, what string, argv ...string) {
	t.Helper()
	argv = h.command(argv...)
	eventually(t, what+" on "+h.Name, func(ctx context.Context) error {
		_, err := command.Run(ctx, argv[0], argv[1:]...)
		return err
	})
}

// daemon is a process that prints a line when it is ready, and ends when its standard input does.
type daemon struct {
	*exec.Cmd
	stdin io.Closer
}

func startDaemon(t *testing.T, log io.Writer, argv ...string) *daemon {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = log
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	must(t, cmd.Start())
	if !bufio.NewScanner(stdout).Scan() {
		t.Fatalf("%v: %v", argv, cmd.Wait())
	}
	return &daemon{cmd, stdin}
}

func (d *daemon) pid() string { return strconv.Itoa(d.Process.Pid) }

func (d *daemon) kill() {
	_ = d.Process.Kill()
	_ = d.Wait()
}
