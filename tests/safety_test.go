//go:build e2e

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/lab"
)

func TestARunHoldsNoKeyAndCanBeRepeated(t *testing.T) {
	const key = "bm90IGEgcmVhbCBrZXksIGp1c3QgYSB0ZXN0"
	l, _ := theLab(t)
	private := filepath.Join(filepath.Dir(l.Dir), "dnslab-secrets", "*")
	t.Cleanup(func() {
		copies, _ := filepath.Glob(private)
		for _, path := range copies {
			if plan, _ := os.ReadFile(path); strings.Contains(string(plan), key) {
				must(t, os.Remove(path))
			}
		}
	})
	// BIND does not start with anything but base64 in the key's place.
	first := bench(t, 0, "--set", "k="+key, studyFile(t, `
	- id: a
	  repeats: 2
	  servers: {bind: {config: 'key "transfer" { algorithm hmac-sha256; secret "${k}"; };'}}
	  load: {rate: 100, duration: 1s}
	parameters: {k: none}`))
	again := bench(t, 0, "--from", first.dir)
	wantLatest(t, again.dir)
	must(t, os.Remove(first.dir+"/trials/000002.json"))
	dnslab(t, 0, "bench", "--resume", first.dir)
	wantLatest(t, first.dir)
	stored := sh(t, "find", first.dir, again.dir, "-type", "f", "-exec", "cat", "{}", "+")
	if strings.Contains(stored, key[:16]) {
		t.Error("a run's folder holds the key")
	}

	// A run with no valid trial leaves the link alone.
	bench(t, 1, studyFile(t, " [{id: a, expect: {rcodes: [NXDOMAIN]}, load: {rate: 100, duration: 1s}}]"))
	wantLatest(t, first.dir)
}

func wantLatest(t *testing.T, dir string) {
	t.Helper()
	if got, want := sh(t, "realpath", scratch+"/results/latest"), sh(t, "realpath", dir); got != want {
		t.Errorf("results/latest is %s, want %s", got, want)
	}
}

// The lab's own cluster knows no policies, so a rule in its node plays one.
func TestAPolicyThatIsNotEnforcedIsFoundOut(t *testing.T) {
	l, _ := theLab(t)
	link, err := l.Link(t.Context())
	must(t, err)
	defer func() {
		_, _, err := link.Defaults(t.Context())
		must(t, err)
		link.Close()
	}()
	if holds, err := link.Servers.PolicyHolds(t.Context()); holds || err != nil {
		t.Errorf("with no policy: %v, %v", holds, err)
	}
	rule := func(verb string) {
		sh(t, inNode("iptables", "--wait", verb, "FORWARD", "-p", "tcp", "--dport", "9153", "-j", "DROP")...)
	}
	rule("-I")
	defer rule("-D")
	if holds, err := link.Servers.PolicyHolds(t.Context()); !holds || err != nil {
		t.Errorf("with the port shut: %v, %v", holds, err)
	}
}

// The tests are run on what looks like a user's lab, with no engine to reach.
func TestTheTestsRefuseAUsersLab(t *testing.T) {
	state := t.TempDir()
	must(t, os.Mkdir(filepath.Join(state, lab.Name), 0o700))
	theirs := write(t, filepath.Join(state, lab.Name, "environment.json"), "{}")
	tests := exec.CommandContext(t.Context(), os.Args[0])
	tests.Env = append(os.Environ(), "XDG_STATE_HOME="+state, "DOCKER_HOST=unix://"+state+"/none.sock")
	output, err := tests.CombinedOutput()
	if _, gone := os.Stat(theirs); err == nil || gone != nil || !strings.Contains(string(output), `"make down" first`) {
		t.Errorf("%v, %v:\n%s", err, gone, output)
	}
}
