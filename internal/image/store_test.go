package image

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dnslab"
	"dnslab/internal/docker"
	"dnslab/internal/progress"
)

// standIn puts a docker on the PATH whose pull runs the given commands, and returns a store over it
// with a function that lists the docker commands so far. The engine holds what was pulled, tagged or built.
func standIn(t *testing.T, pull string) (*Store, func() []string) {
	t.Helper()
	dir := t.TempDir()
	script := "#!/bin/sh\ncd " + dir + "\necho \"$1\" >>calls\ncase $1 in pull) " + pull + " ;; esac\necho \"$3\" >>held\n"
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	// With no micromamba, building a node stops at once.
	t.Setenv("PATH", dir)
	lines := func(name string) []string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return strings.Fields(string(text))
	}
	id := func(_ context.Context, name string) string {
		if slices.Contains(lines("held"), name) {
			return "id of " + name
		}
		return ""
	}
	s := NewStore(&docker.Engine{}, progress.New(t.Output()))
	s.ID, s.Arch = id, "amd64"
	return s, func() []string { return lines("calls") }
}

func TestWithARegistryEverythingIsPulledOnce(t *testing.T) {
	s, calls := standIn(t, "echo Pulling")
	for range 2 {
		baseErr := s.EnsureBase(t.Context())
		bind, bindErr := s.Build(t.Context(), "bind")
		node, nodeErr := s.EnsureNode(t.Context())
		flame, flameErr := s.EnsureFlame(t.Context(), "", "")
		if baseErr != nil || bindErr != nil || nodeErr != nil || flameErr != nil {
			t.Fatal(baseErr, bindErr, nodeErr, flameErr)
		}
		if node.Image != s.Pins["NODE"] || node.Built != nil || !strings.HasPrefix(bind, "dnslab/bind:") || !strings.HasPrefix(flame, "dnslab/flame:") {
			t.Error(node, bind, flame)
		}
	}
	if got := strings.Join(calls(), " "); got != "pull tag build pull pull build" {
		t.Errorf("docker ran: %s", got)
	}
}

func TestNoRegistryIsFoundOutOnce(t *testing.T) {
	s, calls := standIn(t, "echo 'dial tcp: lookup: no such host' >&2; exit 1")
	_, grafanaErr := s.Pull(t.Context(), "GRAFANA")
	_, nodeErr := s.EnsureNode(t.Context())
	if grafanaErr == nil || grafanaErr.Error() != "no registry answers (no such host)" || nodeErr == nil || !strings.Contains(nodeErr.Error(), "install micromamba") || len(calls()) != 1 {
		t.Errorf("%v; %v; docker ran %v", grafanaErr, nodeErr, calls())
	}
}

func TestOneRefusalDoesNotStopOtherPulls(t *testing.T) {
	s, _ := standIn(t, "case $3 in grafana*) echo toomanyrequests >&2; exit 1 ;; esac")
	if _, err := s.Pull(t.Context(), "GRAFANA"); err == nil || !strings.Contains(err.Error(), "toomanyrequests") {
		t.Error(err)
	}
	if node, err := s.EnsureNode(t.Context()); err != nil || node.Built != nil {
		t.Error(node, err)
	}
}

func TestVersionsArePinned(t *testing.T) {
	pins := readPins()
	for _, name := range []string{"BASE", "NODE", "COREDNS", "GRAFANA", "FEDORA"} {
		if !regexp.MustCompile(`^[a-z/]+:[\w.-]+@sha256:[0-9a-f]{64}$`).MatchString(pins[name]) {
			t.Errorf("%s is %q", name, pins[name])
		}
	}
	if module, _ := dnslab.Files.ReadFile("images/coredns/coredns.mod"); !strings.Contains(string(module), "coredns/coredns "+built.CoreDNS+"\n") {
		t.Errorf("coredns.mod does not ask for %s", built.CoreDNS)
	}
}
