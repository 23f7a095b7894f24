//go:build e2e && slow && linux

package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/image"
	"dnslab/internal/x/progress"
)

func TestBundle(t *testing.T) {
	h := newNetwork(t).host(t, "classroom", withEngine)
	bundle := filepath.Join(t.TempDir(), "dnslab images.tar.zst")
	t.Log(dnslab(t, 0, "images", "save", bundle))

	sh(t, "sh", "-c", `head -c 5000000 "$0" >"$0.half"`, bundle)
	if output := h.dnslab(t, 2, "images", "load", bundle+".half"); !strings.Contains(output, "cut short") || h.docker(t, "images", "--quiet") != "" {
		t.Fatalf("half a bundle gave: %s", output)
	}

	t.Log(h.dnslab(t, 0, "images", "load", bundle))
	held := h.docker(t, "images", "--format", "{{.Repository}}")
	for _, name := range []string{"authorities", "clients", "coredns", "gateway", "resolvers"} {
		if !strings.Contains(held, "dnslab/"+name) {
			t.Errorf("the engine lacks %s. It holds:\n%s", name, held)
		}
	}
	output := h.dnslab(t, 0, "up")
	if t.Log(output); strings.Contains(output, "Building") || strings.Contains(output, "Pulling") || strings.Contains(output, "no registry") {
		t.Error("up looked beyond the bundle")
	}
	agrees(t, h.bench(t, 0, "bind-coredns", "--profile", "smoke").scenario(t, "direct-tcp"), "bind")
	h.dnslab(t, 0, "down")

	// The mount is the host's alone, and goes with it.
	small := t.TempDir()
	sh(t, h.command("mount", "-t", "tmpfs", "-o", "size=1m", "small", small)...)
	output = h.dnslab(t, 1, "images", "save", small+"/bundle", "--without", strings.Join(image.Optional, ","))
	if left := sh(t, h.command("ls", "-A", small)...); left != "" || !strings.Contains(output, "no space left on device") || !strings.Contains(output, "was not written") {
		t.Errorf("a full disk was left with %q, and gave: %s", left, output)
	}
}

// TestCopyToTheOtherImageStore has an engine with the containerd image store, as Docker Desktop and
// Docker 29 have, get its images from the shared engine.
func TestCopyToTheOtherImageStore(t *testing.T) {
	h := newNetwork(t).host(t, "other")
	engine := h.daemon(t, "dockerd", "dockerd", "--host", h.Docker, "--data-root", h.dir+"/docker",
		"--config-file", write(t, h.dir+"/daemon.json", `{"features": {"containerd-snapshotter": true}}`))
	t.Cleanup(func() {
		engine.kill()
		h.logOnFailure(t, "dockerd")
	})
	h.await(t, "the engine", "docker", "version")
	connected, err := docker.Connect(t.Context(), h.Docker)
	must(t, err)
	_, _, pin := pinnedImage(t)
	store := func() *image.Store {
		s := image.NewStore(connected, progress.New(t.Output()))
		s.Pins["GRAFANA"] = pin
		return s
	}

	borrower := store()
	borrower.BorrowFromOwnEngine()
	must(t, borrower.EnsureBase(t.Context()))
	_, err = borrower.Build(t.Context(), "load")
	must(t, err)
	copied, err := borrower.Pull(t.Context(), "GRAFANA")
	must(t, err)
	t.Cleanup(func() {
		sh(t, "docker", "rmi", "--force", sh(t, "docker", "image", "inspect", "--format", "{{.Id}}", copied))
	})

	// On its own, with no network, the engine knows them again.
	_, state := theLab(t)
	if got, err := store().Build(t.Context(), "load"); err != nil || got != state.Images["load"] {
		t.Errorf("the load image is %s, and on the shared engine %s: %v", got, state.Images["load"], err)
	}
	if got, err := store().Pull(t.Context(), "GRAFANA"); err != nil || got != copied {
		t.Errorf("the image that was pulled by its digest is %q: %v", got, err)
	}
	t.Logf("the base's id is %s here, and %s there", sh(t, "docker", "image", "inspect", "--format", "{{.Id}}", image.Base), connected.ImageID(t.Context(), image.Base))
}
