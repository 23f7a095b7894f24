package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Root holds the runs for which the user names no folder.
const Root = "results"

// CheckFree refuses a folder in which a new run would overwrite something.
func CheckFree(dir string, further ...string) error {
	for _, name := range append([]string{"run.json", "trials", FirstPass, "figures", "scoreboard.md", "change.md", "summary.json", "summary.csv", "report.html", "report.md"}, further...) {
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

// PointLatest makes root/latest a link to the run in dir. It replaces nothing but a link.
func PointLatest(root, dir string) error {
	latest := filepath.Join(root, "latest")
	if err := link(latest, dir); err != nil {
		return fmt.Errorf("%s does not lead to this run: %w", latest, err)
	}
	return nil
}

func link(latest, dir string) error {
	if err := os.MkdirAll(filepath.Dir(latest), 0o755); err != nil {
		return err
	}
	// The run may have been named through that very link.
	target, targetErr := resolve(dir)
	root, rootErr := resolve(filepath.Dir(latest))
	if err := cmp.Or(targetErr, rootErr); err != nil {
		return err
	}
	// A link within the root survives moving that.
	within, err := filepath.Rel(root, target)
	if err == nil && filepath.IsLocal(within) {
		target = within
	}
	now, err := os.Readlink(latest)
	switch {
	case now == target || target == filepath.Base(latest):
		return nil
	case err == nil:
		if err := os.Remove(latest); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return errors.New("it is no link, so move it away")
	}
	return os.Symlink(target, latest)
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
