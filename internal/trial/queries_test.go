package trial

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/workload"
	"dnslab/internal/workload/zone"
)

func TestAPrivateListIsNotQuoted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "names.txt")
	if err := os.WriteFile(path, []byte("shop.com A\nclient 198.51.100.7 asked shop.com\nshop.com MX\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	report, err := workload.Options{}.Clean(t.Context(), io.Discard, path, workload.List)
	if err != nil {
		t.Fatal(err)
	}
	for _, private := range []bool{false, true} {
		if stored := fmt.Sprint(storedWarnings(report, zone.Zone{Private: private})); strings.Contains(stored, "198.51") == private || !strings.Contains(stored, "skipped") {
			t.Errorf("private %v: %s", private, stored)
		}
	}
}
