//go:build linux

package probe

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"dnslab/internal/record"
)

// Tuning reads the kernel's settings. It tries the limits on a socket, since before Linux 6.10 a container cannot read them.
func (r Reader) Tuning() (t record.Tuning, _ error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return t, err
	}
	defer unix.Close(socket)
	t.ReceiveDefault, err = unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUF)
	for option, limit := range map[int]*int{unix.SO_RCVBUF: &t.ReceiveMax, unix.SO_SNDBUF: &t.SendMax} {
		setErr := unix.SetsockoptInt(socket, unix.SOL_SOCKET, option, 1<<30)
		// The kernel doubles what it grants, for its own bookkeeping.
		doubled, getErr := unix.GetsockoptInt(socket, unix.SOL_SOCKET, option)
		*limit, err = doubled/2, errors.Join(err, setErr, getErr)
	}
	word := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(r.Root, name))
		return strings.TrimSpace(string(text))
	}
	t.Congestion = word("proc/sys/net/ipv4/tcp_congestion_control")
	t.Governor = word("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
	proc, procErr := procfs.NewFS(filepath.Join(r.Root, "proc"))
	if procErr != nil {
		return t, procErr
	}
	var s record.Sample
	err = errors.Join(err, cores(proc, nil, &s))
	if t.Interrupts = "task"; s.SoftIRQUncharged {
		t.Interrupts = "nobody"
	}
	return t, err
}
