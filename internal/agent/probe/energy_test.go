//go:build linux

package probe

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEnergySumsPackagesAcrossWraps(t *testing.T) {
	for _, dir := range []string{"sys/class/powercap/", "sys/devices/virtual/powercap/intel-rapl/"} {
		e := &Energy{Root: t.TempDir()}
		expect := func(when string, want float64) {
			t.Helper()
			if got, ok := e.Joules(); got != want || ok != (want > 0) {
				t.Errorf("%s, %s: got %v J and %v, want %v J", dir, when, got, ok, want)
			}
		}
		expect("without RAPL", 0)
		for zone, name := range map[string]string{
			"intel-rapl:0": "package-0", "intel-rapl:1": "package-1-die-0",
			"intel-rapl:0:0": "core", "intel-rapl:2": "psys", "intel-rapl-mmio:0": "package-0",
		} {
			write(t, e.Root, map[string]string{
				dir + zone + "/name": name + "\n", dir + zone + "/energy_uj": "9000000\n", dir + zone + "/max_energy_range_uj": "10000000\n",
			})
		}
		expect("at first", 18)
		write(t, e.Root, map[string]string{dir + "intel-rapl:0/energy_uj": "9500000\n", dir + "intel-rapl:1/energy_uj": "2000000\n"})
		expect("after a wrap", 21.5)
		if err := os.Remove(filepath.Join(e.Root, dir, "intel-rapl:1/energy_uj")); err != nil {
			t.Fatal(err)
		}
		expect("with a package unreadable", 0)
		write(t, e.Root, map[string]string{dir + "intel-rapl:1/energy_uj": "3000000\n"})
		expect("readable again", 22.5)
	}
}
