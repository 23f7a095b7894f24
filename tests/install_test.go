//go:build e2e && slow && linux

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/x/command"
)

// clone returns a git clone of the working tree as the version v9.9.9, at a path with spaces and accents.
func clone(t *testing.T) string {
	t.Helper()
	origin, checkout := t.TempDir(), filepath.Join(t.TempDir(), "mes données", "dns lab")
	sh(t, "git", "init", "--quiet", "--bare", origin)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--no-gpg-sign", "--message", "All"}, {"tag", "--no-sign", "v9.9.9"}} {
		sh(t, append([]string{"git", "-C", "..", "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@dnslab.test"}, args...)...)
	}
	sh(t, "git", "clone", "--quiet", "file://"+origin, checkout)
	return checkout
}

// runsAlone has a dnslab run the smoke profile from an empty folder, with only itself and docker on the PATH.
// Given the command line of a host, it runs there.
func runsAlone(t *testing.T, bin string, on ...string) {
	t.Helper()
	docker, err := exec.LookPath("docker")
	must(t, err)
	tools, empty := t.TempDir(), filepath.Join(t.TempDir(), "dossier vidé")
	must(t, os.Symlink(docker, filepath.Join(tools, "docker")))
	must(t, os.Mkdir(empty, 0o755))
	run := func(args ...string) string {
		t.Helper()
		argv := slices.Concat(on, []string{"env", "--chdir", empty, "PATH=" + bin + ":" + tools, "dnslab"}, args)
		p := &process{Cmd: command.New(t.Context(), argv[0], argv[1:]...)}
		p.Stdout, p.Stderr = &p.stdout, &p.stderr
		must(t, p.Start())
		output := p.wait(t, 0)
		if t.Log(output); strings.ContainsAny(output, "\x1b\r") {
			t.Errorf("%v is not plain without a terminal", args)
		}
		return output
	}
	if got := run("--version"); got != "dnslab version v9.9.9\n" {
		t.Errorf("the version is %q", got)
	}
	if !strings.Contains(run("up"), "Next: dnslab bench") {
		t.Error("up does not name the next command as an installed dnslab has it")
	}
	run("bench", "bind-coredns", "--profile", "smoke")
	o := open(t, filepath.Join(empty, "results", "latest"))
	agrees(t, o.scenario(t, "direct-tcp"), "bind")
	if got := o.run.Versions["dnslab"]; got != "v9.9.9" {
		t.Errorf("the run was made by %q", got)
	}
}

func TestInstalled(t *testing.T) {
	t.Cleanup(func() { sh(t, program, "up") })

	t.Run("from a git URL", func(t *testing.T) {
		checkout, prefix, staged := clone(t), filepath.Join(t.TempDir(), "mes outils"), t.TempDir()
		t.Log(sh(t, "make", "-C", checkout, "install", "PREFIX="+prefix))
		sh(t, "make", "-C", checkout, "status")

		for _, step := range []struct {
			target string
			files  int
		}{{"install", 4}, {"uninstall", 0}} {
			sh(t, "make", "-C", checkout, step.target, "DESTDIR="+staged, "PREFIX=/opt/dnslab")
			if got := strings.Fields(sh(t, "find", staged+"/opt/dnslab", "-type", "f", "-size", "+0", "-printf", "%P\n")); len(got) != step.files {
				t.Errorf("make %s left %v", step.target, got)
			}
		}
		must(t, os.RemoveAll(checkout))
		runsAlone(t, prefix+"/bin")
	})

	t.Run("from an archive", func(t *testing.T) {
		checkout, unpacked := clone(t), t.TempDir()
		sh(t, "make", "-C", checkout, "dist", "PLATFORMS=linux/"+runtime.GOARCH)
		name := "dnslab-v9.9.9-linux-" + runtime.GOARCH
		if got := sh(t, "env", "--chdir", checkout+"/dist", "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS"); got != name+".tar.gz: OK" {
			t.Errorf("checksums: %s", got)
		}
		sh(t, "tar", "-C", unpacked, "-xzf", checkout+"/dist/"+name+".tar.gz")
		must(t, os.RemoveAll(checkout))
		folder := filepath.Join(unpacked, name)
		sh(t, "ls", folder+"/LICENSE", folder+"/README.md", folder+"/docs/guides/change.md", folder+"/scripts/cloud-init.yaml", folder+"/cluster/rights.yaml")
		for _, arch := range []string{"amd64", "arm64"} {
			sh(t, "grep", "--quiet", "agents/dnslab-agent-"+arch, folder+"/dnslab")
		}
		// This one makes its lab from nothing but the images.
		h := newNetwork(t).host(t, "laptop", withEngine)
		h.seedLab(t)
		runsAlone(t, folder, h.command()...)
	})
}

func TestEditedFilesTakeEffect(t *testing.T) {
	const name = "compose/bind/named.conf"
	dir := t.TempDir()
	dnslab(t, 0, "init", dir)
	sh(t, "sed", "-i", `s/^options {/& server-id "edited";/`, filepath.Join(dir, name))
	identity := func() string {
		_, state := theLab(t)
		return sh(t, inPod("dig", "+short", "@"+state.Addresses["bind"], "id.server", "CH", "TXT")...)
	}

	t.Setenv("DNSLAB_FILES", dir)
	o := bench(t, 0, studyFile(t, " [{id: one, load: {rate: 100}}]"))
	if got := identity(); got != `"edited"` || len(o.run.EditedFiles) != 1 || o.run.EditedFiles[name] == "" {
		t.Errorf("BIND calls itself %s, and the run notes the edits %v", got, o.run.EditedFiles)
	}
	sh(t, "grep", "--quiet", "Edited files", filepath.Join(o.dir, "report.html"))

	t.Setenv("DNSLAB_FILES", "")
	if output := dnslab(t, 2, "bench", "--resume", o.dir); !strings.Contains(output, name) {
		t.Errorf("resuming without the edit gave: %s", output)
	}
	if got := identity(); got == `"edited"` {
		t.Error("the edit outlives the variable")
	}
}
