// Package tunnel keeps one SSH connection to a host, which outlives the command that made it, and
// forwards ports over it. The user's own ssh does the work, so their keys and ~/.ssh/config apply.
package tunnel

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"

	"dnslab/internal/x/command"
)

// Tunnel is a connection to one host. Several goroutines, and several processes, may use it.
type Tunnel struct {
	// dir holds its files, whose names start with name. ssh runs there, since a socket's path must be
	// short and ssh gives a meaning to %, ~ and colons in one.
	dir, name string
	// target is how ssh is told the host.
	target []string
}

// forward joins an address here to one on the host. Each is 127.0.0.1:PORT or a socket's path.
type forward struct {
	Local  string `json:"local"`
	Remote string `json:"remote"`
}

// New returns the tunnel to an ssh:// endpoint, with its files in dir. It does not connect.
func New(dir, endpoint string) (*Tunnel, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "ssh" || u.Hostname() == "" {
		return nil, fmt.Errorf("%q does not name a host: write it as in ssh://admin@vm-1", endpoint)
	}
	t := &Tunnel{dir: dir, name: fmt.Sprintf("ssh-%.4x", sha256.Sum256([]byte(endpoint)))}
	if user := u.User.Username(); user != "" {
		t.target = append(t.target, "-l", user)
	}
	if u.Port() != "" {
		t.target = append(t.target, "-p", u.Port())
	}
	t.target = append(t.target, "--", u.Hostname())
	return t, nil
}

func (t *Tunnel) path(ending string) string { return filepath.Join(t.dir, t.name+ending) }

// String is the command by which the user logs in there.
func (t *Tunnel) String() string {
	return "ssh " + strings.Replace(shellescape.QuoteCommand(t.target), "-- ", "", 1)
}

func (t *Tunnel) ssh(ctx context.Context, options []string, remote ...string) *exec.Cmd {
	cmd := command.New(ctx, "ssh", slices.Concat([]string{"-S", "./" + t.name + ".control", "-o", "BatchMode=yes"}, options, t.target, remote)...)
	cmd.Dir = t.dir
	return cmd
}

// control gives the connection an order. The user's configuration would add its own forwards to that.
func (t *Tunnel) control(ctx context.Context, order ...string) error {
	_, err := command.Output(t.ssh(ctx, append([]string{"-F", os.DevNull, "-O"}, order...)))
	return err
}

func (t *Tunnel) locked(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(t.path(".lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another command to finish %q: %w", t, err)
	}
	defer func() { _ = lock.Unlock() }()
	return work(ctx)
}

// Open connects unless there is a connection, and reports whether it did. A new one gets the forwards of the last.
func (t *Tunnel) Open(ctx context.Context) (made bool, err error) {
	err = t.locked(ctx, func(ctx context.Context) error {
		if t.control(ctx, "check") == nil {
			return nil
		}
		if err := t.connect(ctx); err != nil {
			return err
		}
		made = true
		for _, f := range t.forwards() {
			// If its port has been taken meanwhile, Port finds another.
			_ = t.control(ctx, "forward", "-L", f.Local+":"+f.Remote)
		}
		return nil
	})
	return made, err
}

