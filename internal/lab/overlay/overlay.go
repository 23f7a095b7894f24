// Package overlay writes the built-in files out for editing, and lays the edited ones over them.
//
// A folder is used only when the user names it, and it supplies only data: studies, lessons,
// dashboards and the configuration of unprivileged servers. Scripts, images, the seal and the
// definitions of containers always come from the program.
package overlay

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dnslab"
)

// Variable is the environment variable that names the folder.
const Variable = "DNSLAB_FILES"

const maxFileBytes = 4 << 20

var (
	// open matches where the user may also add files.
	open = []string{"studies/*.yaml", "lessons/*.yaml", "grafana/dashboards/*.json"}
	// editable matches the built-in files that the user may replace.
	editable = append([]string{"compose/*/*", "kind/*Corefile*", "prometheus/*", "grafana/provisioning/*/*"}, open...)
	// copied matches what is written out only to be read, or named by its path.
	copied = []string{"examples/*", "examples/*/*", "*/*.schema.json"}
)

func matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Overlay is the built-in files with a folder's edits. It is read once, so that a file that is saved
// during a run cannot change the later trials.
type Overlay struct {
	Files  fstest.MapFS
	Edited map[string]dnslab.Edit
	// Outdated names the edits whose built-in file has changed since it was written out.
	Outdated []string
	// Ignored names the files that differ from built-in ones which cannot be replaced.
	Ignored []string
}

// Read lays the edits in a folder over the built-in files.
func Read(builtin fs.FS, dir string) (*Overlay, error) {
	// Through a root, a link in somebody else's folder cannot put a file of the user's into a result.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	written, err := readManifest(root)
	if err != nil {
		return nil, err
	}
	o := &Overlay{Edited: map[string]dnslab.Edit{}}
	if o.Files, err = inMemory(builtin); err != nil {
		return nil, err
	}
	for _, name := range candidates(o.Files, root.FS()) {
		text, err := readText(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		sum, ours := hash(text), o.Files[name]
		switch {
		// A copy that an earlier version wrote, and nobody touched, must not hold this version back.
		case sum == written[name], ours != nil && sum == hash(ours.Data):
		case !matches(name, editable):
			o.Ignored = append(o.Ignored, name)
		default:
			if ours != nil && written[name] != "" && written[name] != hash(ours.Data) {
				o.Outdated = append(o.Outdated, name)
			}
			o.Files[name] = &fstest.MapFile{Data: text}
			o.Edited[name] = dnslab.Edit{Path: filepath.Join(dir, name), SHA256: sum}
		}
	}
	return o, nil
}

// candidates returns the names under which the folder may hold an edit.
func candidates(builtin fstest.MapFS, folder fs.FS) (names []string) {
	for name := range builtin {
		if !matches(name, copied) {
			names = append(names, name)
		}
	}
	for _, pattern := range open {
		found, _ := fs.Glob(folder, pattern) // Only a bad pattern fails.
		// Editors and macOS leave hidden files beside the real ones.
		names = append(names, slices.DeleteFunc(found, func(name string) bool { return strings.HasPrefix(path.Base(name), ".") })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func inMemory(files fs.FS) (fstest.MapFS, error) {
	all := fstest.MapFS{}
	return all, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		all[name] = &fstest.MapFile{Data: data}
		return err
	})
}

// readText returns a file as UTF-8 with Unix line ends, which is all that the servers read.
func readText(root *os.Root, name string) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := root.Stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file", name)
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	} else if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB", name, maxFileBytes>>20)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
