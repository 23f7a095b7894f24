package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/sys/atomicwriter"
)

// Save writes run.json.
func (r *Run) Save(dir string) error {
	return writeJSON(filepath.Join(dir, "run.json"), r, "  ")
}

type scenarioKey struct{ study, id string }

// Add stores a trial.
func (r *Run) Add(dir string, t Trial) error {
	name := fmt.Sprintf("%06d.json", r.lastFile+1)
	if err := writeJSON(filepath.Join(dir, "trials", name), t, ""); err != nil {
		return err
	}
	r.note(name, t)
	return nil
}

func (r *Run) note(file string, t Trial) {
	if r.files == nil {
		r.files = map[scenarioKey][]string{}
	}
	key := scenarioKey{t.Study, t.Scenario}
	number, _ := strconv.Atoi(strings.TrimSuffix(file, ".json"))
	r.files[key], r.lastFile = append(r.files[key], file), max(r.lastFile, number)
}

// TrialsOf reads one scenario's stored trials.
func (r *Run) TrialsOf(dir, study, scenario string) ([]Trial, error) {
	files := r.files[scenarioKey{study, scenario}]
	trials := make([]Trial, len(files))
	for i, file := range files {
		if err := readJSON(filepath.Join(dir, "trials", file), &trials[i]); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

func open(dir string) (*Run, error) {
	path := filepath.Join(dir, "run.json")
	var header struct{ Format int }
	if err := readJSON(path, &header); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no run.json: name a folder that \"dnslab bench\" wrote, such as results/latest", dir)
	} else if err != nil {
		return nil, err
	}
	if header.Format != Format {
		return nil, fmt.Errorf("%s has format %d, and this dnslab reads format %d: use the version that wrote it, or a later one",
			path, header.Format, Format)
	}
	if err := refuseLinks(dir); err != nil {
		return nil, err
	}
	var r Run
	if err := readJSON(path, &r); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "trials"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		// Hidden files are unfinished writes, or what macOS adds to a copied folder.
		if name := entry.Name(); filepath.Ext(name) == ".json" && name[0] != '.' {
			var t Trial
			if err := readJSON(filepath.Join(dir, "trials", name), &t); err != nil {
				return nil, err
			}
			r.Trials = append(r.Trials, t)
			r.note(name, t)
		}
	}
	return &r, nil
}

func readJSON(path string, into any) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any, indent string) error {
	data, err := json.Marshal(value)
	if indent != "" {
		data, err = json.MarshalIndent(value, "", indent)
	}
	if err != nil {
		return fmt.Errorf("encoding %s: %w", path, err)
	}
	return WriteFile(path, append(data, '\n'))
}

// WriteFile writes a file of a run's folder whole or not at all.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(path, data, 0o644); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
