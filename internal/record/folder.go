package record

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Root holds the runs for which the user names no folder.
const Root = "results"

// CheckFree refuses a folder in which a new run would overwrite something.
func CheckFree(dir string) error {
	for _, name := range []string{"run.json", "trials", FirstPass, "figures", "scoreboard.md", "summary.json", "summary.csv", "report.html", "report.md"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds %s, which a run would overwrite: name another folder", dir, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("using the folder %s: %w", dir, err)
		}
	}
	return nil
}

// NewFolder makes root/TIME.
func NewFolder(root string, now time.Time) (string, error) {
	name := now.Format("2006-01-02T150405")
	taken := func(path string) bool {
		_, notLink := os.Readlink(path)
		return notLink == nil || CheckFree(path) != nil
	}
	for n := 2; taken(filepath.Join(root, name)); n++ {
		if n == 100 {
			return "", fmt.Errorf("%s has no room for the run's folder: name another with OUT= or --out", root)
		}
		name = fmt.Sprint(now.Format("2006-01-02T150405"), "-", n)
	}
	dir := filepath.Join(root, name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("making the run's folder: %w: name another with OUT= or --out", err)
	}
	return dir, nil
}

// Changes names each version and image of a run that is not what it was in an earlier one, and a new host,
// plan, configuration or choice of scenarios.
func (r *Run) Changes(earlier *Run) (changes []string) {
	differ := func(kind string, then, now map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(then)) {
			if now[name] != then[name] {
				changes = append(changes, fmt.Sprintf("%s%s was %q and is now %q", kind, name, then[name], now[name]))
			}
		}
	}
	differ("", earlier.Versions, r.Versions)
	differ("the image of ", earlier.Images, r.Images)
	if earlier.Own != nil && r.Own != nil && !reflect.DeepEqual(earlier.Own, r.Own) {
		changes = append(changes, fmt.Sprintf("your own server was %+v and is now %+v", *earlier.Own, *r.Own))
	}
	edited := map[string]string{}
	maps.Copy(edited, earlier.EditedFiles)
	maps.Copy(edited, r.EditedFiles)
	for _, name := range slices.Sorted(maps.Keys(edited)) {
		// A run keeps its own plan, and no dashboard touches a trial.
		folder, _, _ := strings.Cut(name, "/")
		if earlier.EditedFiles[name] != r.EditedFiles[name] && !slices.Contains([]string{"studies", "lessons", "grafana"}, folder) {
			changes = append(changes, fmt.Sprintf("%q is not the file that it was: see DNSLAB_FILES", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(earlier.Digests)) {
		if r.Digests[name] != earlier.Digests[name] {
			changes = append(changes, fmt.Sprintf("the %s is not the one that it started with", name))
		}
	}
	for _, s := range r.Skipped {
		if !earlier.Skips(s.Study, s.ID) {
			changes = append(changes, fmt.Sprintf("%s of %s is now skipped: %s", s.ID, s.Study, s.Reason))
		}
	}
	for _, s := range earlier.Skipped {
		if !r.Skips(s.Study, s.ID) {
			changes = append(changes, fmt.Sprintf("%s of %s was skipped, and now is not: %s", s.ID, s.Study, s.Reason))
		}
	}
	if !earlier.Host.like(r.Host) {
		changes = append(changes, fmt.Sprintf("the host was %+v and is now %+v", earlier.Host, r.Host))
	}
	if earlier.Runner != r.Runner || !earlier.LoadHost.like(r.LoadHost) {
		changes = append(changes, fmt.Sprintf("the load ran under %s %+v and now runs under %s %+v", earlier.Runner, earlier.LoadHost, r.Runner, r.LoadHost))
	}
	return changes
}

// like allows for the kernel keeping back a little more or less memory at each boot.
func (h Host) like(other Host) bool {
	if math.Abs(float64(h.MemoryBytes-other.MemoryBytes)) < 0.01*float64(h.MemoryBytes) {
		h.MemoryBytes = other.MemoryBytes
	}
	return h == other
}