func (t *Tunnel) connect(ctx context.Context) error {
	// Left by an ssh that was killed.
	_ = os.Remove(t.path(".control"))
	// Not a pipe, which ssh would hold open from the background.
	log, err := os.OpenFile(t.path(".log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	options := []string{"-M", "-N", "-f", "-a", "-x"}
	for _, option := range []string{"ControlPersist=yes", "ClearAllForwardings=yes", "StreamLocalBindUnlink=yes",
		"ConnectTimeout=15", "ServerAliveInterval=10", "ServerAliveCountMax=4"} {
		options = append(options, "-o", option)
	}
	cmd := t.ssh(ctx, options)
	cmd.Stderr = log
	if err := cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w: install OpenSSH's client", err)
	} else if err != nil {
		said, _ := os.ReadFile(log.Name())
		return t.explain(strings.Join(command.Tail(err.Error()+"\n"+string(said), 1), ""))
	}
	return nil
}

// explain adds what to do to the last thing that ssh said.
func (t *Tunnel) explain(said string) error {
	fix := "Check the name, that the host is running, and that its firewall lets you reach its sshd"
	switch {
	case strings.Contains(said, "Host key verification failed"):
		fix = "Its key is new or has changed. Run that command yourself once, to check the key and accept it"
	case strings.Contains(said, "Permission denied"), strings.Contains(said, "authentication failures"):
		fix = `Check the user's name. dnslab types no password: load the key with "ssh-add", or name it as IdentityFile in ~/.ssh/config`
	}
	return fmt.Errorf("%q failed (%s). %s", t, strings.TrimSuffix(said, "."), fix)
}

// Run runs a shell command on the host, and returns its output.
func (t *Tunnel) Run(ctx context.Context, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var said strings.Builder
	cmd := t.ssh(ctx, []string{"-T", "-o", "ControlMaster=no", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}, "sh -c "+shellescape.Quote(script))
	cmd.Stderr = &said
	output, err := cmd.Output()
	if err != nil {
		return "", errors.New(strings.Join(command.Tail(err.Error()+"\n"+said.String(), 1), ""))
	}
	return strings.TrimSpace(string(output)), nil
}

// forwards holds them by name. A file that cannot be read only costs them their former ports.
func (t *Tunnel) forwards() map[string]forward {
	var noted map[string]forward
	data, _ := os.ReadFile(t.path(".json"))
	_ = json.Unmarshal(data, &noted)
	all := map[string]forward{}
	maps.Copy(all, noted)
	return all
}

// add makes a forward from the first address that is free, its former one before all, and returns that address.
func (t *Tunnel) add(ctx context.Context, name, remote string, locals ...string) (chosen string, err error) {
	err = t.locked(ctx, func(ctx context.Context) error {
		all := t.forwards()
		if former, known := all[name]; known {
			// Asking again for one that exists succeeds.
			if former.Remote == remote && t.control(ctx, "forward", "-L", former.Local+":"+remote) == nil {
				chosen = former.Local
				return nil
			}
			_ = t.control(ctx, "cancel", "-L", former.Local+":"+former.Remote)
			locals = append([]string{former.Local}, locals...)
		}
		err := errors.New("they are taken")
		for _, local := range locals {
			// macOS would let ssh listen beside a server that listens on all addresses.
			if conn, free := net.DialTimeout("tcp4", local, time.Second); free == nil {
				conn.Close()
			} else if err = t.control(ctx, "forward", "-L", local+":"+remote); err == nil {
				chosen, all[name] = local, forward{local, remote}
				data, _ := json.Marshal(all)
				return atomicwriter.WriteFile(t.path(".json"), data, 0o600)
			}
		}
		return fmt.Errorf("forwarding %s from %s or the addresses after it, through %q: %w", name, locals[0], t, err)
	})
	return chosen, err
}

// Port forwards a port of the host's loopback address, and returns its address on this machine's.
// That has the port that the name had before, or else the first that is free from usual on.
func (t *Tunnel) Port(ctx context.Context, name string, remote, usual int) (string, error) {
	var locals []string
	for port := usual; port < usual+100; port++ {
		locals = append(locals, fmt.Sprint("127.0.0.1:", port))
	}
	return t.add(ctx, name, fmt.Sprint("127.0.0.1:", remote), locals...)
}

// Socket forwards one Unix socket of the host's, and returns its path here.
func (t *Tunnel) Socket(ctx context.Context, remote string) (string, error) {
	if _, err := t.add(ctx, "socket", remote, "./"+t.name+".sock"); err != nil {
		return "", err
	}
	return filepath.Abs(t.path(".sock"))
}

// Reaches reports whether the host's sshd passes a connection on to a port of its loopback address.
func (t *Tunnel) Reaches(ctx context.Context, port int) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return t.ssh(ctx, []string{"-F", os.DevNull, "-W", fmt.Sprint("127.0.0.1:", port)}).Run() == nil
}

// Close ends the connection, if there is one, and removes its files.
func (t *Tunnel) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = t.control(ctx, "exit")
	for _, ending := range []string{".control", ".sock", ".json", ".log", ".lock"} {
		_ = os.Remove(t.path(ending))
	}
}

// CloseAll closes every tunnel that has its files in dir.
func CloseAll(ctx context.Context, dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name, found := strings.CutSuffix(entry.Name(), ".lock"); found && strings.HasPrefix(name, "ssh-") {
			// An order goes to the control socket, whatever host is named.
			(&Tunnel{dir: dir, name: name, target: []string{"dnslab.invalid"}}).Close(ctx)
		}
	}
}
