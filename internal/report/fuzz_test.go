package report

import (
	"os"
	"path/filepath"
	"testing"

	"dnslab/internal/result"
)

// FuzzStoredRun wants a report or an error, whatever a run's files hold.
func FuzzStoredRun(f *testing.F) {
	const stored = "../result/testdata/runs/first/"
	trials, _ := filepath.Glob(stored + "trials/*.json")
	for _, trial := range []string{trials[0], trials[len(trials)/3]} {
		f.Add(must(os.ReadFile(stored+"run.json")), must(os.ReadFile(trial)))
	}
	f.Fuzz(func(t *testing.T, record, trial []byte) {
		dir := t.TempDir()
		for name, data := range map[string][]byte{"run.json": record, "trials/000001.json": trial} {
			if err := result.WriteFile(filepath.Join(dir, name), data); err != nil {
				t.Fatal(err)
			}
		}
		run, err := result.Open(dir)
		if err != nil {
			return
		}
		files, err := render(run)
		if err != nil {
			return
		}
		for name, data := range files {
			if !filepath.IsLocal(name) {
				t.Errorf("%q is outside the run's folder", name)
			} else if filepath.Ext(name) == ".svg" {
				svgTexts(t, name, data)
			}
		}
	})
}
