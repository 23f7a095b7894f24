package tunnel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNew(t *testing.T) {
	for endpoint, want := range map[string]string{
		"ssh://vm":                       "ssh vm",
		"ssh://admin@vm:2222/run/d.sock": "ssh -l admin -p 2222 vm",
		"ssh://me@example.org@[fd00::4]": "ssh -l me@example.org fd00::4",
		"tcp://vm":                       "",
		"ssh://":                         "",
	} {
		if got, err := New("", endpoint); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: %v, %v; want %q", endpoint, got, err, want)
		}
	}
}

func TestAFailedLoginSaysWhatToDoAndLeavesNothing(t *testing.T) {
	tools, dir := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(tools, "ssh"), []byte("#!/bin/sh\necho \"$SAID\" >&2\nexit 255\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", tools)
	tunnel, err := New(dir, "ssh://admin@vm")
	if err != nil {
		t.Fatal(err)
	}
	for said, want := range map[string]string{
		"A banner\r\nadmin@vm: Permission denied (publickey).\r": "ssh-add",
		"Host key verification failed.":                          "accept it",
		"ssh: Could not resolve hostname vm":                     "Check the name",
	} {
		t.Setenv("SAID", said)
		if made, err := tunnel.Open(t.Context()); made || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "banner") {
			t.Errorf("after %q: %v, %v", said, made, err)
		}
	}
	CloseAll(t.Context(), dir)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
