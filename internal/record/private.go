package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/sys/atomicwriter"

	"dnslab/internal/plan"
	"dnslab/internal/x/secret"
	"dnslab/internal/x/xdg"
)

// storedPlans is what run.json holds of a run's plans.
type storedPlans struct {
	Started time.Time
	Plans   json.RawMessage
}

func (s storedPlans) hidden() bool { return bytes.Contains(s.Plans, []byte(secret.Mark)) }

// privatePath is where the plans are kept with their secrets. Its name follows from the stored ones, so
// the folder may be moved, and plans that were edited find nothing. It is outside the lab's state
// folder, because a run can be repeated after "down".
func (s storedPlans) privatePath() (string, error) {
	identity, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	dir, err := xdg.State("dnslab-secrets")
	return filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256(identity))), err
}

// keepPrivately keeps a run's plans for their owner, if its record lacks their secrets.
func (r *Run) keepPrivately(record []byte) error {
	var stored storedPlans
	if err := json.Unmarshal(record, &stored); err != nil || !stored.hidden() {
		return err
	}
	var shown []plan.Plan
	if err := json.Unmarshal(stored.Plans, &shown); err != nil {
		return err
	}
	for i, plan := range shown {
		for j, s := range plan.Scenarios {
			// Two such scenarios would be read back as one.
			if s.ID != r.Plans[i].Scenarios[j].ID {
				return fmt.Errorf("the id of the scenario %s of %s holds a secret: give it another", s.ID, plan.Study)
			}
		}
	}
	path, pathErr := stored.privatePath()
	data, encodeErr := json.Marshal(r.Plans)
	if err := errors.Join(pathErr, encodeErr); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, data, 0o600)
}

// withSecrets returns the plans as they were before storing, where this user has them.
func (s storedPlans) withSecrets() ([]byte, error) {
	if !s.hidden() {
		return s.Plans, nil
	}
	path, err := s.privatePath()
	if err != nil {
		return nil, err
	}
	plans, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Plan.Check refuses them, unless the secrets were only in their words.
		return s.Plans, nil
	}
	return plans, err
}
