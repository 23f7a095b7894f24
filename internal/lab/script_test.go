package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The stand-ins note each call, and none of them does anything.
func TestEngineScriptLeavesTheUsersEngineAlone(t *testing.T) {
	for name, c := range map[string]struct{ docker, host, want string }{
		"it answers":      {"exit 0", "", ""},
		"DOCKER_HOST":     {"exit 1", "unix:///nowhere.sock", "DOCKER_HOST is"},
		"another context": {`[ "$1" = context ] && echo desktop-linux`, "", "not the default one"},
	} {
		dir := t.TempDir()
		for program, text := range map[string]string{"docker": c.docker, "sudo": "", "apt-get": "", "systemctl": "", "dockerd": ""} {
			if text == "" {
				text = "touch " + dir + "/touched; exit 1"
			}
			if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+text+"\n"), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.CommandContext(t.Context(), "bash", "../../scripts/engine.sh", "start")
		cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "DOCKER_HOST=" + c.host}
		output, err := cmd.CombinedOutput()
		if _, untouched := os.Stat(dir + "/touched"); untouched == nil || (err == nil) != (c.want == "") || !strings.Contains(string(output), c.want) {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}

func TestBuildingInAContainerWorksUnderSELinux(t *testing.T) {
	dir := t.TempDir()
	for program, text := range map[string]string{"go": "exit 1", "docker": `[ "$1" != run ] || echo "$@"`} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+text+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "bash", "../../scripts/go.sh", "build")
	cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir}
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--security-opt label=disable") {
		t.Errorf("%v\n%s", err, output)
	}
}
