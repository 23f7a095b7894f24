package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile puts what fill writes at path, whole or not at all. It refuses to replace the file input.
// atomicwriter would not do: it commits on Close, even when the source failed halfway.
func WriteFile(path, input string, fill func(io.Writer) error) error {
	refuse := func(err error) error {
		return &InputError{path, fmt.Errorf("cannot write it: %w", cmp.Or(errors.Unwrap(err), err))}
	}
	target := path
	if info, err := os.Stat(path); err == nil {
		if source, err := os.Stat(input); err == nil && os.SameFile(info, source) {
			return &InputError{path, errors.New("this is the input file: choose another name for the output")}
		}
		// A device or a pipe is written to, not replaced.
		if !info.Mode().IsRegular() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return refuse(err)
			}
			return cmp.Or(fill(file), file.Close())
		}
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return refuse(err)
		}
	}
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return refuse(err)
	}
	defer func() { _ = file.Cleanup() }()
	if err := fill(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
