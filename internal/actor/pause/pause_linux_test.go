package pause

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"dnslab/internal/actor"
	"dnslab/internal/metric"
	"dnslab/internal/record/acted"
	"dnslab/internal/x/await"
)

// server starts a process, and returns a spec for it and a wait for it to be stopped or not.
func server(t *testing.T, settings string) (actor.Spec, func(stopped bool)) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sleep", "60")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return actor.Spec{Settings: []byte(settings), Duration: time.Hour, ServerPIDs: []int{cmd.Process.Pid}}, func(stopped bool) {
		t.Helper()
		err := await.Until(t.Context(), "the process's state", 20*time.Second, func(context.Context) error {
			p, _ := procfs.NewProc(cmd.Process.Pid)
			stat, err := p.Stat()
			if err == nil && (stat.State == "T") != stopped {
				return errors.New(stat.State)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestRecordsThePause(t *testing.T) {
	spec, until := server(t, `{"at": "20ms", "for": "50ms"}`)
	record, err := Actor{}.Run(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	until(false)
	if values, err := metric.Actors[acted.PauseKind](acted.Record{Own: record}); err != nil || values["paused_seconds"] < 0.05 {
		t.Errorf("%s gives %v, %v", record, values, err)
	}
}

func TestAnInterruptedPauseEnds(t *testing.T) {
	spec, until := server(t, `{"at": "0s", "for": "1m"}`)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := Actor{}.Run(ctx, spec)
		done <- err
	}()
	until(true)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	until(false)
}

func TestRefusals(t *testing.T) {
	for settings, want := range map[string]string{
		`{"at": "2s", "for": "1s"}`: "must be back before",
		`{"at": "1s", "for": "0s"}`: "no length",
		`{"at": "1s", "for": "1s"}`: "no process",
	} {
		_, err := Actor{}.Run(t.Context(), actor.Spec{Settings: []byte(settings), Duration: 3 * time.Second})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
