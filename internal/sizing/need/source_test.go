package need

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dnslab/internal/unit"
)

func TestRunningTotalsAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		rows    int
		slot    time.Duration
		value   func(i int) int
		refused bool
	}{
		"ramp":             {30, 0, func(i int) int { return 100 + 10*i }, false},
		"ramp with noise":  {30, 0, func(i int) int { return 100 + 10*i + i*i%7 }, false},
		"ramp of counts":   {30, 10 * time.Second, func(i int) int { return 100 + 10*i }, false},
		"rise and fall":    {720, 0, func(i int) int { return 1000 + i*(720-i) }, false},
		"growing traffic":  {12, 0, func(i int) int { return i * i }, true},
		"an even day":      {720, 0, func(i int) int { return 1000 * (i + 1) }, true},
		"a day by hours":   {24, time.Hour, func(i int) int { return 1000 * (i + 1) }, true},
		"since long ago":   {30, 0, func(i int) int { return 1e6 + 1000*i }, true},
		"newest row first": {720, 0, func(i int) int { return 1000 * (720 - i) }, true},
		"a restart":        {30, 0, func(i int) int { return 1000 * (i%20 + 1) }, true},
	} {
		text := "Q,R,Rs,S,Sv\n"
		for i := range c.rows {
			text += fmt.Sprintf("%d,%[1]d,%[1]d,%[1]d,%[1]d\n", c.value(i))
		}
		path := filepath.Join(t.TempDir(), "slots.csv")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ReadCSV(path, "", unit.Duration(c.slot))
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "running totals") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
