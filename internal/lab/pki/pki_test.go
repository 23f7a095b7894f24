package pki

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestEnsure(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	var last Bundle
	step := func(name string, at time.Time, renewed bool, addresses ...string) {
		t.Helper()
		b, err := Ensure(dir, at, addresses...)
		if err != nil || !b.validAt(at, addresses...) || bytes.Equal(b.RSA.Cert, last.RSA.Cert) == renewed {
			t.Errorf("%s: want renewed %v and a valid bundle; error %v", name, renewed, err)
		}
		last = b
	}
	step("an empty folder", now, true)
	step("the next day", now.AddDate(0, 0, 1), false)
	step("near its end", now.Add(lifetime-time.Hour), true)
	step("after the clock was put back", now, true)
	key := filepath.Join(dir, "server.key")
	if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's mode is %v, %v", info.Mode(), err)
	}
	if err := os.Truncate(key, 20); err != nil {
		t.Fatal(err)
	}
	step("a damaged key", now, true)
	step("a new address", now, true, "192.0.2.1")
	step("the same address", now, false, "192.0.2.1")
}
