//go:build linux

package probe

import (
	"os"
	"testing"
	"testing/fstest"

	"dnslab/internal/record"
)

func TestTuningIsWhatTheKernelSays(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"proc/stat": {Data: []byte("cpu  1 0 1 1 0 7 3 0 0 0\n")},
		"proc/sys/net/ipv4/tcp_congestion_control":             {Data: []byte("cubic\n")},
		"sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": {Data: []byte("powersave\n")},
	}); err != nil {
		t.Fatal(err)
	}
	want := record.Tuning{Congestion: "cubic", Interrupts: "nobody", Governor: "powersave"}
	for name, into := range map[string]*int{"rmem_default": &want.ReceiveDefault, "rmem_max": &want.ReceiveMax, "wmem_max": &want.SendMax} {
		value, err := Reader{Root: "/"}.number("proc/sys/net/core/"+name, "")
		if err != nil {
			t.Skip("this network namespace does not show the limits: ", err)
		}
		*into = int(value)
	}
	if got, err := (Reader{Root: root}).Tuning(); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}
