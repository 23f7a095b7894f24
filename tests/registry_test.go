//go:build e2e && linux

package tests

import (
	"io"
	"log"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/image"
	"dnslab/internal/x/progress"
)

// pinnedImage puts a small image in a stand-in registry on loopback, and not in the engine.
func pinnedImage(t *testing.T) (standIn *httptest.Server, name, pin string) {
	t.Helper()
	standIn = httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(standIn.Close)
	folder, name := t.TempDir(), standIn.Listener.Addr().String()+"/kindest/node:v1"
	write(t, filepath.Join(folder, "Dockerfile"), "FROM scratch\nCOPY Dockerfile /\n")
	sh(t, "docker", "build", "--tag", name, folder)
	_, pushed, _ := strings.Cut(sh(t, "docker", "push", name), "digest: ")
	pin = name + "@" + strings.Fields(pushed)[0]
	sh(t, "docker", "rmi", name)
	return standIn, name, pin
}

// TestPullingPath has the real engine pull pinned images from a stand-in registry on loopback.
func TestPullingPath(t *testing.T) {
	engine, err := docker.Connect(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	standIn, name, pin := pinnedImage(t)
	store := func(pin string) *image.Store {
		s := image.NewStore(engine, progress.New(t.Output()))
		s.Pins = map[string]string{"GRAFANA": pin, "NODE": pin}
		return s
	}
	if _, err := store(name+"@sha256:"+strings.Repeat("0", 64)).Pull(t.Context(), "GRAFANA"); err == nil || strings.Contains(err.Error(), "no registry") {
		t.Errorf("a digest that the registry lacks gave: %v", err)
	}
	if got, err := store(pin).Pull(t.Context(), "GRAFANA"); err != nil || engine.ImageID(t.Context(), got) == "" {
		t.Fatalf("pulled %q: %v", got, err)
	}
	t.Cleanup(func() { sh(t, "docker", "rmi", pin) })

	standIn.Close()
	if node, err := store(pin).EnsureNode(t.Context()); err != nil || node.Image != pin || node.Built != nil {
		t.Errorf("with the registry gone, the image at hand is not used: %+v, %v", node, err)
	}

	// It takes connections and says nothing, as a filtering firewall seems to.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	s := store(silent.Addr().String() + "/grafana/grafana:1")
	s.Patience = time.Second
	if _, err := s.Pull(t.Context(), "GRAFANA"); err == nil || !strings.Contains(err.Error(), "no registry answered within") {
		t.Errorf("a silent registry gave: %v", err)
	}
}
