package need

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunningTotalsAreRefused(t *testing.T) {
	for refused, value := range map[bool]func(slot int) int{
		true:  func(slot int) int { return slot * slot },
		false: func(slot int) int { return 100 + 10*slot },
	} {
		text := "Q,R,Rs,S,Sv\n"
		for slot := range 30 {
			text += fmt.Sprintf("%d,%[1]d,%[1]d,%[1]d,%[1]d\n", value(slot))
		}
		path := filepath.Join(t.TempDir(), "slots.csv")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadCSV(path, "", 0); strings.Contains(fmt.Sprint(err), "running totals") != refused {
			t.Errorf("refused is to be %v: %v", refused, err)
		}
	}
}
