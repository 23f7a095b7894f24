package image

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	registry   = "echo Pulling"
	noRegistry = "echo 'dial tcp: lookup: no such host' >&2; exit 1"
	noGrafana  = "case $3 in grafana*) exit 1 ;; esac"
)

// everything asks a store for what "up" and the runners do, and wants the official node.
func everything(t *testing.T, s *Store) (grafanaErr error) {
	t.Helper()
	ctx := t.Context()
	baseErr := s.EnsureBase(ctx)
	bind, bindErr := s.Build(ctx, "bind")
	node, nodeErr := s.EnsureNode(ctx)
	coreDNS, coreDNSErr := s.EnsureCoreDNS(ctx)
	flame, flameErr := s.EnsureFlame(ctx, "", "")
	if err := errors.Join(baseErr, bindErr, nodeErr, coreDNSErr, flameErr); err != nil || node.Built != nil {
		t.Fatal(node, err)
	}
	for _, name := range []string{bind, node.Image, coreDNS, flame} {
		if s.ID(ctx, name) == "" {
			t.Errorf("the engine lacks %s", name)
		}
	}
	_, grafanaErr = s.Pull(ctx, "GRAFANA")
	return grafanaErr
}

func saved(t *testing.T, pull string, without ...string) (string, Manifest) {
	t.Helper()
	s, _ := standIn(t, pull)
	path := filepath.Join(t.TempDir(), "bundle")
	m, err := s.SaveBundle(t.Context(), path, "v1", without)
	if err != nil {
		t.Fatal(err)
	}
	return path, m
}

func loadInto(t *testing.T, s *Store, path string) error {
	b, err := OpenBundle(path)
	if err != nil {
		return err
	}
	defer b.Close()
	return s.LoadBundle(t.Context(), b)
}

func TestAfterABundleNothingIsPulledOrBuilt(t *testing.T) {
	path, m := saved(t, noGrafana, "clients")
	if len(m.Missing) != 2 || m.Missing["clients"] == "" || m.Missing["grafana"] == "" {
		t.Errorf("missing: %v", m.Missing)
	}
	s, calls := standIn(t, noRegistry, "build", "exit 1")
	if err := loadInto(t, s, path); err != nil {
		t.Fatal(err)
	}
	if err := everything(t, s); err == nil || !strings.Contains(err.Error(), "the bundle that was loaded lacks it") {
		t.Errorf("Grafana: %v", err)
	}
	for _, name := range []string{"monitoring", "load", "gateway", "resolvers", "authorities"} {
		if _, err := s.Build(t.Context(), name); err != nil {
			t.Error(err)
		}
	}
	if got := strings.Join(calls(), " "); got != "load tag" {
		t.Errorf("docker ran: %s", got)
	}
	if _, err := s.Build(t.Context(), "clients"); err == nil || !strings.Contains(err.Error(), "lacks the clients image") {
		t.Errorf("an image that was left out gave: %v", err)
	}
}

func TestAnUnfitBundleNeverReachesTheEngine(t *testing.T) {
	path, m := saved(t, registry)
	whole, _ := os.ReadFile(path)
	flipped := slices.Clone(whole)
	flipped[len(flipped)-1] ^= 1
	s, calls := standIn(t, noRegistry)
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"is not a bundle", nil},
		{"is not a bundle", []byte("some other file, of some length")},
		{"is not a bundle", whole[:20]},
		{"is cut short", whole[:bytes.Index(whole, []byte{0x28, 0xb5, 0x2f, 0xfd})]},
		{"is cut short", whole[:len(whole)-20]},
		{"is damaged", flipped},
		{`images for "arm64", and this engine is amd64`, bytes.Replace(whole, []byte("amd64"), []byte("arm64"), 1)},
		{`saved by dnslab "v1"`, bytes.Replace(whole, []byte(m.Recipe), []byte("000000000000"), 1)},
	} {
		if err := os.WriteFile(path, c.data, 0o644); err != nil {
			t.Fatal(err)
		}
		if err := loadInto(t, s, path); !errors.As(err, new(UnfitError)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if len(calls()) > 0 {
		t.Errorf("docker ran: %v", calls())
	}
}

func TestAFailureLeavesTheEarlierBundle(t *testing.T) {
	path, _ := saved(t, registry)
	before, _ := os.ReadFile(path)
	const full = "echo some; echo 'write /var/lib/docker/tmp: no space left on device' >&2; exit 1"
	s, _ := standIn(t, registry, "save", full, "load", full)
	_, saveErr := s.SaveBundle(t.Context(), path, "v2", nil)
	for _, err := range []error{saveErr, loadInto(t, s, path)} {
		if err == nil || !strings.Contains(err.Error(), "disk is full") {
			t.Errorf("a full engine gave: %v", err)
		}
	}
	after, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 || !bytes.Equal(before, after) || CheckTarget(path) != nil {
		t.Errorf("the folder holds %v, and the bundle went from %d to %d bytes", files, len(before), len(after))
	}
}

func TestARemoteEngineIsGivenCopiesOnce(t *testing.T) {
	source, _ := standIn(t, registry)
	remote, calls := standIn(t, noRegistry)
	remote.findSource = func(context.Context) *Store { return source }
	for range 2 {
		if err := everything(t, remote); err != nil {
			t.Error(err)
		}
	}
	if got := strings.Join(calls(), " "); got != "load load load load load load" {
		t.Errorf("docker ran: %s", got)
	}
}

func TestARemoteEngineGetsWhatTheSourceCannot(t *testing.T) {
	source, _ := standIn(t, noGrafana)
	remote, calls := standIn(t, registry)
	remote.findSource = func(context.Context) *Store { return source }
	if err := everything(t, remote); err != nil || strings.Join(calls(), " ") != "load load load load load pull" {
		t.Errorf("%v; docker ran %v", err, calls())
	}
}

func TestAFailedCopySaysWhy(t *testing.T) {
	for _, c := range []struct{ save, load, want string }{
		{"echo 'cannot save' >&2; exit 1", "", "cannot save"},
		{"head -c 9999999 /dev/urandom", "echo 'cannot load' >&2; exit 1", "cannot load"},
	} {
		source, _ := standIn(t, registry, "save", c.save)
		remote, _ := standIn(t, noRegistry, "load", c.load)
		remote.findSource = func(context.Context) *Store { return source }
		if err := remote.EnsureBase(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
