package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/load"
	"dnslab/internal/record/acted"
	"dnslab/internal/x/await"
)

func spec(settings string) actor.Spec {
	return actor.Spec{Settings: []byte(settings), Duration: time.Minute, Address: "127.0.0.1", Ports: map[load.Transport]int{load.DoH: 443}, Origin: "test"}
}

func TestRunRefuses(t *testing.T) {
	noDoH := spec(`{}`)
	noDoH.Ports = nil
	for want, s := range map[string]actor.Spec{
		"programs is empty":    spec(`{"programs": []}`),
		"not a program":        spec(`{"programs": ["lynx"]}`),
		"firefox twice":        spec(`{"programs": ["firefox", "firefox"]}`),
		"faster than":          spec(`{"every": "0s"}`),
		"no time for look-ups": spec(`{"quiet": "1m"}`),
		"need DoH":             noDoH,
	} {
		if _, err := (Actor{}).Run(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// standIn puts a shell script in Chromium's place, and returns the folder for temporary files.
func standIn(t *testing.T, script string) string {
	t.Helper()
	tools, scratch := t.TempDir(), t.TempDir()
	for name, text := range map[string]string{"certutil": "", "chromium": `[ "$1" = --version ] && exit; ` + script} {
		if err := os.WriteFile(filepath.Join(tools, name), []byte("#!/bin/sh\n"+text+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	t.Setenv("TMPDIR", scratch)
	return scratch
}

func TestProgramThatEndsIsReportedInItsOwnWords(t *testing.T) {
	standIn(t, "echo no display >&2; exit 3")
	_, err := Actor{}.Run(t.Context(), spec(`{"programs": ["chromium"]}`))
	for _, want := range []string{"running chromium", "exit status 3", "no display"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCancellingLeavesNothingBehind(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	scratch := standIn(t, fmt.Sprintf("echo $$ > %q; exec sleep 600", pidFile))
	ctx, cancel := context.WithCancel(t.Context())
	var pid int
	go func() {
		defer cancel()
		_ = await.Until(ctx, "the program", time.Minute, func(context.Context) error {
			text, _ := os.ReadFile(pidFile)
			_, err := fmt.Sscan(string(text), &pid)
			return err
		})
	}()
	if _, err := (Actor{}).Run(ctx, spec(`{"programs": ["chromium"]}`)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		t.Errorf("process %d or the files %v are left", pid, left)
	}
}

func TestPageIsSentANewNameAtEachTick(t *testing.T) {
	p := must(newPage(0))
	defer p.close()
	if p.ready("") {
		t.Error("the page is ready before a browser has opened it")
	}
	stream, err := http.Get("http://" + p.address() + "/names")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	s, run := acted.Session{Suffix: ".w.test"}, trial{started: time.Now(), quiet: make(chan struct{}), over: make(chan struct{})}
	_ = run.settings.Every.Set("20ms")
	paced := make(chan error)
	go func() { paced <- run.pace(t.Context(), &s, p) }()
	events := bufio.NewReader(stream.Body)
	for i := range 5 {
		if got, want := must(events.ReadString('\n'))+must(events.ReadString('\n')), fmt.Sprintf("data: http://%d.w.test:%d/found\n\n", i, p.port); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	close(run.quiet)
	close(run.over)
	if err := <-paced; err != nil || s.Asked < 5 || float64(s.Asked) > 1.01+(s.AskToSeconds-s.AskFromSeconds)/0.02 {
		t.Errorf("got %+v, %v; want no more than one look-up for each tick", s, err)
	}
	p.server.Handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/found", nil))
	if p.answered() != 1 {
		t.Errorf("%d fetches were counted, want 1", p.answered())
	}
}
