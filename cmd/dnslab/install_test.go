package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestInstalled(t *testing.T) { runScripts(t, "testdata/install", nil) }

// Somebody with an installed dnslab has no Makefile.
func TestNoMessageAsksForMake(t *testing.T) {
	target := regexp.MustCompile(`(?m)^[^/\n]*\bmake (up|bench|down|doctor|status|report|demo)\b.*`)
	root := os.DirFS("../..")
	for _, folder := range []string{"cmd", "internal"} {
		err := fs.WalkDir(root, folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(root, path)
			for _, line := range target.FindAll(text, -1) {
				t.Errorf("%s: use command.Self in %s", path, line)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
