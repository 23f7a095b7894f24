package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
)

const (
	// maxFileBytes holds a trial of the longest duration, at 22 kB for each second.
	maxFileBytes = 4 << 30
	// Reading may take freeMemory, and beyond that maxGrowth times the records' size.
	freeMemory = 512 << 20
	maxGrowth  = 16
)

// Open reads a run's folder.
func Open(dir string) (*Run, error) { return openWithin(dir, freeMemory) }

// openWithin gives up on records that swell: the two bytes "0," can ask for a sample of hundreds.
// The JSON decoder has no limit and cannot be stopped, so it is left behind, for the command to end.
func openWithin(dir string, free int64) (*Run, error) {
	limit := heapBytes() + free
	trials, _ := os.ReadDir(filepath.Join(dir, "trials")) // open reports what is wrong with the folder.
	for _, entry := range trials {
		if info, err := os.Stat(filepath.Join(dir, "trials", entry.Name())); err == nil {
			limit += maxGrowth * min(info.Size(), maxFileBytes)
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "run.json")); err == nil {
		limit += maxGrowth * min(info.Size(), maxFileBytes)
	}
	var run *Run
	var err error
	done := make(chan bool, 1)
	go func() {
		run, err = open(dir)
		done <- true
	}()
	for tick, finished := time.Tick(10*time.Millisecond), false; !finished; {
		select {
		case finished = <-done:
		case <-tick:
		}
		if heapBytes() > limit {
			return nil, fmt.Errorf("%s is damaged: reading it passed the limit on memory, "+
				"512 MiB and %d times its size", dir, maxGrowth)
		}
	}
	return run, err
}

// heapBytes is what the last collection found in use, so garbage does not count.
func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// readFile refuses what a folder from someone else may hold in a record's place: a pipe, or a link
// to a device that never ends.
func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file: remove it", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than the limit of 4 GiB for a stored record", path)
	}
	return os.ReadFile(path)
}

// refuseLinks keeps what is later written to a run's folder inside it. WriteFile refuses a file that
// is a link, but would follow a folder that is one.
func refuseLinks(dir string) error {
	for _, name := range []string{"trials", "confirmations"} {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return fmt.Errorf("%s is a symbolic link, and a run is kept only inside its folder: put a copy in its place", path)
		}
	}
	return nil
}

// WholePlans reads the plans of the run in dir with their secrets, and refuses any that it cannot read in full.
func WholePlans(dir string) (plans []plan.Plan, err error) {
	path := filepath.Join(dir, "run.json")
	stored := storedPlans{Plans: []byte("null")}
	if err := readJSON(path, &stored); err != nil {
		return nil, err
	}
	data, err := stored.withSecrets()
	if err != nil {
		return nil, fmt.Errorf("reading the secrets of %s: %w", path, err)
	}
	var fields, kept any
	if err := cmp.Or(decode(path, data, &plans), decode(path, data, &fields)); err != nil {
		return nil, err
	}
	again, _ := json.Marshal(plans) // They were read from JSON.
	_ = json.Unmarshal(again, &kept)
	if lost := dropped("plans", fields, kept); len(lost) > 0 {
		return nil, fmt.Errorf("%s has %s, which this dnslab would ignore: use the version that wrote it, or a later one",
			path, lost[0])
	}
	if len(plans) == 0 {
		return nil, fmt.Errorf("%s holds no study", path)
	}
	migrate(plans)
	return plans, nil
}

// dropped returns the path of each field in stored that is not in kept, both of which are decoded JSON.
// A field with nothing in it is no loss.
func dropped(path string, stored, kept any) (lost []string) {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := kept.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			lost = append(lost, dropped(path+"."+key, stored[key], fields[key])...)
		}
	case []any:
		items, _ := kept.([]any)
		items = append(items, make([]any, max(0, len(stored)-len(items)))...)
		for i := range stored {
			lost = append(lost, dropped(fmt.Sprintf("%s[%d]", path, i), stored[i], items[i])...)
		}
	default:
		if kept == nil && !slices.Contains([]any{nil, false, 0.0, "", "0s"}, stored) {
			return []string{path}
		}
	}
	return lost
}

// undeclared holds the flaws of the engines whose trials were first stored without them.
var undeclared = map[string]load.Flaws{
	"dnsperf": {
		Program: "dnsperf", TakesTruncated: true, CoarseConnections: true,
		AcknowledgesLate: true, ConnectionsPerThread: 256,
	},
	"flame": {Program: "Flamethrower", TakesTruncated: true, CoarseConnections: true, Batches: true},
}

// Migrate fills in what earlier releases did not store.
func (t *Trial) Migrate() {
	t.Outcome.Flaws = cmp.Or(t.Outcome.Flaws, undeclared[t.Spec.Engine])
	t.migratePause()
}
