package overlay

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
)

func version(text string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range []string{"studies/a.yaml", "compose/bind/named.conf", "compose/compose.yaml", "kind/Corefile", "kind/seal.sh", "scripts/engine.sh", "images/bind/Dockerfile"} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

// folder returns what the first version wrote out, with some files saved over or beside it.
func folder(t *testing.T, saved map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	if _, _, err := Write(version("one\n"), dir); err != nil {
		t.Fatal(err)
	}
	for name, text := range saved {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(t *testing.T, builtin fstest.MapFS, dir string, edited ...string) *Overlay {
	t.Helper()
	o, err := Read(builtin, dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(o.Edited)); !slices.Equal(got, edited) {
		t.Errorf("edited: %v, want %v", got, edited)
	}
	return o
}

func TestNothingPrivilegedIsReplaced(t *testing.T) {
	privileged := []string{"compose/compose.yaml", "images/bind/Dockerfile", "kind/seal.sh", "scripts/engine.sh"}
	saved := map[string]string{"kind/Corefile": "mine", "studies/b.yaml": "mine", "studies/._b.yaml": "mine", "compose/bind/named.conf~": "mine"}
	for _, name := range privileged {
		saved[name] = "mine"
	}
	o := read(t, version("one\n"), folder(t, saved), "kind/Corefile", "studies/b.yaml")
	if !slices.Equal(o.Ignored, privileged) {
		t.Errorf("ignored: %v", o.Ignored)
	}
	for name, file := range o.Files {
		if _, edited := o.Edited[name]; edited != (string(file.Data) == "mine") {
			t.Errorf("%s holds %q", name, file.Data)
		}
	}
}

func TestALaterVersionIsHeldBackOnlyByEdits(t *testing.T) {
	o := read(t, version("two\n"), folder(t, map[string]string{"kind/Corefile": "mine"}), "kind/Corefile")
	if got := string(o.Files["compose/bind/named.conf"].Data); got != "two\n" || !slices.Equal(o.Outdated, []string{"kind/Corefile"}) {
		t.Errorf("named.conf holds %q; outdated: %v", got, o.Outdated)
	}
}

func TestHowAFileIsSavedIsNoEdit(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("one\r\n")
	dir := folder(t, map[string]string{"kind/Corefile": wide, "studies/a.yaml": "\ufeffone\r\n", "compose/bind/named.conf": "\ufeffmine\r\n"})
	if got := string(read(t, version("one\n"), dir, "compose/bind/named.conf").Files["compose/bind/named.conf"].Data); got != "mine\n" {
		t.Errorf("named.conf holds %q", got)
	}
}

func TestRefusals(t *testing.T) {
	linked := folder(t, nil)
	if err := os.Symlink(filepath.Join(folder(t, nil), "kind/Corefile"), filepath.Join(linked, "studies/b.yaml")); err != nil {
		t.Fatal(err)
	}
	for want, dir := range map[string]string{
		"escapes":              linked,
		"limit of 4 MB":        folder(t, map[string]string{"kind/Corefile": strings.Repeat("x", maxFileBytes+1)}),
		"not an ordinary file": folder(t, map[string]string{"studies/b.yaml/c": ""}),
		Manifest:               folder(t, map[string]string{Manifest: "{"}),
	} {
		if _, err := Read(version("one\n"), dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
