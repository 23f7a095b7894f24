//go:build e2e && slow

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dnslab/internal/lab"
)

func TestRealReportInABrowser(t *testing.T) {
	dir, err := filepath.EvalSymlinks(smoke(t).dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DNSLAB_RUN", dir)
	t.Log(sh(t, "go", "test", "-tags", "slow", "-count", "1", "-run", "Browser", "-v", "../internal/report"))
}

// The engines' live tests need the engines' programs, which the pods have.
func TestEnginesLiveInTheirPods(t *testing.T) {
	_, state := theLab(t)
	tests := filepath.Join(t.TempDir(), "engines.test")
	sh(t, "env", "GOOS=linux", "go", "test", "-c", "-tags", "slow", "-o", tests, "../internal/catalog/inagent")
	sh(t, "docker", "cp", tests, lab.Node+":/dnslab/")
	for pod, engine := range map[string]string{"load": "dnsperf", "flame": "flame"} {
		t.Run(engine, func(t *testing.T) {
			if why := state.Missing[pod]; why != "" {
				t.Skip(why)
			}
			output := sh(t, inNode("kubectl", "exec", "deploy/"+pod, "--", "/dnslab/engines.test", "-test.v", "-test.parallel=1")...)
			if t.Log(output); !regexp.MustCompile(`--- PASS: \w+/` + engine).MatchString(output) {
				t.Errorf("no test of %s ran", engine)
			}
		})
	}
}

func TestBuildWithoutGo(t *testing.T) {
	// A go that is too old for the module fails as this one does, and so does a missing one.
	tools, checkout := t.TempDir(), filepath.Join(t.TempDir(), "a chéckout")
	if err := os.Chmod(write(t, filepath.Join(tools, "go"), "#!/bin/sh\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	sh(t, "git", "clone", "--quiet", "..", checkout)
	cmd := exec.CommandContext(t.Context(), "make", "-C", checkout, "build")
	cmd.Env = append(os.Environ(), "PATH="+tools+":"+os.Getenv("PATH"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if got := sh(t, filepath.Join(checkout, "bin/dnslab"), "list"); !strings.Contains(got, "bind-coredns") {
		t.Errorf("dnslab list: %s", got)
	}
}
