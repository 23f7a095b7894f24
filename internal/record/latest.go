package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// PointLatest makes root/latest a link to the run in dir. It replaces nothing but a link.
func PointLatest(root, dir string) error {
	latest := filepath.Join(root, "latest")
	err := link(latest, dir)
	if err != nil {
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
