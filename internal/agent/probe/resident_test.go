//go:build linux

package probe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/procfs"
)

func TestForksCountWhatTheyShareOnce(t *testing.T) {
	root := t.TempDir()
	for pid, privateKB := range map[string]int{"1": 10, "2": 20} {
		dir := filepath.Join(root, pid)
		pages := fmt.Sprintf("0-f ---p 0 00:00 0 [rollup]\nShared_Dirty: 1000 kB\nPrivate_Dirty: %d kB\n", privateKB)
		err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink("/usr/sbin/nsd", filepath.Join(dir, "exe")),
			os.WriteFile(filepath.Join(dir, "smaps_rollup"), []byte(pages), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	proc, err := procfs.NewFS(root)
	if got := resident(proc, []int{1, 2, 3}); err != nil || got != 1030<<10 {
		t.Errorf("%d bytes: %v", got, err)
	}
}
