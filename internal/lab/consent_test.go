package lab

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"sigs.k8s.io/yaml"
)

// bareMachine is a checkout on a Debian that has neither Go nor Docker. The scripts' paths lead into its
// folder, and its sudo only notes that it was called.
type bareMachine struct{ dir string }

func newBareMachine(t *testing.T) bareMachine {
	t.Helper()
	m := bareMachine{t.TempDir()}
	var moves []string
	for _, path := range []string{"/var/", "/run/", "/etc/", "/usr/", "/sbin", "/snap/", "/opt/", "/mnt/"} {
		moves = append(moves, path, m.dir+path)
	}
	moved := strings.NewReplacer(append([]string{"#!/usr/", "#!/usr/"}, moves...)...)
	files := map[string]string{
		"etc/os-release": "ID=debian\nVERSION_ID=13\n",
		"tools/id":       "#!/bin/sh\necho 1000\n",
		"tools/sudo":     "#!/bin/sh\n: >" + m.dir + "/became-root; exit 1\n",
	}
	for _, name := range []string{"Makefile", "scripts/go.sh", "scripts/engine.sh"} {
		text, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = moved.Replace(string(text))
	}
	for name, text := range files {
		path := filepath.Join(m.dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, tool := range []string{"make", "bash", "dirname", "uname"} {
		path, err := exec.LookPath(tool)
		if err == nil {
			err = os.Symlink(path, filepath.Join(m.dir, "tools", tool))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return m
}

// make runs a target, on a terminal if something is typed. It returns what was shown, and whether root was asked for.
func (m bareMachine) make(t *testing.T, target, typed string, variables ...string) (string, bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), m.dir+"/tools/make", target)
	cmd.Dir, cmd.Env = m.dir, append(variables, "PATH="+m.dir+"/tools")
	var output []byte
	if typed == "" {
		output, _ = cmd.CombinedOutput()
	} else {
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		_, _ = terminal.WriteString(typed)
		output, _ = io.ReadAll(terminal) // It ends with an error when the other side closes.
		_ = cmd.Wait()
	}
	return string(output), os.Remove(m.dir+"/became-root") == nil
}

func TestOnlyUpInstallsDocker(t *testing.T) {
	m := newBareMachine(t)
	for _, target := range []string{"build", "install", "report", "bench", "demo", "dist", "status", "down", "doctor"} {
		output, asRoot := m.make(t, target, "", "DNSLAB_INSTALL=yes")
		if asRoot || !strings.Contains(output, `"make up"`) {
			t.Errorf("make %s asked for root: %v\n%s", target, asRoot, output)
		}
	}
}

func TestUpAsksOnATerminal(t *testing.T) {
	m := newBareMachine(t)
	for _, c := range []struct {
		typed, answer  string
		asks, installs bool
	}{
		{"", "", false, true}, {"\n", "", true, true}, {"y\n", "", true, true},
		{"n\n", "", true, false}, {"\x04", "", true, false}, {"n\n", "yes", false, true},
	} {
		output, asRoot := m.make(t, "up", c.typed, "DNSLAB_INSTALL="+c.answer)
		asked := strings.Contains(output, "[Y/n]")
		if asRoot != c.installs || asked != c.asks || !strings.Contains(output, "apt-get purge") {
			t.Errorf("%+v asked for root: %v\n%s", c, asRoot, output)
		}
	}
}

func TestCloudInitLetsOnlyTheLoginUserAtDocker(t *testing.T) {
	var config struct {
		Files []struct{ Path, Content string } `json:"write_files"`
	}
	text, err := os.ReadFile("../../scripts/cloud-init.yaml")
	if err := errors.Join(err, yaml.Unmarshal(text, &config)); err != nil {
		t.Fatal(err)
	}
	_, end, _ := strings.Cut(config.Files[len(config.Files)-1].Content, "# The group docker")
	sudoers := filepath.Join(t.TempDir(), "sudoers")
	script := `usermod() { echo "$@"; }; #` + strings.ReplaceAll(end, "/etc/sudoers.d/90-cloud-init-users", sudoers)
	// Where root logs in, there is no such file.
	for _, want := range []string{"", "-aG docker admin\n"} {
		output, err := exec.CommandContext(t.Context(), "sh", "-euc", script).CombinedOutput()
		if err != nil || string(output) != want {
			t.Errorf("got %q, %v; want %q", output, err, want)
		}
		const rules = "# Created by cloud-init\n\n# User rules for admin\nadmin ALL=(ALL) NOPASSWD:ALL\n"
		if err := os.WriteFile(sudoers, []byte(rules), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
