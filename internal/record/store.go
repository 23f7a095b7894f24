package record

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

	"dnslab/internal/x/secret"
)

// Save writes run.json. Like every record, it is stored without its secrets.
func (r *Run) Save(dir string) error {
	path := filepath.Join(dir, "run.json")
	record, err := r.encode()
	if err != nil {
		return fmt.Errorf("encoding %s: %w", path, err)
	}
	if err := r.keepPrivately(record); err != nil {
		return fmt.Errorf("keeping the secrets out of %s: %w", path, err)
	}
	return WriteFile(path, append(record, '\n'))
}

// encode returns run.json, and learns the secrets that trials may quote.
func (r *Run) encode() ([]byte, error) {
	if r.secrets == nil {
		r.secrets = secret.Known{}
	}
	record, err := json.MarshalIndent(r, "", "  ")
	return r.secrets.Hide(record), err
}

type scenarioKey struct{ study, id string }

// Add stores a trial.
func (r *Run) Add(dir string, t Trial) error {
	name := fmt.Sprintf("%06d.json", r.lastFile+1)
	path := filepath.Join(dir, "trials", name)
	record, err := json.Marshal(t)
	if err == nil && r.secrets == nil {
		_, err = r.encode()
	}
	if err != nil {
		return fmt.Errorf("encoding %s: %w", path, err)
	}
	if err := WriteFile(path, append(r.secrets.Hide(record), '\n')); err != nil {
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
		if err := r.read(filepath.Join(dir, "trials", file), &trials[i]); err != nil {
			return nil, err
		}
		trials[i].Migrate()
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
	r := Run{secrets: secret.Known{}}
	if err := r.read(path, &r); err != nil {
		return nil, err
	}
	migrate(r.Plans)
	entries, err := os.ReadDir(filepath.Join(dir, "trials"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		// Hidden files are unfinished writes, or what macOS adds to a copied folder.
		if name := entry.Name(); filepath.Ext(name) == ".json" && name[0] != '.' {
			var t Trial
			if err := r.read(filepath.Join(dir, "trials", name), &t); err != nil {
				return nil, err
			}
			t.Migrate()
			r.Trials = append(r.Trials, t)
			r.note(name, t)
		}
	}
	return &r, nil
}

// read reads one of the run's records. One that was stored with secrets, or edited, is shown without them too.
func (r *Run) read(path string, into any) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	return decode(path, r.secrets.Hide(data), into)
}

func readJSON(path string, into any) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	return decode(path, data, into)
}

func decode(path string, data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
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
