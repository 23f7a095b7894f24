//go:build linux

package probe

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"

	"dnslab/internal/record"
)

const socketsHeader = "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode\n"

func socket(local, state string) string {
	return "0: " + local + ":0035 00000000:0000 " + state + " 00000000:00000000 00:00000000 00000000 0 0 1 1 0 0\n"
}

var proc = map[string]string{
	"proc/stat":          "cpu 0 0 0 0 0 0 0 0\ncpu0 900 0 0 900 0 0 0 900\ncpu1 100 0 50 200 100 0 50 25\n",
	"proc/7/net/dev":     "head\nhead\n lo: 9 9 0 0 0 0 0 0 9 9 0 0 0 0 0 0\n eth0: 500 5 0 0 0 0 0 0 700 7 0 0 0 0 0 0\n",
	"proc/7/net/snmp":    "Udp: RcvbufErrors\nUdp: 3\n",
	"proc/7/net/netstat": "TcpExt: ListenDrops\nTcpExt: 4\n",
	"proc/net/udp":       socketsHeader + socket("3535350A", "07"),
	"proc/net/tcp": socketsHeader + socket("3535350A", "01") + socket("3535350A", "01") + socket("3535350A", "06") + socket("0100007F", "01") +
		"0: 3535350A:9C40 0235350A:0035 01 00000000:00000000 00:00000000 00000000 0 0 1 1 0 0\n",

	"proc/sys/net/netfilter/nf_conntrack_count": "12\n",
	"proc/sys/net/netfilter/nf_conntrack_max":   "1000\n",
}

func write(t *testing.T, root string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
}

func TestReadBothCgroupVersions(t *testing.T) {
	want := record.Sample{
		CPUSeconds: 2.5, ThrottledSeconds: 0.5, Periods: 20, ThrottledPeriods: 9, MemoryBytes: 4096, KernelBytes: 700,
		UserSeconds: 1.5, SystemSeconds: 1, QuotaCores: 0.25,
		Cores:   record.Cores{BusySeconds: 2, IdleSeconds: 3, StealSeconds: 0.25, SoftIRQSeconds: 0.5},
		Sockets: map[string]int{"udp": 1, "established": 3, "time_wait": 1}, Clients: new(2),
		PacketsIn: 5, PacketsOut: 7, BytesIn: 500, BytesOut: 700, UDPDrops: 3, ListenDrops: 4, Conntrack: 12, ConntrackMax: 1000,
	}
	for version, cgroup := range map[string]map[string]string{
		"v1": {
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us":                  "25000\n",
			"sys/fs/cgroup/cpu/cpu.cfs_period_us":                 "100000\n",
			"sys/fs/cgroup/cpuacct/cpuacct.usage":                 "2500000000\n",
			"sys/fs/cgroup/cpuacct/cpuacct.stat":                  "user 150\nsystem 100\n",
			"sys/fs/cgroup/cpu/cpu.stat":                          "nr_periods 20\nnr_throttled 9\nthrottled_time 500000000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes":          "4096\n",
			"sys/fs/cgroup/memory/memory.kmem.usage_in_bytes":     "600\n",
			"sys/fs/cgroup/memory/memory.kmem.tcp.usage_in_bytes": "100\n",
		},
		"v2": {
			"sys/fs/cgroup/cpu.max":        "25000 100000\n",
			"sys/fs/cgroup/cpu.stat":       "usage_usec 2500000\nuser_usec 1500000\nsystem_usec 1000000\nnr_periods 20\nnr_throttled 9\nthrottled_usec 500000\n",
			"sys/fs/cgroup/memory.current": "4096\n",
			"sys/fs/cgroup/memory.stat":    "anon 9\nkernel_stack 50\nkernel 600\nsock 100\nslab_reclaimable 200\n",
		},
		"older v2": {
			"sys/fs/cgroup/cpu.max":        "25000 100000\n",
			"sys/fs/cgroup/cpu.stat":       "usage_usec 2500000\nuser_usec 1500000\nsystem_usec 1000000\nnr_periods 20\nnr_throttled 9\nthrottled_usec 500000\n",
			"sys/fs/cgroup/memory.current": "4096\n",
			"sys/fs/cgroup/memory.stat":    "kernel_stack 50\npagetables 50\nsock 100\nslab_reclaimable 200\nslab_unreclaimable 300\nslab 500\n",
		},
	} {
		root := t.TempDir()
		write(t, root, proc)
		write(t, root, cgroup)
		if err := os.Symlink("7", filepath.Join(root, "proc/self")); err != nil {
			t.Fatal(err)
		}
		got, err := Reader{root}.Read(Request{CPUs: []int{1}, Sockets: true})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", version, err, diff)
		}
	}
}

func TestTimeInHardInterruptsMeansThatSoftIRQsAreUncharged(t *testing.T) {
	root := t.TempDir()
	write(t, root, map[string]string{"proc/stat": "cpu 100 0 50 200 0 3 50 0\ncpu0 100 0 50 200 0 3 50 0\n"})
	files, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		t.Fatal(err)
	}
	var s record.Sample
	if err := cores(files, []int{0}, &s); err != nil || !s.SoftIRQUncharged {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestNoCgroupIsAnErrorAndNotZero(t *testing.T) {
	if _, err := (Reader{t.TempDir()}).Read(Request{}); err == nil {
		t.Error("no error")
	}
}
