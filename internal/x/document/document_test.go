package document

import (
	"errors"
	"log/slog"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"dnslab/internal/unit"
)

type recipe struct {
	Name  string     `json:"name" jsonschema:"required,format=id"`
	Level slog.Level `json:"level"`
	Steps []step     `json:"steps"`
}

type step struct {
	Wait unit.Duration `json:"wait"`
	Rate unit.Rate     `json:"rate"`
	File unit.File     `json:"file"`
}

func TestDecode(t *testing.T) {
	dir := t.TempDir()
	var got recipe
	err := Decode(filepath.Join(dir, "r.yaml"), []byte("name: 9.20\nlevel: warn\nsteps:\n- {wait: 2s, rate: 9k, file: a.txt}\n"), &got).Err()
	want := recipe{"9.20", slog.LevelWarn, []step{{unit.Duration(2 * time.Second), 9000, unit.File(filepath.Join(dir, "a.txt"))}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	d := Decode("r.yaml", []byte("name: a/b\nlevel: loud\nsteps:\n- wait: 2\n- rat: 5\n- rate: 1\n"), new(recipe))
	d.Report("steps.0.wait", "already refused")
	d.Report("steps.1.rate", "misspelt")
	d.Report("steps.2.rate", "too slow")
	d.Report("steps.2.wait", "missing")
	const want = `r.yaml:1:7: name: "a/b" cannot be a name: use up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit
r.yaml:2:8: level: slog: level string "loud": unknown name
r.yaml:4:9: wait: "2" is not a duration: write it with a unit, as in 3s or 500ms
r.yaml:5:3: unknown key "rat" in steps: did you mean "rate"?
r.yaml:6:3: missing
r.yaml:6:9: too slow`
	if err := d.Err(); err == nil || err.Error() != want {
		t.Errorf("got:\n%v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("name: &a a\nsteps: [{wait: 1s, <<: {rate: 9k}}, {file: *a}]\nlevel: !!str |\n  info\n")
	f.Fuzz(func(t *testing.T, text string) {
		var r recipe
		d := Decode("r.yaml", []byte(text), &r)
		if err := d.Err(); err != nil && !errors.As(err, new(Problems)) || err == nil && !SafeID.MatchString(r.Name) {
			t.Fatalf("got %+v, %v", r, err)
		}
		d.Report("steps.0.wait", "anything")
	})
}
