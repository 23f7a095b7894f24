//go:build e2e

package tests

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dnslab/internal/lab"
	"dnslab/internal/lab/pki"
	"dnslab/internal/server/internet/hierarchy"
)

// privateKey matches one in PEM, in BIND's format for DNSSEC, and in a kubeconfig. Both Go and grep -E read it.
const privateKey = `BEGIN [A-Z ]*PRIVATE KEY|Private-key-format:|client-key-data:`

// validating needs both a certificate and signatures.
const validating = `
	- id: a
	  servers: {target: {upstream: internet}, internet: {zones: 2}}
	  load: {engine: dnsperf, target: unbound, transport: dot, list: cached, rate: 100, duration: %s}`

func validatingFor(t *testing.T, duration string) string {
	return studyFile(t, strings.Replace(validating, "%s", duration, 1))
}

// keysIn lists the mode and path of each file that holds a private key, under some folders.
const keysIn = `grep -rlIsE -D skip "$0" "$@" | xargs -r stat -c '%a %n'`

// A run is killed and leaves its servers running, with every key in its place. Then the lab grows old.
func TestKeysArePrivateAndAnOldLabIsRenewed(t *testing.T) {
	l, state := theLab(t)
	p := start(t, "bench", "--out", t.TempDir(), validatingFor(t, "3m"))
	eventually(t, "the load", loadRuns)
	must(t, p.Process.Kill())
	said := p.wait(t, -1)

	for container, folders := range map[string][]string{
		lab.Service("bind"): {"/run"}, lab.Service("unbound"): {"/run"}, lab.Service("internet"): {"/run", "/tmp"},
		lab.Node: {"/etc/kubernetes", "/var/lib/kubelet/pki", "/var/lib/kubelet/pods"},
	} {
		keys := sh(t, append([]string{"docker", "exec", container, "sh", "-c", keysIn, privateKey}, folders...)...)
		for line := range strings.SplitSeq(keys, "\n") {
			// Knot DNS gives its own keys to its group too, inside a folder that only the owner can enter.
			if !strings.HasPrefix(line, "600 ") && !strings.HasPrefix(line, "640 "+hierarchy.Store) {
				t.Errorf("%s has no keys, or one that others can read: %q", container, line)
			}
		}
		said += sh(t, "sh", "-c", `docker logs "$0" 2>&1; docker exec "$0" sh -c 'cat /run/dnslab/server.log || true' 2>&1`, container)
	}
	if mode := sh(t, "docker", "exec", lab.Service("internet"), "stat", "-c", "%a", hierarchy.Store); mode != "700" {
		t.Errorf("%s has the mode %s", hierarchy.Store, mode)
	}
	must(t, filepath.WalkDir(l.Dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	password, err := os.ReadFile(l.GrafanaPassword())
	if must(t, err); len(password) < 20 {
		t.Errorf("Grafana's password has %d characters", len(password))
	}

	const backdate = `find "$0" -type f -exec sed -i -E 's/ 2[0-9]{13} 2[0-9]{13} / 20200201000000 20200101000000 /' {} +; grep -rl 20200201000000 "$0"`
	sh(t, "docker", "exec", lab.Service("internet"), "sh", "-c", backdate, hierarchy.Store)
	expired, err := pki.Ensure(l.Dir, time.Now().AddDate(-2, 0, 0), append(slices.Collect(maps.Values(state.Addresses)), "127.0.0.1")...)
	must(t, err)
	dir := t.TempDir()
	// Before any load, bench itself wants a verified certificate and the AD bit.
	said += dnslab(t, 0, "bench", "--out", dir, validatingFor(t, "1s"))
	agrees(t, open(t, dir).scenario(t, "a"), "unbound")
	key, err := os.ReadFile(filepath.Join(l.Dir, "server.key"))
	if must(t, err); string(key) == string(expired.ECDSA.Key) {
		t.Error("the certificate was not renewed")
	}

	said += sh(t, "find", dir, "-type", "f", "-exec", "cat", "{}", "+") + dnslab(t, 0, "status")
	for _, secret := range []string{privateKey, regexp.QuoteMeta(strings.Split(string(key), "\n")[1]), strings.TrimSpace(string(password))} {
		if regexp.MustCompile(secret).MatchString(said) {
			t.Errorf("a result or a log holds %s", secret)
		}
	}
}

func TestImagesHoldNoKeys(t *testing.T) {
	_, state := theLab(t)
	images := strings.Fields(sh(t, "docker", "ps", "--all", "--filter", "label=dnslab.lab", "--format", "{{.Image}}"))
	images = slices.AppendSeq(images, maps.Values(state.Images))
	slices.Sort(images)
	for _, image := range slices.Compact(images) {
		// That of CoreDNS has no packages, and so no shell.
		if !strings.HasPrefix(image, "dnslab/") || image == state.Images["coredns"] {
			continue
		}
		// What a package makes as it is installed goes into these.
		if keys := sh(t, "docker", "run", "--rm", "--network", "none", "--user", "0", "--entrypoint", "sh", image,
			"-c", keysIn+"; find /etc -name rndc.key", privateKey, "/etc", "/var/lib", "/root", "/home", "/run", "/opt"); keys != "" {
			t.Errorf("%s holds keys:\n%s", image, keys)
		}
	}
}
