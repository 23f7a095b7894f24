package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecordsOverALimitAreRefused(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.json")
	if err := os.WriteFile(path, []byte(`{"format": 1, "plans": [`+strings.Repeat("{},", 300_000)+"{}]}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := openWithin(dir, 0); err == nil || !strings.Contains(err.Error(), "limit on memory") {
		t.Errorf("got %v", err)
	}
	if err := os.Truncate(path, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "limit of 4 GiB") {
		t.Errorf("got %v", err)
	}
}
