package run

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"dnslab"
	"dnslab/internal/lab/environment"
	"dnslab/internal/x/secret"
)

// digest notes what a continued run must share with its first part, and what no version shows: run.json
// may have been edited, and so may the servers' files in a checkout.
func (b *Bench) digest(e environment.Environment) (err error) {
	plan, configuration := sha256.New(), sha256.New()
	for _, p := range b.Run.Plans {
		text, encodeErr := json.Marshal([]any{p.Study, p.Seed, p.Scenarios})
		err = errors.Join(err, encodeErr)
		// A digest of the secrets would let a reader of the run test guesses at them.
		fmt.Fprintf(plan, "%s\n", secret.Known{}.Hide(text))
	}
	for _, folder := range []string{"compose", "kind"} {
		err = errors.Join(err, fs.WalkDir(dnslab.Files, folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := dnslab.Files.ReadFile(path)
			fmt.Fprintf(configuration, "%s %q\n", path, text)
			return err
		}))
	}
	// Not the addresses, which a cloud changes when it restarts the same machines.
	layout := sha256.Sum256(fmt.Appendln(nil, e.Apart(), max(1, e.Load.Nodes), e.Load.Context))
	b.Run.Digests = map[string]string{
		"plan": fmt.Sprintf("%x", plan.Sum(nil)), "configuration": fmt.Sprintf("%x", configuration.Sum(nil)), "environment": fmt.Sprintf("%x", layout),
	}
	return err
}
