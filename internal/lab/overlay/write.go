package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"
)

// Manifest is the file that holds the hash of each file as it was written out.
const Manifest = ".dnslab-files.json"

// Write puts the files that a user may edit into a folder, and leaves alone those that are there.
func Write(builtin fs.FS, dir string) (written, kept []string, err error) {
	files, err := inMemory(builtin)
	if err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	hashes, err := readManifest(root)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !matches(name, editable) && !matches(name, copied) {
			continue
		}
		if _, there := root.Lstat(name); there == nil {
			kept = append(kept, name)
			continue
		}
		if err = create(root, name, files[name].Data); err != nil {
			break
		}
		written, hashes[name] = append(written, name), hash(files[name].Data)
	}
	text, _ := json.MarshalIndent(hashes, "", "  ")
	return written, kept, errors.Join(err, atomicwriter.WriteFile(filepath.Join(dir, Manifest), append(text, '\n'), 0o644))
}

func create(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		// Half a file would later pass for an edit.
		_ = root.Remove(name)
	}
	return err
}

func readManifest(root *os.Root) (map[string]string, error) {
	var hashes map[string]string
	text, err := readText(root, Manifest)
	if err == nil {
		err = json.Unmarshal(text, &hashes)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w: it may be deleted", Manifest, err)
	}
	if hashes == nil {
		hashes = map[string]string{}
	}
	return hashes, nil
}
