package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"dnslab/internal/x/command"
)

// sysctlRoot is a variable for tests.
var sysctlRoot = "/proc/sys"

func sysctlPath(key string) string {
	return filepath.Join(sysctlRoot, strings.ReplaceAll(key, ".", "/"))
}

// The former values are on disk before any is changed, so that the next command can put them back
// if this one is killed.
func (l *Lab) hostJournal() string { return filepath.Join(l.Dir, "host-settings.json") }

// CanSetHost says why machine-wide kernel settings cannot be changed.
func (l *Lab) CanSetHost(settings map[string]int) error {
	if len(settings) > 0 && !l.engine.Local() {
		return errors.New("its kernel settings belong to the engine's machine, which is not this one")
	}
	for key := range settings {
		if _, err := os.Stat(sysctlPath(key)); err != nil {
			return fmt.Errorf("this kernel has no setting %s", key)
		}
	}
	return nil
}

// SetHost changes machine-wide kernel settings until RestoreHost.
func (l *Lab) SetHost(ctx context.Context, settings map[string]int) error {
	if err := l.RestoreHost(ctx); err != nil || len(settings) == 0 {
		return err
	}
	former := map[string]string{}
	for key := range settings {
		value, err := os.ReadFile(sysctlPath(key))
		if err != nil {
			return err
		}
		former[key] = strings.TrimSpace(string(value))
	}
	journal, err := json.Marshal(former)
	if err == nil {
		err = atomicwriter.WriteFile(l.hostJournal(), journal, 0o600)
	}
	if err != nil {
		return fmt.Errorf("noting the host's settings: %w", err)
	}
	for key, value := range settings {
		if err := writeSysctl(ctx, key, strconv.Itoa(value)); err != nil {
			return err
		}
	}
	return nil
}

// RestoreHost puts back what SetHost changed, in this command or an earlier one.
func (l *Lab) RestoreHost(ctx context.Context) error {
	journal, err := os.ReadFile(l.hostJournal())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var former map[string]string
	if err = errors.Join(err, json.Unmarshal(journal, &former)); err != nil {
		return fmt.Errorf("reading the host's former settings from %s: %w", l.hostJournal(), err)
	}
	for key, value := range former {
		if err := writeSysctl(ctx, key, value); err != nil {
			return err
		}
	}
	return os.Remove(l.hostJournal())
}

func writeSysctl(ctx context.Context, key, value string) error {
	err := os.WriteFile(sysctlPath(key), []byte(value), 0o644)
	if errors.Is(err, fs.ErrPermission) {
		_, err = command.Run(ctx, "sudo", "sysctl", "-w", key+"="+value)
	}
	if err != nil {
		return fmt.Errorf("setting %s to %s: %w", key, value, err)
	}
	return nil
}
