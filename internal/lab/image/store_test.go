package image

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/klauspost/compress/zstd"

	"dnslab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/x/progress"
)

// standInDocker is a docker command whose engine is the folder in $DOCKER_HOST. That engine holds what
// was pulled, tagged, built or loaded, and like a real one saves no name that has a digest.
const standInDocker = `#!/bin/sh
cd "$DOCKER_HOST"
case $1 in
context) echo "unix://$DOCKER_HOST/socket"; exit ;;
save) [ "$2" != --platform ] || exit 1 ;;
esac
echo "$1" >>calls
[ ! -e "$1.sh" ] || . "./$1.sh"
case $1 in
save) shift; printf '%s\n' "$@" | grep -v @ ;;
load) "$UNPACK" >>held ;;
*) echo "$3" >>held ;;
esac
`

// TestMain lets the stand-in run this program to unpack what it loads.
func TestMain(m *testing.M) {
	if os.Getenv("UNPACK") == "" {
		os.Exit(m.Run())
	}
	unpacked, _ := zstd.NewReader(os.Stdin)
	if _, err := io.Copy(os.Stdout, unpacked); err != nil {
		os.Exit(1)
	}
}

// standIn returns a store over a new engine, with a function that lists its docker commands so far.
// A pull runs the given commands first, and so does each verb that is followed by its own.
func standIn(t *testing.T, pull string, verbs ...string) (*Store, func() []string) {
	t.Helper()
	// Not t.TempDir: a socket's path must be short.
	dir, err := os.MkdirTemp("", "engine-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	files := map[string]string{"pull.sh": pull}
	for pair := range slices.Chunk(verbs, 2) {
		files[pair[0]+".sh"] = pair[1]
	}
	self, _ := os.Executable()
	files["docker"] = strings.Replace(standInDocker, "\n", "\nexport PATH=/usr/bin:/bin UNPACK="+shellescape.Quote(self)+"\n", 1)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	// With no micromamba, building a node stops at once.
	t.Setenv("PATH", dir)
	socket, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	lines := func(name string) []string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return strings.Fields(string(text))
	}
	api := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, name, inspecting := strings.Cut(strings.TrimSuffix(r.URL.Path, "/json"), "/images/")
		if inspecting && !slices.Contains(lines("held"), name) {
			w.WriteHeader(http.StatusNotFound)
		}
		// An image's id differs between engines, as it does between Docker's two image stores.
		fmt.Fprintf(w, `{"Id": %q, "Architecture": "x86_64", "RootFS": {"Layers": [%q]}}`, dir, name)
	})}
	go func() { _ = api.Serve(socket) }()
	t.Cleanup(func() { api.Close() })
	engine, err := docker.Connect(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return NewStore(engine, progress.New(t.Output())), func() []string { return lines("calls") }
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

func TestADownloadThatBreaksOffIsNotTakenForNoRegistry(t *testing.T) {
	const breaks = "echo Pulling; [ $(grep -c pull calls) -gt 4 ] || { echo 'read tcp: i/o timeout' >&2; exit 1; }"
	s, calls := standIn(t, breaks)
	if _, err := s.EnsureNode(t.Context()); !errors.Is(err, errBrokeOff) || strings.Contains(err.Error(), "micromamba") || len(calls()) != 3 {
		t.Errorf("%v; docker ran %v", err, calls())
	}
	if _, err := s.Pull(t.Context(), "GRAFANA"); err != nil {
		t.Error(err)
	}
}

// A snap's docker sees neither /tmp nor the state folder.
func TestBuildsAndArchivesAreStreams(t *testing.T) {
	s, _ := standIn(t, "", "build", `[ "$4" = - ] && tar -tz | grep -qx Dockerfile || exit 1`, "save", `[ $# = 2 ] || exit 1`)
	name, err := s.Build(t.Context(), "bind")
	if err != nil {
		t.Fatal(err)
	}
	var archive []byte
	err = s.Save(t.Context(), name, func(r io.Reader) (err error) { archive, err = io.ReadAll(r); return err })
	if err != nil || string(archive) != name+"\n" {
		t.Errorf("%q, %v", archive, err)
	}
}

func TestVersionsArePinned(t *testing.T) {
	pins := readPins()
	for _, name := range []string{"BASE", "NODE", "COREDNS", "GRAFANA", "FEDORA"} {
		if !regexp.MustCompile(`^[a-z/]+:[\w.-]+@sha256:[0-9a-f]{64}$`).MatchString(pins[name]) {
			t.Errorf("%s is %q", name, pins[name])
		}
	}
	version := regexp.MustCompile(`:(.*)@`).FindStringSubmatch(pins["COREDNS"])[1]
	if module, _ := dnslab.Files.ReadFile("images/coredns/coredns.mod"); !strings.Contains(string(module), "coredns/coredns v"+version+"\n") {
		t.Errorf("coredns.mod does not ask for %s", version)
	}
}
