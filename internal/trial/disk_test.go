package trial

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

func TestOnlyAFullDiskIsCalledOne(t *testing.T) {
	said := func(words string) error { return errors.New(words + ": " + syscall.ENOSPC.Error()) }
	for err, want := range map[error]bool{
		&fs.PathError{Op: "write", Path: "my results/run.json", Err: syscall.EDQUOT}: true,
		fmt.Errorf("in the load pod: %w", syscall.ENOSPC):                            true,
		said("Error response from daemon: mkdir /var/lib/docker/overlay2/a-init"):    true,
		said("calling the agent: write /run/dnslab/queries.txt"):                     true,

		os.NewSyscallError("inotify_add_watch", syscall.ENOSPC):               false,
		said("inotify_add_watch /etc/coredns"):                                false,
		said("write /sys/fs/cgroup/cpuset/docker/a/tasks"):                    false,
		said("fork/exec /usr/bin/unshare"):                                    false,
		errors.New("unable to create session key: " + syscall.EDQUOT.Error()): false,
		io.EOF: false,
		nil:    false,
	} {
		if DiskFull(err) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
