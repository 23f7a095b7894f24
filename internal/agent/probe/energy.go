//go:build linux

package probe

import (
	"io/fs"
	"os"
	"strings"
	"sync"
)

// Energy adds up what the processor packages use, by RAPL. Their counters wrap, under full load
// within minutes, so call Joules at least once a minute over any span that matters.
type Energy struct {
	// Root is "/" but in tests.
	Root string

	mu      sync.Mutex
	lastUJ  map[string]int64
	totalUJ int64
}

// Joules returns a total that never falls. It returns false where the host has no RAPL, or where any
// package cannot be read: since Linux 5.10 that takes root.
func (e *Energy) Joules() (float64, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	files, nowUJ, totalUJ := Reader{e.Root}, map[string]int64{}, e.totalUJ
	for _, zone := range e.packages() {
		uj, err := files.number(zone+"/energy_uj", "")
		if err != nil {
			return 0, false
		}
		nowUJ[zone] = uj
		if totalUJ += uj - e.lastUJ[zone]; uj < e.lastUJ[zone] {
			rangeUJ, err := files.number(zone+"/max_energy_range_uj", "")
			if err != nil {
				return 0, false
			}
			totalUJ += rangeUJ
		}
	}
	if len(nowUJ) == 0 {
		return 0, false
	}
	e.lastUJ, e.totalUJ = nowUJ, totalUJ
	// A virtual machine may have counters that stay at zero.
	return float64(totalUJ) / 1e6, totalUJ > 0
}

// packages lists the zones that are whole packages. A subzone is part of one, psys contains them,
// and intel-rapl-mmio repeats them. AMD's have Intel's name too.
func (e *Energy) packages() (zones []string) {
	root := os.DirFS(e.Root)
	for _, dir := range []string{"sys/class/powercap", "sys/devices/virtual/powercap/intel-rapl"} {
		found, _ := fs.Glob(root, dir+"/intel-rapl:*") // Only a bad pattern fails.
		for _, zone := range found {
			name, _ := fs.ReadFile(root, zone+"/name")
			if strings.Count(zone, ":") == 1 && strings.HasPrefix(string(name), "package-") {
				zones = append(zones, zone)
			}
		}
		if len(zones) > 0 {
			break
		}
	}
	return zones
}
