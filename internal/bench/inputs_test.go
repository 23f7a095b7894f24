package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

func TestAnEditedInputStopsTheRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "names.txt")
	plan, seen := &plan.Plan{Inputs: map[unit.File]string{unit.File(file): ""}}, stamps{}
	for i, step := range []struct{ text, want string }{
		{"a.test A\n", ""}, {"a.test A\n", ""}, {"another.test A\n", "has changed"}, {"a.test A\n", ""}, {"", "is missing"},
	} {
		err := os.WriteFile(file, []byte(step.text), 0o600)
		if step.text == "" {
			err = os.Remove(file)
		} else if i == 0 {
			err = plan.RefreshInputs()
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := seen.check(plan); (err == nil) != (step.want == "") || err != nil && !strings.Contains(err.Error(), step.want) {
			t.Errorf("step %d: got %v, want %q", i, err, step.want)
		}
	}
}
