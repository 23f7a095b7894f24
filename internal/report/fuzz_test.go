package report

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"dnslab/internal/record"
)

// FuzzStoredRun wants a report or an error, whatever a run's files hold. Random bytes are hardly ever
// JSON, so it takes a real run with one of its trials, and replaces every value of one key.
func FuzzStoredRun(f *testing.F) {
	const stored = "../record/testdata/runs/first/"
	trials, _ := filepath.Glob(stored + "trials/*.json")
	for i, value := range []string{"0", "-1", "1e308", "5e-324", "9223372036854775807", "null", `""`, `"../<a>"`, `"-1s"`, "true"} {
		f.Add(uint8(i), uint8(17*i), value)
	}
	field := regexp.MustCompile(`("\w+": ?)(?:"(?:[^"\\]|\\.)*"|[-+.\w]+)`)
	f.Fuzz(func(t *testing.T, trial, key uint8, value string) {
		files := map[string][]byte{"run.json": must(os.ReadFile(stored + "run.json")), "trials/000001.json": must(os.ReadFile(trials[int(trial)%len(trials)]))}
		var keys []string
		for _, data := range files {
			for _, match := range field.FindAllSubmatch(data, -1) {
				keys = append(keys, string(match[1]))
			}
		}
		keys = slices.Compact(slices.Sorted(slices.Values(keys)))
		chosen, dir := keys[int(key)%len(keys)], t.TempDir()
		for name, data := range files {
			data = field.ReplaceAllFunc(data, func(pair []byte) []byte {
				if string(field.FindSubmatch(pair)[1]) == chosen {
					return []byte(chosen + value)
				}
				return pair
			})
			if err := record.WriteFile(filepath.Join(dir, name), data); err != nil {
				t.Fatal(err)
			}
		}
		run, err := record.Open(dir)
		if err != nil {
			return
		}
		if files, err = render(run); err != nil {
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
