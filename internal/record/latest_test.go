package record_test

import (
	"os"
	"path/filepath"
	"testing"

	"dnslab/internal/record"
)

func TestLatestFollowsARunAnywhere(t *testing.T) {
	t.Chdir(t.TempDir())
	elsewhere := t.TempDir()
	for _, c := range []struct{ dir, want string }{
		{"mine", "mine"}, {"results/before", "results/before"}, {"results/latest", "results/before"}, {elsewhere, elsewhere},
	} {
		write(t, c.want, "run.json", c.want)
		must(t, record.PointLatest("results", c.dir))
		if got, err := os.ReadFile("results/latest/run.json"); string(got) != c.want {
			t.Errorf("after %s, latest is %q: %v", c.dir, got, err)
		}
	}
}

func TestLatestReplacesOnlyALink(t *testing.T) {
	root := t.TempDir()
	write(t, root, "latest", "the user's")
	err := record.PointLatest(root, t.TempDir())
	if got, _ := os.ReadFile(filepath.Join(root, "latest")); err == nil || string(got) != "the user's" {
		t.Errorf("got %v, and the file holds %q", err, got)
	}
}
